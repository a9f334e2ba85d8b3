//! Checks that a body is well formed, so that a broken pass is caught where it is.
//!
//! - A value is defined once, and used only where it is visible.
//! - An exit names an enclosing construct, and its operands have the types of what they feed.
//! - Arithmetic, tests, calls, loads and stores have operands and results of the right types.
//! - In a kernel, only the root block returns, and an updated buffer is not otherwise touched.
//!
//! It does not check that iterations are independent, or which class a reference has.

use cranelift_entity::EntitySet;

use crate::host::{Function, HostOp, Place, Program, Signature};
use crate::{
    Arith, Binary, Block, Body, Check, Exit, Joins, Kernel, KernelOp, Label, Nest, Op, Operand,
    Scalar, StmtKind, Type, Unary, Value,
};

type Verdict = Result<(), String>;

/// The types of an operation's operands, in order, and of its result.
type Shape = (Vec<Type>, Option<Type>);

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(complaint()) }
}

impl Kernel {
    pub fn verify(&self) -> Verdict {
        let params: Vec<Value> =
            std::iter::once(self.iteration).chain(self.uniforms.iter().map(|u| u.value)).collect();
        require(params == self.body.params, || {
            "the parameters are not the iteration and the uniforms".to_owned()
        })?;
        let returns = self.body.root.has_inner_exit(&|exit| matches!(exit, Exit::Return(_)));
        require(!returns, || "an inner block returns".to_owned())?;
        for (buffer, usage) in self.usage() {
            let mixed = usage.updates.is_some() && (usage.loads || usage.stores);
            require(!mixed, || format!("{buffer} is updated and also loaded or stored"))?;
        }
        verify_body(&self.body, None, &|op| self.shape(op))
    }

    fn shape(&self, op: &KernelOp) -> Shape {
        let buffer = op.element().map(|element| &self.buffers[element.buffer]);
        let mut operands = vec![Type::I32; buffer.map_or(0, |buffer| buffer.extents.len())];
        let element = buffer.map(|buffer| buffer.element.value_type());
        match op {
            KernelOp::Load(_) => return (operands, element),
            KernelOp::Store(..) | KernelOp::Update(..) => operands.extend(element),
            KernelOp::Accumulate(total, _) => {
                operands.push(self.totals[*total].scalar.value_type())
            }
            KernelOp::Check(Check::InBounds { .. }) => operands.extend([Type::I32; 2]),
            KernelOp::Check(Check::NonZero(divisor)) => operands.push(self.body.type_of(*divisor)),
            KernelOp::Check(Check::NonNull(_)) => operands.push(Type::Bool),
        }
        (operands, None)
    }
}

impl Program {
    pub fn verify(&self) -> Verdict {
        self.functions.values().try_for_each(|function| {
            let Function { signature, body, .. } = function;
            let params: Vec<Type> = body.params.iter().map(|&param| body.types[param]).collect();
            require(params == signature.params, || {
                "the parameters differ from the signature".to_owned()
            })
            .and_then(|()| verify_body(body, signature.result, &|op| self.shape(function, op)))
            .map_err(|complaint| format!("in {}: {complaint}", signature.name))
        })
    }

    fn shape(&self, function: &Function, op: &HostOp) -> Shape {
        let call = |signature: &Signature| (signature.params.clone(), signature.result);
        let place = |place: &Place| match place {
            Place::Slot(slot) => (vec![], function.slots[*slot]),
            Place::Static(id) => (vec![], self.statics[*id].field.storage.value_type()),
            Place::Field(_, field) => (vec![Type::Ref], self.fields[*field].storage.value_type()),
            Place::Element { storage, indices, .. } => {
                ([vec![Type::Ref], vec![Type::I32; indices.len()]].concat(), storage.value_type())
            }
        };
        match op {
            HostOp::Load(from) => (place(from).0, Some(place(from).1)),
            HostOp::Store(to, _) => ([place(to).0, vec![place(to).1]].concat(), None),
            HostOp::New(_) | HostOp::ArrayLiteral(..) | HostOp::Text(_) => {
                (vec![], Some(Type::Ref))
            }
            HostOp::NewArray(_, extents) => (vec![Type::I32; extents.len()], Some(Type::Ref)),
            HostOp::Extent { .. } => (vec![Type::Ref], Some(Type::I32)),
            HostOp::Call(callee, _) => call(&self.functions[*callee].signature),
            HostOp::CallVirtual(selector, _) => call(&self.selectors[*selector]),
            HostOp::CallNative(native, _) => call(&self.natives[*native]),
            HostOp::NullCheck(_) | HostOp::CheckCast(..) | HostOp::Throw(_) => {
                (vec![Type::Ref], None)
            }
            HostOp::CheckIndex { .. } => (vec![Type::I32; 2], None),
            HostOp::InstanceOf(..) => (vec![Type::Ref], Some(Type::Bool)),
            HostOp::Initialise(_) => (vec![], None),
            HostOp::Launch { .. } => (vec![Type::Ref, Type::I32, Type::Ref], None),
        }
    }
}

fn verify_body<O: Op>(
    body: &Body<O>,
    result: Option<Type>,
    shape: &dyn Fn(&O) -> Shape,
) -> Verdict {
    let (defined, visible) = (EntitySet::new(), EntitySet::new());
    let joins = Joins::of(&body.root);
    Verifier { body, result, shape, joins, defined, visible, open: Vec::new() }
        .block(&body.root, &body.params)
}

struct Verifier<'a, O> {
    body: &'a Body<O>,
    result: Option<Type>,
    shape: &'a dyn Fn(&O) -> Shape,
    joins: Joins,
    defined: EntitySet<Value>,
    visible: EntitySet<Value>,
    /// The enclosing labels, and whether each is a loop's.
    open: Vec<(Label, bool)>,
}

impl<O: Op> Verifier<'_, O> {
    fn block(&mut self, block: &Block<O>, params: &[Value]) -> Verdict {
        self.define(params)?;
        for stmt in &block.stmts {
            let (operands, results) = match &stmt.kind {
                StmtKind::Arith(_, arith) => {
                    let result = arith.result_type(|operand| self.body.type_of(operand));
                    let operands = self
                        .arith_operands(*arith)
                        .ok_or_else(|| format!("ill-typed {arith:?}"))?;
                    (operands, vec![result])
                }
                StmtKind::Op(_, op) => {
                    let (operands, result) = (self.shape)(op);
                    (operands, result.into_iter().collect())
                }
                StmtKind::Nest { label, results, nest } => {
                    (self.nest(*label, nest)?, self.types(results))
                }
            };
            self.uses(&stmt.operands(), &operands)?;
            require(self.types(stmt.results()) == results, || {
                format!("wrong result in {:?}", stmt.kind)
            })?;
            self.define(stmt.results())?;
        }
        self.exit(&block.exit)?;
        for &value in block.stmts.iter().flat_map(|stmt| stmt.results()).chain(params) {
            self.visible.remove(value);
        }
        Ok(())
    }

    /// Returns the types that the construct's own operands must have.
    fn nest(&mut self, label: Label, nest: &Nest<O>) -> Result<Vec<Type>, String> {
        self.open.push((label, matches!(nest, Nest::Loop { .. })));
        let last = nest.blocks().count() - 1;
        for (position, block) in nest.blocks().enumerate() {
            self.block(block, if position == last { nest.params() } else { &[] })?;
        }
        self.open.pop();
        Ok(match nest {
            Nest::If { .. } => vec![Type::Bool],
            Nest::Loop { params, .. } => self.types(params),
            Nest::Scope(_) | Nest::Try { .. } => Vec::new(),
        })
    }

    fn exit(&self, exit: &Exit) -> Verdict {
        let (allowed, types) = match exit {
            Exit::Break(label, _) => (
                self.open.iter().any(|(open, _)| open == label),
                self.types(self.joins.fed_by(exit)),
            ),
            Exit::Continue(label, _) => {
                (self.open.contains(&(*label, true)), self.types(self.joins.fed_by(exit)))
            }
            Exit::Return(_) => (true, self.result.into_iter().collect()),
            Exit::Unreachable => (true, Vec::new()),
        };
        require(allowed, || format!("{exit:?} is not inside its construct"))?;
        self.uses(exit.operands(), &types)
    }

    /// The types that the operands must have, if the first is one that the operation takes.
    fn arith_operands(&self, arith: Arith) -> Option<Vec<Type>> {
        let ty = self.body.type_of(arith.operands()[0]);
        let numeric = ty.is_integer() || ty.is_float();
        let (takes, operands) = match arith {
            Arith::Unary(op, _) => {
                let takes = match op {
                    Unary::Neg | Unary::Abs => numeric,
                    Unary::Convert(to) => numeric && to != Scalar::Boolean,
                    Unary::Not => ty.is_integer() || ty == Type::Bool,
                    Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint | Unary::ToBits => {
                        ty.is_float()
                    }
                    Unary::FromBits => ty.is_integer(),
                };
                (takes, vec![ty])
            }
            Arith::Binary(op, ..) if op.is_shift() => (ty.is_integer(), vec![ty, Type::I32]),
            Arith::Binary(Binary::And | Binary::Or | Binary::Xor, ..) => {
                (ty.is_integer() || ty == Type::Bool, vec![ty; 2])
            }
            Arith::Binary(..) => (numeric, vec![ty; 2]),
            Arith::Compare(op, ..) => (numeric || op == op.swapped(), vec![ty; 2]),
            Arith::Select(_, a, _) => {
                (true, vec![Type::Bool, self.body.type_of(a), self.body.type_of(a)])
            }
            Arith::Fma(..) => (ty.is_float(), vec![ty; 3]),
        };
        takes.then_some(operands)
    }

    fn uses(&self, operands: &[Operand], expected: &[Type]) -> Verdict {
        for value in operands.iter().filter_map(|operand| operand.as_value()) {
            require(self.visible.contains(value), || {
                format!("{value} is used where it is not visible")
            })?;
        }
        let found: Vec<Type> = operands.iter().map(|&operand| self.body.type_of(operand)).collect();
        require(found == expected, || {
            format!("{operands:?} have types {found:?}, not {expected:?}")
        })
    }

    fn define(&mut self, values: &[Value]) -> Verdict {
        self.visible.extend(values.iter().copied());
        values.iter().try_for_each(|&value| {
            require(self.defined.insert(value), || format!("{value} is defined twice"))
        })
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.body.types[value]).collect()
    }
}
