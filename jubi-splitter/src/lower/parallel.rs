//! A `parallelfor` becomes a function of its own, and the variables that it takes an envelope.
//!
//! The function loads and stores the envelope's fields wherever the source names the variables, so
//! that `total += x` looks like any other update of shared data and is found to be a reduction.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::host::{self, ClassKind, HostOp, Place, Signature};
use jubi_ir::{Binary, Body, Const, Operand, Scalar, Storage, Type};

use super::code::{Code, Home};
use super::expr::shape;
use super::{storage, unqualified};
use crate::typed::{self, ExprKind, LocalId, Parallel, Stmt, Uses};

type Captures = BTreeMap<LocalId, host::FieldId>;

impl Code<'_, '_> {
    pub(super) fn parallel(&mut self, parallel: &Parallel) {
        let (count, counts) = self.trips(parallel);
        let (name, uses) = (self.site_name(), Uses::of(&parallel.body));
        let object = self.lowering.object_class();
        let class =
            self.lowering.add_class(format!("{name}$Envelope"), ClassKind::Object, &[object]);
        let mut captured: BTreeSet<_> =
            uses.free().chain(Uses::of(&parallel.header).free()).collect();
        captured.remove(&parallel.iteration);
        let captures: Captures =
            captured.into_iter().map(|local| (local, self.capture(class, local))).collect();
        let site = host::Site {
            name,
            span: self.builder.span,
            accelerated: parallel.accelerated,
            function: self.outline(&parallel.body, Some(parallel.iteration), &captures),
            header: (!parallel.header.is_empty())
                .then(|| self.outline(&parallel.header, None, &captures)),
            count: None,
        };
        let site = self.lowering.program.sites.push(site);

        let envelope = self.make(HostOp::New(class));
        for (&local, &field) in &captures {
            let value = self.read(local);
            self.builder.effect(HostOp::Store(Place::Field(envelope, field), value));
        }
        self.builder.effect(HostOp::Launch { site, envelope, count, counts });
        for local in uses.assigned() {
            let load = HostOp::Load(Place::Field(envelope, captures[&local]));
            let value = self.builder.value(load, self.local_type(local));
            self.write(local, value);
        }
    }

    /// The operands of a launch. A `#jubi` loop's bound such as `size[0]` is checked but not read,
    /// since that would bring it back from the accelerator.
    fn trips(&mut self, parallel: &Parallel) -> (Operand, Operand) {
        if parallel.accelerated
            && let ExprKind::Binary(Binary::Max, bound, least) = &parallel.count.kind
            && let ExprKind::Const(Const::I32(0)) = least.kind
            && let ExprKind::Get(typed::Place::Element(array, indices)) = &bound.kind
            && let (element @ Storage::Scalar(Scalar::Int), 1) = shape(&array.ty)
        {
            let (array, index) = (self.value(array), self.value(&indices[0]));
            let length = HostOp::Extent { array, element, rank: 1, dimension: 0 };
            let extent = self.builder.value(length, Type::I32);
            self.builder.effect(HostOp::CheckIndex { index, extent });
            return (index, array);
        }
        (self.value(&parallel.count), Operand::NULL)
    }

    fn capture(&mut self, envelope: host::ClassId, id: LocalId) -> host::FieldId {
        let local = &self.locals[id];
        let name =
            if local.name.is_empty() { format!("t{}", id.index()) } else { local.name.clone() };
        let (storage, direction, span) = (storage(&local.ty), local.direction, local.span);
        let field = host::Field { name, storage, direction, is_transient: false, role: None, span };
        self.lowering.add_field(envelope, field)
    }

    /// A function of the envelope, and of the iteration's number if there is one.
    fn outline(
        &mut self,
        stmts: &[Stmt],
        iteration: Option<LocalId>,
        captures: &Captures,
    ) -> host::FuncId {
        let params = std::iter::once(Type::Ref).chain(iteration.map(|_| Type::I32)).collect();
        let name = self.function.signature.name.clone();
        let head = host::Function {
            signature: Signature { name, params, result: None },
            span: self.builder.span,
            in_library: self.function.in_library,
            slots: PrimaryMap::new(),
            body: Body::default(),
        };
        let (mut code, params) = Code::begin(self.lowering, head, self.locals);
        let home = |field| Home::Captured(Place::Field(params[0], field));
        code.homes = captures.iter().map(|(&local, &field)| (local, home(field))).collect();
        code.this = self.this;
        code.initialised = self.initialised.clone();
        if let Some(iteration) = iteration {
            code.declare(iteration, Some(params[1]));
        }
        code.body(stmts);
        let function = code.finish();
        self.lowering.program.functions.push(function)
    }

    /// The outermost class and the method, and a number if that is taken.
    fn site_name(&mut self) -> String {
        let (class, method) = self.function.signature.name.rsplit_once('.').unwrap_or_default();
        let class = unqualified(class).split('$').next().unwrap_or_default();
        let stem = format!("{class}_{}", method.replace(['<', '>', '$'], ""));
        let taken = &mut self.lowering.site_names;
        let mut name = stem.clone();
        while taken.contains_key(&name) {
            let number = taken.entry(stem.clone()).and_modify(|last| *last += 1).or_default();
            name = format!("{stem}_{number}");
        }
        taken.insert(name.clone(), 1);
        name
    }
}
