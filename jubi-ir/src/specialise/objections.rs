//! The library's own checks in kernels: `if (test) throw new KernelFault("problem; remedy")`.
//!
//! A target sees only a [`Check::NonNull`]. The words stay behind, to be found by the fault's span.

use super::World;
use super::inline::Inliner;
use crate::host::HostOp;
use crate::{
    Block, Check, Diagnostic, Fault, FaultKind, KernelOp, Operand, Span, StmtKind, Unary, error,
};

#[derive(Clone, Debug)]
pub struct Objection {
    span: Span,
    text: String,
}

impl Objection {
    /// The report, if the fault is this one.
    pub fn explain(&self, fault: Fault) -> Option<Diagnostic> {
        let (problem, remedy) = self.text.split_once("; ")?;
        (fault.kind == FaultKind::Null && fault.span == self.span).then(|| {
            let message = format!("{problem} (in iteration {} of a kernel)", fault.iteration);
            error("J0504", message, self.span, remedy)
        })
    }
}

impl<W: World> Inliner<'_, W> {
    /// The text with which a block throws this class, of which only the library can make one.
    pub(super) fn text_thrown(&self, block: &Block<HostOp>, thrown: &str) -> Option<String> {
        let (mut is_fault, mut text) = (false, None);
        for stmt in &block.stmts {
            match stmt.kind {
                StmtKind::Op(_, HostOp::New(class)) => {
                    is_fault |= self.program.classes[class].name == thrown
                }
                StmtKind::Op(_, HostOp::Text(id)) => text = Some(&self.program.texts[id]),
                _ => {}
            }
        }
        text.filter(|_| is_fault).map(|text| String::from_utf16_lossy(text))
    }

    pub(super) fn object_if(&mut self, test: Operand, text: String) {
        let holds = self.code.unary(Unary::Not, test);
        self.code.effect(KernelOp::Check(Check::NonNull(holds)));
        self.resources.binding.objections.push(Objection { span: self.code.span, text });
    }
}
