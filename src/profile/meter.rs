//! Stands between a program and its chips, and charges every cycle to a kernel and a place in it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use baf_runtime::{
    Accelerator, Array, ArrayId, Fleet, KernelId, Launch, LaunchError, Memory, SharedWatcher,
    Statistics, Watched, Watcher,
};
use jubi_compiler::Compiled;
use jubi_ir::{Const, Diagnostic, Kernel, Span};
use ubi_asm::Op;
use ubichip_sim::{Executed, Machine};

use super::sram_words;
use super::tally::Tally;
use crate::statistics::Cycles;

pub struct Meter {
    fleet: Fleet<'static>,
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
    /// The most of any launch.
    pub sram_words: u64,
    /// What no instruction accounts for.
    envelope: Tally,
    /// Each compiled form, with a tally for each instruction.
    forms: Vec<Recording>,
}

struct Recording {
    compiled: Arc<Compiled>,
    tallies: Vec<Tally>,
}

/// The launch under way. Chips wait for each other at each `sync` and at the end, so the time of
/// each stretch between those is that of the chip which is slowest in it.
#[derive(Default)]
struct Recorder {
    compiled: Option<Arc<Compiled>>,
    sram_words: u64,
    /// By chip, then by stretch, then by instruction.
    chips: Vec<Vec<Vec<Tally>>>,
}

impl Watcher for Recorder {
    fn started(&mut self, run: &Watched, _: &Machine) {
        self.compiled = Some(Arc::clone(run.compiled));
        self.sram_words = sram_words(run.executable);
        self.chips.push(vec![vec![Tally::default(); run.compiled.spans().count()]]);
    }

    fn executed(&mut self, run: &Watched, _: &Machine, executed: &Executed) {
        let stretches = &mut self.chips[run.chip];
        let tallies = stretches.last_mut().expect("a chip starts with a stretch");
        tallies[executed.position].count(executed);
        if executed.op == Op::Sync {
            let next = vec![Tally::default(); tallies.len()];
            stretches.push(next);
        }
    }
}

impl Recorder {
    /// Adds the cycles of the slowest chips, and the instructions and active PEs of all.
    fn add_to(&self, sums: &mut [Tally]) {
        for stretch in 0..self.chips.iter().map(Vec::len).max().unwrap_or(0) {
            let mut parts: Vec<_> =
                self.chips.iter().filter_map(|chip| chip.get(stretch)).collect();
            parts.sort_by_cached_key(|part| {
                Reverse(part.iter().copied().sum::<Tally>().cycles.on_chip())
            });
            for (rank, part) in parts.into_iter().enumerate() {
                for (sum, &tally) in sums.iter_mut().zip(part) {
                    *sum += if rank == 0 {
                        tally
                    } else {
                        Tally { cycles: Cycles::default(), ..tally }
                    };
                }
            }
        }
    }
}

impl Meter {
    pub fn new(watched_fleet: impl FnOnce(SharedWatcher) -> Fleet<'static>) -> Meter {
        let recorder = Arc::new(Mutex::new(Recorder::default()));
        let (sites, accounts, users) = Default::default();
        let fleet = watched_fleet(recorder.clone());
        Meter { fleet, recorder, sites, accounts, latest: None, users, link_cycles: 0 }
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.fleet.warnings()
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
        let launch = std::mem::take(&mut *self.recorder());
        let Some(account) = site.and_then(|site| self.accounts.get_mut(&site)) else { return };
        let link_cycles = Cycles::of(&self.fleet.statistics()).link;
        account.envelope.cycles.link += link_cycles - self.link_cycles;
        self.link_cycles = link_cycles;
        account.add(&launch);
    }
}

impl Account {
    fn add(&mut self, launch: &Recorder) {
        let Some(compiled) = &launch.compiled else { return };
        self.sram_words = self.sram_words.max(launch.sram_words);
        let known = self.forms.iter().rposition(|form| Arc::ptr_eq(&form.compiled, compiled));
        let at = known.unwrap_or_else(|| {
            let tallies = vec![Tally::default(); compiled.spans().count()];
            self.forms.push(Recording { compiled: Arc::clone(compiled), tallies });
            self.forms.len() - 1
        });
        launch.add_to(&mut self.forms[at].tallies);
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
        self.fleet.memory()
    }

    fn select(&mut self, ubidule: usize) {
        self.fleet.select(ubidule);
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        let id = self.fleet.load(kernel)?;
        assert_eq!(id.0, self.sites.len(), "the fleet numbers its kernels in order");
        self.sites.push(kernel.span);
        self.accounts.entry(kernel.span).or_default().name.clone_from(&kernel.name);
        Ok(id)
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        let site = self.sites[launch.kernel.0];
        self.latest = Some(site);
        self.accounts.entry(site).or_default().launches += 1;
        self.users.extend(launch.arrays.iter().map(|array| (array.id(), site)));
        let outcome = self.fleet.send(launch);
        self.charge(self.latest);
        outcome
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        let outcome = self.fleet.receive(totals);
        self.charge(self.latest);
        outcome
    }

    fn fetch(&mut self, array: &Array) -> Result<(), LaunchError> {
        self.fleet.fetch(array)?;
        self.charge(self.users.get(&array.id()).copied());
        Ok(())
    }

    fn forget(&mut self, array: ArrayId) {
        self.fleet.forget(array);
        self.users.remove(&array);
    }

    fn statistics(&self) -> Statistics {
        self.fleet.statistics()
    }
}
