//! Lets a profiler or a debugger follow the chips through each launch.

use std::sync::{Arc, Mutex};

use jubi_compiler::Compiled;
use jubi_ir::Kernel;
use ubichip_sim::{Executable, Executed, Machine};

use crate::accelerator::KernelId;

/// Its calls come in order, on the thread that launches. Several chips take turns.
pub trait Watcher: Send {
    /// Whether it needs each element in words of its own. Unpacked tables take more cycles.
    fn reads_elements(&self) -> bool {
        false
    }

    /// A chip has its data, and is at its first instruction.
    fn started(&mut self, run: &Watched, machine: &Machine);

    fn executed(&mut self, run: &Watched, machine: &Machine, executed: &Executed);
}

pub type SharedWatcher = Arc<Mutex<dyn Watcher>>;

/// One chip's part in a launch.
#[derive(Clone, Copy)]
pub struct Watched<'a> {
    pub id: KernelId,
    pub kernel: &'a Kernel,
    /// A kernel may have several compiled forms.
    pub compiled: &'a Arc<Compiled>,
    pub executable: &'a Executable,
    /// Which chip, counted from 0.
    pub chip: usize,
    /// The iteration that its first PE runs first.
    pub first_iteration: u32,
}
