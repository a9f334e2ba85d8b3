//! Stands between a program and Ubicom, and charges every cycle to a kernel and a place in it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use baf_runtime::{
    Accelerator, Array, ArrayId, KernelId, Launch, LaunchError, Memory, Statistics, Ubicom,
    Watched, Watcher,
};
use jubi_compiler::Compiled;
use jubi_ir::{Const, Diagnostic, Kernel, Span};
use ubichip_sim::{Executed, Machine};

use super::Sram;
use super::tally::Tally;
use crate::statistics::Cycles;

pub struct Meter {
    ubicom: Ubicom,
    recorder: Arc<Mutex<Recorder>>,
    /// Where each loaded kernel is in the source. Its specialisations share an account.
    sites: Vec<Span>,
    accounts: BTreeMap<Span, Account>,
    latest: Option<Span>,
    /// The kernel that last had each array, which pays for bringing it back.
    users: HashMap<ArrayId, Span>,
    link_cycles: u64,
}

#[derive(Default)]
pub struct Account {
    pub name: String,
    pub launches: u64,
    pub sram: Sram,
    /// What no instruction accounts for.
    envelope: Tally,
    /// Each compiled form, with a tally for each instruction. The latest to run is last.
    forms: Vec<Recording>,
}

struct Recording {
    compiled: Arc<Compiled>,
    tallies: Vec<Tally>,
}

/// Each chip's part in the launch under way.
#[derive(Default)]
struct Recorder {
    parts: Vec<Recording>,
    sram: Sram,
}

impl Watcher for Recorder {
    fn started(&mut self, run: &Watched, _: &Machine) {
        let tallies = vec![Tally::default(); run.compiled.spans().count()];
        self.parts.push(Recording { compiled: Arc::clone(run.compiled), tallies });
        self.sram.include(Sram::of(run.executable));
    }

    fn executed(&mut self, _: &Watched, _: &Machine, executed: &Executed) {
        let part = self.parts.last_mut().expect("a chip has started");
        part.tallies[executed.position].count(executed);
    }
}

impl Meter {
    pub fn new(ubicom: Ubicom) -> Meter {
        let recorder = Arc::new(Mutex::new(Recorder::default()));
        let (sites, accounts, users) = Default::default();
        let ubicom = ubicom.watched_by(recorder.clone());
        Meter { ubicom, recorder, sites, accounts, latest: None, users, link_cycles: 0 }
    }

    /// By the kernels' places in the source.
    pub fn into_accounts(self) -> BTreeMap<Span, Account> {
        self.accounts
    }

    fn recorder(&self) -> MutexGuard<'_, Recorder> {
        self.recorder.lock().expect("recording does not panic")
    }

    /// Charges a kernel for all that has happened since the last charge.
    fn charge(&mut self, site: Option<Span>) {
        let Recorder { parts, sram } = std::mem::take(&mut *self.recorder());
        let Some(account) = site.and_then(|site| self.accounts.get_mut(&site)) else { return };
        let link_cycles = Cycles::of(&self.ubicom.statistics()).link;
        account.envelope.cycles.link += link_cycles - self.link_cycles;
        self.link_cycles = link_cycles;
        account.sram.include(sram);
        parts.into_iter().for_each(|part| account.add(part));
    }
}

impl Account {
    fn add(&mut self, part: Recording) {
        match self.forms.iter_mut().rfind(|form| Arc::ptr_eq(&form.compiled, &part.compiled)) {
            Some(form) => {
                form.tallies.iter_mut().zip(part.tallies).for_each(|(sum, more)| *sum += more)
            }
            None => self.forms.push(part),
        }
    }

    /// The envelope's work goes on the kernel's first line, at `site`.
    pub fn tallies(&self, site: Span) -> impl Iterator<Item = (Span, Tally)> {
        let forms = self.forms.iter();
        let instructions =
            forms.flat_map(|form| form.compiled.spans().zip(form.tallies.iter().copied()));
        instructions.chain([(site, self.envelope)])
    }
}

impl Accelerator for Meter {
    fn memory(&self) -> Memory {
        self.ubicom.memory()
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        let id = self.ubicom.load(kernel)?;
        assert_eq!(id.0, self.sites.len(), "Ubicom numbers its kernels in order");
        self.sites.push(kernel.span);
        self.accounts.entry(kernel.span).or_default().name.clone_from(&kernel.name);
        Ok(id)
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        let site = self.sites[launch.kernel.0];
        self.latest = Some(site);
        self.accounts.entry(site).or_default().launches += 1;
        self.users.extend(launch.arrays.iter().map(|array| (array.id(), site)));
        let outcome = self.ubicom.send(launch);
        self.charge(self.latest);
        outcome
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        let outcome = self.ubicom.receive(totals);
        self.charge(self.latest);
        outcome
    }

    fn fetch(&mut self, array: &Array) {
        self.ubicom.fetch(array);
        self.charge(self.users.get(&array.id()).copied());
    }

    fn forget(&mut self, array: ArrayId) {
        self.ubicom.forget(array);
        self.users.remove(&array);
    }

    fn statistics(&self) -> Statistics {
        self.ubicom.statistics()
    }
}
