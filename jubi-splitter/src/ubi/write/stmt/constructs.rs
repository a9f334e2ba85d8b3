//! Blocks, conditions and loops.
//!
//! A construct's results and a loop's parameters are variables that each exit assigns. Where it
//! can, one takes over the variable of a value that feeds it, which makes that assignment vanish.

use std::mem;

use jubi_ir::{Block, Exit, KernelOp, Label, Nest, Operand, Stmt, StmtKind, Value};

use super::{Expr, Printer, Variable, braced, declaration, indented};

/// What one block printed.
struct Printed {
    lines: Vec<String>,
    declares: bool,
}

/// The stem of a result's or a parameter's name.
const JOINED: &str = "x";

impl Printed {
    fn needs_braces(&self) -> bool {
        self.declares || self.lines.len() != 1
    }

    /// As the body of `head`.
    fn under(self, head: String) -> Vec<String> {
        match self.needs_braces() {
            true => braced(head + " {", self.lines),
            false => std::iter::once(head).chain(indented(self.lines)).collect(),
        }
    }

    fn is_one_if(&self) -> bool {
        let continues = |line: &String| line.starts_with([' ', '}']) || line.starts_with("else");
        self.lines
            .split_first()
            .is_some_and(|(first, rest)| first.starts_with("if (") && rest.iter().all(continues))
    }
}

impl Printer<'_> {
    /// `implied` is where the block goes by running to its end.
    pub(super) fn block(&mut self, stmts: &[Stmt<KernelOp>], exit: &Exit, implied: Option<&Exit>) {
        for (position, stmt) in stmts.iter().enumerate() {
            match &stmt.kind {
                StmtKind::Nest { label, results, nest } => {
                    self.nest(*label, results, nest, (position + 1 == stmts.len()).then_some(exit));
                }
                StmtKind::Arith(..) | StmtKind::Op(..) => self.simple(stmt),
            }
        }
        self.pass(exit);
        let goes_there = |implied: &Exit| {
            implied.label() == exit.label() && mem::discriminant(implied) == mem::discriminant(exit)
        };
        let jump = match exit {
            _ if implied.is_some_and(goes_there) => return,
            Exit::Unreachable
                if stmts.last().is_some_and(|last| last.blocks().next().is_some()) =>
            {
                return;
            }
            Exit::Break(label, _) => self.jump("break", *label),
            Exit::Continue(label, _) => self.jump("continue", *label),
            Exit::Return(_) | Exit::Unreachable => "return;".into(),
        };
        self.lines.push(jump);
    }

    fn inner(&mut self, print: impl FnOnce(&mut Self)) -> Printed {
        let outer = (mem::take(&mut self.lines), mem::take(&mut self.declares));
        print(self);
        Printed {
            lines: mem::replace(&mut self.lines, outer.0),
            declares: mem::replace(&mut self.declares, outer.1),
        }
    }

    fn arm(&mut self, label: Label, block: &Block<KernelOp>) -> Printed {
        self.inner(|this| {
            this.block(&block.stmts, &block.exit, Some(&Exit::Break(label, Vec::new())))
        })
    }

    fn jump(&mut self, keyword: &str, label: Label) -> String {
        if self.loops.last() == Some(&label) {
            return format!("{keyword};");
        }
        if self.named_labels.insert(label) {
            self.label_names[label] = self.names.numbered("L");
        }
        format!("{keyword} {};", self.label_names[label])
    }

    /// Assigns what the exit carries, as if all at once.
    fn pass(&mut self, exit: &Exit) {
        let targets = self
            .values
            .joins
            .fed_by(exit)
            .iter()
            .map(|&value| self.homes[value].expect("it was declared"));
        let mut moves: Vec<(Variable, Operand)> =
            targets.zip(exit.operands().iter().copied()).collect();
        moves.retain(|&(target, operand)| self.home(operand) != Some(target));
        moves.sort_by_key(|&(_, operand)| {
            self.waiting.iter().position(|&(value, ..)| operand == value.into())
        });
        let (targets, operands): (Vec<Variable>, Vec<Operand>) = moves.into_iter().unzip();
        let mut exprs = self.take(&operands);
        self.flush();
        let is_spoilt = |(position, expr): (usize, &Expr)| {
            expr.reads.iter().any(|read| targets[..position].contains(read))
        };
        if exprs.iter().enumerate().any(is_spoilt) {
            for expr in &mut exprs {
                let copy = self.declare("t", expr.scalar, Some(expr.clone()));
                *expr = self.read(copy);
            }
        }
        for (target, expr) in targets.into_iter().zip(exprs) {
            let (name, scalar) = &self.variables[target];
            self.lines.push(expr.assigned_to(name, *scalar) + ";");
        }
    }

    /// `next` is the exit that follows the construct at once, if one does.
    fn nest(
        &mut self,
        label: Label,
        results: &[Value],
        nest: &Nest<KernelOp>,
        next: Option<&Exit>,
    ) {
        let mut lines = match nest {
            Nest::Scope(body) => {
                self.flush();
                self.place_results(label, results, &[], next);
                braced("{".into(), self.arm(label, body).lines)
            }
            Nest::If { test, then, otherwise } => {
                let test = self.take(&[*test]).remove(0);
                self.flush();
                self.place_results(label, results, &[], next);
                conditional(test, self.arm(label, then), self.arm(label, otherwise))
            }
            Nest::Loop { params, initial, body } => {
                self.repeat(label, results, params, initial, body)
            }
            Nest::Try { .. } => unreachable!("a kernel has no `try`"),
        };
        if self.named_labels.contains(label) {
            lines[0] = format!("{}: {}", self.label_names[label], lines[0]);
        }
        self.lines.append(&mut lines);
    }

    fn place_results(
        &mut self,
        label: Label,
        results: &[Value],
        params: &[Value],
        next: Option<&Exit>,
    ) {
        let mut previous = None;
        for &result in results {
            let sources = self.values.sources[result].iter().filter_map(|source| source.as_value());
            let spent = sources.filter(|source| {
                params.contains(source) || self.values.dies_within(*source, label)
            });
            let candidates = self
                .destination(result, results, next)
                .into_iter()
                .chain(spent.filter_map(|source| self.homes[source]));
            let reused =
                candidates.into_iter().find(|&variable| self.suits(variable, result, previous));
            previous =
                reused.or_else(|| Some(self.declare(JOINED, self.values.scalar(result), None)));
            self.homes[result] = previous;
        }
    }

    /// The variable to which the next exit would copy the result, if that exit does not read it.
    fn destination(
        &self,
        result: Value,
        results: &[Value],
        next: Option<&Exit>,
    ) -> Option<Variable> {
        let operands = next?.operands();
        let position = operands.iter().position(|&operand| operand == result.into())?;
        let target = self.homes[self.values.joins.fed_by(next?)[position]];
        let is_result =
            |operand: &Operand| operand.as_value().is_some_and(|value| results.contains(&value));
        target.filter(|_| {
            operands.iter().all(|operand| is_result(operand) || self.home(*operand) != target)
        })
    }

    fn suits(&self, variable: Variable, value: Value, previous: Option<Variable>) -> bool {
        Some(variable) > previous && self.variables[variable].1 == self.values.scalar(value)
    }

    fn repeat(
        &mut self,
        label: Label,
        results: &[Value],
        params: &[Value],
        initial: &[Operand],
        body: &Block<KernelOp>,
    ) -> Vec<String> {
        let starts = self.take(initial);
        self.flush();
        let counter = params.last().copied().filter(|&last| self.is_counter(last, results, body));
        let (mut previous, mut counter_start) = (None, String::new());
        for ((&param, operand), start) in params.iter().zip(initial).zip(starts) {
            let scalar = self.values.scalar(param);
            let spent = operand.as_value().filter(|&value| self.values.dies_before(value, label));
            previous = match spent.and_then(|value| self.homes[value]) {
                _ if Some(param) == counter => {
                    let name = self.names.counter();
                    counter_start = declaration(&name, scalar, Some(start));
                    Some(self.variables.push((name, scalar)))
                }
                Some(variable) if self.suits(variable, param, previous) => Some(variable),
                _ => Some(self.declare(JOINED, scalar, Some(start))),
            };
            self.homes[param] = previous;
        }
        self.place_results(label, results, params, None);

        self.loops.push(label);
        let mut test = None;
        let mut printed = self.inner(|this| {
            let rest;
            (test, rest) = this.loop_test(label, &body.stmts);
            this.block(rest, &body.exit, Some(&Exit::Continue(label, Vec::new())));
        });
        self.loops.pop();
        let Some(counter) = counter.and_then(|counter| self.homes[counter]) else {
            return printed.under(format!("while ({})", test.unwrap_or("true".into())));
        };
        let name = self.variables[counter].0.clone();
        self.names.release(&name);
        let step = printed.lines.pop_if(|line| is_plain_step(line, &name)).unwrap_or_default();
        printed.under(format!(
            "for ({counter_start}; {}; {})",
            test.unwrap_or_default(),
            step.trim_end_matches(';')
        ))
    }

    /// A `for` may declare the parameter and step it: only the body's end repeats the loop, and
    /// nothing needs the parameter afterwards.
    fn is_counter(&self, param: Value, results: &[Value], body: &Block<KernelOp>) -> bool {
        let sources = &self.values.sources;
        self.values.joins.fed_by(&body.exit).last() == Some(&param)
            && sources[param].len() == 2
            && results.iter().all(|&result| !sources[result].contains(&param.into()))
    }

    /// Takes `if (!test) break;` off the start of a loop's body, if it can be one expression.
    fn loop_test<'s>(
        &mut self,
        label: Label,
        stmts: &'s [Stmt<KernelOp>],
    ) -> (Option<String>, &'s [Stmt<KernelOp>]) {
        let simple = stmts.iter().take_while(|stmt| stmt.blocks().next().is_none()).count();
        stmts[..simple].iter().for_each(|stmt| self.simple(stmt));
        let rest = &stmts[simple..];
        let Some(StmtKind::Nest { label: own, results, nest: Nest::If { test, then, otherwise } }) =
            rest.first().map(|stmt| &stmt.kind)
        else {
            return (None, rest);
        };
        let stays = |arm: &Block<KernelOp>| arm.stmts.is_empty() && arm.exit.breaks_to(*own);
        let leaves = |arm: &Block<KernelOp>| {
            let mut moves = self.values.joins.fed_by(&arm.exit).iter().zip(arm.exit.operands());
            arm.stmts.is_empty()
                && arm.exit.breaks_to(label)
                && moves.all(|(&result, &operand)| self.homes[result] == self.home(operand))
        };
        let is_alone =
            self.lines.is_empty() && self.waiting.iter().all(|&(value, ..)| *test == value.into());
        let (holds, fails) = (stays(then) && leaves(otherwise), leaves(then) && stays(otherwise));
        if !is_alone || !results.is_empty() || !holds && !fails {
            return (None, rest);
        }
        let test = self.take(&[*test]).remove(0);
        (Some(if holds { test } else { test.negated() }.text), &rest[1..])
    }
}

/// Whether the line steps the counter by a number. A name might be out of scope in the loop's head.
fn is_plain_step(line: &str, counter: &str) -> bool {
    let step = line.strip_prefix(counter).filter(|step| step.starts_with([' ', '+', '-']));
    step.is_some_and(|step| !step.contains(char::is_alphabetic))
}

fn conditional(test: Expr, then: Printed, mut otherwise: Printed) -> Vec<String> {
    if then.lines.is_empty() && !otherwise.lines.is_empty() {
        return conditional(test.negated(), otherwise, then);
    }
    let mut lines = then.under(format!("if ({})", test.text));
    if otherwise.lines.is_empty() {
        return lines;
    }
    let keyword = if lines.pop_if(|line| line == "}").is_some() { "} else" } else { "else" };
    if otherwise.is_one_if() {
        otherwise.lines[0] = format!("{keyword} {}", otherwise.lines[0]);
        lines.append(&mut otherwise.lines);
    } else {
        lines.extend(otherwise.under(keyword.into()));
    }
    lines
}
