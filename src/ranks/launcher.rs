//! Notices that `mpirun` or `srun` has started this process as one of several.

use crate::{Failure, Result};

/// Set by Open MPI, by MPICH and its relatives, and in a step of a Slurm job but not in its script.
const SIZES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

pub struct Launcher {
    pub ranks: u32,
}

impl Launcher {
    pub fn of_several() -> Option<Launcher> {
        let ranks = SIZES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok())?;
        (ranks > 1).then_some(Launcher { ranks })
    }

    pub fn check(&self, nodes: Option<u32>) -> Result<()> {
        if !cfg!(feature = "mpi") {
            return Err(self.refusal("this jubic was built without `--features mpi`"));
        }
        match nodes.filter(|&nodes| nodes != self.ranks) {
            Some(nodes) => Err(self.refusal(&format!("`--nodes` asks for {nodes}"))),
            None => Ok(()),
        }
    }

    pub fn refusal(&self, why: &str) -> Failure {
        Failure::Usage(format!(
            "`mpirun` or `srun` has started {} processes, but {why}; for each to run alone, add `--nodes 1`",
            self.ranks
        ))
    }
}
