//! The host's side of `Status` in `faults.cuh`, where kernels report faults and totals.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use cudarc::driver::{CudaStream, result, sys};

use super::{Address, FunctionId, Memory};
use crate::Error;
use crate::cuda::{MOST_TOTALS, Report};

/// Those before the totals.
const WORDS: usize = 6;

pub(super) struct Status {
    record: Memory,
    /// The alarm and then the totals, in the host's memory.
    mailbox: *mut Mailbox,
}

type Mailbox = [AtomicU64; 1 + MOST_TOTALS];

impl Status {
    pub fn new(stream: &Arc<CudaStream>) -> Result<Status, Error> {
        let mut record = Memory::new(stream, (WORDS + MOST_TOTALS) * size_of::<u64>())?;
        stream.memset_zeros(&mut record.bytes)?;
        // SAFETY: the memory is a mailbox's size, and zeros make it one.
        let mailbox = unsafe {
            let memory = result::malloc_host(size_of::<Mailbox>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            memory.cast::<Mailbox>().write_bytes(0, 1);
            memory.cast()
        };
        let mut status = Status { record, mailbox };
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
        self.mailbox()[0].load(Ordering::Relaxed) != 0
    }

    pub fn totals(&self) -> impl Iterator<Item = u64> {
        self.mailbox()[1..].iter().map(|total| total.load(Ordering::Relaxed))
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
        self.mailbox()[0].store(0, Ordering::Relaxed);
        let words: [u64; WORDS] = [0, !0, !0, !0, !0, self.mailbox as u64];
        let bytes = words.map(u64::to_le_bytes);
        Ok(stream.memcpy_htod(bytes.as_flattened(), &mut self.record.bytes)?)
    }

    fn mailbox(&self) -> &Mailbox {
        // SAFETY: it lives as long as this does, and its words are only ever written whole.
        unsafe { &*self.mailbox }
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        // SAFETY: the device has finished with it.
        _ = unsafe { result::free_host(self.mailbox.cast()) };
    }
}
