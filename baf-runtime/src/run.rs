//! Runs a program from start to end.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use jubi_ir::host::Program;
use jubi_ir::{Diagnostic, Sources};
use jubi_native::SharedCode;
use jubi_native::host::{Arrays, Machine, Pauses, SafePoints, THREAD_STACK};

use crate::accelerator::{Accelerator, Figure, Memory, Statistics};
use crate::checkpoint::parcel::{self, Packer};
use crate::checkpoint::{Kept, Typing};
use crate::checksums::Checksums;
use crate::console::{Console, Print};
use crate::exchange::Exchange;
use crate::launch::Launcher;
use crate::output::Touched;
use crate::port::Port;
use crate::ranks::{Ballot, Ranks};
use crate::recording::{Overheard, Recorder};
use crate::vm::Vm;

/// The longest that printed text stays in the buffer.
const FLUSH_PERIOD: Duration = Duration::from_millis(40);

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub seed: i64,
    /// The folder for result files.
    pub out: Option<PathBuf>,
    /// The files that have been read, and so may not be written.
    pub touched: Touched,
    /// Takes those of the files that the program reads.
    pub checksums: Option<Checksums>,
    /// Takes what the program records for its report, if there is a folder.
    pub recorder: Recorder,
    /// The file for a line of JSON about each message.
    pub trace: Option<PathBuf>,
    /// Whether the program's clock is the wall clock, rather than a virtual one.
    pub realtime: bool,
    /// In bytes. The default is half of the machine's memory.
    pub heap_limit: Option<usize>,
    /// Collect after this many allocations, and spoil what is freed, to expose a missing root.
    pub collect_every: Option<usize>,
    /// For a program that was compiled for real nodes.
    pub port: Option<Arc<dyn Port>>,
    /// Whether the program may read only the files in `out`.
    pub is_confined: bool,
    /// In a lock-step run. The other options are then the same on every rank.
    pub ranks: Option<Ranks>,
    /// For host code, in a process that does many runs.
    pub shared_code: Option<SharedCode>,
}

impl Options {
    /// The folder for result files, if it is this process that writes them.
    pub(crate) fn own_out(&self) -> Option<&Path> {
        self.out.as_deref().filter(|_| self.is_first())
    }

    pub(crate) fn own_trace(&self) -> Option<&Path> {
        self.trace.as_deref().filter(|_| self.is_first())
    }

    fn is_first(&self) -> bool {
        self.ranks.as_ref().is_none_or(|ranks| ranks.rank() == 0)
    }
}

/// What a run is connected to.
pub struct Devices<'a> {
    /// Runs `#jubi` kernels. Without one they run on `cores`, as other kernels always do.
    pub accelerator: Option<&'a mut dyn Accelerator>,
    /// Has [`Memory::Shared`].
    pub cores: &'a mut dyn Accelerator,
    pub stdout: &'a mut (dyn Write + Send),
    pub stderr: &'a mut (dyn Write + Send),
    /// Told how much the program has done, and out of how much.
    pub progress: &'a mut (dyn FnMut(u64, u64) + Send),
}

#[derive(Debug)]
pub struct Report {
    /// A run whose reader has gone away ends early, and has not failed.
    pub outcome: Result<(), Failure>,
    /// Compiling host code and kernels, which happens as the program runs.
    pub compile_s: f64,
    /// The rest of the time.
    pub run_s: f64,
    pub launches: u64,
    pub collections: u64,
    /// The accelerators' own figures.
    pub statistics: Statistics,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// An exception ended `main` or an agent, or agents are stuck. The report has been printed.
    Uncaught,
    /// `System.exit`, with a status that is not zero.
    Exit(i32),
    /// A kernel faulted or was refused.
    Invalid(Vec<Diagnostic>),
    /// Output could not be written.
    Io(String),
    /// What is wrong with the state that the run was to go on from, or with its program.
    Damaged(String),
}

pub fn run(
    program: &Program,
    sources: &Sources,
    options: &Options,
    devices: Devices<'_>,
) -> Report {
    match parcel::prepare(program) {
        Ok((program, typing)) => {
            run_with((&program, typing.as_ref()), sources, options, devices, None)
        }
        Err(fault) => Report {
            outcome: Err(Failure::Io(format!("cannot move this program's agents: {fault}"))),
            compile_s: 0.0,
            run_s: 0.0,
            launches: 0,
            collections: 0,
            statistics: Statistics::default(),
        },
    }
}

/// The program has a thread of its own, for the sake of its stack. This one flushes its output.
/// It has a typing if its agents can move.
pub(crate) fn run_with(
    (program, typing): (&Program, Option<&Typing>),
    sources: &Sources,
    options: &Options,
    devices: Devices<'_>,
    mut kept: Option<Kept<'_>>,
) -> Report {
    let Devices { accelerator, cores, stdout, stderr, progress } = devices;
    let recorder = options.out.is_some().then_some(&options.recorder);
    let stdout = &mut Overheard { stream: stdout, recorder, lines: |all| &mut all.stdout };
    let stderr = &mut Overheard { stream: stderr, recorder, lines: |all| &mut all.stderr };
    let console = &Console::new(stdout, stderr);
    let (running, ended) = mpsc::channel::<()>();
    let execute = move || {
        let _running = running;
        let start = Instant::now();
        let separate = accelerator.as_ref().is_some_and(|it| it.memory() == Memory::Separate);
        let arrays = if separate { Arrays::MayLeave } else { Arrays::Stay };
        let shared = kept.as_mut().filter(|_| options.ranks.is_some());
        let ballot = shared.map(|kept| Ballot::new(&mut kept.due));
        // Only a machine that can pause describes its frames.
        let nowhere = SafePoints::new();
        let never = || typing.map(|_| Pauses { points: &nowhere, due: Default::default() });
        let pauses = kept.as_ref().map(Kept::pauses).or_else(never);
        let machine = Machine::new(program, arrays, pauses, options.shared_code.clone());
        let preparing = start.elapsed();
        let launcher = Launcher::new(program, &machine, accelerator.map(|it| it as _), cores);
        let mut vm = Vm::new(&machine, sources, options, launcher, console, progress);
        vm.ballot = ballot;
        vm.packer = typing.map(|typing| Packer::new(program, typing).into());
        // SAFETY: this thread has the stack that a machine needs.
        let outcome = unsafe { vm.run_entry(kept) };
        let statistics = vm.launcher.accelerators.statistics();
        let compiling = preparing + machine.compile_time() + vm.launcher.compile_time;
        let compile_s = compiling.as_secs_f64() + late_compile_s(&statistics);
        Report {
            outcome,
            compile_s,
            run_s: (start.elapsed().as_secs_f64() - compile_s).max(0.0),
            launches: vm.launcher.launches,
            collections: vm.heap.policy.collections,
            statistics,
        }
    };
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("jubi".into()).stack_size(THREAD_STACK);
        let thread = builder.spawn_scoped(scope, execute).expect("a thread can be started");
        while ended.recv_timeout(FLUSH_PERIOD) == Err(RecvTimeoutError::Timeout) {
            // The console keeps an error for the program's next write.
            _ = console.flush();
        }
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// An accelerator that compiles during a launch reports that time as `NAME.compile_s`.
fn late_compile_s(statistics: &Statistics) -> f64 {
    let seconds = statistics.iter().filter_map(|(name, figure)| match figure {
        Figure::Measure(seconds) if name.ends_with(".compile_s") => Some(seconds),
        Figure::Measure(_) | Figure::Count(_) => None,
    });
    seconds.sum()
}
