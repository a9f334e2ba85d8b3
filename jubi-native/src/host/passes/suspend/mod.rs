//! Lets a method block without a stack: on the way out, each caller saves its frame as an object.
//!
//! After each call that may block comes
//!
//! ```text
//! if frames != null { f = new Frame; f.callee = frames; f.x = x; …; frames = f; return }
//! ```
//!
//! where `Frame` is a class made for that call, with a method that [carries on](super::resume).
//! A saved frame is an ordinary object, so the collector needs to know nothing of it. Methods that
//! cannot block are untouched, and the others pay for a frame only when they do block.
//!
//! The library reaches this through three natives: `Fiber.suspend()` starts the saving,
//! `Fiber.take()` ends it in the method that calls it, and `Fiber.resume(frames)` carries on.
//! [`fibers`] defines them.

mod fibers;

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::PrimaryMap;
use fibers::NATIVES;
pub(in crate::host) use fibers::{LEAVE, SUSPEND, TAKE};
use jubi_ir::host::{Class, ClassId, FieldId, FuncId, Function, HostOp};
use jubi_ir::host::{Place, Program, Selector, Signature, Static, StaticId};
use jubi_ir::{Arith, Block, Builder, Compare, Const, Exit, Label, Nest, Operand, Span};
use jubi_ir::{Stmt, StmtKind, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Callee, NULL, empty_block, field, hidden_class, leading_to, op};
use crate::host::liveness::{Liveness, Variable};
use crate::host::pause::Hooks;
use crate::host::{FrameClass, Point, SafePoints};

/// By the function that resumes there, whose body is made only if it is ever called.
pub(in crate::host) type Suspensions = FxHashMap<FuncId, Suspension>;

/// A call that may block.
pub(in crate::host) struct Suspension {
    pub frame: FrameClass,
    /// The `if` that follows the call.
    pub check: Label,
    pub resume_callee: Selector,
}

/// With safe points, the whole program can [pause](crate::host::pause) too.
pub(in crate::host) fn add_suspension(
    program: &mut Program,
    safe_points: Option<&SafePoints>,
) -> (Suspensions, Option<Hooks>) {
    let has_fibers = program.natives.values().any(|native| NATIVES.contains(&&*native.name));
    if !has_fibers && safe_points.is_none() {
        return Default::default();
    }
    let own: Vec<FuncId> = program.functions.keys().collect();
    let frames = add_static(program, "frames", Type::Ref);
    let mut pass = Pass {
        program,
        frames,
        pause: None,
        resumes: FxHashMap::default(),
        blocking: FxHashSet::default(),
        suspensions: Suspensions::default(),
    };
    let fibers = pass.define_fibers(safe_points);
    pass.pause = fibers.hooks.map(|hooks| hooks.pause);
    let ends = std::iter::once(fibers.suspend).chain(pass.pause);
    pass.blocking = leading_to(pass.program, ends, Some(fibers.take));
    for function in own {
        if pass.blocking.contains(&Callee::Function(function)) {
            pass.add_checks(function);
        }
    }
    (pass.suspensions, fibers.hooks)
}

struct Pass<'a> {
    program: &'a mut Program,
    /// The outermost frame saved so far, while callers are being left.
    frames: StaticId,
    /// What a safe point calls.
    pause: Option<FuncId>,
    /// A frame's method, by what the suspended function returns.
    resumes: FxHashMap<Option<Type>, Selector>,
    blocking: FxHashSet<Callee>,
    suspensions: Suspensions,
}

/// The function that is being given its checks.
struct Host {
    id: FuncId,
    function: Function,
    lives: Vec<(Variable, Range<u32>)>,
    next: u32,
    calls: u32,
    /// The last loop to have begun.
    last_loop: Option<Label>,
}

impl Pass<'_> {
    fn add_checks(&mut self, id: FuncId) {
        let mut function = self.program.functions[id].clone();
        let is_value = |variable| matches!(variable, Variable::Value(_));
        let mut lives: Vec<_> = Liveness::of(&function.body, &is_value).ranges().collect();
        lives.extend(function.slots.keys().map(|slot| (Variable::Slot(slot), 0..u32::MAX)));
        let mut root = std::mem::replace(&mut function.body.root, empty_block(Exit::Unreachable));
        let mut host = Host { id, function, lives, next: 0, calls: 0, last_loop: None };
        self.block(&mut host, &mut root);
        host.function.body.root = root;
        self.program.functions[id] = host.function;
    }

    fn block(&mut self, host: &mut Host, block: &mut Block<HostOp>) {
        for mut stmt in std::mem::take(&mut block.stmts) {
            let number = host.next;
            host.next += 1;
            if let StmtKind::Nest { label, nest: Nest::Loop { .. }, .. } = stmt.kind {
                host.last_loop = Some(label);
            }
            stmt.blocks_mut().for_each(|inner| self.block(host, inner));
            let mut check = Vec::new();
            if let StmtKind::Op(_, op) = &stmt.kind {
                let point = self.point(host, op);
                let callee = Callee::of(self.program, op).filter(|it| self.blocking.contains(it));
                if let Some(callee) = callee {
                    check = self.check(host, number, point, self.result_of(callee), stmt.span);
                }
            }
            block.stmts.push(stmt);
            block.stmts.extend(check);
        }
    }

    /// Must be asked of each operation in turn.
    fn point(&self, host: &mut Host, op: &HostOp) -> Point {
        if matches!(op, HostOp::Call(callee, _) if Some(*callee) == self.pause) {
            return Point::Safe(host.last_loop.expect("a safe point begins its loop"));
        }
        let point = Point::Call(host.calls);
        host.calls += u32::from(Point::counts(op));
        point
    }

    fn result_of(&self, callee: Callee) -> Option<Type> {
        match callee {
            Callee::Function(function) => self.program.functions[function].signature.result,
            Callee::Virtual(selector) => self.program.selectors[selector].result,
        }
    }

    /// The statements that follow the call with this number.
    fn check(
        &mut self,
        host: &mut Host,
        number: u32,
        point: Point,
        returned: Option<Type>,
        span: Span,
    ) -> Vec<Stmt<HostOp>> {
        let Function { signature, slots, body, .. } = &mut host.function;
        let live = host.lives.iter().filter(|(_, range)| range.contains(&number));
        let save = |&(variable, _): &(Variable, _)| {
            let ty = match variable {
                Variable::Value(value) => body.types[value],
                Variable::Slot(slot) => slots[slot],
            };
            (variable, self.program.fields.push(field("saved", ty)))
        };
        let saved: Vec<(Variable, FieldId)> = live.map(save).collect();
        let callee = self.program.fields.push(field("callee", Type::Ref));
        let fields = saved.iter().map(|&(_, field)| field).chain([callee]).collect();
        let (class, resume) = self.frame_class(&signature.name, signature.result, fields);

        let [frames, frame, test] =
            [Type::Ref, Type::Ref, Type::Bool].map(|ty| body.types.push(ty));
        let store = |place, value: Operand| op(None, HostOp::Store(place, value), span);
        // If the allocation throws, the exception goes on as if nothing had blocked.
        let mut stmts = vec![
            store(Place::Static(self.frames), NULL),
            op(Some(frame), HostOp::New(class), span),
            store(Place::Field(frame.into(), callee), frames.into()),
        ];
        for &(variable, field) in &saved {
            let value = match variable {
                Variable::Value(value) => value,
                Variable::Slot(slot) => {
                    let value = body.types.push(slots[slot]);
                    stmts.push(op(Some(value), HostOp::Load(Place::Slot(slot)), span));
                    value
                }
            };
            stmts.push(store(Place::Field(frame.into(), field), value.into()));
        }
        stmts.push(store(Place::Static(self.frames), frame.into()));

        let check = body.labels.push(());
        let exit = Exit::Return(signature.result.map(|ty| Const::zero(ty).into()));
        let otherwise = empty_block(Exit::Break(check, Vec::new()));
        let nest = Nest::If { test: test.into(), then: Block { stmts, exit }, otherwise };
        let resume_callee = self.resume(returned);
        let frame = FrameClass { class, function: host.id, point, saved, callee };
        self.suspensions.insert(resume, Suspension { frame, check, resume_callee });
        let kinds = [
            StmtKind::Op(Some(frames), HostOp::Load(Place::Static(self.frames))),
            StmtKind::Arith(test, Arith::Compare(Compare::Ne, frames.into(), NULL)),
            StmtKind::Nest { label: check, results: Vec::new(), nest },
        ];
        kinds.map(|kind| Stmt { kind, span }).into()
    }

    /// A class of frames, and its method, which so far does nothing.
    fn frame_class(
        &mut self,
        name: &str,
        result: Option<Type>,
        fields: Vec<FieldId>,
    ) -> (ClassId, FuncId) {
        let mut code = Builder::new(Span::default());
        code.param(Type::Ref);
        let resume = self.add_function(name, result, code);
        let methods = BTreeMap::from([(self.resume(result), resume)]);
        let class = Class { fields, methods, ..hidden_class(format!("{name}$Frame")) };
        (self.program.classes.push(class), resume)
    }

    fn resume(&mut self, result: Option<Type>) -> Selector {
        let signature = || Signature { name: "resume".into(), params: vec![Type::Ref], result };
        *self.resumes.entry(result).or_insert_with(|| self.program.selectors.push(signature()))
    }

    fn add_function(&mut self, name: &str, result: Option<Type>, code: Builder<HostOp>) -> FuncId {
        let body = code.finish();
        let params = body.params.iter().map(|&param| body.types[param]).collect();
        let signature = Signature { name: name.into(), params, result };
        let (span, slots) = (Span::default(), PrimaryMap::new());
        self.program.functions.push(Function { signature, span, in_library: true, slots, body })
    }
}

fn add_static(program: &mut Program, name: &str, ty: Type) -> StaticId {
    program.statics.push(Static { field: field(name, ty), initial: Const::zero(ty), fixed: false })
}
