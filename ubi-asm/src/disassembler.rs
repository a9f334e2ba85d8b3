//! An image back to assembly, which assembles to the same image for the same chip.

use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;

use crate::image::Slot;
use crate::{Chip, Image, Instruction, Item, Kind, Program, Value, Variable};

impl Image {
    pub fn disassemble(&self) -> String {
        let default = Chip::default().to_toml();
        let description = self.chip.to_toml();
        let changes = description.lines().filter(|&line| !default.lines().any(|same| same == line));
        let notes: String =
            changes.map(|line| format!("; built for a chip with {line}\n")).collect();
        format!("{notes}{}", self.program())
    }

    /// The instructions, with names for their variables and labels.
    pub fn named_code(&self) -> Vec<Instruction<Value>> {
        let (instructions, labels) = self.unlinked();
        let named = |(position, instruction)| self.with_names(instruction, position, &labels);
        instructions.into_iter().enumerate().map(named).collect()
    }

    fn unlinked(&self) -> (Vec<Instruction>, BTreeMap<usize, String>) {
        let instructions = self.link(&vec![0; self.variables().len()]);
        let labels = self.labels(&instructions);
        (instructions, labels)
    }

    fn program(&self) -> Program {
        let (instructions, labels) = self.unlinked();
        let label = |position| labels.get(&position).cloned().map(Item::Label);
        let mut lines = LineDirectives::default();
        let mut code = Vec::new();
        for (position, instruction) in instructions.into_iter().enumerate() {
            code.extend(label(position));
            code.extend(lines.before(&self.contents.code[position..], &self.contents.files));
            code.push(Item::Instruction(self.with_names(instruction, position, &labels)));
        }
        code.extend(label(self.contents.code.len()));
        let implied = self.variables().iter().filter_map(Variable::pes).max();
        Program {
            pes: (self.pes() != implied.unwrap_or(self.chip.pes)).then_some(self.pes()),
            variables: self.variables().to_vec(),
            listeners: self.listeners().to_vec(),
            code,
        }
    }

    /// A name for each position that is jumped to.
    fn labels(&self, instructions: &[Instruction]) -> BTreeMap<usize, String> {
        let taken: HashSet<&str> =
            self.variables().iter().map(|variable| &*variable.name).collect();
        let mut labels = BTreeMap::new();
        for target in
            instructions.iter().filter_map(|instruction| instruction.constant(Kind::Label))
        {
            labels.entry(target as usize).or_insert_with(|| {
                let mut name = format!("L{target}");
                while taken.contains(&*name) {
                    name.push('_');
                }
                name
            });
        }
        labels
    }

    fn with_names(
        &self,
        Instruction { op, operands }: Instruction,
        position: usize,
        labels: &BTreeMap<usize, String>,
    ) -> Instruction<Value> {
        let variable = self.contents.code[position].relocation;
        let name = variable.map(|number| self.variables()[number as usize].name.clone());
        let operands = operands.into_iter().zip(op.info().operands).map(|(operand, kind)| {
            let Ok(operand) = operand.try_map::<_, Infallible>(|bits| match kind {
                Kind::Label => Ok(Value::named(&labels[&(bits as usize)], 0)),
                _ => Ok(Value { name: name.clone(), offset: (bits as i32).into() }),
            });
            operand
        });
        Instruction { op, operands: operands.collect() }
    }
}

/// Follows the assembler's line counter, so as to print a directive only where it would be wrong.
#[derive(Default)]
struct LineDirectives {
    /// The file and line that the assembler would give the next instruction.
    expected: Option<(u32, u32)>,
    step: u32,
}

impl LineDirectives {
    fn before(&mut self, rest: &[Slot], files: &[String]) -> Option<Item> {
        let Slot { file, line, .. } = rest[0];
        let directive = (self.expected != Some((file, line))).then(|| {
            let file = files[file as usize].clone();
            self.step =
                rest.get(1).is_some_and(|next| next.line.checked_sub(line) == Some(1)).into();
            if self.step == 1 {
                Item::Lines { file, first: line }
            } else {
                Item::Line { file, line }
            }
        });
        self.expected = Some((file, line.saturating_add(self.step)));
        directive
    }
}
