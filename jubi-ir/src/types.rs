//! Types and constants. As on the JVM, arithmetic has four types and narrow ones exist in memory.

use std::fmt;

/// The type of an SSA value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    I32,
    I64,
    F32,
    F64,
    /// A reference to an object, or null. Only host code has these.
    Ref,
}

impl Type {
    pub fn is_integer(self) -> bool {
        matches!(self, Type::I32 | Type::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// The widest primitive type whose values have this type.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Type::Bool => Some(Scalar::Boolean),
            Type::I32 => Some(Scalar::Int),
            Type::I64 => Some(Scalar::Long),
            Type::F32 => Some(Scalar::Float),
            Type::F64 => Some(Scalar::Double),
            Type::Ref => None,
        }
    }
}

/// One of Java's primitive types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    Boolean,
    Byte,
    Short,
    Char,
    Int,
    Long,
    Float,
    Double,
}

impl Scalar {
    pub const ALL: [Scalar; 8] = [
        Scalar::Boolean,
        Scalar::Byte,
        Scalar::Short,
        Scalar::Char,
        Scalar::Int,
        Scalar::Long,
        Scalar::Float,
        Scalar::Double,
    ];

    /// The type of the value that a load yields.
    pub fn value_type(self) -> Type {
        match self {
            Scalar::Boolean => Type::Bool,
            Scalar::Byte | Scalar::Short | Scalar::Char | Scalar::Int => Type::I32,
            Scalar::Long => Type::I64,
            Scalar::Float => Type::F32,
            Scalar::Double => Type::F64,
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Scalar::Boolean | Scalar::Byte => 1,
            Scalar::Short | Scalar::Char => 2,
            Scalar::Int | Scalar::Float => 4,
            Scalar::Long | Scalar::Double => 8,
        }
    }

    pub fn keyword(self) -> &'static str {
        match self {
            Scalar::Boolean => "boolean",
            Scalar::Byte => "byte",
            Scalar::Short => "short",
            Scalar::Char => "char",
            Scalar::Int => "int",
            Scalar::Long => "long",
            Scalar::Float => "float",
            Scalar::Double => "double",
        }
    }
}

/// What a field or an array element holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Scalar(Scalar),
    Ref,
}

impl Storage {
    pub fn value_type(self) -> Type {
        match self {
            Storage::Scalar(scalar) => scalar.value_type(),
            Storage::Ref => Type::Ref,
        }
    }
}

/// A constant. Floats are kept as bits, so that equal constants are the same constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Const {
    Bool(bool),
    I32(i32),
    I64(i64),
    F32(u32),
    F64(u64),
    Null,
}

impl Const {
    /// Jubi has one NaN: this one. See Note [One NaN].
    pub const NAN_F32: u32 = 0x7fc0_0000;
    pub const NAN_F64: u64 = 0x7ff8_0000_0000_0000;

    pub fn float(value: f32) -> Const {
        Const::F32(if value.is_nan() { Const::NAN_F32 } else { value.to_bits() })
    }

    pub fn double(value: f64) -> Const {
        Const::F64(if value.is_nan() { Const::NAN_F64 } else { value.to_bits() })
    }

    /// The constant of type `ty` with the low bits of `bits`.
    pub fn from_bits(ty: Type, bits: i64) -> Const {
        match ty {
            Type::Bool => Const::Bool(bits & 1 != 0),
            Type::I32 => Const::I32(bits as i32),
            Type::I64 => Const::I64(bits),
            Type::F32 => Const::float(f32::from_bits(bits as u32)),
            Type::F64 => Const::double(f64::from_bits(bits as u64)),
            Type::Ref => Const::Null,
        }
    }

    /// The value that loading an element with the low bits of `bits` yields.
    pub fn from_element(element: Scalar, bits: i64) -> Const {
        let extended = match element {
            Scalar::Byte => i64::from(bits as i8),
            Scalar::Short => i64::from(bits as i16),
            Scalar::Char => i64::from(bits as u16),
            Scalar::Boolean | Scalar::Int | Scalar::Long | Scalar::Float | Scalar::Double => bits,
        };
        Const::from_bits(element.value_type(), extended)
    }

    /// What a field of this type holds before anything is stored in it.
    pub fn zero(ty: Type) -> Const {
        Const::from_bits(ty, 0)
    }

    /// An integer's value, 0 or 1 for a boolean, or a float's bits.
    #[inline]
    pub fn bits(self) -> i64 {
        match self {
            Const::Bool(value) => i64::from(value),
            Const::I32(value) => i64::from(value),
            Const::I64(value) => value,
            Const::F32(bits) => i64::from(bits),
            Const::F64(bits) => bits as i64,
            Const::Null => 0,
        }
    }

    pub fn ty(self) -> Type {
        match self {
            Const::Bool(_) => Type::Bool,
            Const::I32(_) => Type::I32,
            Const::I64(_) => Type::I64,
            Const::F32(_) => Type::F32,
            Const::F64(_) => Type::F64,
            Const::Null => Type::Ref,
        }
    }
}

// Note [One NaN]
//
// Processors differ in the payload that they give a NaN. A program could see it only through
// `Unary::ToBits`, which yields the one NaN, so a target may keep any NaN in registers and memory.

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.scalar().map_or("ref", Scalar::keyword))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())
    }
}

impl fmt::Display for Const {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Const::Bool(value) => write!(f, "{value}"),
            Const::I32(value) => write!(f, "{value}"),
            Const::I64(value) => write!(f, "{value}L"),
            Const::F32(bits) => write!(f, "{:?}f", f32::from_bits(bits)),
            Const::F64(bits) => write!(f, "{:?}", f64::from_bits(bits)),
            Const::Null => f.write_str("null"),
        }
    }
}
