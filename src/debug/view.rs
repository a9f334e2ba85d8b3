//! What can be seen of a stopped chip.

use std::ops::{Range, RangeInclusive};
use std::path::Path;

use jubi_compiler::Compiled;
use ubi_asm::{Image, Op, Role, SEQUENCER_REGISTERS, Variable};
use ubichip_sim::{Executable, Executed, Machine, PeState};

use super::command::{Line, Reply, Selection};
use crate::listing::{Listing, Place};
use crate::table::Table;

/// How many lines or instructions are shown on each side of one.
const CONTEXT: usize = 5;
/// How many values of each variable are shown when all are.
const PREVIEW: usize = 16;
const PES_SHOWN: u32 = 8;
const PES_IN_A_ROW: u32 = 50;

/// What is known of a program's instructions and names.
pub struct Code {
    pub places: Vec<Place>,
    texts: Vec<String>,
    /// Symbols, with their names in the source.
    source_names: Vec<(String, String)>,
}

pub struct View<'a> {
    pub machine: &'a Machine,
    pub executable: &'a Executable,
    pub code: &'a Code,
    pub listing: &'a Listing,
    /// Which of a program's launches this is.
    pub launch: Option<&'a str>,
    /// What the chip has just done, unless the launch is at its start.
    pub executed: Option<&'a Executed>,
}

/// Where a selection lies.
pub struct Located<'a> {
    pub variable: &'a Variable,
    /// The whole variable's.
    pub addresses: Range<usize>,
    /// The selected ones, counted row by row.
    pub elements: Range<usize>,
}

impl Code {
    pub fn new(image: &Image, places: Vec<Place>, compiled: Option<&Compiled>) -> Code {
        let names = compiled.into_iter().flat_map(Compiled::source_names);
        let source_names = names.map(|(symbol, name)| (symbol, name.to_owned())).collect();
        let texts = image.named_code().iter().map(ToString::to_string).collect();
        Code { places, texts, source_names }
    }

    fn source_name(&self, variable: &Variable) -> Option<&str> {
        let named = self.source_names.iter().find(|(symbol, _)| *symbol == variable.name);
        named.map(|(_, name)| name.as_str())
    }
}

impl View<'_> {
    /// The instruction that comes next, unless the launch has ended.
    pub fn position(&self) -> Option<usize> {
        // A chip that waits for the others has not ended.
        let after_sync =
            self.executed.filter(|last| last.op == Op::Sync).map(|last| last.position + 1);
        self.machine
            .position(self.executable)
            .or(after_sync.filter(|&next| next < self.code.places.len()))
    }

    /// The next instruction's, or else the last one's.
    fn place(&self) -> Option<&Place> {
        self.position().map_or(self.code.places.last(), |position| self.code.places.get(position))
    }

    pub fn whereabouts(&self) -> String {
        let cycle = self.machine.counters().cycles;
        let launch = self.launch.map(|launch| format!("{launch}, ")).unwrap_or_default();
        let Some(position) = self.position() else {
            return format!("{launch}cycle {cycle}: the launch has ended\n");
        };
        let (place, instruction) = (&self.code.places[position], &self.code.texts[position]);
        let text = self.listing.text(place).map(|text| format!(": {}", text.trim()));
        format!(
            "{launch}cycle {cycle}, {place}{}\n=> {position}  {instruction}\n",
            text.unwrap_or_default()
        )
    }

    pub fn resolve(&self, line: &Line) -> Reply<Place> {
        let file = match &line.file {
            None => &self.place().ok_or("there is no code")?.file,
            Some(name) => {
                let in_code = self.code.places.iter().map(|place| place.file.as_str());
                let mut files = in_code.chain(self.listing.files());
                files
                    .find(|file| Path::new(file).ends_with(name))
                    .ok_or_else(|| format!("there is no source file `{name}`"))?
            }
        };
        Ok(Place { file: file.to_owned(), line: line.number })
    }

    pub fn source(&self, around: Option<&Line>) -> Reply<String> {
        let centre = around
            .map_or(self.place().cloned().ok_or("there is no code".into()), |line| {
                self.resolve(line)
            })?;
        if self.listing.text(&centre).is_none() {
            return Err(format!("there is no text for {centre}; `assembly` shows the code"));
        }
        let current = self.position().and(self.place());
        let mut table = Table::default();
        for line in centre.line.saturating_sub(CONTEXT as u32)..=centre.line + CONTEXT as u32 {
            let place = Place { line, ..centre.clone() };
            if let Some(text) = self.listing.text(&place) {
                table.row([arrow(Some(&place) == current), &line.to_string()], text);
            }
        }
        Ok(table.to_string())
    }

    pub fn assembly(&self, around: Option<usize>) -> Reply<String> {
        let Code { places, texts, .. } = self.code;
        if around.is_some_and(|position| position >= texts.len()) {
            return Err(format!("there are {} instructions, counted from 0", texts.len()));
        }
        let centre = around.or(self.position()).unwrap_or(texts.len());
        let mut table = Table::default();
        for at in centre.saturating_sub(CONTEXT)..texts.len().min(centre + CONTEXT + 1) {
            let text = format!("{:<24}; {}", texts[at], places[at]);
            table.row([arrow(Some(at) == self.position()), &at.to_string()], text);
        }
        Ok(table.to_string())
    }

    /// A name in the source comes before a symbol.
    pub fn locate(&self, Selection { name, indices }: &Selection) -> Reply<Located<'_>> {
        let variables = self.executable.image().variables();
        let in_source = variables.iter().position(|it| self.code.source_name(it) == Some(name));
        let Some(id) = in_source.or_else(|| variables.iter().position(|it| it.name == *name))
        else {
            return Err(format!(
                "there is no variable `{name}` in the SRAM; `print` shows those that are, and a kernel's locals are in `registers`"
            ));
        };
        let (variable, start) = (&variables[id], self.executable.addresses()[id] as usize);
        let extents = &variable.shape.extents;
        if variable.shape.elements() == 0 {
            return Err(format!("`{name}` has no element on the chip"));
        }
        if indices.len() > extents.len()
            || indices.iter().zip(extents).any(|(index, extent)| index >= extent)
        {
            let declared = Selection { name: name.clone(), indices: extents.clone() };
            return Err(format!("that is not an element of `{declared}`"));
        }
        let mut elements = 0..variable.shape.elements() as usize;
        for (&index, &extent) in indices.iter().zip(extents) {
            let size = elements.len() / extent as usize;
            let first = elements.start + size * index as usize;
            elements = first..first + size;
        }
        Ok(Located {
            variable,
            addresses: start..start + variable.shape.words() as usize,
            elements,
        })
    }

    pub fn value(&self, selection: &Selection) -> Reply<String> {
        let Located { variable, addresses, elements } = self.locate(selection)?;
        let values = variable.shape.read(&self.machine.memory()[addresses]);
        Ok(format!("{selection} ={}\n", spaced(variable, &values[elements])))
    }

    pub fn variables(&self) -> String {
        let placed = self.executable.variables();
        let shown = placed.filter(|(it, _)| it.role != Role::Hidden && it.shape.elements() > 0);
        let lines = shown.map(|(variable, address)| {
            let values = variable.shape.read(&self.machine.memory()[address as usize..]);
            let symbol = &variable.name;
            let name = self
                .code
                .source_name(variable)
                .map_or(symbol.clone(), |name| format!("{name} ({symbol})"));
            let rest = if values.len() > PREVIEW {
                format!(" … ({} in all)", values.len())
            } else {
                String::new()
            };
            format!("{name} ={}{rest}\n", spaced(variable, &values[..values.len().min(PREVIEW)]))
        });
        lines.collect()
    }

    pub fn registers(&self, pes: Option<RangeInclusive<u32>>) -> Reply<String> {
        let (machine, chip) = (self.machine, self.machine.chip());
        let pes = pes.unwrap_or(0..=machine.pes_in_use().clamp(1, PES_SHOWN) - 1);
        if *pes.end() >= chip.pes {
            return Err(format!("the PEs are 0 to {}", chip.pes - 1));
        }
        let (registers, shadows) = (0..chip.registers as u8, 0..chip.shadow_registers as u8);
        let names = registers
            .clone()
            .map(|n| format!("r{n}"))
            .chain(shadows.clone().map(|n| format!("h{n}")));
        let mut table = Table::default();
        table.row(["pe", "C", "Z"].map(String::from).into_iter().chain(names), "state");
        for pe in pes {
            let words = registers
                .clone()
                .map(|n| machine.register(pe, n))
                .chain(shadows.clone().map(|n| machine.shadow(pe, n)));
            let leading = [pe as i32, machine.carry(pe).into(), machine.zero(pe).into()];
            let state = match machine.state(pe) {
                PeState::Active => "active".to_owned(),
                PeState::Frozen(level) => format!("frozen at level {level}"),
                PeState::Off => "off".to_owned(),
            };
            table
                .row(leading.into_iter().chain(words.map(|word| word.cast_signed().into())), state);
        }
        let sequencer = (0..SEQUENCER_REGISTERS as u8)
            .map(|n| format!("s{n}={}", machine.sequencer(n).cast_signed()));
        Ok(format!("{table}{}\n", sequencer.collect::<Vec<_>>().join(" ")))
    }

    /// A character for each PE in use.
    pub fn pes(&self) -> String {
        let (machine, in_use) = (self.machine, self.machine.pes_in_use());
        let state = |pe| match machine.state(pe) {
            PeState::Active => '#',
            PeState::Frozen(level) => char::from_digit(level.into(), 10).unwrap_or('+'),
            PeState::Off => '-',
        };
        let flag = |is_set, letter| if is_set { letter } else { '.' };
        let (carry, zero) = (|pe| flag(machine.carry(pe), 'C'), |pe| flag(machine.zero(pe), 'Z'));
        let mut table = Table::default();
        for first in (0..in_use).step_by(PES_IN_A_ROW as usize) {
            let pes: Vec<u32> = (first..in_use.min(first + PES_IN_A_ROW)).collect();
            let strip = |letter: &dyn Fn(u32) -> char| {
                let groups = pes.chunks(10).map(|ten| ten.iter().map(|&pe| letter(pe)).collect());
                groups.collect::<Vec<String>>().join(" ")
            };
            table.row([first.to_string()], strip(&state));
            table.row([""], strip(&carry));
            table.row([""], strip(&zero));
        }
        let active = (0..in_use).filter(|&pe| machine.state(pe) == PeState::Active).count();
        let depth = machine.freeze_depth();
        format!(
            "{active} of {in_use} PEs active (#); freeze depth {depth}; a digit is the level that holds a PE\n{table}"
        )
    }
}

fn arrow(is_here: bool) -> &'static str {
    if is_here { "=>" } else { "  " }
}

fn spaced(variable: &Variable, values: &[i64]) -> String {
    values.iter().map(|&value| format!(" {}", variable.shape.element.format(value))).collect()
}
