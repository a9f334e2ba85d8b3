//! The program, as a checkpoint holds it: lowered and linked, with the library that it had.
//!
//! So its classes, variables and calls keep their numbers, whatever a later front end or library
//! would make of its source. The sources are kept only for messages.
//!
//! Released checkpoints must go on opening. A new operation takes a new tag. Any other change to
//! these types, or to what an operation means, takes a new [version](super::file), and the old
//! form is then read and converted here.

use jubi_ir::host::{Class, ClassKind, Direction, Field, Function, HostOp, PerUbidule, Place};
use jubi_ir::host::{Program, Role, Signature, Site, Static, StringClass};
use jubi_ir::{Arith, Binary, Block, Body, Compare, Const, Exit, Nest, Operand, Scalar, Sources};
use jubi_ir::{Stmt, StmtKind, Storage, Type, Unary};
use jubi_native::host::{Point, SafePoints, Variable, outline_large_methods, safe_points};
use miniz_oxide::{deflate, inflate};

use super::vet::{self, Typing};
use super::wire::{Checked, Counts, Reader, Wire, record, require, variants};

/// Before it is compressed.
const MAX_BYTES: usize = 256 << 20;
/// So that a small file cannot ask for much memory, only this much may be compressed at any rate.
const FREE_BYTES: usize = 8 << 20;
const MAX_RATE: usize = 32;
const MAX_DEPTH: usize = 10_000;
const COMPRESSION: u8 = 3;

/// A program that can be checkpointed.
pub struct Code {
    /// What every checkpoint of the run holds.
    pub(super) packed: Vec<u8>,
    pub(super) program: Program,
    pub(super) sources: Sources,
    pub(super) safe_points: SafePoints,
    pub(super) typing: Typing,
}

impl Code {
    /// The program is read back, so a run that starts is one that can be resumed.
    pub fn of(program: &Program, sources: &Sources) -> Checked<Code> {
        let program = &*outline_large_methods(program);
        let files = (0..).map_while(|file| sources.get(file).ok());
        let files: Vec<_> = files.map(|it| (it.name().clone(), it.source().clone())).collect();
        let mut bytes = Vec::new();
        files.put(&mut bytes);
        counts(program).put(&mut bytes);
        program.put(&mut bytes);
        safe_points(program).put(&mut bytes);
        let packed = deflate::compress_to_vec(&bytes, COMPRESSION);
        let is_too_dense = bytes.len() > room_for(&packed);
        Code::unpack(if is_too_dense { deflate::compress_to_vec(&bytes, 0) } else { packed })
    }

    pub(super) fn unpack(packed: Vec<u8>) -> Checked<Code> {
        let room = room_for(&packed);
        let bytes = inflate::decompress_to_vec_with_limit(&packed, room)
            .map_err(|_| format!("its program does not unpack into {} MiB", room >> 20))?;
        let (mut sources, mut from) = (Sources::new(), Reader::new(&bytes));
        for (name, text) in from.take::<Vec<(String, String)>>()? {
            sources.add(name, text);
        }
        let declared = from.take()?;
        (from.sources, from.counts) = (Some(&sources), declared);
        let mut program = from.take()?;
        from.counts = counts(&program);
        require(from.counts == declared, "its program is not of the size that it says")?;
        let safe_points = from.take()?;
        from.finish()?;
        let typing = vet::vet(&mut program)?;
        Ok(Code { packed, program, sources, safe_points, typing })
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// Reads what refers to this program.
    pub(crate) fn reader<'a>(&'a self, bytes: &'a [u8]) -> Reader<'a> {
        let mut reader = reader(&self.program, &self.typing, bytes);
        reader.sources = Some(&self.sources);
        reader
    }
}

fn room_for(packed: &[u8]) -> usize {
    (packed.len() * MAX_RATE).clamp(FREE_BYTES, MAX_BYTES)
}

/// Reads what refers to a vetted program, and holds no span.
pub(super) fn reader<'a>(program: &Program, typing: &Typing, bytes: &'a [u8]) -> Reader<'a> {
    let mut reader = Reader::new(bytes);
    reader.counts = Counts { classes: typing.classes(), ..counts(program) };
    reader
}

/// Outside a function, the names of its own parts are only ever looked up, and so need no limit.
fn counts(program: &Program) -> Counts {
    Counts {
        classes: program.classes.len(),
        fields: program.fields.len(),
        statics: program.statics.len(),
        functions: program.functions.len(),
        natives: program.natives.len(),
        selectors: program.selectors.len(),
        texts: program.texts.len(),
        sites: program.sites.len(),
        slots: usize::MAX,
        values: usize::MAX,
        labels: usize::MAX,
    }
}

record! {
    Counts {
        classes, fields, statics, functions, natives, selectors, texts, sites, slots, values, labels
    }
    Program {
        classes, fields, statics, functions, natives, selectors, texts, sites, strings, exports,
        entry, per_ubidule
    }
    PerUbidule { statics, classes }
    Class { name, kind, parent, supertypes, fields, methods, initialiser }
    Field { name, storage, direction, is_transient, role, span }
    Static { field, initial, fixed }
    Signature { name, params, result }
    StringClass { class, chars, chars_class }
    Site { name, span, accelerated, function, header, count }
    Stmt<HostOp> { kind, span }
}

variants! {
    Type { 0 => Bool, 1 => I32, 2 => I64, 3 => F32, 4 => F64, 5 => Ref }
    Scalar {
        0 => Boolean, 1 => Byte, 2 => Short, 3 => Char, 4 => Int, 5 => Long, 6 => Float, 7 => Double
    }
    Storage { 0 => Scalar(scalar), 1 => Ref }
    Const { 0 => Bool(a), 1 => I32(a), 2 => I64(a), 3 => F32(a), 4 => F64(a), 5 => Null }
    Role { 0 => Columns, 1 => Sticky }
    Direction { 0 => In, 1 => Out }
    ClassKind { 0 => Object, 1 => Scalars { element, rank }, 2 => Refs { element } }
    Operand { 0 => Value(value), 1 => Const(constant) }
    Unary {
        0 => Neg, 1 => Not, 2 => Abs, 3 => Sqrt, 4 => Floor, 5 => Ceil, 6 => Rint, 7 => ToBits,
        8 => FromBits, 9 => Convert(to),
    }
    Binary {
        0 => Add, 1 => Sub, 2 => Mul, 3 => Div, 4 => Rem, 5 => And, 6 => Or, 7 => Xor, 8 => Shl,
        9 => Shr, 10 => Ushr, 11 => Min, 12 => Max,
    }
    Compare { 0 => Eq, 1 => Ne, 2 => Lt, 3 => Le, 4 => Gt, 5 => Ge }
    Arith {
        0 => Unary(op, a),
        1 => Binary(op, a, b),
        2 => Compare(op, a, b),
        3 => Select(test, a, b),
        4 => Fma(a, b, c),
    }
    Place {
        0 => Slot(slot),
        1 => Static(id),
        2 => Field(object, field),
        3 => Element { array, storage, indices },
    }
    HostOp {
        0 => Load(place),
        1 => Store(place, value),
        2 => New(class),
        3 => NewArray(class, extents),
        4 => ArrayLiteral(class, items),
        5 => Extent { array, element, rank, dimension },
        6 => Text(text),
        7 => Call(function, arguments),
        8 => CallVirtual(selector, arguments),
        9 => CallNative(native, arguments),
        10 => NullCheck(object),
        11 => CheckIndex { index, extent },
        12 => InstanceOf(object, class),
        13 => CheckCast(object, class),
        14 => Initialise(class),
        15 => Throw(exception),
        16 => Launch { site, envelope, count, counts },
    }
    StmtKind<HostOp> {
        0 => Arith(result, arith),
        1 => Op(result, op),
        2 => Nest { label, results, nest },
    }
    Nest<HostOp> {
        0 => Scope(body),
        1 => If { test, then, otherwise },
        2 => Loop { params, initial, body },
        3 => Try { body, caught, handler },
    }
    Exit {
        0 => Break(label, operands),
        1 => Continue(label, operands),
        2 => Return(result),
        3 => Unreachable,
    }
    Point { 0 => Call(number), 1 => Safe(label) }
    Variable { 0 => Value(value), 1 => Slot(slot) }
}

impl Wire for Function {
    fn put(&self, out: &mut Vec<u8>) {
        let Function { signature, span, in_library, slots, body } = self;
        let Body { types, labels, params, root } = body;
        signature.put(out);
        span.put(out);
        in_library.put(out);
        slots.put(out);
        types.put(out);
        labels.put(out);
        params.put(out);
        root.put(out);
    }

    fn take(from: &mut Reader) -> Checked<Function> {
        let (signature, span, in_library) = (from.take()?, from.take()?, from.take()?);
        let mut function =
            Function { signature, span, in_library, slots: from.take()?, body: Body::default() };
        let Function { slots, body, .. } = &mut function;
        (body.types, body.labels) = from.take()?;
        let (slots, values, labels) = (slots.len(), body.types.len(), body.labels.len());
        from.counts = Counts { slots, values, labels, ..from.counts };
        (body.params, body.root) = from.take()?;
        Ok(function)
    }
}

impl Wire for Block<HostOp> {
    fn put(&self, out: &mut Vec<u8>) {
        self.stmts.put(out);
        self.exit.put(out);
    }

    fn take(from: &mut Reader) -> Checked<Self> {
        require(from.depth < MAX_DEPTH, "its program is nested too deeply")?;
        from.depth += 1;
        let (stmts, exit) = from.take()?;
        from.depth -= 1;
        Ok(Block { stmts, exit })
    }
}
