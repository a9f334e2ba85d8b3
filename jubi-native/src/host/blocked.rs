//! Reads the frames that a blocked call has left on the heap.

use jubi_ir::host::{FuncId, HostOp};
use jubi_ir::{Block, Exit, Label, Nest, Span, Stmt, StmtKind};

use super::{Machine, Object};

/// A call that has not returned.
pub struct Blocked {
    pub function: FuncId,
    pub span: Span,
    pub looping: Looping,
}

/// The loops around a call, in its own function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Looping {
    None,
    Loop,
    /// Only an exception leaves one of them.
    Endless,
}

impl Machine {
    /// The calls of a chain of saved frames, outermost first.
    pub fn blocked_calls(&self, frames: Object) -> Vec<Blocked> {
        let (mut calls, mut next) = (Vec::new(), Some(frames));
        while let Some(frame) = next {
            let mut methods = self.program.classes[frame.class()].methods.values();
            let Some(call) = methods.find_map(|resume| self.suspensions.get(resume)) else { break };
            let body = &self.program.functions[call.frame.function].body.root;
            let (span, looping) = locate(body, call.check).expect("the check is in its function");
            calls.push(Blocked { function: call.frame.function, span, looping });
            // SAFETY: a frame of this class has this field.
            next = unsafe { frame.reference(self.layout.offsets[call.frame.callee]) };
        }
        calls
    }
}

fn locate(block: &Block<HostOp>, check: Label) -> Option<(Span, Looping)> {
    block.stmts.iter().find_map(|stmt| {
        let StmtKind::Nest { label, nest, .. } = &stmt.kind else { return None };
        if *label == check {
            return Some((stmt.span, Looping::None));
        }
        let (span, inner) = nest.blocks().find_map(|block| locate(block, check))?;
        let own = match nest {
            Nest::Loop { .. } if can_be_left(stmt) => Looping::Loop,
            Nest::Loop { .. } => Looping::Endless,
            Nest::Scope(_) | Nest::If { .. } | Nest::Try { .. } => Looping::None,
        };
        Some((span, inner.max(own)))
    })
}

/// Whether a jump leaves the loop. Returns do not count, since blocking is done by returning.
fn can_be_left(the_loop: &Stmt<HostOp>) -> bool {
    let mut inner = Vec::new();
    the_loop.blocks().for_each(|body| {
        body.walk(&mut |stmt| {
            if let StmtKind::Nest { label, .. } = stmt.kind {
                inner.push(label);
            }
        });
    });
    let leaves = |exit: &Exit| matches!(exit, Exit::Break(label, _) if !inner.contains(label));
    the_loop.blocks().any(|body| body.has_exit(&leaves))
}
