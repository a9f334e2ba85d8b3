//! Lock-step runs: `jubic run --nodes N`, and `jubic run` under `mpirun`.
//!
//! The first rank is an ordinary run, which briefs the others once its program has compiled. They
//! run the same host code and say nothing, since whatever goes wrong in it goes wrong for the first.

mod crew;
mod follow;
mod launcher;
#[cfg(feature = "mpi")]
mod mpi;
mod process;

use std::num::NonZeroUsize;

use baf_net::ranks::keep_to_own_cores;
use baf_runtime::output::is_stream;
use baf_runtime::{Exchange, RankLost, Ranks};
use crew::Crew;
pub use crew::Seat;
pub use follow::Brief;
pub use launcher::Launcher;

use crate::cli::{Mode, Run};
use crate::commands::run::{self, Job};
use crate::files::Files;
use crate::nodes::local::Site;
use crate::{Failure, Result};

/// Each has a socket to every other.
pub const MOST_LOCAL: u32 = 64;

/// The other ranks, as the first one sees them.
#[derive(Default)]
pub struct Team {
    /// `None` until they have started, and in a run of one process.
    ranks: Option<Ranks>,
    crew: Option<Crew>,
}

/// This process's part in a run.
pub enum Role {
    Alone,
    Rank(Ranks),
    Site(Site),
}

/// Runs this process's part.
pub fn run(files: &mut Files, args: Run) -> Result<()> {
    if let Some(seat) = &args.seat {
        let (ranks, platform) = seat.take()?;
        return follow::follow(files, &ranks, Some(&platform), args);
    }
    if let Some(launcher) = Launcher::of_several().filter(|_| args.nodes != Some(1)) {
        launcher.check(args.nodes)?;
        #[cfg(feature = "mpi")]
        return mpi::run(files, args, &launcher);
    }
    let mut team = Team::default();
    let outcome = run::run(files, args, &mut team);
    team.crew.map_or(Ok(()), Crew::dismiss).and(outcome)
}

impl Team {
    /// Returns this one's part and its threads, once the others are ready to run.
    pub fn gather(
        &mut self,
        args: &Run,
        job: &Job,
        brief: impl FnOnce() -> Brief,
    ) -> Result<(Role, usize)> {
        let local = args.nodes.filter(|&nodes| nodes > 1 && self.ranks.is_none());
        if (local.is_some() || self.ranks.is_some()) && !job.is_on_nodes() {
            check_shareable(args)?;
        }
        let mut platform = None;
        if let Some(nodes) = local {
            (self.ranks, platform) =
                Some(self.crew.insert(Crew::start(nodes as usize)?).join()?).unzip();
        }
        let Some(ranks) = &self.ranks else { return Ok((Role::Alone, args.execution.threads())) };
        ranks.agree(|| brief().to_bytes())?;
        let threads = threads(ranks, args)?;
        Ok(match platform.filter(|_| job.is_on_nodes()) {
            Some(platform) => (Role::Site(Site::join(&platform, ranks, args)?), threads),
            None => (Role::Rank(ranks.clone()), threads),
        })
    }
}

fn check_shareable(args: &Run) -> Result<()> {
    let why = if !matches!(args.mode, Mode::Software) {
        "nodes share a simulation only on their cores; use `--mode software`, or `--nodes 1`"
    } else if args.keep.resume.as_ref().is_some_and(|path| is_stream(path)) {
        "each node reads the checkpoint for itself; resume from a file, or use `--nodes 1`"
    } else {
        return Ok(());
    };
    Err(Failure::Usage(why.to_owned()))
}

/// Ranks that have the same cores divide them. Every rank calls this, when it is ready to run.
fn threads(ranks: &Ranks, args: &Run) -> std::result::Result<usize, RankLost> {
    let all = ranks.gather(process::cores().as_bytes())?;
    let alike = |some: &[Vec<u8>]| some.iter().filter(|&cores| *cores == all[ranks.rank()]).count();
    let (place, sharers) = (alike(&all[..ranks.rank()]), alike(&all));
    let share = || (args.execution.threads() / sharers).max(1);
    let threads = args.execution.threads.map_or_else(share, NonZeroUsize::get);
    keep_to_own_cores(place, sharers, threads);
    Ok(threads)
}

impl From<RankLost> for Failure {
    fn from(lost: RankLost) -> Failure {
        Failure::plain(lost)
    }
}
