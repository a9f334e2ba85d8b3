//! An assembly program in memory. The compiler and the disassembler build one, and it prints as
//! the text that the assembler reads.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::{Chip, Diagnostic, Image, Instruction, Role, Type, Variable};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The PEs in use at the start, where the variables do not imply them.
    pub pes: Option<u32>,
    pub variables: Vec<Variable>,
    /// What the loader puts in the spike bus's table, if anything.
    pub listeners: Vec<Listener>,
    pub code: Vec<Item>,
}

/// An entry in the spike bus's table: the event `source` sets PE `pe`'s mark in `row`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Listener {
    pub source: u32,
    pub pe: u32,
    pub row: u32,
}

impl Listener {
    /// The source that stands for an event of one of several chips.
    pub fn source_on(chip: u32, chips: u32, event: u32) -> u32 {
        event.wrapping_mul(chips).wrapping_add(chip)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Instruction(Instruction<Value>),
    Label(String),

    /// The instructions that follow come from this source line.
    Line {
        file: String,
        line: u32,
    },
    /// The instructions that follow come from consecutive source lines.
    Lines {
        file: String,
        first: u32,
    },
}

/// A constant, a label, or an offset in words from a variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub name: Option<String>,
    pub offset: i64,
}

impl Value {
    pub fn named(name: impl Into<String>, offset: i64) -> Value {
        Value { name: Some(name.into()), offset }
    }
}

impl From<i64> for Value {
    fn from(offset: i64) -> Value {
        Value { name: None, offset }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.name, self.offset) {
            (None, offset) => write!(f, "{offset}"),
            (Some(name), 0) => f.write_str(name),
            (Some(name), offset) => write!(f, "{name}{offset:+}"),
        }
    }
}

impl Program {
    /// Assembles the printed text, which diagnostics call file 0 and the source map calls `name`.
    pub fn assemble(&self, name: &str, chip: &Chip) -> Result<Image, Vec<Diagnostic>> {
        crate::assemble(0, name, &self.to_string(), chip)
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(pes) = self.pes {
            writeln!(f, ".pes {pes}")?;
        }
        writeln!(f, ".data")?;
        self.variables.iter().try_for_each(|variable| writeln!(f, "{variable}"))?;
        for group in self.listeners.chunk_by(|a, b| a.source == b.source) {
            write!(f, ".listen {}", group[0].source)?;
            group.iter().try_for_each(|Listener { pe, row, .. }| write!(f, ",{pe},{row}"))?;
            writeln!(f)?;
        }
        writeln!(f, ".code")?;
        let mut current_file = None;
        for item in &self.code {
            if let Item::Line { file, .. } | Item::Lines { file, .. } = item
                && current_file.replace(file) != Some(file)
            {
                writeln!(f, ".file \"{}\"", escape(file))?;
            }
            match item {
                Item::Instruction(instruction) => writeln!(f, "{instruction}")?,
                Item::Label(name) => writeln!(f, "{name}:")?,

                Item::Line { line, .. } => writeln!(f, ".line {line}")?,
                Item::Lines { first, .. } => writeln!(f, ".lines {first}")?,
            }
        }
        Ok(())
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

impl Variable {
    /// Whether its data words alone say everything about it, as in the paper.
    fn is_plain(&self) -> bool {
        (self.role, self.shape.element) == (Role::PerPe, Type::I16)
            && !self.data.is_empty()
            && self.shape.extents == [self.data.len() as u32]
    }
}

impl Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        if !self.is_plain() {
            let role = match self.role {
                Role::PerPe => "",
                Role::Shared => "shared ",
                Role::Hidden => "hidden ",
            };
            write!(f, ": {role}{}", self.shape.element.name())?;
            self.shape.extents.iter().try_for_each(|extent| write!(f, "[{extent}]"))?;
        }
        for (position, pair) in self.data.chunks(2).enumerate() {
            let separator = if position == 0 { '=' } else { ',' };
            write!(f, "{separator}\"{:04X}{:04X}\"", pair.get(1).unwrap_or(&0), pair[0])?;
        }
        Ok(())
    }
}
