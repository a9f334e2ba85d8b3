//! Packs a table of flags or of narrow numbers into 16-bit words, several columns to a word. How
//! narrow a number is depends on its range, whatever its type.

mod columns;
mod walks;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::Out;
use crate::{Arith, Binary, Block, Buffer, BufferId, Compare, Const, Element, Joins, KernelOp};
use crate::{Operand, Range, Scalar, StmtKind, Unary, Value};
pub(crate) use columns::pack_columns;
pub(crate) use walks::pack_walks;

/// How the elements of each packed buffer lie.
pub type Packing = SecondaryMap<BufferId, Option<Fields>>;

/// For each buffer that may be packed, bounds on all that it holds during a launch.
pub type Packable = SecondaryMap<BufferId, Option<Range>>;

/// So many elements have equal parts of a word, from its lowest bits up. Each part says by how much
/// its element exceeds `least`, or is a `byte` as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields {
    pub count: u32,
    least: i64,
    are_bytes: bool,
}

impl Fields {
    /// The ways to pack a table that has these contents, the tightest last.
    fn options(buffer: &Buffer, contents: Option<Range>) -> impl Iterator<Item = Fields> + use<> {
        let columns = match buffer.extents[..] {
            [_, Operand::Const(columns)] if buffer.element != Scalar::Long => columns.bits(),
            _ => 1,
        };
        let is_flag = buffer.element == Scalar::Boolean;
        let contents =
            contents.map(|it| if is_flag { Range::of_scalar(Scalar::Boolean) } else { it });
        (2..=16).filter_map(move |count| {
            let Range { min, max } = contents.filter(|_| columns % i64::from(count) == 0)?;
            let fields = |least| Fields { count, least, are_bytes: false };
            if count == 2
                && min < 0
                && (Range { min, max }).is_within(Range::of_scalar(Scalar::Byte))
            {
                return Some(Fields { are_bytes: true, ..fields(0) });
            }
            // Without a bias, a field is ready one step sooner.
            let fits =
                |&least: &i64| least <= min && max.abs_diff(least) <= fields(0).mask() as u64;
            [0, min].into_iter().find(fits).map(fields)
        })
    }

    fn bits(self) -> u32 {
        16 / self.count
    }

    fn mask(self) -> i64 {
        (1 << self.bits()) - 1
    }

    /// The word of up to `count` elements.
    pub fn join(self, elements: &[i64]) -> i64 {
        let fields = elements.iter().rev().map(|it| it.wrapping_sub(self.least) & self.mask());
        fields.fold(0, |word, field| word << self.bits() | field)
    }

    pub fn split(self, word: i64) -> impl Iterator<Item = i64> {
        let parts = (0..self.count).map(move |at| word >> (at * self.bits()) & self.mask());
        parts.map(move |part| if self.are_bytes { (part as i8).into() } else { part + self.least })
    }

    /// Makes the table one of words.
    fn apply(self, buffer: &mut Buffer) {
        if let [_, Operand::Const(columns)] = &mut buffer.extents[..] {
            *columns = Const::I32(columns.bits() as i32 / self.count as i32);
        }
        let words = Range { min: 0, max: (1 << (self.count * self.bits())) - 1 };
        (buffer.element, buffer.initial_range) = (Scalar::Char, Some(words));
    }
}

/// One element's place in a packed table.
struct Field {
    word: Element,
    fields: Fields,
    position: u32,
    is_flag: bool,
}

impl Field {
    fn bit(&self) -> i32 {
        (self.position * self.fields.bits()) as i32
    }

    /// Defines `result` as the element, from its word less the lowest `dropped` bits.
    fn read(&self, out: &mut Out, result: Value, word: Operand, dropped: i32) {
        let (bit, Fields { count, least, are_bytes }) = (self.bit() - dropped, self.fields);
        let element = if self.is_flag {
            Arith::Compare(Compare::Ne, out.binary(Binary::And, word, 1 << bit), Operand::int(0))
        } else if are_bytes {
            let signed = out.arith(Arith::Unary(Unary::Convert(Scalar::Short), word));
            Arith::Unary(Unary::Convert(Scalar::Byte), out.binary(Binary::Shr, signed, bit))
        } else {
            let mut field = out.binary(Binary::Shr, word, bit);
            if self.position + 1 < count {
                field = out.binary(Binary::And, field, self.fields.mask() as i32);
            }
            Arith::Binary(Binary::Add, field, Operand::int(least as i32))
        };
        out.push(StmtKind::Arith(result, element));
    }

    fn write(&self, out: &mut Out, value: Operand) {
        let field = if self.is_flag {
            out.arith(Arith::Select(value, Operand::int(1 << self.bit()), Operand::int(0)))
        } else {
            let excess = out.binary(Binary::Sub, value, self.fields.least as i32);
            let field = out.binary(Binary::And, excess, self.fields.mask() as i32);
            out.binary(Binary::Shl, field, self.bit())
        };
        let old = out.load(&self.word);
        let rest = out.binary(Binary::And, old, !((self.fields.mask() as i32) << self.bit()));
        let joined = out.arith(Arith::Binary(Binary::Or, rest, field));
        let new = out.arith(Arith::Unary(Unary::Convert(Scalar::Char), joined));
        out.push(StmtKind::Op(None, KernelOp::Store(self.word.clone(), new)));
    }
}

fn with_column(element: &Element, column: Operand) -> Element {
    Element { buffer: element.buffer, indices: vec![element.indices[0], column] }
}

/// The buffers that an index depends on. The host works out some indices from its own, plain, arrays.
fn index_tables(root: &Block<KernelOp>) -> EntitySet<BufferId> {
    let joins = Joins::of(root);
    let mut sources: SecondaryMap<Value, Vec<Operand>> = SecondaryMap::new();
    let mut pending = Vec::new();
    root.walk_ops(&mut |op| pending.extend(op.element().into_iter().flat_map(|at| &at.indices)));
    root.walk_blocks(&mut |block| {
        for (&value, &operand) in joins.fed_by(&block.exit).iter().zip(block.exit.operands()) {
            sources[value].push(operand);
        }
        for stmt in &block.stmts {
            stmt.results().iter().for_each(|&result| sources[result].extend(stmt.operands()));
        }
    });
    let (indices, mut tables) = (super::reached(pending, &sources), EntitySet::new());
    root.walk(&mut |stmt| {
        if let StmtKind::Op(Some(value), KernelOp::Load(element)) = &stmt.kind
            && indices.contains(*value)
        {
            tables.insert(element.buffer);
        }
    });
    tables
}
