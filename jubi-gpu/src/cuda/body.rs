//! A kernel's statements in CUDA. Results and loop parameters are variables that exits assign.

use jubi_ir::{Block, Check, Element, Exit, Facts, Joins, Kernel, KernelOp, Label, Nest};
use jubi_ir::{Operand, Span, Stmt, StmtKind, Value};
use rustc_hash::FxHashMap;

use super::loops::{self, Guard};
use super::names::{Names, value_type};
use super::reductions::Reductions;

/// Deeper nesting is not indented further, so that the text stays linear in the kernel's size.
const DEEPEST_INDENT: usize = 32;

pub(super) struct Writer<'a> {
    pub kernel: &'a Kernel,
    pub facts: &'a Facts,
    pub names: &'a Names,
    reductions: &'a Reductions,
    joins: Joins,
    text: String,
    depth: usize,
    checks: Vec<(Check, Span)>,
    /// The loops that are open, the innermost last, and whether `break` leaves each.
    loops: Vec<(Label, bool)>,
    /// The names that `goto`s have used for places still to come, and how many have come.
    targets: FxHashMap<Target, String>,
    landings: usize,
    /// What is proved in the copy of a loop that is being written.
    pub guard: Guard,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    After(Label),
    /// The end of a loop's round.
    Next(Label),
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
            targets: FxHashMap::default(),
            landings: 0,
            guard: Guard::default(),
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
        self.pass_operands(&block.exit);
        let innermost = self.loops.last().copied();
        match (&block.exit, natural) {
            (Exit::Break(to, _), Some(Exit::Break(next, _))) if to == next => {}
            (Exit::Continue(to, _), Some(Exit::Continue(next, _))) if to == next => {}
            (&Exit::Break(to, _), _) if innermost == Some((to, true)) => self.line("break;"),
            (&Exit::Break(to, _), _) => self.jump(Target::After(to)),
            (&Exit::Continue(to, _), _) => self.jump(Target::Next(to)),
            (Exit::Return(_) | Exit::Unreachable, _) => self.line("return {};"),
        }
    }

    /// All at once: a source may be one of the targets.
    fn pass_operands(&mut self, exit: &Exit) {
        let (targets, sources) = (self.joins.fed_by(exit), exit.operands());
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
                self.land(Target::After(*label));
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
                self.reductions.update(self.kernel, self.names, element, *reduce, &name(value))
            }
            KernelOp::Accumulate(total, value) => {
                format!("{}.take({});", self.names.totals[*total], name(value))
            }
            KernelOp::Check(check) if self.guard.checks.contains(check) => return,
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
                        writer.otherwise();
                        writer.block(second, Some(end));
                    }
                });
            }
            Nest::Loop { params, initial, body } => {
                for (&param, &start) in params.iter().zip(initial) {
                    self.define(param, self.names.operand(start));
                }
                match Guard::of(label, nest, self.facts, self.names) {
                    Some(guard) => self.repeat_guarded(label, body, guard),
                    None if loops::ends(label, nest, self.facts) => self.repeat(label, body),
                    None => self.repeat_watchfully(label, body),
                }
            }
            Nest::Try { .. } => unreachable!("a kernel has no `try`"),
        }
    }

    fn otherwise(&mut self) {
        self.depth -= 1;
        self.line("} else {");
        self.depth += 1;
    }

    fn repeat(&mut self, label: Label, body: &Block<KernelOp>) {
        self.rounds(label, "for (;;)", body, true);
    }

    /// The copy with the checks is the one that finds a fault.
    fn repeat_guarded(&mut self, label: Label, body: &Block<KernelOp>, guard: Guard) {
        self.braces(&format!("if (__builtin_expect({}, 1))", guard.test), "}", |writer| {
            writer.guard = guard;
            writer.repeat(label, body);
            writer.guard = Guard::default();
            writer.otherwise();
            writer.line("#pragma unroll 1");
            writer.repeat(label, body);
        });
    }

    /// A loop that never ends would otherwise hide the fault of a lower iteration.
    fn repeat_watchfully(&mut self, label: Label, body: &Block<KernelOp>) {
        self.braces("do", "} while (!Launch{status, launch}.is_overtaken(i));", |writer| {
            writer.line("#pragma unroll 1");
            writer.rounds(label, "for (int round = 0; round < 4096; round++)", body, false);
        });
        self.line("return {};");
    }

    fn rounds(&mut self, label: Label, header: &str, body: &Block<KernelOp>, can_break: bool) {
        self.loops.push((label, can_break));
        self.braces(header, "}", |writer| {
            let next = Some(&Exit::Continue(label, Vec::new()));
            let repeats = |exit: &Exit| exit.repeats(label);
            if body.has_inner_exit(&repeats) {
                writer.braces("", "}", |writer| writer.block(body, next));
                writer.land(Target::Next(label));
            } else {
                writer.block(body, next);
            }
        });
        self.loops.pop();
    }

    fn jump(&mut self, target: Target) {
        let fresh = self.landings + self.targets.len();
        let name = self.targets.entry(target).or_insert_with(|| match target {
            Target::After(_) => format!("after{fresh}"),
            Target::Next(_) => format!("next{fresh}"),
        });
        let line = format!("goto {name};");
        self.line(line);
    }

    /// A later copy of the same construct gets a name of its own.
    fn land(&mut self, target: Target) {
        if let Some(name) = self.targets.remove(&target) {
            self.landings += 1;
            self.line(format!("{name}:;"));
        }
    }
}
