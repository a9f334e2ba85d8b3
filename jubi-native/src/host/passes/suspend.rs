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

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::{EntitySet, PrimaryMap};
use jubi_ir::host::{Class, ClassId, ClassKind, Field, FieldId, FuncId, Function, HostOp};
use jubi_ir::host::{NativeId, Place, Program, Selector, Signature, Static, StaticId};
use jubi_ir::{Arith, Block, Builder, Compare, Const, Exit, Label, Nest, Operand, Span};
use jubi_ir::{Stmt, StmtKind, Storage, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{NULL, empty_block, op};
use crate::host::liveness::{Liveness, Variable};

/// By the function that resumes there, whose body is made only if it is ever called.
pub(in crate::host) type Suspensions = FxHashMap<FuncId, Suspension>;

/// A call that may block.
pub(in crate::host) struct Suspension {
    pub function: FuncId,
    /// The `if` that follows the call.
    pub check: Label,
    pub saved: Vec<(Variable, FieldId)>,
    pub callee: FieldId,
    pub resume_callee: Selector,
}

pub(in crate::host) fn add_suspension(program: &mut Program) -> Suspensions {
    let native = |name| program.natives.iter().find(|(_, native)| native.name == name);
    let natives = ["Fiber.suspend", "Fiber.take", "Fiber.resume"].map(|name| Some(native(name)?.0));
    if natives == [None; 3] {
        return Suspensions::default();
    }
    let field = field("frames", Type::Ref);
    let frames = program.statics.push(Static { field, initial: Const::Null, fixed: false });
    let mut pass = Pass {
        program,
        frames,
        resumes: FxHashMap::default(),
        blocking: FxHashSet::default(),
        suspensions: Suspensions::default(),
    };
    let (suspend, take) = pass.define_natives(natives);
    for function in pass.find_blocking(suspend, take).iter() {
        pass.add_checks(function);
    }
    pass.suspensions
}

struct Pass<'a> {
    program: &'a mut Program,
    /// The outermost frame saved so far, while callers are being left.
    frames: StaticId,
    /// A frame's method, by what the suspended function returns.
    resumes: FxHashMap<Option<Type>, Selector>,
    blocking: FxHashSet<Callee>,
    suspensions: Suspensions,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Function(FuncId),
    Virtual(Selector),
}

/// The function that is being given its checks.
struct Host {
    id: FuncId,
    function: Function,
    lives: Vec<(Variable, Range<u32>)>,
    next: u32,
}

impl Pass<'_> {
    /// Replaces calls of the natives, and returns the functions that suspend and take.
    fn define_natives(&mut self, natives: [Option<NativeId>; 3]) -> (FuncId, FuncId) {
        let (innermost, _) = self.frame_class("Fiber.suspend", None, Vec::new());
        let mut code = Builder::new(Span::default());
        let frame = code.value(HostOp::New(innermost), Type::Ref);
        code.effect(HostOp::Store(Place::Static(self.frames), frame));
        let suspend = self.add_function("Fiber.suspend", None, code);

        let mut code = Builder::new(Span::default());
        let frames = code.value(HostOp::Load(Place::Static(self.frames)), Type::Ref);
        code.effect(HostOp::Store(Place::Static(self.frames), NULL));
        code.ret(Some(frames));
        let take = self.add_function("Fiber.take", Some(Type::Ref), code);

        let resume = self.resume(None);
        let replace = |stmt: &mut Stmt<HostOp>| {
            let StmtKind::Op(_, call) = &mut stmt.kind else { return };
            let HostOp::CallNative(native, arguments) = call else { return };
            *call = match natives.iter().position(|known| *known == Some(*native)) {
                Some(0) => HostOp::Call(suspend, Vec::new()),
                Some(1) => HostOp::Call(take, Vec::new()),
                Some(_) => HostOp::CallVirtual(resume, arguments.clone()),
                None => return,
            };
        };
        for function in self.program.functions.values_mut() {
            function
                .body
                .root
                .walk_blocks_mut(&mut |block| block.stmts.iter_mut().for_each(replace));
        }
        (suspend, take)
    }

    /// Returns the functions that may block.
    fn find_blocking(&mut self, suspend: FuncId, take: FuncId) -> EntitySet<FuncId> {
        let mut callers: FxHashMap<Callee, Vec<Callee>> = FxHashMap::default();
        for (id, function) in &self.program.functions {
            let mut callees = Vec::new();
            function.body.root.walk_ops(&mut |op| callees.extend(self.callee(op)));
            if !callees.contains(&Callee::Function(take)) {
                for callee in callees {
                    callers.entry(callee).or_default().push(Callee::Function(id));
                }
            }
        }
        for (&selector, &method) in self.program.classes.values().flat_map(|class| &class.methods) {
            callers.entry(Callee::Function(method)).or_default().push(Callee::Virtual(selector));
        }
        let mut functions = EntitySet::new();
        let mut pending = vec![Callee::Function(suspend)];
        while let Some(callee) = pending.pop() {
            self.blocking.insert(callee);
            pending.extend(callers.remove(&callee).unwrap_or_default());
            if let Callee::Function(function) = callee {
                functions.insert(function);
            }
        }
        functions
    }

    fn callee(&self, op: &HostOp) -> Option<Callee> {
        match *op {
            HostOp::Call(function, _) => Some(Callee::Function(function)),
            HostOp::CallVirtual(selector, _) => Some(Callee::Virtual(selector)),
            HostOp::Initialise(class) => {
                self.program.classes[class].initialiser.map(Callee::Function)
            }
            _ => None,
        }
    }

    fn add_checks(&mut self, id: FuncId) {
        let mut function = self.program.functions[id].clone();
        let is_value = |variable| matches!(variable, Variable::Value(_));
        let mut lives: Vec<_> = Liveness::of(&function.body, &is_value).ranges().collect();
        lives.extend(function.slots.keys().map(|slot| (Variable::Slot(slot), 0..u32::MAX)));
        let mut root = std::mem::replace(&mut function.body.root, empty_block(Exit::Unreachable));
        let mut host = Host { id, function, lives, next: 0 };
        self.block(&mut host, &mut root);
        host.function.body.root = root;
        self.program.functions[id] = host.function;
    }

    fn block(&mut self, host: &mut Host, block: &mut Block<HostOp>) {
        for mut stmt in std::mem::take(&mut block.stmts) {
            let number = host.next;
            host.next += 1;
            stmt.blocks_mut().for_each(|inner| self.block(host, inner));
            let check = match &stmt.kind {
                StmtKind::Op(_, op)
                    if self.callee(op).is_some_and(|c| self.blocking.contains(&c)) =>
                {
                    self.check(host, number, self.result_of(op), stmt.span)
                }
                _ => Vec::new(),
            };
            block.stmts.push(stmt);
            block.stmts.extend(check);
        }
    }

    fn result_of(&self, call: &HostOp) -> Option<Type> {
        match self.callee(call)? {
            Callee::Function(function) => self.program.functions[function].signature.result,
            Callee::Virtual(selector) => self.program.selectors[selector].result,
        }
    }

    /// The statements that follow the call with this number.
    fn check(
        &mut self,
        host: &mut Host,
        number: u32,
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
        let suspension = Suspension { function: host.id, check, saved, callee, resume_callee };
        self.suspensions.insert(resume, suspension);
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
        let class = Class {
            name: format!("{name}$Frame"),
            kind: ClassKind::Object,
            parent: None,
            supertypes: Vec::new(),
            fields,
            methods: BTreeMap::from([(self.resume(result), resume)]),
            initialiser: None,
        };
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

fn field(name: &str, ty: Type) -> Field {
    let storage = ty.scalar().map_or(Storage::Ref, Storage::Scalar);
    Field {
        name: name.into(),
        storage,
        direction: None,
        is_transient: false,
        role: None,
        span: Span::default(),
    }
}
