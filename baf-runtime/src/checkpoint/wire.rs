//! The encoding of everything in a checkpoint, and a reader that trusts none of it.
//!
//! Whole numbers are LEB128, a list is its length and its items, a record is its fields in the
//! order given here, and a variant is its tag and its fields. Nothing follows Rust's own order.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::host::{ClassId, FieldId, FuncId, NativeId, Selector, SiteId, Slot, StaticId, TextId};
use jubi_ir::{Label, Sources, Span, Value};

/// The error says what is wrong with the input.
pub type Checked<T> = Result<T, String>;

pub(crate) fn require(holds: bool, fault: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

pub(crate) trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(from: &mut Reader) -> Checked<Self>;
}

pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    pub counts: Counts,
    pub sources: Option<&'a Sources>,
    /// How many blocks are open.
    pub depth: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Reader<'a> {
        Reader { bytes, counts: Counts::default(), sources: None, depth: 0 }
    }

    pub fn take<T: Wire>(&mut self) -> Checked<T> {
        T::take(self)
    }

    pub fn bytes(&mut self, count: usize) -> Checked<&'a [u8]> {
        self.bytes.split_off(..count).ok_or_else(|| "it ends too soon".to_owned())
    }

    /// What [`put_bytes`] wrote.
    pub fn counted_bytes(&mut self) -> Checked<&'a [u8]> {
        let count = self.take()?;
        self.bytes(count)
    }

    /// The length of a list. Each item takes a byte at least, so a false one reserves no memory.
    pub fn length(&mut self) -> Checked<usize> {
        let length: u32 = self.take()?;
        require(length as usize <= self.left(), "it ends too soon").map(|()| length as usize)
    }

    pub fn left(&self) -> usize {
        self.bytes.len()
    }

    pub fn finish(self) -> Checked<()> {
        require(self.bytes.is_empty(), "it goes on past its end")
    }
}

pub(crate) fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().put(out);
    out.extend_from_slice(bytes);
}

/// A struct, as these fields in this order. One that gains a field then fails to compile.
macro_rules! record {
    ($($name:ident $(<$argument:ty>)? { $($field:ident),+ })+) => {$(
        impl Wire for $name $(<$argument>)? {
            fn put(&self, out: &mut Vec<u8>) {
                let $name { $($field),+ } = self;
                $($field.put(out);)+
            }

            fn take(from: &mut Reader) -> Checked<Self> {
                Ok($name { $($field: from.take()?),+ })
            }
        }
    )+};
}

/// An enum, with the tag of each variant. A tag that has been released keeps its meaning.
macro_rules! variants {
    ($($name:ident $(<$argument:ty>)? {
        $($tag:literal => $variant:ident $(($($item:ident),+))? $({ $($field:ident),+ })?),+ $(,)?
    })+) => {$(
        impl Wire for $name $(<$argument>)? {
            fn put(&self, out: &mut Vec<u8>) {
                match self {$(
                    $name::$variant $(($($item),+))? $({ $($field),+ })? => {
                        out.push($tag);
                        $($($item.put(out);)+)?
                        $($($field.put(out);)+)?
                    }
                )+}
            }

            fn take(from: &mut Reader) -> Checked<Self> {
                match from.bytes(1)?[0] {
                    $($tag => {
                        $($(let $item = from.take()?;)+)?
                        $($(let $field = from.take()?;)+)?
                        Ok($name::$variant $(($($item),+))? $({ $($field),+ })?)
                    })+
                    tag => Err(format!("{tag} is no kind of {}", stringify!($name))),
                }
            }
        }
    )+};
}

pub(crate) use {record, variants};

/// Numbers that name things, each read only if it is below its count.
macro_rules! ids {
    ($($count:ident: $id:ident),+) => {
        #[derive(Clone, Copy, Default, PartialEq)]
        pub(crate) struct Counts {
            $(pub $count: usize),+
        }

        $(impl Wire for $id {
            fn put(&self, out: &mut Vec<u8>) {
                self.index().put(out);
            }

            fn take(from: &mut Reader) -> Checked<Self> {
                let index = from.take::<u32>()?;
                let exists = (index as usize) < from.counts.$count && index < u32::MAX;
                require(exists, concat!("it names one of the ", stringify!($count), " that it lacks"))?;
                Ok($id::from_u32(index))
            }
        })+
    };
}

ids! {
    classes: ClassId, fields: FieldId, statics: StaticId, functions: FuncId, natives: NativeId,
    selectors: Selector, texts: TextId, sites: SiteId, slots: Slot, values: Value, labels: Label
}

impl Wire for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn take(from: &mut Reader) -> Checked<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = from.bytes(1)?[0];
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err("a number is too long".to_owned())
    }
}

/// A signed number goes as the unsigned one with its bits.
macro_rules! numbers {
    ($($number:ty => $unsigned:ty),+) => {$(
        impl Wire for $number {
            fn put(&self, out: &mut Vec<u8>) {
                (*self as $unsigned as u64).put(out);
            }

            fn take(from: &mut Reader) -> Checked<Self> {
                let number = <$unsigned>::try_from(from.take::<u64>()?);
                number.map(|it| it as $number).map_err(|_| "a number is too large".to_owned())
            }
        }
    )+};
}

numbers!(u8 => u8, u16 => u16, u32 => u32, usize => usize, i32 => u32, i64 => u64);

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn take(from: &mut Reader) -> Checked<bool> {
        let byte = from.bytes(1)?[0];
        require(byte <= 1, "a boolean is neither true nor false").map(|()| byte == 1)
    }
}

/// A byte, as every item of a list must be at least.
impl Wire for () {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(0);
    }

    fn take(from: &mut Reader) -> Checked<()> {
        from.bytes(1).map(drop)
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }

    fn take(from: &mut Reader) -> Checked<String> {
        String::from_utf8(from.counted_bytes()?.to_vec()).map_err(|_| "a text is not UTF-8".into())
    }
}

impl Wire for Span {
    fn put(&self, out: &mut Vec<u8>) {
        [self.file, self.start, self.end.saturating_sub(self.start)]
            .iter()
            .for_each(|it| it.put(out));
    }

    fn take(from: &mut Reader) -> Checked<Span> {
        let (file, start): (u32, u32) = from.take()?;
        let span = Span { file, start, end: start.saturating_add(from.take()?) };
        let source = from.sources.and_then(|sources| sources.get(file as usize).ok());
        let text = source.and_then(|file| file.source().get(span.range()));
        require(text.is_some(), "it names a place outside its sources").map(|()| span)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(from: &mut Reader) -> Checked<Self> {
        from.take::<bool>()?.then(|| from.take()).transpose()
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn take(from: &mut Reader) -> Checked<Self> {
        Ok((from.take()?, from.take()?))
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        put_all(self.iter(), out);
    }

    fn take(from: &mut Reader) -> Checked<Self> {
        take_all(from)
    }
}

impl<K: EntityRef, T: Wire> Wire for PrimaryMap<K, T> {
    fn put(&self, out: &mut Vec<u8>) {
        put_all(self.values(), out);
    }

    fn take(from: &mut Reader) -> Checked<Self> {
        take_all::<T, _>(from)
    }
}

impl<T: Wire + Ord> Wire for BTreeSet<T> {
    fn put(&self, out: &mut Vec<u8>) {
        put_all(self.iter(), out);
    }

    fn take(from: &mut Reader) -> Checked<Self> {
        take_all(from)
    }
}

impl<K: Wire + Ord, T: Wire> Wire for BTreeMap<K, T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        for (key, item) in self {
            key.put(out);
            item.put(out);
        }
    }

    fn take(from: &mut Reader) -> Checked<Self> {
        take_all(from)
    }
}

fn put_all<'a, T: Wire + 'a>(items: impl ExactSizeIterator<Item = &'a T>, out: &mut Vec<u8>) {
    items.len().put(out);
    items.for_each(|item| item.put(out));
}

fn take_all<T: Wire, C: FromIterator<T>>(from: &mut Reader) -> Checked<C> {
    (0..from.length()?).map(|_| from.take()).collect()
}
