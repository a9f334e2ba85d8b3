//! Writes allocated code as assembly, moving each operand through the accumulator only if it is
//! not there already.

use cranelift_entity::SecondaryMap;
use jubi_ir::{OptLevel, Span};
use ubi_asm::{Instruction, Item, Op, Operand, Value};

use crate::code::{Branch, Code, Flag, Inst, Level, Line, Reg, Target, Word, commutes, constant};
use crate::envelope::{Evidence, Location, VariableId};
use crate::layout::Layout;
use crate::passes::{Allocation, Place};

type Argument = Operand<Value>;

/// Also tells each of the layout's fault sites where its evidence is.
pub fn emit(
    code: &Code,
    allocation: &Allocation,
    layout: &mut Layout,
    level: OptLevel,
) -> Vec<(Item, Span)> {
    let mut emitter = Emitter {
        allocation,
        spills: layout.declare_spills(allocation.spills),
        layout,
        labels: label_numbers(code),
        levels: Vec::new(),
        held: None,
        staged: None,
        constant: None,
        optimising: level == OptLevel::O2,
        span: Span::default(),
        items: Vec::new(),
    };
    for run in code.lines.chunk_by(|a, b| shifted(a).is_some() && shifted(a) == shifted(b)) {
        emitter.span = run[0].span;
        emitter.inst(run);
    }
    emitter.items
}

fn shifted(line: &Line) -> Option<Reg> {
    if let Inst::Shift { reg, .. } = line.inst { Some(reg) } else { None }
}

fn label_numbers(code: &Code) -> SecondaryMap<Target, usize> {
    let labels = code.insts().filter_map(|inst| match inst {
        Inst::Label(target) => Some(*target),
        _ => None,
    });
    labels.zip(1..).collect()
}

struct Emitter<'a> {
    allocation: &'a Allocation,
    layout: &'a mut Layout,
    spills: Option<VariableId>,
    labels: SecondaryMap<Target, usize>,
    levels: Vec<Level>,
    /// A place whose word the accumulator holds too.
    held: Option<Place>,
    /// One whose word the scratch register holds too.
    staged: Option<Place>,
    /// A constant that the accumulator holds.
    constant: Option<Word>,
    optimising: bool,
    span: Span,
    items: Vec<(Item, Span)>,
}

impl Emitter<'_> {
    /// Takes one instruction, or a run of shifts of one register.
    fn inst(&mut self, run: &[Line]) {
        match run[0].inst {
            Inst::Move { to, from } => self.copy(to, from),
            // Any word less itself is zero, so the accumulator need not be cleared first.
            Inst::Alu { op: Op::SubC, to: Some(to), a: Word::ZERO, b: Word::ZERO } => {
                self.push(Op::SubC, [Operand::Reg(0)]);
                self.written(to, 0);
            }
            Inst::Alu { op: Op::LoadX, to: Some(to), a, b: Word::Const(start) } => {
                self.fetch(0, a);
                self.push(Op::LoadX, [Operand::Reg(0), constant(start.into())]);
                self.written(to, 0);
            }
            Inst::Alu { op, to, a, b } => self.alu(op, to, a, b),
            Inst::Where { flag, op, reg, b } => {
                let b = self.operands(Word::Reg(reg), b);
                self.push(freeze_unless(flag), []);
                self.push(op, [b]);
                self.push(Op::Unfreeze, []);
                self.written(reg, 0);
            }
            Inst::Order { low, high, signed } => self.order(low, high, signed),
            Inst::StoreLocal { from, ref address } => {
                let register = self.in_register(from);
                self.push(Op::StoreL, [Operand::Reg(register), address.clone()]);
            }
            Inst::Shift { reg, .. } => self.shift(reg, run),
            Inst::Test(word) => {
                let word = self.word(word);
                self.push(Op::Test, [word]);
            }
            Inst::Get { to, flag } => {
                self.produce(flag.pick([Op::GetC, Op::GetNc, Op::GetZ, Op::GetNz]), to, None)
            }
            Inst::PeNumber { to } => self.produce(Op::Index, to, None),
            Inst::Load { to, ref address } => self.produce(Op::Load, to, Some(address.clone())),
            Inst::Store { from, ref address } => {
                let register = self.in_register(from);
                self.push(Op::Store, [Operand::Reg(register), address.clone()]);
            }
            Inst::Mark(ref row) => self.push(Op::Mark, [row.clone()]),
            Inst::Reduce { op, to, from } => {
                let word = self.word(from);
                self.push(op, [Operand::Seq(to.0), word]);
            }
            Inst::Plain(ref plain) => self.push(plain.op, plain.operands.clone()),
            Inst::Fault { when, site, ref evidence } => {
                let evidence = evidence.iter().map(|&word| self.evidence(word)).collect();
                self.layout.envelope.sites[site as usize].evidence = evidence;
                let op = when.pick([Op::FaultC, Op::FaultNc, Op::FaultZ, Op::FaultNz]);
                self.push(op, [constant(site)]);
            }
            Inst::Open { level, keep } => {
                self.levels.push(level);
                self.push(keep.map_or(Op::Enter, freeze_unless), []);
            }
            Inst::Else(_) => self.join(instruction(Op::Else, [])),
            Inst::Close(_) => {
                self.levels.pop();
                self.join(instruction(Op::Unfreeze, []));
            }
            Inst::Leave { level, when } => {
                let leaves = [Op::LeaveC, Op::LeaveNc, Op::LeaveZ, Op::LeaveNz];
                let inner = self.levels.iter().rev().take_while(|&&open| open != level).count();
                let op = when.map_or(Op::Leave, |when| when.pick(leaves));
                self.push(op, [constant(inner as u32 + 1)]);
            }
            Inst::Jump { when, to } => self.jump(when, to),
            Inst::Label(target) => self.join(Item::Label(self.label(target))),
        }
    }

    /// Fetches a word once for a whole run of shifts.
    fn shift(&mut self, reg: Reg, run: &[Line]) {
        // A copy in the accumulator will not do: that may be a value that lives there.
        let register = self.working_register(reg);
        self.fetch(register, Word::Reg(reg));
        for line in run {
            if let Inst::Shift { op, .. } = line.inst {
                self.push(op, [Operand::Reg(register)]);
            }
        }
        self.written(reg, register);
    }

    /// The accumulator compares, and is then the third hand unless a `swap` will do.
    fn order(&mut self, low: Reg, high: Reg, signed: bool) {
        let places = &self.allocation.places;
        let rank = |reg| (self.direct(Word::Reg(reg)).is_none(), self.holds(Word::Reg(reg)));
        let (a, b, wrong) = match rank(high) > rank(low) {
            true => (high, low, Flag::Carry),
            false => (low, high, Flag::NoCarry),
        };
        let other = self.operands(Word::Reg(a), Word::Reg(b));
        self.push(if signed { Op::CmpS } else { Op::Cmp }, [other.clone()]);
        self.push(freeze_unless(wrong), []);
        if let (Place::Shadow(shadow), Place::Register(_)) = (places[a], places[b]) {
            self.push(Op::Swap, [other, Operand::Shadow(shadow)]);
        } else {
            match places[a] {
                Place::Register(register) => self.push(Op::Mov, [Operand::Reg(register), other]),
                _ => self.written(a, self.working_register(b)),
            }
            self.written(b, 0);
        }
        self.join(instruction(Op::Unfreeze, []));
    }

    fn push(&mut self, op: Op, operands: impl Into<Vec<Argument>>) {
        self.items.push((instruction(op, operands), self.span));
    }

    /// Adds something that PEs can reach by several paths.
    fn join(&mut self, item: Item) {
        self.items.push((item, self.span));
        (self.held, self.staged, self.constant) = (None, None, None);
    }

    fn label(&self, target: Target) -> String {
        format!("L{}", self.labels[target])
    }

    fn jump(&mut self, when: Branch, to: Target) {
        let (op, register) = match when {
            Branch::Always => (Op::Jump, None),
            Branch::AnyActive => (Op::JumpAny, None),
            Branch::NoneActive => (Op::JumpNone, None),
            Branch::Zero(register) => (Op::JumpZero, Some(register)),
            Branch::NonZero(register) => (Op::JumpNonZero, Some(register)),
            Branch::Positive(register) => (Op::JumpPositive, Some(register)),
            Branch::Countdown(register) => (Op::Loop, Some(register)),
        };
        let label = Operand::Value(Value::named(self.label(to), 0));
        let register = register.map(|register| Operand::Seq(register.0));
        self.push(op, Vec::from_iter(register.into_iter().chain([label])));
    }

    fn alu(&mut self, op: Op, to: Option<Reg>, a: Word, b: Word) {
        let is_far = |word| self.direct(word).is_none();
        let is_better = self.holds(b) || !self.holds(a) && is_far(b) && !is_far(a);
        let swap = commutes(op) && is_better && self.place(a) != Some(Place::ACCUMULATOR);
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let b = self.operands(a, b);
        self.push(op, [b]);
        if let Some(to) = to {
            self.written(to, 0);
        }
    }

    /// Puts `a` in the accumulator, and `b` where an instruction can name it.
    fn operands(&mut self, a: Word, b: Word) -> Argument {
        let b = self.direct(b).unwrap_or_else(|| {
            self.fetch(self.allocation.scratch, b);
            Operand::Reg(self.allocation.scratch)
        });
        self.fetch(0, a);
        b
    }

    fn copy(&mut self, to: Reg, from: Word) {
        let register = match self.allocation.places[to] {
            Place::Register(register) => {
                self.fetch(register, from);
                register
            }
            _ => self.in_register(from),
        };
        let held = (self.held, self.constant);
        self.written(to, register);
        if self.allocation.places[to] == Place::ACCUMULATOR {
            (self.held, self.constant) = held;
        } else if self.place(from) == Some(Place::ACCUMULATOR) {
            self.held = Some(self.allocation.places[to]);
        }
    }

    /// An instruction whose first operand is the register that it writes.
    fn produce(&mut self, op: Op, to: Reg, operand: Option<Argument>) {
        let register = self.working_register(to);
        self.push(op, Vec::from_iter([Operand::Reg(register)].into_iter().chain(operand)));
        self.written(to, register);
    }

    /// The register in which a virtual register's new word can be made.
    fn working_register(&self, reg: Reg) -> u8 {
        match self.allocation.places[reg] {
            Place::Register(register) => register,
            Place::Shadow(_) | Place::Local(_) | Place::Spill(_) => self.allocation.staging,
        }
    }

    /// Takes a virtual register's new word, which is in `register`, to its place.
    fn written(&mut self, reg: Reg, register: u8) {
        let (place, from) = (self.allocation.places[reg], Operand::Reg(register));
        match place {
            Place::Register(own) if own == register => {}
            Place::Register(own) => self.push(Op::Movr, [Operand::Reg(own)]),
            Place::Shadow(shadow) => self.push(Op::Save, [from, Operand::Shadow(shadow)]),
            Place::Local(at) => self.push(Op::StoreL, [from, constant(at)]),
            Place::Spill(row) => self.push(Op::Store, [from, self.spill(row)]),
        }
        self.constant.take_if(|_| register == 0);
        self.staged.take_if(|staged| *staged == place);
        self.note_staged(register, Some(place));
        self.held =
            if register == 0 { Some(place) } else { self.held.filter(|&held| held != place) };
    }

    fn fetch(&mut self, register: u8, word: Word) {
        let (place, to) = (self.place(word), Operand::Reg(register));
        match (place, self.direct(word)) {
            (Some(Place::Register(own)), _) if own == register => return,
            _ if self.holds(word) && register == 0 => return,
            (Some(_), None) if place == self.staged && register == self.allocation.scratch => {
                return;
            }
            _ if self.holds(word) => self.push(Op::Movr, [to]),
            (_, Some(word)) if register == 0 => self.push(Op::Mova, [word]),
            (_, Some(word)) => self.push(Op::Mov, [to, word]),
            (Some(Place::Shadow(shadow)), _) => {
                self.push(Op::Restore, [to, Operand::Shadow(shadow)])
            }
            (Some(Place::Local(at)), _) => self.push(Op::LoadL, [to, constant(at)]),
            (Some(Place::Spill(row)), _) => self.push(Op::Load, [to, self.spill(row)]),
            (Some(Place::Register(_)) | None, None) => unreachable!("these are direct"),
        }
        self.note_staged(register, place);
        if register == 0 {
            self.held = place;
            self.constant = (self.optimising && matches!(word, Word::Const(_))).then_some(word);
        }
    }

    fn note_staged(&mut self, register: u8, place: Option<Place>) {
        if register == self.allocation.scratch && self.optimising {
            self.staged = place;
        }
    }

    fn in_register(&mut self, word: Word) -> u8 {
        if let Some(Place::Register(register)) = self.place(word) {
            return register;
        }
        let register = if self.holds(word) { 0 } else { self.allocation.staging };
        self.fetch(register, word);
        register
    }

    fn word(&mut self, word: Word) -> Argument {
        self.direct(word).unwrap_or_else(|| Operand::Reg(self.in_register(word)))
    }

    /// The word as an operand, unless it must be fetched first.
    fn direct(&self, word: Word) -> Option<Argument> {
        match word {
            Word::Const(bits) => Some(Operand::Value(i64::from(bits as i16).into())),
            Word::Low(register) => Some(Operand::Low(register.0)),
            Word::High(register) => Some(Operand::High(register.0)),
            Word::Reg(reg) => match self.allocation.places[reg] {
                Place::Register(register) => Some(Operand::Reg(register)),
                Place::Shadow(_) | Place::Local(_) | Place::Spill(_) => None,
            },
        }
    }

    fn place(&self, word: Word) -> Option<Place> {
        word.reg().map(|reg| self.allocation.places[reg])
    }

    fn holds(&self, word: Word) -> bool {
        let is_there = |place| place == Place::ACCUMULATOR || self.held == Some(place);
        self.place(word).is_some_and(is_there) || self.constant == Some(word)
    }

    fn spill_row(&self, row: u32) -> (VariableId, u32) {
        let variable = self.spills.expect("spills have a variable");
        (variable, self.layout.variables[variable].shape.plane(row.into(), 0) as u32)
    }

    fn spill(&self, row: u32) -> Argument {
        let (variable, offset) = self.spill_row(row);
        Operand::Value(Value::named(&self.layout.variables[variable].name, offset.into()))
    }

    fn evidence(&self, word: Word) -> Evidence {
        Evidence::At(match word {
            Word::Const(bits) => return Evidence::Const(bits),
            Word::Low(register) => Location::SequencerLow(register.0),
            Word::High(register) => Location::SequencerHigh(register.0),
            Word::Reg(reg) => match self.allocation.places[reg] {
                Place::Register(register) => Location::Register(register),
                Place::Shadow(shadow) => Location::Shadow(shadow),
                Place::Local(_) => unreachable!("evidence is kept where the host can read it"),
                Place::Spill(row) => {
                    let (variable, offset) = self.spill_row(row);
                    Location::Row(variable, offset)
                }
            },
        })
    }
}

fn instruction(op: Op, operands: impl Into<Vec<Argument>>) -> Item {
    Item::Instruction(Instruction::new(op, operands))
}

fn freeze_unless(flag: Flag) -> Op {
    (!flag).pick([Op::FreezeC, Op::FreezeNc, Op::FreezeZ, Op::FreezeNz])
}
