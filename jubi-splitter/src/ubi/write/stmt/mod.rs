//! A kernel's body as statements.
//!
//! A value that is used once waits on a stack, and becomes part of its user's expression if it is
//! still on top by then. That keeps the order of evaluation. Anything else gets a variable.

mod constructs;

use std::mem;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use jubi_ir::{
    Arith, Check, Const, Element, Kernel, KernelOp, Label, Operand, Reduce, Scalar, Stmt, StmtKind,
    Type, Unary, Value,
};

use super::Names;
use super::expr::{Expr, widest};
use super::variables::{Values, Variable};
use crate::ubi::{CHECK_INDEX, CHECK_PRESENT, PE};

/// A longer expression gets a variable of its own.
const MAX_FOLDED: usize = 48;

struct Printer<'a> {
    kernel: &'a Kernel,
    names: Names,
    values: Values,
    variables: PrimaryMap<Variable, (String, Scalar)>,
    homes: SecondaryMap<Value, Option<Variable>>,
    /// Each with the stem of its name, should it need one.
    waiting: Vec<(Value, Expr, String)>,
    /// The lines of the innermost block so far, and whether any of them declares a variable.
    lines: Vec<String>,
    declares: bool,
    loops: Vec<Label>,
    named_labels: EntitySet<Label>,
    label_names: SecondaryMap<Label, String>,
}

/// The lines that follow the declarations.
pub fn statements(kernel: &Kernel, names: &Names) -> Vec<String> {
    let mut printer = Printer {
        kernel,
        names: names.clone(),
        values: Values::of(kernel),
        variables: PrimaryMap::new(),
        homes: SecondaryMap::new(),
        waiting: Vec::new(),
        lines: Vec::new(),
        declares: false,
        loops: Vec::new(),
        named_labels: EntitySet::new(),
        label_names: SecondaryMap::new(),
    };
    let root = &kernel.body.root;
    printer.block(&root.stmts, &root.exit, Some(&jubi_ir::Exit::Return(None)));
    // A variable outside all braces would be one of the kernel's arrays.
    if printer.declares { braced("{".into(), printer.lines) } else { printer.lines }
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("    {line}"))
}

fn braced(opening: String, lines: Vec<String>) -> Vec<String> {
    std::iter::once(opening).chain(indented(lines)).chain(["}".into()]).collect()
}

impl Printer<'_> {
    /// Prints a statement that is not a construct.
    fn simple(&mut self, stmt: &Stmt<KernelOp>) {
        match &stmt.kind {
            StmtKind::Arith(result, arith) => {
                let operands = match *arith {
                    Arith::Select(test, a, b) => self.select_operands(test, [a, b]),
                    _ => self.take(&stmt.operands()),
                };
                self.define(
                    *result,
                    Expr::arith(*arith, self.values.scalar(*result), operands),
                    "t",
                );
            }
            StmtKind::Op(result, op) => self.op(*result, op),
            StmtKind::Nest { .. } => unreachable!("a block prints its own constructs"),
        }
    }

    fn op(&mut self, result: Option<Value>, op: &KernelOp) {
        let line = match op {
            KernelOp::Load(element) => {
                let (load, _) = self.element(element, None);
                let stem = self.names.buffers[element.buffer].clone();
                return self.define(result.expect("a load has a result"), load, &stem);
            }
            KernelOp::Store(element, value) => {
                let (target, mut value) = self.element(element, Some(*value));
                format!("{} = {}", target.text, value.remove(0).assignable(target.scalar).text)
            }
            KernelOp::Update(element, reduce, amount) => {
                // `Math.min` names the element twice.
                if matches!(reduce, Reduce::Min | Reduce::Max)
                    && element.indices.iter().any(|&index| self.is_waiting(index))
                {
                    self.flush();
                }
                let (target, mut value) = self.element(element, Some(*amount));
                update(target, *reduce, *amount, value.remove(0))
            }
            KernelOp::Accumulate(id, amount) => {
                let total = &self.kernel.totals[*id];
                let target = Expr::name(&self.names.totals[*id], total.scalar);
                update(target, total.reduce, *amount, self.take(&[*amount]).remove(0))
            }
            KernelOp::Check(Check::InBounds { index, extent }) => {
                self.call(CHECK_INDEX, &[*index, *extent])
            }
            KernelOp::Check(Check::NonNull(test)) => self.call(CHECK_PRESENT, &[*test]),
            KernelOp::Check(Check::NonZero(divisor)) => {
                let divisor = self.take(&[*divisor]).remove(0);
                let operands = [Expr::constant(Const::I32(1)), divisor];
                let quotient = Expr::binary(jubi_ir::Binary::Div, Scalar::Long, &operands);
                format!("{{ long {} = {}; }}", self.names.numbered("t"), quotient.text)
            }
        };
        self.emit(line + ";");
    }

    fn call(&mut self, method: &str, args: &[Operand]) -> String {
        Expr::call(method, Scalar::Boolean, &self.take(args)).text
    }

    /// The element, and then the value that is written to it, if there is one.
    fn element(&mut self, element: &Element, value: Option<Operand>) -> (Expr, Vec<Expr>) {
        let indices = &element.indices[usize::from(self.names.is_own[element.buffer])..];
        let mut operands = self.take(&[indices, value.as_slice()].concat());
        let value = operands.split_off(indices.len());
        let scalar = self.kernel.buffers[element.buffer].element;
        (Expr::element(&self.names.buffers[element.buffer], scalar, &operands), value)
    }

    /// `?:` is one operation only between constants and local variables, which uniforms are not.
    fn select_operands(&mut self, test: Operand, arms: [Operand; 2]) -> Vec<Expr> {
        let is_uniform =
            |arm: Operand| self.kernel.uniforms.iter().any(|uniform| arm == uniform.value.into());
        if arms.iter().any(|&arm| self.is_waiting(arm) || is_uniform(arm)) {
            let is_test_last = self.waiting.last().is_some_and(|&(last, ..)| test == last.into());
            let test = if is_test_last { self.waiting.pop() } else { None };
            self.flush();
            self.waiting.extend(test);
        }
        let arms = arms.map(|arm| match is_uniform(arm) {
            true => {
                let copy = self.operand(arm);
                let variable = self.declare("t", copy.scalar, Some(copy));
                self.read(variable)
            }
            false => self.operand(arm),
        });
        self.take(&[test]).into_iter().chain(arms).collect()
    }

    fn define(&mut self, value: Value, expr: Expr, stem: &str) {
        let is_folded = self.values.uses[value] == 1 && expr.text.len() <= MAX_FOLDED;
        self.waiting.push((value, expr, stem.to_owned()));
        if !is_folded {
            self.flush();
        }
    }

    fn is_waiting(&self, operand: Operand) -> bool {
        self.waiting.iter().any(|&(value, ..)| operand == value.into())
    }

    /// The operands of an operation, which Java evaluates from left to right.
    fn take(&mut self, operands: &[Operand]) -> Vec<Expr> {
        let from_the_right = operands.iter().rev().map(|&operand| {
            if let Some((_, expr, _)) =
                self.waiting.pop_if(|(value, ..)| operand == (*value).into())
            {
                return expr;
            }
            if self.is_waiting(operand) {
                self.flush();
            }
            self.operand(operand)
        });
        let mut exprs: Vec<Expr> = from_the_right.collect();
        exprs.reverse();
        exprs
    }

    /// Gives a variable to each value that waits.
    fn flush(&mut self) {
        for (value, expr, stem) in mem::take(&mut self.waiting) {
            self.homes[value] = Some(self.declare(&stem, expr.scalar, Some(expr)));
        }
    }

    fn emit(&mut self, line: String) {
        self.flush();
        self.lines.push(line);
    }

    fn declare(&mut self, stem: &str, scalar: Scalar, initial: Option<Expr>) -> Variable {
        let name = self.names.numbered(stem);
        self.lines.push(declaration(&name, scalar, initial) + ";");
        self.declares = true;
        self.variables.push((name, scalar))
    }

    fn read(&self, variable: Variable) -> Expr {
        let (name, scalar) = &self.variables[variable];
        let mut expr = Expr::name(name, *scalar);
        expr.reads.push(variable);
        expr
    }

    fn home(&self, operand: Operand) -> Option<Variable> {
        self.homes[operand.as_value()?]
    }

    /// An operand that is not waiting.
    fn operand(&self, operand: Operand) -> Expr {
        let uniforms = &self.kernel.uniforms;
        match operand {
            Operand::Const(constant) => Expr::constant(constant),
            Operand::Value(value) => match (
                self.homes[value],
                uniforms.iter().position(|uniform| uniform.value == value),
            ) {
                (Some(variable), _) => self.read(variable),
                (None, Some(position)) => {
                    Expr::name(&self.names.uniforms[position], uniforms[position].scalar)
                }
                (None, None) => Expr::name(PE, Scalar::Int),
            },
        }
    }
}

fn declaration(name: &str, scalar: Scalar, initial: Option<Expr>) -> String {
    match initial {
        Some(initial) => format!("{scalar} {name} = {}", initial.assignable(scalar).text),
        None => format!("{scalar} {name}"),
    }
}

fn update(target: Expr, reduce: Reduce, amount: Operand, mut value: Expr) -> String {
    let (name, scalar) = (target.text.clone(), target.scalar);
    let ty = scalar.value_type();
    // An amount that changes nothing would fold away, and leave a plain store that races.
    let is_and = reduce == Reduce::And;
    if amount == Const::from_bits(ty, -i64::from(is_and)).into()
        && !matches!(reduce, Reduce::Min | Reduce::Max)
    {
        let zero = if ty == Type::Bool { format!("({PE} < 0)") } else { format!("({PE} >> 31)") };
        let zero = [Expr::name(&zero, value.scalar)];
        let not = Arith::Unary(Unary::Not, amount);
        value = if is_and { Expr::arith(not, value.scalar, zero.into()) } else { zero[0].clone() };
    }
    Expr::binary(reduce.binary(), widest(ty), &[target, value]).assigned_to(&name, scalar)
}
