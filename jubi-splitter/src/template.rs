//! A program that is checked and lowered once, for many values of its parameters.

use jubi_ir::host::{HostOp, Place, Program, StaticId, TextId};
use jubi_ir::{Const, Operand, Sources, StmtKind};
use rustc_hash::FxHashMap;

use crate::check::{Checker, Library};
use crate::{Failure, Options, linked, lower, parse_files};

pub struct Template {
    pub(crate) unlinked: Program,
    /// By name and value, as they were written.
    pub(crate) choices: FxHashMap<(String, String), (StaticId, Choice)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Choice {
    Scalar(Const),
    Text(TextId),
}

impl Template {
    /// As [`crate::compile`], with the names and values that may later be chosen.
    pub fn new(
        sources: &mut Sources,
        user_files: &[usize],
        library: &[(&str, &str)],
        options: &Options,
        choices: &[(String, String)],
    ) -> Result<Template, Failure> {
        let units = parse_files(sources, user_files)?;
        lower::lower(Checker::new(&units, &Library::new(library), sources)?, options, choices)
    }

    /// The program in which some of the choices are constants.
    pub fn with<'a>(
        &self,
        chosen: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Program, Failure> {
        let mut program = self.unlinked.clone();
        for (name, value) in chosen {
            match self.choices[&(name.to_owned(), value.to_owned())] {
                (param, Choice::Scalar(value)) => program.statics[param].initial = value,
                (param, Choice::Text(text)) => set_text(&mut program, param, text),
            }
        }
        linked(program)
    }
}

/// The entry stores each string parameter, right after it makes the string.
fn set_text(program: &mut Program, param: StaticId, text: TextId) {
    let Some(entry) = program.entry else { return };
    program.functions[entry].body.root.walk_blocks_mut(&mut |block| {
        for at in 1..block.stmts.len() {
            if let [.., made, stored] = &mut block.stmts[..=at]
                && let StmtKind::Op(Some(string), HostOp::Text(old)) = &mut made.kind
                && let StmtKind::Op(_, HostOp::Store(Place::Static(id), value)) = stored.kind
                && (id, value) == (param, Operand::Value(*string))
            {
                *old = text;
            }
        }
    });
}
