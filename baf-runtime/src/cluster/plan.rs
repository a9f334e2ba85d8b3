//! Works out which bytes each node touches in a launch, with as little knowledge as will do.
//!
//! A plan that rests on less serves more launches, and using one again needs no exchange. So the
//! first try knows only the sizes. Each further try is told more, but only of what bears on the arrays
//! that the last would move: see [`Reach`].

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use jubi_ir::footprint::{Clues, Given, Load, Set, Survey};
use jubi_ir::{BufferId, Const, Kernel};
use rustc_hash::FxHashMap;

use super::directory::{Directory, bytes_of, within};
use super::peers::{Agreed, Message, Peers};
use super::summary::summarise;
use crate::accelerator::Launch;

/// Moving this many bytes takes about as long as making a plan.
const WORTH_A_PLAN: usize = 32 << 10;
/// Enough for each row of a ring of delays.
const MOST_REMEMBERED: usize = 1024;

/// A uniform that has had more values than this is taken for a counter.
const FEW_VALUES: usize = 32;

/// What a try may be told.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reach {
    /// Uniforms with few values, and arrays that the kernel has read before as they are, such as a
    /// network's wiring.
    Steady,
    Counters,
    /// Arrays that have just changed, as a search among moving agents needs.
    Everything,
}

/// One for each of a kernel's buffers.
pub(super) type Plan = Arc<[Use]>;

/// Bytes, by node.
pub(super) struct Use {
    pub touched: Vec<Set>,
    pub written: Vec<Set>,
    /// What more than one node may write.
    pub contested: Set,
}

pub(super) struct Planner {
    survey: Survey,
    clues: Vec<Clues>,
    sizes: BTreeSet<usize>,
    /// The values that each uniform has had, until they are more than a few.
    values: Vec<Vec<Const>>,
    plans: FxHashMap<Premises, Plan>,
    /// Each load's last summary, with the version and the rows that it is of.
    summaries: FxHashMap<jubi_ir::Value, (u64, Set, Set)>,
    pub surveys: u64,
}

/// What a plan may know.
#[derive(Clone, PartialEq)]
struct Knowledge {
    uniforms: BTreeSet<usize>,
    loads: BTreeSet<Load>,
}

/// The bits of each known uniform, and the version that each known load reads.
type Premises = (Vec<(usize, i64)>, Vec<(jubi_ir::Value, u64)>);

/// A launch, and how it is divided.
pub(super) struct Job<'a> {
    pub launch: Launch<'a>,
    /// This node's.
    pub iterations: Range<usize>,
    /// If not, every node runs every iteration.
    pub is_split: bool,
}

impl Planner {
    pub fn new(kernel: &Kernel) -> Planner {
        let survey = Survey::of(kernel);
        let sizes = kernel.uniforms.iter().enumerate().filter(|(_, it)| kernel.is_size(it));
        Planner {
            clues: kernel.buffers.keys().map(|buffer| survey.clues(buffer)).collect(),
            sizes: sizes.map(|(position, _)| position).collect(),
            values: vec![Vec::new(); kernel.uniforms.len()],
            survey,
            plans: FxHashMap::default(),
            summaries: FxHashMap::default(),
            surveys: 0,
        }
    }

    pub fn plan(
        &mut self,
        peers: &mut Peers,
        directory: &mut Directory,
        job: &Job,
    ) -> Agreed<Plan> {
        let Launch { arrays, kernel, uniforms, .. } = job.launch;
        for (values, uniform) in self.values.iter_mut().zip(uniforms) {
            if values.len() <= FEW_VALUES && !values.contains(uniform) {
                values.push(*uniform);
            }
        }
        let mut known = Knowledge { uniforms: self.sizes.clone(), loads: BTreeSet::new() };
        let mut plan = self.given(peers, directory, job, &known, None)?;
        for reach in [Reach::Steady, Reach::Counters, Reach::Everything] {
            let tolerated = if reach == Reach::Everything { WORTH_A_PLAN } else { 0 };
            let before = known.clone();
            for ((array, used), clues) in arrays.iter().zip(&*plan).zip(&self.clues) {
                let missing = directory.entry(peers, array).missing(&used.touched);
                if missing + used.contested.len() > tolerated {
                    known.uniforms.extend(clues.uniforms.iter().filter(|&&position| {
                        reach >= Reach::Counters || self.values[position].len() <= FEW_VALUES
                    }));
                    known.loads.extend(clues.loads.iter().filter(|load| {
                        let holdings = directory.entry(peers, &arrays[load.buffer.index()]);
                        reach == Reach::Everything || holdings.readers.contains(&kernel)
                    }));
                }
            }
            if known != before {
                plan = self.given(peers, directory, job, &known, Some(&plan))?;
            }
        }
        Ok(plan)
    }

    fn given(
        &mut self,
        peers: &mut Peers,
        directory: &mut Directory,
        job: &Job,
        known: &Knowledge,
        looser: Option<&Plan>,
    ) -> Agreed<Plan> {
        let Launch { arrays, uniforms, .. } = job.launch;
        let mut version =
            |load: &Load| directory.entry(peers, &arrays[load.buffer.index()]).version;
        let premises = (
            known.uniforms.iter().map(|&position| (position, uniforms[position].bits())).collect(),
            known.loads.iter().map(|load| (load.value, version(load))).collect(),
        );
        if let Some(plan) = self.plans.get(&premises) {
            return Ok(plan.clone());
        }
        self.surveys += 1;
        let is_known = |position| known.uniforms.contains(&position);
        let mut given = Given {
            iterations: job.iterations.clone(),
            uniforms: (0..).zip(uniforms).map(|(k, &it)| is_known(k).then_some(it)).collect(),
            loads: FxHashMap::default(),
        };
        let mut pending = Vec::from_iter(known.loads.iter().copied());
        while let Some(looser) = looser.filter(|_| !pending.is_empty()) {
            let wave = self.survey.next_wave(&mut pending);
            self.look_at(peers, directory, job, (&wave, looser), &mut given)?;
        }

        let footprints = self.survey.footprints(&given);
        let own = arrays.iter().enumerate().flat_map(|(position, array)| {
            let buffer = BufferId::new(position);
            [&footprints.touched[buffer], &footprints.written[buffer]].map(|it| bytes_of(array, it))
        });
        let mut all = gather(peers, job, own.collect())?.into_iter();
        let uses = std::iter::from_fn(|| Some(Use::new(job, all.next()?, all.next()?)));
        let plan: Plan = uses.collect();
        if self.plans.len() == MOST_REMEMBERED {
            self.plans.clear();
        }
        self.plans.insert(premises, plan.clone());
        Ok(plan)
    }

    /// Fetches what some loads may read, and adds a summary of it to what is given.
    fn look_at(
        &mut self,
        peers: &mut Peers,
        directory: &mut Directory,
        job: &Job,
        (loads, looser): (&[Load], &Plan),
        given: &mut Given,
    ) -> Agreed<()> {
        let footprints = self.survey.footprints(given);
        let array = |load: &Load| &job.launch.arrays[load.buffer.index()];
        let rows = |load: &Load| within(array(load), &footprints.loaded[load.value]);
        let own: Vec<Set> = loads.iter().map(|load| bytes_of(array(load), &rows(load))).collect();
        let loose = |load: &Load| &looser[load.buffer.index()].touched;
        if loads.iter().any(|load| directory.entry(peers, array(load)).missing(loose(load)) > 0) {
            let wanted = gather(peers, job, own)?;
            directory.supply(
                peers,
                loads.iter().zip(&wanted).map(|(load, it)| (array(load), &it[..])),
            )?;
        }
        for load in loads {
            let (version, rows) = (directory.entry(peers, array(load)).version, rows(load));
            let last = self.summaries.entry(load.value).or_default();
            if (last.0, &last.1) != (version, &rows) {
                let summary = summarise(array(load), &rows, load.column);
                *last = (version, rows, summary);
            }
            given.loads.insert(load.value, last.2.clone());
        }
        Ok(())
    }
}

impl Use {
    fn new(job: &Job, touched: Vec<Set>, written: Vec<Set>) -> Use {
        let (mut claimed, mut contested) = (Set::default(), Set::default());
        for bytes in written.iter().filter(|_| job.is_split) {
            contested.insert(&bytes.intersection(&claimed));
            claimed.insert(bytes);
        }
        Use { touched, written, contested }
    }
}

/// For each of this node's sets, that of every node.
fn gather(peers: &mut Peers, job: &Job, own: Vec<Set>) -> Agreed<Vec<Vec<Set>>> {
    if !job.is_split {
        return Ok(own.into_iter().map(|set| vec![set; peers.count()]).collect());
    }
    let mut message = Message::default();
    own.iter().for_each(|set| message.put_set(set));
    let mut incoming = peers.tell_all(message)?;
    Ok(own.iter().map(|_| incoming.iter_mut().map(Message::take_set).collect()).collect())
}
