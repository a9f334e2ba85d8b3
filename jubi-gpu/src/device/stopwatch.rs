//! Times work by the GPU's own clock, since the host runs far ahead of it.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{CudaEvent, CudaStream};

use super::FunctionId;
use crate::Error;

/// More than the driver lets the host run ahead, so that reading the oldest never waits.
const MOST_SPANS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    None,
    /// Times each stretch of batches between waits and uploads, with any gaps that the host leaves.
    Batches,
    /// Costs a few microseconds a launch, and uses no graphs.
    Launches,
}

pub(super) struct Stopwatch {
    pub timing: Timing,
    spans: VecDeque<([CudaEvent; 2], Option<FunctionId>)>,
    /// Whether the next batch extends the latest span.
    is_running: bool,
    pub total_s: f64,
    /// Each function's launches and seconds.
    pub functions: SecondaryMap<FunctionId, (u64, f64)>,
}

type Sent = Result<(), Error>;

impl Stopwatch {
    pub fn new(timing: Timing) -> Stopwatch {
        Stopwatch {
            timing,
            spans: VecDeque::new(),
            is_running: false,
            total_s: 0.0,
            functions: SecondaryMap::new(),
        }
    }

    pub fn batch(&mut self, stream: &CudaStream, send: impl FnOnce(&mut Self) -> Sent) -> Sent {
        if self.timing != Timing::Batches {
            return send(self);
        }
        if !std::mem::replace(&mut self.is_running, true) {
            return self.time(stream, None, send);
        }
        send(self)?;
        Ok(self.spans.back().map_or(Ok(()), |([_, end], _)| end.record(stream))?)
    }

    pub fn pause(&mut self) {
        self.is_running = false;
    }

    pub fn launch(
        &mut self,
        stream: &CudaStream,
        function: FunctionId,
        send: impl FnOnce() -> Sent,
    ) -> Sent {
        if self.timing != Timing::Launches {
            return send();
        }
        self.time(stream, Some(function), |_| send())
    }

    /// Adds up all spans but the latest few.
    pub fn settle(&mut self, left: usize) -> Result<(), Error> {
        for ([start, end], function) in self.spans.drain(..self.spans.len().saturating_sub(left)) {
            let seconds = f64::from(start.elapsed_ms(&end)?) / 1e3;
            self.total_s += seconds;
            if let Some(function) = function {
                let (launches, total_s) = self.functions[function];
                self.functions[function] = (launches + 1, total_s + seconds);
            }
        }
        Ok(())
    }

    fn time(
        &mut self,
        stream: &CudaStream,
        function: Option<FunctionId>,
        send: impl FnOnce(&mut Self) -> Sent,
    ) -> Sent {
        let mark = || stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let start = mark()?;
        send(self)?;
        self.spans.push_back(([start, mark()?], function));
        self.settle(MOST_SPANS)
    }
}
