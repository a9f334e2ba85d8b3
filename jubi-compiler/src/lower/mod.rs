//! Turns a kernel into the compiler's own code: values into words, constructs into freezes.

mod access;
mod arith;
mod conditions;
mod control;
mod exchanges;
mod idioms;
mod lookups;
mod loops;
mod reductions;
mod trips;

use cranelift_entity::SecondaryMap;
use jubi_ir::{Check, Compare, KernelOp, Label, Operand, OptLevel, Span, Stmt, StmtKind};
use jubi_ir::{TotalId, Value};
use rustc_hash::FxHashMap;
use ubi_asm::Chip;

use crate::code::{Code, Flag, Inst, Reg, Seq, Word};
use crate::envelope::{Failure, Site};
use crate::layout::Layout;
use crate::survey::{Origin, Survey};
use crate::warnings::Costly;
use crate::words::{Division, Number, Writer, as_words, words_for};
use control::Join;
use loops::OpenLoop;
use trips::Sent;

/// The code, a site for each of its faults that still lacks its evidence, and what is slow in it.
pub fn lower(
    survey: &Survey,
    layout: &Layout,
    count: Operand,
    chip: &Chip,
    level: OptLevel,
) -> (Code, Vec<Site>, Vec<Costly>) {
    let (span, optimising) = (survey.kernel.span, level == OptLevel::O2);
    let mut lowering = Lowering {
        survey,
        layout,
        out: Writer { chip, code: Code::default(), span, optimising, costly: Vec::new() },
        numbers: SecondaryMap::new(),
        breaks: FxHashMap::default(),
        continues: FxHashMap::default(),
        loops: Vec::new(),
        next_pointer: survey.first_unused,
        divisions: Vec::new(),
        depths: SecondaryMap::new(),
        subtotals: SecondaryMap::new(),
        sent: Vec::new(),
        sites: Vec::new(),
    };
    lowering.launch(count);
    (lowering.out.code, lowering.sites, lowering.out.costly)
}

struct Lowering<'a> {
    survey: &'a Survey<'a>,
    layout: &'a Layout,
    out: Writer<'a>,
    /// The words of each value that lives in the PEs.
    numbers: SecondaryMap<Value, Vec<Word>>,
    breaks: FxHashMap<Label, Join>,
    continues: FxHashMap<Label, Join>,
    loops: Vec<OpenLoop>,
    next_pointer: u8,
    /// The divisions that have been made in the open blocks, by their operands.
    divisions: Vec<([Operand; 2], Division)>,
    /// How many loops are around each result.
    depths: SecondaryMap<Value, usize>,
    /// What each PE has combined so far in this pass, for the totals that have registers.
    subtotals: SecondaryMap<TotalId, Vec<Reg>>,
    sent: Vec<Sent>,
    sites: Vec<Site>,
}

impl Lowering<'_> {
    fn stmt(&mut self, stmt: &Stmt<KernelOp>) {
        self.out.span = stmt.span;
        stmt.results().iter().for_each(|&result| self.depths[result] = self.loops.len());
        match &stmt.kind {
            StmtKind::Arith(value, _) | StmtKind::Op(Some(value), _)
                if !self.is_computed(*value) => {}
            StmtKind::Arith(value, arith) => self.numbers[*value] = self.arith(*value, *arith),
            StmtKind::Op(result, KernelOp::Load(element)) => {
                if let Some(value) = *result {
                    self.numbers[value] = self.load(value, element);
                }
            }
            StmtKind::Op(_, KernelOp::Store(element, value)) => self.store(element, *value),
            StmtKind::Op(_, KernelOp::Update(element, reduce, value)) => {
                self.update(element, *reduce, *value)
            }
            StmtKind::Op(_, KernelOp::Accumulate(total, value)) => self.accumulate(*total, *value),
            StmtKind::Op(_, KernelOp::Check(check)) => self.check(*check, stmt.span),
            StmtKind::Nest { label, results, nest } => self.nest(*label, results, nest),
        }
    }

    fn is_computed(&self, value: Value) -> bool {
        let is_constant = self.survey.facts.range(value.into()).as_single().is_some();
        self.layout.needed.contains(value) && !is_constant
    }

    /// How many words a value has.
    fn size(&self, value: Value) -> usize {
        let demanded = self.survey.facts.demanded(value).div_ceil(16).max(1);
        words_for(self.survey.facts.range(value.into())).min(demanded as usize)
    }

    /// An operand's words. What the sequencer knows is fetched at each use, to spare registers.
    fn number(&mut self, operand: Operand) -> Number {
        let range = self.survey.facts.range(operand);
        let (Operand::Value(value), None) = (operand, range.as_single()) else {
            return Number::constant(range.min);
        };
        let size = self.size(value);
        let words = match self.survey.origin(value) {
            Some(Origin::Iteration) => self.iteration(size),
            Some(Origin::Uniform(position)) => self.uniform(position, size),
            Some(Origin::Counter { register, .. }) => halves(register)[..size].to_vec(),
            Some(Origin::Arith(_) | Origin::Load(_)) | None => self.numbers[value].clone(),
        };
        Number { words, range }
    }

    fn words(&mut self, operand: Operand, count: usize) -> Vec<Word> {
        let number = self.number(operand);
        self.out.words(&number, count)
    }

    fn iteration(&mut self, size: usize) -> Vec<Word> {
        let pe = self.out.code.reg();
        self.out.push(Inst::PeNumber { to: pe });
        let base =
            if self.layout.envelope.has_passes() { halves(Seq::BASE) } else { [Word::ZERO; 2] };
        self.out.add(&[Word::Reg(pe), Word::ZERO][..size], &base[..size])
    }

    fn uniform(&mut self, position: usize, size: usize) -> Vec<Word> {
        if let Some(register) = self.survey.uniform_registers[position] {
            return halves(register)[..size].to_vec();
        }
        let variable = self.layout.envelope.uniforms[position].expect("the uniform is needed");
        let registers = self.out.registers(size);
        self.read_cell(&self.scalar(variable), &registers);
        as_words(&registers)
    }

    fn check(&mut self, check: Check, span: Span) {
        let (when, failure, evidence) = match check {
            Check::InBounds { index, extent } => {
                let (index, extent) = (self.number(index), self.number(extent));
                let size = words_for(index.range.union(extent.range));
                let words = [&index, &extent].map(|number| self.out.words(number, size));
                // Without its sign, a negative index is above any extent.
                self.out.compare_words(&words[0], &words[1], false);
                (Flag::NoCarry, Failure::OutOfBounds { signed: index.is_signed() }, words.concat())
            }
            Check::NonZero(divisor) => (self.is_zero(divisor), Failure::DivisionByZero, Vec::new()),
            Check::NonNull(present) => (self.is_zero(present), Failure::Null, Vec::new()),
        };
        self.out.push(Inst::Fault { when, site: self.sites.len() as u32, evidence });
        self.sites.push(Site { span, failure, evidence: Vec::new() });
    }

    fn is_zero(&mut self, operand: Operand) -> Flag {
        let number = self.number(operand);
        self.out.compare(Compare::Eq, &number, &Number::constant(0))
    }
}

fn halves(register: Seq) -> [Word; 2] {
    [Word::Low(register), Word::High(register)]
}
