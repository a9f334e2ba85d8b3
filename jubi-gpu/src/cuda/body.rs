//! A kernel's statements in CUDA. Results and loop parameters are variables that exits assign.

use cranelift_entity::{EntityRef, EntitySet};
use jubi_ir::{Block, Check, Compare, Counted, Exit, Facts, Joins, Kernel, KernelOp, Label, Nest};
use jubi_ir::{Element, Operand, Range, Span, Stmt, StmtKind, Type, Value};

use super::names::{Names, value_type};
use super::reductions::Reductions;

/// Deeper nesting is not indented further, so that the text stays linear in the kernel's size.
const DEEPEST_INDENT: usize = 32;
/// A loop that constants end within this many rounds is known to end.
const MOST_ROUNDS_FOLLOWED: usize = 64;

pub(super) struct Writer<'a> {
    pub kernel: &'a Kernel,
    pub facts: &'a Facts,
    pub names: &'a Names,
    reductions: &'a Reductions,
    joins: Joins,
    text: String,
    depth: usize,
    checks: Vec<(Check, Span)>,
    /// The loops that are open, the innermost last.
    loops: Vec<Label>,
    /// The constructs whose end, and the loops whose start, a `goto` names.
    left: EntitySet<Label>,
    repeated: EntitySet<Label>,
}

impl<'a> Writer<'a> {
    pub fn new(
        kernel: &'a Kernel,
        facts: &'a Facts,
        names: &'a Names,
        reductions: &'a Reductions,
    ) -> Writer<'a> {
        Writer {
            kernel,
            facts,
            names,
            reductions,
            joins: Joins::of(&kernel.body.root),
            text: String::new(),
            depth: 1,
            checks: Vec::new(),
            loops: Vec::new(),
            left: EntitySet::new(),
            repeated: EntitySet::new(),
        }
    }

    pub fn finish(self) -> (String, Vec<(Check, Span)>) {
        (self.text, self.checks)
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", self.indent(), line.as_ref());
    }

    pub fn iterations(&mut self, opening: &str) {
        self.braces(opening, "});", |writer| writer.block(&writer.kernel.body.root, None));
    }

    fn indent(&self) -> String {
        "  ".repeat(self.depth.min(DEEPEST_INDENT))
    }

    fn braces(&mut self, opening: &str, closing: &str, contents: impl FnOnce(&mut Self)) {
        self.line(format!("{opening} {{").trim_start());
        self.depth += 1;
        contents(self);
        self.depth -= 1;
        self.line(closing);
    }

    /// `natural` is the exit that running off the end of its braces amounts to.
    fn block(&mut self, block: &Block<KernelOp>, natural: Option<&Exit>) {
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
        self.assign(&self.joins.fed_by(&block.exit).to_vec(), block.exit.operands());
        let is_innermost = block.exit.label() == self.loops.last().copied();
        match (&block.exit, natural) {
            (Exit::Break(to, _), Some(Exit::Break(next, _))) if to == next => {}
            (Exit::Continue(to, _), Some(Exit::Continue(next, _))) if to == next => {}
            (Exit::Break(..), _) if is_innermost => self.line("break;"),
            (Exit::Continue(..), _) if is_innermost => self.line("continue;"),
            (Exit::Break(label, _), _) => {
                self.left.insert(*label);
                self.line(format!("goto after{};", label.index()));
            }
            (Exit::Continue(label, _), _) => {
                self.repeated.insert(*label);
                self.line(format!("goto again{};", label.index()));
            }
            (Exit::Return(_) | Exit::Unreachable, _) => self.line("return {};"),
        }
    }

    /// All at once: a source may be one of the targets.
    fn assign(&mut self, targets: &[Value], sources: &[Operand]) {
        let moves: Vec<(Value, Operand)> = (targets.iter().copied().zip(sources.iter().copied()))
            .filter(|&(target, source)| source != target.into())
            .collect();
        let mut assignments = Vec::new();
        for (position, &(target, source)) in moves.iter().enumerate() {
            let (name, mut value) = (self.names.operand(target.into()), self.names.operand(source));
            if moves[..position].iter().any(|&(earlier, _)| source == earlier.into()) {
                self.line(format!("auto next_{name} = {value};"));
                value = format!("next_{name}");
            }
            assignments.push(format!("{name} = {value};"));
        }
        assignments.into_iter().for_each(|assignment| self.line(assignment));
    }

    fn declaration(&self, value: Value) -> String {
        format!(
            "{} {}",
            value_type(self.kernel.body.types[value]),
            self.names.operand(value.into())
        )
    }

    fn define(&mut self, value: Value, expression: String) {
        self.line(format!("{} = {expression};", self.declaration(value)));
    }

    fn stmt(&mut self, stmt: &Stmt<KernelOp>) {
        match &stmt.kind {
            StmtKind::Arith(result, arith) => self.define(*result, self.arith(*result, *arith)),
            StmtKind::Op(result, op) => self.op(*result, op, stmt.span),
            StmtKind::Nest { label, results, nest } => {
                results.iter().for_each(|&it| self.line(format!("{};", self.declaration(it))));
                self.nest(*label, nest);
                if self.left.contains(*label) {
                    self.line(format!("after{}:;", label.index()));
                }
            }
        }
    }

    fn element(&self, element: &Element) -> String {
        let position = self.names.position(self.kernel, element);
        format!("{}[{position}]", self.names.buffers[element.buffer])
    }

    fn op(&mut self, result: Option<Value>, op: &KernelOp, span: Span) {
        let name = |operand: &Operand| self.names.operand(*operand);
        let line = match op {
            KernelOp::Load(element) => {
                return result.into_iter().for_each(|it| self.define(it, self.element(element)));
            }
            KernelOp::Store(element, value) => {
                format!("{} = {};", self.element(element), name(value))
            }
            KernelOp::Update(element, reduce, value) => {
                let operands = [self.names.position(self.kernel, element), name(value)];
                self.reductions.update(self.names, element, *reduce, operands)
            }
            KernelOp::Accumulate(total, value) => {
                format!("{}.take({});", self.names.totals[*total], name(value))
            }
            KernelOp::Check(check) => self.check(*check, span),
        };
        self.line(line);
    }

    fn check(&mut self, check: Check, span: Span) -> String {
        self.checks.push((check, span));
        let (number, name) = (self.checks.len(), |operand| self.names.operand(operand));
        match check {
            Check::InBounds { index, extent } => {
                let both = format!("{}, {}", name(index), name(extent));
                format!("if (is_outside({both})) return {{{number}, {both}}};")
            }
            Check::NonZero(it) | Check::NonNull(it) => {
                format!("if (!{}) return {{{number}}};", name(it))
            }
        }
    }

    fn nest(&mut self, label: Label, nest: &Nest<KernelOp>) {
        let end = &Exit::Break(label, Vec::new());
        match nest {
            Nest::Scope(body) => self.braces("", "}", |writer| writer.block(body, Some(end))),
            Nest::If { test, then, otherwise } => {
                let is_idle = |arm: &Block<KernelOp>| arm.stmts.is_empty() && arm.exit == *end;
                let (not, first, second) =
                    if is_idle(then) { ("!", otherwise, then) } else { ("", then, otherwise) };
                self.braces(&format!("if ({not}{})", self.names.operand(*test)), "}", |writer| {
                    writer.block(first, Some(end));
                    if !is_idle(second) {
                        writer.depth -= 1;
                        writer.line("} else {");
                        writer.depth += 1;
                        writer.block(second, Some(end));
                    }
                });
            }
            Nest::Loop { params, initial, body } => {
                for (&param, &start) in params.iter().zip(initial) {
                    self.define(param, self.names.operand(start));
                }
                let may_not_end = !Counted::of(label, nest).is_some_and(|it| self.ends(&it));
                self.repeat(label, body, may_not_end);
            }
            Nest::Try { .. } => unreachable!("a kernel has no `try`"),
        }
    }

    fn repeat(&mut self, label: Label, body: &Block<KernelOp>, may_not_end: bool) {
        let number = label.index();
        if may_not_end {
            self.line(format!("unsigned rounds{number} = 0;"));
        }
        let start = self.text.len();
        self.loops.push(label);
        self.braces("for (;;)", "}", |writer| {
            if may_not_end {
                writer.line(format!(
                    "if (Launch{{status, launch}}.gives_up(i, rounds{number})) return {{}};"
                ));
            }
            writer.block(body, Some(&Exit::Continue(label, Vec::new())));
        });
        self.loops.pop();
        if self.repeated.contains(label) {
            self.text.insert_str(start, &format!("{}again{number}:\n", self.indent()));
        }
    }

    /// Whether the counter passes its bound before it can wrap round.
    fn ends(&self, counted: &Counted) -> bool {
        let (bound, ints) = (self.facts.range(counted.bound), Range::of_type(Type::I32));
        let passes = |step: i64| match counted.test {
            Compare::Lt => step > 0 && ints.contains(bound.max - 1 + step),
            Compare::Le => step > 0 && ints.contains(bound.max + step),
            Compare::Gt => step < 0 && ints.contains(bound.min + 1 + step),
            Compare::Ge => step < 0 && ints.contains(bound.min + step),
            Compare::Eq | Compare::Ne => false,
        };
        counted.step().is_some_and(|step| passes(step.into()))
            || counted.rounds(MOST_ROUNDS_FOLLOWED).is_some()
    }
}
