//! Works out which bytes each node touches in a launch, with as little knowledge as will do.
//!
//! A plan that rests on less serves more launches, and using one again needs no exchange. So the
//! first try knows only the sizes. Each further try is told more, but only of what bears on the arrays
//! that the last would move: see [`Reach`].

use std::collections::BTreeMap;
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
    /// Whether each uniform is a size.
    sizes: Vec<bool>,
    /// The values that each uniform has had, until they are more than a few.
    values: Vec<Vec<Const>>,
    plans: FxHashMap<Knowledge, Plan>,
    backoff: Backoff,
    /// Each load's last summary, with the version and the rows that it is of.
    summaries: FxHashMap<jubi_ir::Value, (u64, Set, Set)>,
    pub surveys: u64,
}

/// What a plan may know.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Knowledge {
    uniforms: Vec<Option<Const>>,
    /// Each with the version of its array.
    loads: BTreeMap<Load, u64>,
}

/// Looks at changing arrays ever more seldom, while that saves nothing.
#[derive(Default)]
struct Backoff {
    pause: u32,
    left: u32,
}

impl Backoff {
    const LONGEST_PAUSE: u32 = 256;

    fn is_due(&mut self) -> bool {
        self.left = self.left.saturating_sub(1);
        self.left == 0
    }

    fn note(&mut self, has_paid: bool) {
        self.pause = if has_paid { 0 } else { (2 * self.pause + 1).min(Self::LONGEST_PAUSE) };
        self.left = self.pause;
    }
}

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
        Planner {
            clues: kernel.buffers.keys().map(|buffer| survey.clues(buffer)).collect(),
            sizes: kernel.uniforms.iter().map(|uniform| kernel.is_size(uniform)).collect(),
            values: vec![Vec::new(); kernel.uniforms.len()],
            survey,
            plans: FxHashMap::default(),
            backoff: Backoff::default(),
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
        let uniforms = job.launch.uniforms;
        for (values, uniform) in self.values.iter_mut().zip(uniforms) {
            if values.len() <= FEW_VALUES && !values.contains(uniform) {
                values.push(*uniform);
            }
        }
        let sizes = self.sizes.iter().zip(uniforms).map(|(is_size, &it)| is_size.then_some(it));
        let mut known = Knowledge { uniforms: sizes.collect(), loads: BTreeMap::new() };
        let mut plan = self.given(peers, directory, job, &known, None)?;
        let mut traffic = traffic_of(peers, directory, job, &plan);
        for reach in [Reach::Steady, Reach::Counters, Reach::Everything] {
            let moved: usize = traffic.iter().sum();
            let is_last = reach == Reach::Everything;
            if moved == 0 || is_last && !(moved > WORTH_A_PLAN && self.backoff.is_due()) {
                break;
            }
            if self.learn(peers, directory, job, (reach, &traffic), &mut known) {
                plan = self.given(peers, directory, job, &known, Some(&plan))?;
                traffic = traffic_of(peers, directory, job, &plan);
            }
            if is_last {
                self.backoff.note(traffic.iter().sum::<usize>() + WORTH_A_PLAN < moved);
            }
        }
        Ok(plan)
    }

    /// Adds what bears on the arrays that would move. Returns whether any of it is new.
    fn learn(
        &self,
        peers: &Peers,
        directory: &mut Directory,
        job: &Job,
        (reach, traffic): (Reach, &[usize]),
        known: &mut Knowledge,
    ) -> bool {
        let Launch { arrays, kernel, uniforms, .. } = job.launch;
        let mut is_new = false;
        for (clues, _) in self.clues.iter().zip(traffic).filter(|(_, bytes)| **bytes > 0) {
            for &position in &clues.uniforms {
                if reach >= Reach::Counters || self.values[position].len() <= FEW_VALUES {
                    is_new |= known.uniforms[position].replace(uniforms[position]).is_none();
                }
            }
            for &load in &clues.loads {
                let holdings = directory.entry(peers, &arrays[load.buffer.index()]);
                if reach == Reach::Everything || holdings.readers.contains(&kernel) {
                    is_new |= known.loads.insert(load, holdings.version).is_none();
                }
            }
        }
        is_new
    }

    fn given(
        &mut self,
        peers: &mut Peers,
        directory: &mut Directory,
        job: &Job,
        known: &Knowledge,
        looser: Option<&Plan>,
    ) -> Agreed<Plan> {
        if let Some(plan) = self.plans.get(known) {
            return Ok(plan.clone());
        }
        self.surveys += 1;
        let mut given = Given {
            iterations: job.iterations.clone(),
            uniforms: known.uniforms.clone(),
            loads: FxHashMap::default(),
        };
        let mut pending = Vec::from_iter(known.loads.keys().copied());
        while let Some(looser) = looser.filter(|_| !pending.is_empty()) {
            let wave = self.survey.next_wave(&mut pending);
            self.look_at(peers, directory, job, (&wave, looser), &mut given)?;
        }

        let footprints = self.survey.footprints(&given);
        let own = job.launch.arrays.iter().enumerate().flat_map(|(position, array)| {
            let buffer = BufferId::new(position);
            [&footprints.touched[buffer], &footprints.written[buffer]].map(|it| bytes_of(array, it))
        });
        let mut all = gather(peers, job, own.collect())?.into_iter();
        let uses = std::iter::from_fn(|| Some(Use::new(job, all.next()?, all.next()?)));
        let plan: Plan = uses.collect();
        if self.plans.len() == MOST_REMEMBERED {
            self.plans.clear();
        }
        self.plans.insert(known.clone(), plan.clone());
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
            if last.0 != version || !last.1.includes(&rows) {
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

/// The bytes of each array that would move or be merged.
fn traffic_of(peers: &Peers, directory: &mut Directory, job: &Job, plan: &Plan) -> Vec<usize> {
    let bytes = |(array, used): (_, &Use)| {
        directory.entry(peers, array).missing(&used.touched) + used.contested.len()
    };
    job.launch.arrays.iter().zip(&**plan).map(bytes).collect()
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
