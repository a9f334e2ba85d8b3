//! A run whose ranks MPI has started.

use baf_net::ranks::mpi::World;
use baf_runtime::{Exchange, Ranks};

use super::launcher::Launcher;
use super::{Team, follow, process};
use crate::cli::Run;
use crate::commands::run;
use crate::files::Files;
use crate::{Failure, Result};

pub fn run(files: &mut Files, args: Run, launcher: &Launcher) -> Result<()> {
    let world = World::join(|lost| {
        Failure::plain(process::hung(lost.rank)).report(&Files::default());
    })?;
    let ranks = Ranks::new(world.member());
    let outcome = if ranks.ranks() == 1 {
        Err(launcher.refusal("MPI has not connected them, as `srun --mpi=pmix` would"))
    } else if ranks.rank() == 0 {
        run::run(files, args, &mut Team { ranks: Some(ranks), crew: None })
    } else {
        if args.keep.checkpoint.is_some() || args.keep.resume.is_some() {
            process::leave_signals_to_first();
        }
        follow::follow(files, &ranks, None, args)
    };
    // The launcher kills every rank once one has ended with a failure, so the reason goes out first.
    let status = outcome.map_or_else(|failure| failure.report(files), |()| 0);
    world.close(status);
    if status == 0 { Ok(()) } else { Err(Failure::Status(status)) }
}
