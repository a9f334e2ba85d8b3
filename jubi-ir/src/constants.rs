//! Finds the calls of the library that constants make certain to throw.
//!
//! Only an exception of the package `jubi` counts. One of Java's may be what a Java program wants.

use cranelift_entity::SecondaryMap;

use crate::host::{FuncId, HostOp, Place, Program, TextId};
use crate::{Block, Const, Diagnostic, Exit, Nest, Op, Operand, Stmt, StmtKind, Value, error};

/// How many statements one call may run, and how deep its own calls may go.
const FUEL: u32 = 2000;
const DEPTH: u32 = 16;

type Values = SecondaryMap<Value, Option<Const>>;

pub fn check_constant_calls(program: &Program) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for function in program.functions.values().filter(|function| !function.in_library) {
        let mut values = Values::new();
        function.body.root.walk(&mut |stmt| {
            let mut trial = Trial { program, fuel: FUEL, depth: 0, text: None, is_ours: false };
            if !matches!(stmt.kind, StmtKind::Nest { .. })
                && let Err(Stop::Throws(text)) = trial.stmt(stmt, &mut values)
            {
                let text = String::from_utf16_lossy(&program.texts[text]);
                let (problem, remedy) =
                    text.split_once("; ").unwrap_or((&text, "change the constants"));
                diagnostics.push(error("J0330", problem, stmt.span, remedy));
            }
        });
    }
    // A field's initialiser is in every constructor.
    diagnostics.sort_by_key(|found| (found.labels[0].file_id, found.labels[0].range.start));
    diagnostics.dedup();
    diagnostics
}

/// Runs library code for as long as constants decide its way.
struct Trial<'a> {
    program: &'a Program,
    fuel: u32,
    depth: u32,
    /// The latest string literal, and whether the latest new object is of the package `jubi`.
    text: Option<TextId>,
    is_ours: bool,
}

enum Stop {
    Unknown,
    Throws(TextId),
}

impl Trial<'_> {
    fn call(&mut self, id: FuncId, arguments: Vec<Option<Const>>) -> Result<Option<Const>, Stop> {
        let function = &self.program.functions[id];
        if !function.in_library || arguments.contains(&None) || self.depth == DEPTH {
            return Ok(None);
        }
        let mut values: Values = function.body.params.iter().copied().zip(arguments).collect();
        self.depth += 1;
        let exit = self.block(&function.body.root, &mut values);
        self.depth -= 1;
        match exit {
            Ok(Exit::Return(result)) => Ok(result.and_then(|result| known(result, &values))),
            Ok(_) | Err(Stop::Unknown) => Ok(None),
            Err(throws) => Err(throws),
        }
    }

    fn block(&mut self, block: &Block<HostOp>, values: &mut Values) -> Result<Exit, Stop> {
        self.fuel = self.fuel.checked_sub(block.stmts.len() as u32 + 1).ok_or(Stop::Unknown)?;
        for stmt in &block.stmts {
            if let Some(exit) = self.stmt(stmt, values)? {
                return Ok(exit);
            }
        }
        Ok(block.exit.clone())
    }

    /// Returns the exit by which the statement leaves its block, if it does.
    fn stmt(&mut self, stmt: &Stmt<HostOp>, values: &mut Values) -> Result<Option<Exit>, Stop> {
        match &stmt.kind {
            StmtKind::Arith(result, arith) => {
                values[*result] = arith.eval_known(|operand| known(operand, values));
            }
            StmtKind::Op(result, op) => {
                let constant = self.op(op, values)?;
                result.iter().for_each(|&result| values[result] = constant);
            }
            StmtKind::Nest { label, results, nest } => {
                let mut next = stmt.operands();
                loop {
                    assign(nest.params(), &next, values);
                    let block = match nest {
                        Nest::Scope(body) | Nest::Loop { body, .. } => body,
                        Nest::If { test, then, otherwise } => match known(*test, values) {
                            Some(holds) => [otherwise, then][holds.bits() as usize],
                            None => return Err(Stop::Unknown),
                        },
                        Nest::Try { .. } => return Err(Stop::Unknown),
                    };
                    match self.block(block, values)? {
                        Exit::Continue(to, operands) if to == *label => next = operands,
                        Exit::Break(to, given) if to == *label => {
                            break assign(results, &given, values);
                        }
                        exit => return Ok(Some(exit)),
                    }
                }
            }
        }
        Ok(None)
    }

    fn op(&mut self, op: &HostOp, values: &Values) -> Result<Option<Const>, Stop> {
        match *op {
            HostOp::Call(id, _) => {
                return self.call(id, op.operands().iter().map(|&at| known(at, values)).collect());
            }
            HostOp::Load(Place::Static(id)) if self.program.statics[id].fixed => {
                return Ok(Some(self.program.statics[id].initial));
            }
            HostOp::Text(text) => self.text = Some(text),
            HostOp::New(class) => {
                self.is_ours = self.program.classes[class].name.starts_with("jubi.")
            }
            HostOp::Throw(_) => {
                return Err(self.text.filter(|_| self.is_ours).map_or(Stop::Unknown, Stop::Throws));
            }
            _ => {}
        }
        Ok(None)
    }
}

fn known(operand: Operand, values: &Values) -> Option<Const> {
    operand.as_value().map_or(operand.as_const(), |value| values[value])
}

fn assign(targets: &[Value], operands: &[Operand], values: &mut Values) {
    let constants: Vec<_> = operands.iter().map(|&operand| known(operand, values)).collect();
    targets.iter().zip(constants).for_each(|(&target, constant)| values[target] = constant);
}
