//! What the agent platform cannot do in Jubi: wall time, the trace file, and Ubidules' state.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use jubi_native::host::Stop;

use super::Arguments;
use crate::checkpoint::MAX_UBIDULES;
use crate::console::encode;
use crate::run::Failure;
use crate::vm::Vm;

/// The library sleeps in a loop, where a checkpoint can be taken.
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

/// Nanoseconds since 1970. They never go back, whatever is done to the system's clock. Launches
/// end first, so that a program can time them.
pub(super) fn wall_time(vm: &mut Vm, _: Arguments) -> Result<u64, Stop> {
    static START: LazyLock<(Duration, Instant)> =
        LazyLock::new(|| (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now()));
    vm.wait()?;
    vm.agreed_word(|| (START.0 + START.1.elapsed()).as_nanos() as u64)
}

/// `(nanos)`. A run in real time is often ended by a signal, so the trace is brought up to date.
pub(super) fn pause(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    vm.wait()?;
    vm.flush_trace()?;
    vm.ask_about_checkpoint()?;
    std::thread::sleep(Duration::from_nanos(arguments.long(0).max(0) as u64).min(LONGEST_SLEEP));
    Ok(0)
}

/// `(line)`
pub(super) fn trace(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let mut bytes = Vec::new();
    encode(arguments.elements(vm, 0)?, &mut bytes);
    vm.with_trace(|file| file.write_all(&bytes)).map(|()| 0)
}

/// `(ubidule)`
pub(super) fn switch_ubidule(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let ubidule = arguments.int(0) as usize;
    if ubidule >= MAX_UBIDULES {
        return Err(Stop::OutOfMemory);
    }
    vm.machine.switch_statics(ubidule);
    vm.launcher.accelerators.select(ubidule);
    Ok(0)
}

impl Vm<'_> {
    /// The first call makes the file, so even a run without messages has one.
    pub fn flush_trace(&mut self) -> Result<(), Stop> {
        self.with_trace(Write::flush)
    }

    fn with_trace(
        &mut self,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<(), Stop> {
        let Some(path) = self.options.own_trace() else { return Ok(()) };
        // Sites share the file. A buffer is flushed between lines, so theirs do not mix.
        let is_shared = self.options.port.is_some();
        let open =
            || if is_shared { File::options().append(true).open(path) } else { File::create(path) };
        let written = match &mut self.trace {
            Some(file) => write(file),
            None => open().and_then(|it| write(self.trace.insert(BufWriter::new(it)))),
        };
        written.map_err(|error| {
            self.halt(Failure::Io(format!("cannot write {}: {error}", path.display())))
        })
    }
}
