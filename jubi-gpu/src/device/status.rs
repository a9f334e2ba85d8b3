//! The host's side of `Status` in `faults.cuh`, where kernels report their faults.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::{CudaStream, result, sys};

use super::{Address, FunctionId, Memory};
use crate::Error;
use crate::cuda::Report;

const WORDS: usize = 6;

pub(super) struct Status {
    record: Memory,
    /// In the host's memory, so that a run without a fault never has to fetch the record.
    alarm: *mut u32,
}

impl Status {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Status, Error> {
        let record = Memory::new(stream, WORDS * size_of::<u64>())?;
        // SAFETY: `clear` writes the word before anything reads it.
        let alarm =
            unsafe { result::malloc_host(size_of::<u32>(), sys::CU_MEMHOSTALLOC_DEVICEMAP) }?;
        let mut status = Status { record, alarm: alarm.cast() };
        status.clear(stream)?;
        Ok(status)
    }

    pub fn address(&self) -> Address {
        self.record.address
    }

    pub fn set_epoch(&self, stream: &CudaStream, epoch: u32) -> Result<(), Error> {
        // SAFETY: it is the record's first field.
        Ok(unsafe { sys::cuMemsetD32Async(self.address(), epoch, 1, stream.cu_stream()) }
            .result()?)
    }

    pub fn is_alarmed(&self) -> bool {
        self.alarm().load(Ordering::Relaxed) != 0
    }

    /// No launch is running.
    pub fn take_fault(
        &mut self,
        stream: &Arc<CudaStream>,
    ) -> Result<Option<(FunctionId, Report)>, Error> {
        if !self.is_alarmed() {
            return Ok(None);
        }
        let bytes = stream.clone_dtoh(&self.record.bytes)?;
        stream.synchronize()?;
        self.clear(stream)?;
        let half = |at: usize| u32::from_le_bytes(bytes.as_chunks().0[at]);
        let [function, check, iteration, index, extent] = [2, 4, 5, 6, 8].map(half);
        let report = Report { iteration, check, index: index as i32, extent: extent as i32 };
        Ok(Some((FunctionId::from_u32(function), report)))
    }

    fn clear(&mut self, stream: &Arc<CudaStream>) -> Result<(), Error> {
        self.alarm().store(0, Ordering::Relaxed);
        let words: [u64; WORDS] = [0, !0, !0, !0, !0, self.alarm as u64];
        let bytes = words.map(u64::to_le_bytes);
        Ok(stream.memcpy_htod(bytes.as_flattened(), &mut self.record.bytes)?)
    }

    fn alarm(&self) -> &AtomicU32 {
        // SAFETY: the word lives as long as this does, and is only ever written whole.
        unsafe { AtomicU32::from_ptr(self.alarm) }
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        // SAFETY: the device has finished with it.
        _ = unsafe { result::free_host(self.alarm.cast()) };
    }
}
