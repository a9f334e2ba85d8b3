//! Rematerialisation: makes a word again at each use, where that is quicker than keeping it far away.
//!
//! ```text
//! x = load a; y = x + 3; spill y; …; reload y    becomes    …; x = load a; y = x + 3
//! ```
//!
//! A word can be remade if a few instructions give it from constants, the PE's number, settled
//! registers of the sequencer, rows that the kernel never stores, and words that have other uses.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use ubi_asm::{Chip, Cost};

use super::counters::{self, Registers};
use super::interference::frequencies;
use super::{Allocation, Place, liveness};
use crate::code::{Code, Inst, Line, Reg, Seq, variable};

const LONGEST_RECIPE: usize = 16;

/// A rough count of the code's cycles, with those of its spills.
pub fn cycles(code: &Code, allocation: &Allocation, chip: &Chip, pes: u32) -> f32 {
    let costs = code.insts().zip(frequencies(code)).map(|(inst, runs)| {
        let places = inst.read().chain(inst.changed()).map(|reg| allocation.places[reg]);
        let reaching: u32 = places.map(|place| reach(place, chip, pes)).sum();
        (inst.cycles(chip, pes) + reaching) as f32 * runs
    });
    costs.sum()
}

/// The cycles that it takes to bring a word from its place, or to put it there.
fn reach(place: Place, chip: &Chip, pes: u32) -> u32 {
    match place {
        Place::Register(_) => 0,
        Place::Shadow(_) | Place::Local(_) => 1,
        Place::Spill(_) => Cost::Row.cycles(chip, pes),
    }
}

/// The code with far words remade. Their first makings are left behind as dead code.
pub fn remade(code: &Code, allocation: &Allocation, chip: &Chip, pes: u32) -> Code {
    let (runs, flags) = (frequencies(code), liveness::flags_after(code));
    let book = Book::new(code, &runs);
    let mut uses: SecondaryMap<Reg, Vec<usize>> = SecondaryMap::new();
    for (position, inst) in code.insts().enumerate() {
        let read = inst.read().filter(|&reg| inst.written() != Some(reg));
        read.for_each(|reg| uses[reg].push(position));
    }
    // By the position before which each is to be remade: the word, its recipe and its use.
    let mut wanted: Vec<Vec<(Reg, Vec<Line>, usize)>> = vec![Vec::new(); code.lines.len()];
    for (reg, uses) in uses.iter_mut() {
        let access = reach(allocation.places[reg], chip, pes) as f32;
        uses.dedup();
        let mut recipe = Vec::new();
        let starts = uses.iter().map(|&at| opening(code, &flags, at));
        let starts =
            starts.map(|start| start.filter(|&start| Some(&start) > book.makers[reg].last()));
        let starts: Option<Vec<usize>> = starts.collect();
        let Some(((), starts)) = book.write(reg, &mut recipe, LONGEST_RECIPE).zip(starts) else {
            continue;
        };
        let making = recipe.iter().map(|line| line.inst.cycles(chip, pes)).sum::<u32>() as f32;
        let (made, used) =
            (runs[book.makers[reg][0]], uses.iter().map(|&at| runs[at]).sum::<f32>());
        if access > 0.0 && making * (used - made) <= access * (used + made) {
            for (start, &at) in starts.into_iter().zip(&*uses) {
                wanted[start].push((reg, recipe.clone(), at));
            }
        }
    }
    insert(code.clone(), wanted)
}

/// The last place, up to an instruction, at which the flags may change with its PEs all awake.
fn opening(code: &Code, flags: &[bool], position: usize) -> Option<usize> {
    let start = position - flags[..position].iter().rev().take_while(|&&live| live).count();
    let wakes = |line: &Line| matches!(line.inst, Inst::Else(_) | Inst::Close(_) | Inst::Label(_));
    (!code.lines[start..position].iter().any(wakes)).then_some(start)
}

fn insert(mut code: Code, wanted: Vec<Vec<(Reg, Vec<Line>, usize)>>) -> Code {
    let mut old = std::mem::take(&mut code.lines);
    for (position, wanted) in wanted.into_iter().enumerate() {
        for (reg, mut recipe, at) in wanted {
            let made = recipe.iter().flat_map(|line| line.inst.changed());
            let fresh: FxHashMap<Reg, Reg> = made.map(|reg| (reg, code.reg())).collect();
            recipe
                .iter_mut()
                .for_each(|line| line.inst.rename(|it| *fresh.get(&it).unwrap_or(&it)));
            old[at].inst.rename(|other| if other == reg { fresh[&reg] } else { other });
            code.lines.extend(recipe);
        }
        code.lines.push(old[position].clone());
    }
    code
}

/// How each word is made.
struct Book<'c> {
    lines: &'c [Line],
    /// The instructions that write each register.
    makers: SecondaryMap<Reg, Vec<usize>>,
    reads: SecondaryMap<Reg, u32>,
    stored: FxHashSet<&'c str>,
    /// For each position, the sequencer's registers that may change after it within a pass.
    unsettled: Vec<Registers>,
}

impl<'c> Book<'c> {
    fn new(code: &'c Code, runs: &[f32]) -> Book<'c> {
        let (mut makers, mut stored) = (SecondaryMap::<_, Vec<_>>::new(), FxHashSet::default());
        let mut in_loops = 0;
        for (position, inst) in code.insts().enumerate() {
            inst.changed().for_each(|reg| makers[reg].push(position));
            match inst {
                Inst::Store { address, .. } => stored.extend(variable(address)),
                Inst::Plain(plain) => stored.extend(plain.operands.iter().filter_map(variable)),
                _ => {}
            }
            in_loops |= if runs[position] > 1.0 { counters::changed(inst) } else { 0 };
        }
        let later = code.insts().rev().scan(in_loops, |later, inst| {
            *later |= counters::changed(inst);
            Some(*later & !(1 << Seq::BASE.0))
        });
        let mut unsettled: Vec<Registers> = later.collect();
        unsettled.reverse();
        Book { lines: &code.lines, makers, reads: code.reads(), stored, unsettled }
    }

    /// The instructions that write a register, if they are in one run that starts afresh. It then
    /// holds one word wherever it is read.
    fn making(&self, reg: Reg) -> Option<&[Line]> {
        let makers = &self.makers[reg];
        let lines = &self.lines[*makers.first()?..=*makers.last()?];
        let is_fresh = lines[0].inst.read().all(|read| read != reg);
        (lines.len() == makers.len() && is_fresh).then_some(lines)
    }

    /// Adds the instructions that make a word, unless they would be more than `room`.
    fn write(&self, reg: Reg, recipe: &mut Vec<Line>, room: usize) -> Option<()> {
        let lines = self.making(reg)?;
        let room = room.checked_sub(lines.len())?;
        if !lines.iter().all(|line| self.is_lasting(&line.inst, self.makers[reg][0])) {
            return None;
        }
        for part in lines.iter().flat_map(|line| line.inst.read()).filter(|&part| part != reg) {
            // Each shift after the first move reads it too.
            let is_shared = self.reads[part] as usize > self.making(part)?.len();
            if !is_shared {
                self.write(part, recipe, room)?;
            }
        }
        (recipe.len() <= room).then(|| recipe.extend_from_slice(lines))
    }

    /// Whether the instruction would give the same later on, from the same registers of the PE.
    fn is_lasting(&self, inst: &Inst, position: usize) -> bool {
        let is_stored = |address| variable(address).is_none_or(|name| self.stored.contains(name));
        inst.written().is_some()
            && !inst.uses_flags()
            && counters::read(inst) & self.unsettled[position] == 0
            && !matches!(inst, Inst::Load { address, .. } if is_stored(address))
    }
}
