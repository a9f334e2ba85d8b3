//! The IR as text. Values and labels are numbered as they appear, so that two bodies print alike
//! exactly when they differ only in numbering and spans.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use crate::host::{HostOp, Place, Program};
use crate::{
    Arith, Block, Body, Check, Element, Exit, Kernel, KernelOp, Label, Nest, Op, Operand, StmtKind,
    Unary, Value,
};

struct Names<'a, O> {
    body: &'a Body<O>,
    values: FxHashMap<Value, usize>,
    labels: FxHashMap<Label, usize>,
}

impl<'a, O: Op> Names<'a, O> {
    fn new(body: &'a Body<O>) -> Self {
        let mut values = body.params.clone();
        let mut labels = Vec::new();
        body.root.walk(&mut |stmt| {
            values.extend(stmt.results());
            if let StmtKind::Nest { label, nest, .. } = &stmt.kind {
                labels.push(*label);
                values.extend(nest.params());
            }
        });
        Names {
            body,
            values: values.into_iter().zip(0..).collect(),
            labels: labels.into_iter().zip(0..).collect(),
        }
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => {
                self.values.get(&value).map_or(format!("undefined {value}"), |n| format!("v{n}"))
            }
            Operand::Const(constant) => constant.to_string(),
        }
    }

    fn operands(&self, operands: &[Operand]) -> String {
        join(operands.iter().map(|&operand| self.operand(operand)))
    }

    fn indices(&self, indices: &[Operand]) -> String {
        indices.iter().map(|&index| format!("[{}]", self.operand(index))).collect()
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", self.body.types[value], self.operand(value.into()))
    }

    fn label(&self, label: Label) -> String {
        self.labels.get(&label).map_or(format!("undefined {label}"), |number| format!("L{number}"))
    }

    fn block(
        &self,
        f: &mut Formatter<'_>,
        block: &Block<O>,
        depth: usize,
        describe: &dyn Fn(&O) -> String,
    ) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for stmt in &block.stmts {
            write!(f, "{indent}")?;
            if !stmt.results().is_empty() {
                write!(f, "{} = ", join(stmt.results().iter().map(|&result| self.typed(result))))?;
            }
            match &stmt.kind {
                StmtKind::Arith(_, arith) => {
                    writeln!(f, "{} {}", arith_name(*arith), self.operands(&arith.operands()))?
                }
                StmtKind::Op(_, op) => writeln!(f, "{}", describe(op))?,
                StmtKind::Nest { label, nest, .. } => {
                    let (opening, between) = self.headings(nest);
                    for (position, inner) in nest.blocks().enumerate() {
                        match position {
                            0 => writeln!(f, "{}: {opening} {{", self.label(*label))?,
                            _ => writeln!(f, "{indent}}} {between} {{")?,
                        }
                        self.block(f, inner, depth + 1, describe)?;
                    }
                    writeln!(f, "{indent}}}")?;
                }
            }
        }
        let exit = match &block.exit {
            Exit::Break(label, _) => format!("break {}", self.label(*label)),
            Exit::Continue(label, _) => format!("continue {}", self.label(*label)),
            Exit::Return(_) => "return".to_owned(),
            Exit::Unreachable => "unreachable".to_owned(),
        };
        match block.exit.operands() {
            [] => writeln!(f, "{indent}{exit}"),
            operands => writeln!(f, "{indent}{exit} with {}", self.operands(operands)),
        }
    }

    /// What stands before a construct's first block, and before its second.
    fn headings(&self, nest: &Nest<O>) -> (String, String) {
        match nest {
            Nest::Scope(_) => ("scope".to_owned(), String::new()),
            Nest::If { test, .. } => (format!("if {}", self.operand(*test)), "else".to_owned()),
            Nest::Loop { params, initial, .. } => {
                let starts = params.iter().zip(initial);
                let starts = starts.map(|(&param, &start)| {
                    format!("{} = {}", self.typed(param), self.operand(start))
                });
                (format!("loop ({})", join(starts)), String::new())
            }
            Nest::Try { caught, .. } => {
                ("try".to_owned(), format!("catch {}", self.typed(*caught)))
            }
        }
    }
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn lowercase(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

fn arith_name(arith: Arith) -> String {
    match arith {
        Arith::Unary(Unary::Convert(to), _) => format!("({to})"),
        Arith::Unary(op, _) => lowercase(op),
        Arith::Binary(op, ..) => lowercase(op),
        Arith::Compare(op, ..) => lowercase(op),
        Arith::Select(..) => "select".to_owned(),
        Arith::Fma(..) => "fma".to_owned(),
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = Names::new(&self.body);
        writeln!(
            f,
            "kernel {}({} < {}) {{",
            self.name,
            names.typed(self.iteration),
            names.operand(self.count)
        )?;
        for uniform in &self.uniforms {
            writeln!(
                f,
                "  uniform {} {} = {}",
                uniform.scalar,
                names.operand(uniform.value.into()),
                uniform.name
            )?;
        }
        for buffer in self.buffers.values() {
            let range =
                buffer.initial_range.map(|range| format!(" from {} to {}", range.min, range.max));
            let extents = names.indices(&buffer.extents);
            writeln!(
                f,
                "  buffer {} {}{extents}{}",
                buffer.element,
                buffer.name,
                range.unwrap_or_default()
            )?;
        }
        for total in self.totals.values() {
            writeln!(f, "  total {} {} by {}", total.scalar, total.name, lowercase(total.reduce))?;
        }
        let place = |element: &Element| {
            format!("{}{}", self.buffers[element.buffer].name, names.indices(&element.indices))
        };
        names.block(f, &self.body.root, 1, &|op| match op {
            KernelOp::Load(element) => format!("load {}", place(element)),
            KernelOp::Store(element, value) => {
                format!("store {}, {}", place(element), names.operand(*value))
            }
            KernelOp::Update(element, reduce, value) => {
                format!(
                    "update {} by {} {}",
                    place(element),
                    lowercase(reduce),
                    names.operand(*value)
                )
            }
            KernelOp::Accumulate(total, value) => {
                format!("accumulate {}, {}", self.totals[*total].name, names.operand(*value))
            }
            KernelOp::Check(check) => {
                let name = match check {
                    Check::InBounds { .. } => "in_bounds",
                    Check::NonZero(_) => "non_zero",
                    Check::NonNull(_) => "non_null",
                };
                format!("check {name} {}", names.operands(&op.operands()))
            }
        })?;
        writeln!(f, "}}")
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for function in self.functions.values() {
            let names = Names::new(&function.body);
            let params = join(function.body.params.iter().map(|&param| names.typed(param)));
            writeln!(f, "function {}({params}) {{", function.signature.name)?;
            names.block(f, &function.body.root, 1, &|op| describe_host_op(self, &names, op))?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

fn describe_host_op(program: &Program, names: &Names<'_, HostOp>, op: &HostOp) -> String {
    let class = |class: &_| &program.classes[*class].name;
    let place = |place: &Place| match place {
        Place::Slot(slot) => slot.to_string(),
        Place::Static(id) => program.statics[*id].field.name.clone(),
        Place::Field(object, field) => {
            format!("{}.{}", names.operand(*object), program.fields[*field].name)
        }
        Place::Element { array, indices, .. } => {
            format!("{}{}", names.operand(*array), names.indices(indices))
        }
    };
    let name = match op {
        HostOp::Load(from) => return format!("load {}", place(from)),
        HostOp::Store(to, value) => {
            return format!("store {}, {}", place(to), names.operand(*value));
        }
        HostOp::ArrayLiteral(of, contents) => {
            return format!(
                "new {} {{{}}}",
                class(of),
                join(contents.iter().map(ToString::to_string))
            );
        }
        HostOp::Text(text) => {
            return format!("{:?}", String::from_utf16_lossy(&program.texts[*text]));
        }
        HostOp::New(of) | HostOp::NewArray(of, _) => format!("new {}", class(of)),
        HostOp::Extent { dimension, .. } => format!("extent {dimension}"),
        HostOp::Call(function, _) => {
            format!("call {}", program.functions[*function].signature.name)
        }
        HostOp::CallVirtual(selector, _) => {
            format!("virtual {}", program.selectors[*selector].name)
        }
        HostOp::CallNative(native, _) => format!("native {}", program.natives[*native].name),
        HostOp::CheckIndex { .. } => "check_index".to_owned(),
        HostOp::NullCheck(_) => "null_check".to_owned(),
        HostOp::InstanceOf(_, of) => format!("instanceof {}", class(of)),
        HostOp::CheckCast(_, of) => format!("cast {}", class(of)),
        HostOp::Initialise(of) => format!("initialise {}", class(of)),
        HostOp::Throw(_) => "throw".to_owned(),
        HostOp::Launch { site, .. } => format!("launch {}", program.sites[*site].name),
    };
    format!("{name}({})", names.operands(&op.operands()))
}
