//! Variables, and how their values lie in the SRAM.
//!
//! An array is a stack of planes, each with one 16-bit word for every first index. So one `load`
//! gives consecutive PEs the same word of consecutive elements, a pass is only an offset, and the
//! layout does not depend on how many PEs there are.

use serde::{Deserialize, Serialize};

/// Stored binaries hold a variant's position, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    Bool,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
}

impl Type {
    pub const ALL: [Type; 7] =
        [Type::Bool, Type::I16, Type::U16, Type::I32, Type::U32, Type::I64, Type::U64];

    pub fn name(self) -> &'static str {
        ["bool", "i16", "u16", "i32", "u32", "i64", "u64"][self as usize]
    }

    pub fn words(self) -> u32 {
        match self {
            Type::Bool | Type::I16 | Type::U16 => 1,
            Type::I32 | Type::U32 => 2,
            Type::I64 | Type::U64 => 4,
        }
    }

    /// The value that the low words of `bits` stand for.
    pub fn extend(self, bits: i64) -> i64 {
        match self {
            Type::Bool => (bits as u16 != 0).into(),
            Type::I16 => (bits as i16).into(),
            Type::U16 => (bits as u16).into(),
            Type::I32 => (bits as i32).into(),
            Type::U32 => (bits as u32).into(),
            Type::I64 | Type::U64 => bits,
        }
    }

    pub fn format(self, value: i64) -> String {
        match self {
            Type::Bool => (value != 0).to_string(),
            Type::U64 => (value as u64).to_string(),
            Type::I16 | Type::U16 | Type::I32 | Type::U32 | Type::I64 => value.to_string(),
        }
    }
}

/// A scalar has no extents, an array one and a table more. The first is the PE or iteration.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub element: Type,
    pub extents: Vec<u32>,
}

impl Shape {
    pub fn new(element: Type, extents: impl Into<Vec<u32>>) -> Shape {
        Shape { element, extents: extents.into() }
    }

    /// The words from one plane to the next. An array's planes are whole 32-bit data words.
    pub fn stride(&self) -> u64 {
        self.extents.first().map_or(1, |&rows| u64::from(rows).next_multiple_of(2))
    }

    /// The elements for each first index.
    pub fn columns(&self) -> u64 {
        self.extents.iter().skip(1).fold(1, |product, &next| product.saturating_mul(next.into()))
    }

    pub fn elements(&self) -> u64 {
        self.columns().saturating_mul(self.extents.first().map_or(1, |&rows| rows.into()))
    }

    /// Where a plane starts: that of word `word`, lowest first, of the elements in `column`.
    /// Columns are a stride apart in any type, so one pointer walks all the tables of a kernel.
    pub fn plane(&self, column: u64, word: u32) -> u64 {
        (u64::from(word) * self.columns() + column) * self.stride()
    }

    /// The size in 16-bit words, which is even.
    pub fn words(&self) -> u64 {
        let planes = self.columns().saturating_mul(self.element.words().into());
        planes.saturating_mul(self.stride()).saturating_add(1) & !1
    }

    /// The values, row by row, of a variable that starts at `memory[0]`.
    pub fn read(&self, memory: &[u16]) -> Vec<i64> {
        let step = self.plane(0, 1) as usize;
        let element = |start: usize| {
            let words = (0..self.element.words() as usize).rev();
            let bits = words.fold(0, |bits, at| bits << 16 | i64::from(memory[start + at * step]));
            self.element.extend(bits)
        };
        self.starts().map(element).collect()
    }

    /// Lays values out, row by row, in a variable that starts at `memory[0]`.
    pub fn write(&self, memory: &mut [u16], values: impl IntoIterator<Item = i64>) {
        let step = self.plane(0, 1) as usize;
        for (start, value) in self.starts().zip(values) {
            for word in 0..self.element.words() as usize {
                memory[start + word * step] = (value >> (16 * word)) as u16;
            }
        }
    }

    /// Where each element's lowest word is, row by row.
    fn starts(&self) -> impl Iterator<Item = usize> {
        let (columns, step) = (self.columns(), self.stride());
        let rows = self.elements().checked_div(columns).unwrap_or(0);
        (0..rows).flat_map(move |row| (0..columns).map(move |at| (row + at * step) as usize))
    }
}

/// Stored binaries hold a variant's position, so new ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// The longest such array gives the number of PEs in use, unless `.pes` does.
    PerPe,
    Shared,
    /// Scratch space, which is not printed.
    Hidden,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub role: Role,
    pub shape: Shape,
    /// The first words of its initial contents, an even number of them. The rest are zero.
    pub data: Vec<u16>,
}

impl Variable {
    pub fn zeroed(name: impl Into<String>, role: Role, shape: Shape) -> Variable {
        Variable { name: name.into(), role, shape, data: Vec::new() }
    }

    /// The PEs that it asks for.
    pub(crate) fn pes(&self) -> Option<u32> {
        self.shape.extents.first().copied().filter(|_| self.role == Role::PerPe)
    }

    /// Gives every initial word, from values that go row by row. Missing values are zero.
    pub fn with_values(mut self, values: impl IntoIterator<Item = i64>) -> Variable {
        self.data = vec![0; self.shape.words() as usize];
        self.shape.write(&mut self.data, values);
        self
    }

    /// `name = 5 5 4 6`, for a variable that starts at `memory[0]`.
    pub fn show(&self, memory: &[u16]) -> String {
        let values = self.shape.read(memory).into_iter();
        let values = values.map(|value| format!(" {}", self.shape.element.format(value)));
        format!("{} ={}", self.name, values.collect::<String>())
    }
}
