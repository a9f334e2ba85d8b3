//! One GPU: its memory, its code, and the launches that are on their way to it.

mod code;
mod graph;
mod queue;
mod status;
mod stopwatch;

use std::sync::Arc;
use std::time::{Duration, Instant};

use cranelift_entity::entity_impl;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, result};

use crate::cuda::Report;
use crate::{Error, Nvrtc};
use code::Code;
use queue::Queue;
use status::Status;
use stopwatch::Stopwatch;
pub use stopwatch::Timing;

/// The most threads that a multiprocessor holds at once.
const THREADS_A_MULTIPROCESSOR: usize = 2048;

/// A place in the GPU's memory, or 0 for none.
pub type Address = u64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub blocks: u32,
    pub threads: u32,
}

impl Grid {
    /// At least one block, and at least this many threads.
    pub fn covering(wanted: usize, threads: u32) -> Grid {
        Grid { blocks: wanted.div_ceil(threads as usize).max(1) as u32, threads }
    }
}

/// Aligned to 16 bytes and padded to a multiple of them. Before it is dropped, the launches that
/// use it must be [flushed](Device::flush).
pub struct Memory {
    bytes: CudaSlice<u8>,
    pub address: Address,
}

#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub launches: u64,
    /// Those that went as part of a graph.
    pub graphed_launches: u64,
    /// How often the host waited for the GPU.
    pub round_trips: u64,
    pub compilations: u64,
    pub cache_hits: u64,
    pub compiling: Duration,
}

pub struct Device {
    stream: Arc<CudaStream>,
    queue: Queue,
    code: Code,
    status: Status,
    stopwatch: Stopwatch,
    /// How many threads it holds at once.
    pub width: usize,
    pub counters: Counters,
}

// SAFETY: the driver's handles may be used on any thread that the context is bound to. cudarc's
// wrappers bind it, and a raw call comes only after one of those or within `flush`, which binds it.
unsafe impl Send for Device {}

impl Device {
    /// The first that `CUDA_VISIBLE_DEVICES` leaves.
    pub fn open(timing: Timing) -> Result<Device, Error> {
        // SAFETY: it only loads the driver, whose absence would make any other call panic.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::NoDriver);
        }
        let context = CudaContext::new(0).map_err(Error::NoDevice)?;
        let (major, minor) = context.compute_capability()?;
        let (capability, mut version) = (10 * major + minor, 0);
        // SAFETY: the pointer is valid.
        unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
        if capability < 70 || version < 12_000 {
            return Err(Error::TooOld);
        }
        let code = Code::new(Nvrtc::find(version / 1000)?, capability);
        // SAFETY: with one stream there is no order between streams to keep.
        unsafe { context.disable_event_tracking() };
        keep_freed_memory(&context);
        let stream = context.new_stream()?;
        let multiprocessors =
            context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        Ok(Device {
            queue: Queue::default(),
            code,
            status: Status::new(&stream)?,
            stopwatch: Stopwatch::new(timing),
            width: multiprocessors as usize * THREADS_A_MULTIPROCESSOR,
            counters: Counters::default(),
            stream,
        })
    }

    /// Its contents are arbitrary.
    pub fn allocate(&self, bytes: usize) -> Result<Memory, Error> {
        Memory::new(&self.stream, bytes)
    }

    pub fn allocate_zeroed(&self, bytes: usize) -> Result<Memory, Error> {
        let mut memory = self.allocate(bytes)?;
        self.stream.memset_zeros(&mut memory.bytes)?;
        Ok(memory)
    }

    /// It comes after the launches that have been flushed, and before the others.
    pub fn upload(&mut self, from: &[u8], to: &mut Memory) -> Result<(), Error> {
        self.stopwatch.pause();
        Ok(self.stream.memcpy_htod(from, &mut to.bytes.slice_mut(..from.len()))?)
    }

    /// It comes after every launch.
    pub fn download(&mut self, from: &Memory, to: &mut [u8]) -> Result<(), Error> {
        self.flush()?;
        self.stream.memcpy_dtoh(&from.bytes.slice(..to.len()), to)?;
        Ok(self.stream.synchronize()?)
    }

    /// Names the functions of a source. It is compiled at the next flush, beside any others.
    pub fn define<const N: usize>(&mut self, source: String, names: [&str; N]) -> [FunctionId; N] {
        self.code.define(source, names)
    }

    /// Starts a function after those before it, at some time up to the next flush. A function may
    /// take a `Launch` after its arguments, to report faults with.
    ///
    /// # Safety
    /// The low bytes of each argument suit the function, and it keeps within their memory.
    pub unsafe fn launch(
        &mut self,
        function: FunctionId,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<(), Error> {
        if self.queue.ends_before(function) {
            self.flush()?;
        }
        self.counters.launches += 1;
        self.queue.push(function, grid, arguments, self.status.address());
        Ok(())
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        if self.queue.is_empty() {
            return Ok(());
        }
        self.stream.context().bind_to_thread()?;
        if self.code.is_pending() {
            // Work that ran meanwhile would be put down to the compiler.
            self.stream.synchronize()?;
            self.stopwatch.pause();
            let start = Instant::now();
            self.code.build(&mut self.counters)?;
            self.counters.compiling += start.elapsed();
        }
        let Device { stream, queue, code, status, stopwatch, counters, .. } = self;
        queue.submit(stream, code, status, stopwatch, counters)
    }

    /// Waits for every launch, and returns the fault of the earliest that had one.
    pub fn finish(&mut self) -> Result<Option<(FunctionId, Report)>, Error> {
        self.flush()?;
        self.counters.round_trips += 1;
        self.stream.synchronize()?;
        self.stopwatch.pause();
        self.stopwatch.settle(0)?;
        self.queue.number_afresh();
        self.status.take_fault(&self.stream)
    }

    /// What the latest finished launch with totals published, for [`crate::cuda::total_after`].
    pub fn totals(&self) -> impl Iterator<Item = u64> {
        self.status.totals()
    }

    /// Whether a launch is already known to have faulted. Asking costs nothing.
    pub fn is_alarmed(&self) -> bool {
        self.status.is_alarmed()
    }

    /// The seconds that finished launches took, if they were timed.
    pub fn busy_s(&self) -> f64 {
        self.stopwatch.total_s
    }

    /// Each function's name, launches and seconds, if they were [timed apart](Timing::Launches).
    pub fn function_times(&self) -> impl Iterator<Item = (&str, u64, f64)> {
        let times = self.stopwatch.functions.iter().filter(|(_, (launches, _))| *launches > 0);
        times.map(|(id, &(launches, seconds))| (self.code.name(id), launches, seconds))
    }
}

impl Drop for Device {
    /// The fields free what a launch that is still running would use.
    fn drop(&mut self) {
        _ = self.stream.synchronize();
    }
}

impl Memory {
    fn new(stream: &Arc<CudaStream>, bytes: usize) -> Result<Memory, Error> {
        // SAFETY: any bytes are valid `u8`s.
        let bytes = unsafe { stream.alloc(bytes.max(1).next_multiple_of(16)) }?;
        let address = bytes.device_ptr(stream).0;
        Ok(Memory { bytes, address })
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }
}

/// Otherwise the driver would hand it back at each wait, only to map it again for the next array.
fn keep_freed_memory(context: &CudaContext) {
    let mut all = u64::MAX;
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: the device is open, and the attribute is a `u64`. Some devices have no pool.
    _ = unsafe {
        result::device::get_default_mem_pool(context.cu_device()).and_then(|pool| {
            result::mem_pool::set_attribute(pool, threshold, (&raw mut all).cast())
        })
    };
}
