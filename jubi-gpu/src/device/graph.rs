//! A batch of launches that the driver has worked out in advance.

use std::ptr;

use cudarc::driver::sys::{self, CUgraph, CUgraphExec, CUgraphNode, CUresult};
use cudarc::driver::{CudaStream, result};

use super::code::Code;
use super::queue::{Batch, Call};
use crate::Error;

pub(super) struct Graph {
    graph: CUgraph,
    executable: CUgraphExec,
    nodes: Vec<CUgraphNode>,
    /// What it would launch now.
    batch: Batch,
}

impl Graph {
    /// Makes the graph, or changes those of its launches whose arguments differ from the batch's.
    pub fn update<'a>(
        graph: &'a mut Option<Graph>,
        batch: &Batch,
        code: &Code,
    ) -> Result<&'a Graph, Error> {
        let Some(graph) = graph else { return Ok(graph.insert(Graph::new(batch, code)?)) };
        for ((new, old), &node) in batch.calls().zip(graph.batch.calls()).zip(&graph.nodes) {
            if new != old {
                // SAFETY: the node is one of the graph's.
                describe(new, code, |launch| unsafe {
                    sys::cuGraphExecKernelNodeSetParams_v2(graph.executable, node, launch)
                })?;
            }
        }
        graph.batch.clone_from(batch);
        Ok(graph)
    }

    fn new(batch: &Batch, code: &Code) -> Result<Graph, Error> {
        let (graph, executable) = (ptr::null_mut(), ptr::null_mut());
        let mut made = Graph { graph, executable, nodes: Vec::new(), batch: batch.clone() };
        // SAFETY: each handle is made before it is used, and each pointer outlives its call.
        unsafe {
            sys::cuGraphCreate(&mut made.graph, 0).result()?;
            for call in batch.calls() {
                let (mut node, before) = (ptr::null_mut(), made.nodes.last());
                let (before, count) = before.map_or((ptr::null(), 0), |it| (ptr::from_ref(it), 1));
                describe(call, code, |launch| {
                    sys::cuGraphAddKernelNode_v2(&mut node, made.graph, before, count, launch)
                })?;
                made.nodes.push(node);
            }
            sys::cuGraphInstantiateWithFlags(&mut made.executable, made.graph, 0).result()?;
        }
        Ok(made)
    }

    pub fn launch(&self, stream: &CudaStream) -> Result<(), Error> {
        // SAFETY: whoever queued its calls promised that their arguments suit them.
        Ok(unsafe { result::graph::launch(self.executable, stream.cu_stream()) }?)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver refuses a null handle, and lets a graph that is running finish.
        unsafe {
            _ = result::graph::exec_destroy(self.executable);
            _ = result::graph::destroy(self.graph);
        }
    }
}

fn describe(
    call: Call<'_>,
    code: &Code,
    tell: impl FnOnce(&sys::CUDA_KERNEL_NODE_PARAMS) -> CUresult,
) -> Result<(), Error> {
    let mut pointers = call.pointers();
    let launch = sys::CUDA_KERNEL_NODE_PARAMS {
        func: code.handle(call.function),
        gridDimX: call.grid.blocks,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: call.grid.threads,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: 0,
        kernelParams: pointers.as_mut_ptr(),
        extra: ptr::null_mut(),
        kern: ptr::null_mut(),
        ctx: ptr::null_mut(),
    };
    Ok(tell(&launch).result()?)
}
