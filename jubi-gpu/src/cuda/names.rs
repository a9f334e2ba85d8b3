//! How a kernel's parts are spelt in CUDA.
//!
//! A name from the source ends in `_` and a number of its own, so it is never a keyword, a name of
//! the prelude's, or another part's.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use jubi_ir::{BufferId, Const, Element, Kernel, Operand, Scalar, TotalId, Type, Value};
use rustc_hash::FxHashSet;

pub(super) struct Names {
    pub kernel: String,
    pub buffers: PrimaryMap<BufferId, String>,
    pub totals: PrimaryMap<TotalId, String>,
    values: SecondaryMap<Value, Option<String>>,
}

impl Names {
    pub fn of(kernel: &Kernel) -> Names {
        let mut numbers = 0..;
        let mut name =
            |wanted: &str| format!("{}_{}", identifier(wanted), numbers.next().unwrap_or(0));
        let buffers = kernel.buffers.values().map(|buffer| name(&buffer.name)).collect();
        let totals = kernel.totals.values().map(|total| name(&total.name)).collect();
        let mut values = SecondaryMap::new();
        values[kernel.iteration] = Some("i".to_owned());
        kernel.uniforms.iter().for_each(|it| values[it.value] = Some(name(&it.name)));
        Names { kernel: format!("kernel_{}", identifier(&kernel.name)), buffers, totals, values }
    }

    pub fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Const(constant) => literal(constant),
            Operand::Value(value) => {
                self.values[value].clone().unwrap_or_else(|| format!("v{}", value.index()))
            }
        }
    }

    /// An element's place among those of its buffer.
    pub fn position(&self, kernel: &Kernel, Element { buffer, indices }: &Element) -> String {
        let spelt = |operands: &[Operand]| operands.iter().map(|&it| self.operand(it)).collect();
        let [indices, extents]: [Vec<String>; 2] =
            [spelt(indices), spelt(&kernel.buffers[*buffer].extents)];
        let [row, column, later @ ..] = &indices[..] else { return indices.concat() };
        let (mut length, mut column) = (extents[1].clone(), column.clone());
        for (index, extent) in later.iter().zip(&extents[2..]) {
            length = format!("i64({length}) * {extent}");
            column = format!("i64({column}) * {extent} + {index}");
        }
        format!("cell({}, {length}, {row}, {column})", extents[0])
    }

    /// The positions of the uniforms that the text may name.
    pub fn used_uniforms(&self, kernel: &Kernel) -> Vec<usize> {
        let mut used = FxHashSet::from_iter([kernel.count]);
        kernel.body.root.walk_uses(&mut |value| _ = used.insert(value.into()));
        for (buffer, usage) in kernel.buffers.values().zip(kernel.usage().values()) {
            if buffer.extents.len() > 1 || usage.updates.is_some() {
                used.extend(&buffer.extents);
            }
        }
        let positions = 0..kernel.uniforms.len();
        positions.filter(|&at| used.contains(&kernel.uniforms[at].value.into())).collect()
    }
}

fn identifier(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let is_fit = joined.starts_with(|first: char| first.is_ascii_alphabetic());
    if is_fit { joined } else { format!("x{joined}") }
}

pub(super) fn element_type(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Boolean => "bool",
        Scalar::Byte => "signed char",
        Scalar::Char => "unsigned short",
        Scalar::Long => "i64",
        Scalar::Short | Scalar::Int | Scalar::Float | Scalar::Double => scalar.keyword(),
    }
}

pub(super) fn value_type(ty: Type) -> &'static str {
    element_type(ty.scalar().expect("a kernel has no references"))
}

fn literal(constant: Const) -> String {
    match constant {
        Const::I32(i32::MIN) => "int(0x80000000)".to_owned(),
        Const::I64(i64::MIN) => "i64(0x8000000000000000)".to_owned(),
        Const::I64(value) => format!("{value}LL"),
        Const::F32(bits) if !has_safe_digits(f32::from_bits(bits)) => {
            format!("from_bits(int({bits:#x}))")
        }
        Const::F64(bits) if !f64::from_bits(bits).is_normal() && bits << 1 != 0 => {
            format!("from_bits(i64({bits:#x}))")
        }
        Const::Bool(_) | Const::I32(_) | Const::F32(_) | Const::F64(_) | Const::Null => {
            constant.to_string()
        }
    }
}

/// Whether its shortest digits also give it when they are first read as a `double`.
fn has_safe_digits(value: f32) -> bool {
    (value.is_normal() || value == 0.0)
        && format!("{value:?}").parse().is_ok_and(|wide: f64| wide as f32 == value)
}
