//! The code behind the natives of the library's `Fiber`, and behind safe points.

use jubi_ir::host::{ClassId, FuncId, Function, HostOp, Place, StaticId};
use jubi_ir::{Block, Builder, Exit, Nest, Operand, Span, Stmt, StmtKind, Type};
use rustc_hash::FxHashMap;

use super::{NULL, Pass, add_static, empty_block, op};
use crate::host::SafePoints;
use crate::host::pause::Hooks;

pub(in crate::host) const SUSPEND: &str = "Fiber.suspend";
const RESUME: &str = "Fiber.resume";
const IS_PAUSING: &str = "Fiber.isPausing";
pub(in crate::host) const TAKE: &str = "Fiber.take";
pub(in crate::host) const LEAVE: &str = "Fiber.leave";
pub(super) const NATIVES: [&str; 5] = [SUSPEND, RESUME, IS_PAUSING, TAKE, LEAVE];

pub(super) struct Fibers {
    pub suspend: FuncId,
    pub take: FuncId,
    pub hooks: Option<Hooks>,
}

type Code = Builder<HostOp>;

impl Pass<'_> {
    /// Each call of a native stays a call, so that the calls keep their numbers.
    pub(super) fn define_fibers(&mut self, safe_points: Option<&SafePoints>) -> Fibers {
        let (frames, pausing) = (self.frames, add_static(self.program, "pausing", Type::Bool));
        let (innermost, _) = self.frame_class(SUSPEND, None, Vec::new());
        let suspend = self.define(SUSPEND, None, |code| start_saving(code, frames, innermost));
        let take = self.define(TAKE, Some(Type::Ref), |code| {
            let saved = code.value(HostOp::Load(Place::Static(frames)), Type::Ref);
            set(code, frames, NULL);
            code.ret(Some(saved));
        });
        let is_pausing = self.define(IS_PAUSING, Some(Type::Bool), |code| {
            let answer = code.value(HostOp::Load(Place::Static(pausing)), Type::Bool);
            code.ret(Some(answer));
        });
        let leave = if safe_points.is_some() { suspend } else { self.define(LEAVE, None, |_| {}) };
        self.call_in_place(&[
            (SUSPEND, suspend),
            (TAKE, take),
            (IS_PAUSING, is_pausing),
            (LEAVE, leave),
        ]);
        let hooks = safe_points.map(|points| self.add_safe_points(points, pausing, innermost));
        Fibers { suspend, take, hooks }
    }

    fn call_in_place(&mut self, definitions: &[(&str, FuncId)]) {
        let definitions: FxHashMap<_, _> = definitions.iter().copied().collect();
        let (resume, natives) = (self.resume(None), &self.program.natives);
        let replace = |stmt: &mut Stmt<HostOp>| {
            let StmtKind::Op(_, call) = &mut stmt.kind else { return };
            let HostOp::CallNative(native, arguments) = call else { return };
            let name = &*natives[*native].name;
            if let Some(&function) = definitions.get(name) {
                *call = HostOp::Call(function, Vec::new());
            } else if name == RESUME {
                *call = HostOp::CallVirtual(resume, arguments.clone());
            }
        };
        for function in self.program.functions.values_mut() {
            let root = &mut function.body.root;
            root.walk_blocks_mut(&mut |block| block.stmts.iter_mut().for_each(replace));
        }
    }

    fn add_safe_points(
        &mut self,
        points: &SafePoints,
        pausing: StaticId,
        innermost: ClassId,
    ) -> Hooks {
        let (frames, due) = (self.frames, add_static(self.program, "due", Type::Bool));
        let pause = self.define("jade.core.Fiber.pause", None, |code| {
            set(code, due, Operand::FALSE);
            start_saving(code, frames, innermost);
            set(code, pausing, Operand::TRUE);
        });
        let resume = self.resume(None);
        let carry_on = self.define("jade.core.Fiber.carryOn", None, |code| {
            let outermost = code.param(Type::Ref);
            set(code, frames, NULL);
            set(code, pausing, Operand::FALSE);
            code.effect(HostOp::CallVirtual(resume, vec![outermost.into()]));
        });
        for (id, Function { body, .. }) in &mut self.program.functions {
            let mut begin = |stmt: &mut Stmt<HostOp>| {
                if let StmtKind::Nest { label, nest: Nest::Loop { body: round, .. }, .. } =
                    &mut stmt.kind
                    && points.contains(&(id, *label))
                {
                    let (test, label) = (body.types.push(Type::Bool), body.labels.push(()));
                    let otherwise = empty_block(Exit::Break(label, Vec::new()));
                    let stmts = vec![op(None, HostOp::Call(pause, Vec::new()), stmt.span)];
                    let then = Block { stmts, ..otherwise.clone() };
                    let nest = Nest::If { test: test.into(), then, otherwise };
                    let kinds = [
                        StmtKind::Op(Some(test), HostOp::Load(Place::Static(due))),
                        StmtKind::Nest { label, results: Vec::new(), nest },
                    ];
                    round.stmts.splice(..0, kinds.map(|kind| Stmt { kind, span: stmt.span }));
                }
            };
            body.root.walk_blocks_mut(&mut |block| block.stmts.iter_mut().for_each(&mut begin));
        }
        Hooks { due, frames, pause, carry_on, innermost }
    }

    fn define(
        &mut self,
        name: &str,
        result: Option<Type>,
        write: impl FnOnce(&mut Code),
    ) -> FuncId {
        let mut code = Builder::new(Span::default());
        write(&mut code);
        self.add_function(name, result, code)
    }
}

fn start_saving(code: &mut Code, frames: StaticId, innermost: ClassId) {
    let frame = code.value(HostOp::New(innermost), Type::Ref);
    set(code, frames, frame);
}

fn set(code: &mut Code, variable: StaticId, value: Operand) {
    code.effect(HostOp::Store(Place::Static(variable), value));
}
