//! Scalar arithmetic in Cranelift's terms, with Java's meaning.
//!
//! A boolean is an `i8` that holds 0 or 1, and a reference is an `i64`. The operations that are one
//! Cranelift instruction also take vectors.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, MemFlagsData, Signature, Value, types};
use cranelift_frontend::FunctionBuilder;
use jubi_ir::{Arith, Binary, Compare, Const, Operand, Scalar, Type, Unary};

/// The type of a value in a register.
pub fn value_type(ty: Type) -> ir::Type {
    ty.scalar().map_or(types::I64, element_type)
}

/// The type of a value in memory.
pub fn element_type(scalar: Scalar) -> ir::Type {
    match scalar {
        Scalar::Boolean | Scalar::Byte => types::I8,
        Scalar::Short | Scalar::Char => types::I16,
        Scalar::Int => types::I32,
        Scalar::Long => types::I64,
        Scalar::Float => types::F32,
        Scalar::Double => types::F64,
    }
}

pub fn constant(builder: &mut FunctionBuilder, constant: Const) -> Value {
    match constant {
        Const::F32(bits) => builder.ins().f32const(f32::from_bits(bits)),
        Const::F64(bits) => builder.ins().f64const(f64::from_bits(bits)),
        Const::Bool(_) | Const::I32(_) | Const::I64(_) | Const::Null => {
            builder.ins().iconst(value_type(constant.ty()), constant.bits())
        }
    }
}

/// Turns an element, as it is in memory, into its value.
pub fn extend(builder: &mut FunctionBuilder, scalar: Scalar, element: Value) -> Value {
    match scalar {
        Scalar::Byte | Scalar::Short => builder.ins().sextend(types::I32, element),
        Scalar::Char => builder.ins().uextend(types::I32, element),
        Scalar::Boolean | Scalar::Int | Scalar::Long | Scalar::Float | Scalar::Double => element,
    }
}

/// Turns a value into an element, keeping the low bits of an integer that is wider.
pub fn reduce(builder: &mut FunctionBuilder, scalar: Scalar, value: Value) -> Value {
    let ty = element_type(scalar);
    if type_of(builder, value) == ty { value } else { builder.ins().ireduce(ty, value) }
}

/// Emits an operation. An integer divisor has already been checked for zero.
pub fn arith(
    builder: &mut FunctionBuilder,
    arith: Arith,
    value_of: impl Fn(jubi_ir::Value) -> Value,
) -> Value {
    let mut get = |operand| match operand {
        Operand::Value(value) => value_of(value),
        Operand::Const(value) => constant(builder, value),
    };
    match arith {
        Arith::Unary(op, a) => {
            let a = get(a);
            unary(builder, op, a)
        }
        Arith::Binary(op, a, b) => {
            let [a, b] = [a, b].map(get);
            binary(builder, op, a, b)
        }
        Arith::Compare(op, a, b) => {
            let [a, b] = [a, b].map(get);
            compare(builder, op, a, b)
        }
        Arith::Select(test, a, b) => {
            let [test, a, b] = [test, a, b].map(get);
            builder.ins().select(test, a, b)
        }
        Arith::Fma(a, b, c) => {
            let [a, b, c] = [a, b, c].map(get);
            builder.ins().fma(a, b, c)
        }
    }
}

pub fn unary(builder: &mut FunctionBuilder, op: Unary, a: Value) -> Value {
    let ty = type_of(builder, a);
    match op {
        Unary::Neg if ty.lane_type().is_float() => builder.ins().fneg(a),
        Unary::Neg => builder.ins().ineg(a),
        Unary::Not if ty == types::I8 => builder.ins().icmp_imm_u(IntCC::Equal, a, 0),
        Unary::Not => builder.ins().bnot(a),
        Unary::Abs if ty.lane_type().is_float() => builder.ins().fabs(a),
        Unary::Abs => builder.ins().iabs(a),
        Unary::Sqrt => builder.ins().sqrt(a),
        Unary::Floor => builder.ins().floor(a),
        Unary::Ceil => builder.ins().ceil(a),
        Unary::Rint => builder.ins().nearest(a),
        Unary::ToBits => {
            let nan = if ty == types::F32 { Const::NAN_F32.into() } else { Const::NAN_F64 };
            let nan = builder.ins().iconst(ty.as_int(), nan as i64);
            let bits = builder.ins().bitcast(ty.as_int(), MemFlagsData::new(), a);
            let is_nan = builder.ins().fcmp(FloatCC::Unordered, a, a);
            builder.ins().select(is_nan, nan, bits)
        }
        Unary::FromBits => {
            let float = if ty == types::I32 { types::F32 } else { types::F64 };
            builder.ins().bitcast(float, MemFlagsData::new(), a)
        }
        Unary::Convert(to) => convert(builder, to, a),
    }
}

fn convert(builder: &mut FunctionBuilder, to: Scalar, a: Value) -> Value {
    let (from, target) = (type_of(builder, a), value_type(to.value_type()));
    let converted = match (from, target) {
        (types::F32, types::F64) => builder.ins().fpromote(target, a),
        (types::F64, types::F32) => builder.ins().fdemote(target, a),
        (types::I32, types::I64) => builder.ins().sextend(target, a),
        _ if from.is_int() && target.is_float() => builder.ins().fcvt_from_sint(target, a),
        _ if from.is_float() && target.is_int() => builder.ins().fcvt_to_sint_sat(target, a),
        _ => a,
    };
    let element = reduce(builder, to, converted);
    extend(builder, to, element)
}

/// An integer divisor has already been checked for zero.
pub fn binary(builder: &mut FunctionBuilder, op: Binary, a: Value, b: Value) -> Value {
    let float = type_of(builder, a).lane_type().is_float();
    match op {
        Binary::Add if float => builder.ins().fadd(a, b),
        Binary::Add => builder.ins().iadd(a, b),
        Binary::Sub if float => builder.ins().fsub(a, b),
        Binary::Sub => builder.ins().isub(a, b),
        Binary::Mul if float => builder.ins().fmul(a, b),
        Binary::Mul => builder.ins().imul(a, b),
        Binary::Div if float => builder.ins().fdiv(a, b),
        Binary::Div => divide(builder, a, b),
        Binary::Rem if float => float_remainder(builder, a, b),
        Binary::Rem => builder.ins().srem(a, b),
        Binary::And => builder.ins().band(a, b),
        Binary::Or => builder.ins().bor(a, b),
        Binary::Xor => builder.ins().bxor(a, b),
        Binary::Shl => builder.ins().ishl(a, b),
        Binary::Shr => builder.ins().sshr(a, b),
        Binary::Ushr => builder.ins().ushr(a, b),
        Binary::Min if float => builder.ins().fmin(a, b),
        Binary::Min => builder.ins().smin(a, b),
        Binary::Max if float => builder.ins().fmax(a, b),
        Binary::Max => builder.ins().smax(a, b),
    }
}

/// `MIN / -1` wraps in Java but traps in Cranelift, so `a / -1` is computed as `-a / 1`.
fn divide(builder: &mut FunctionBuilder, a: Value, b: Value) -> Value {
    let is_minus_one = builder.ins().icmp_imm_s(IntCC::Equal, b, -1);
    let [a, b] = [a, b].map(|value| {
        let negated = builder.ins().ineg(value);
        builder.ins().select(is_minus_one, negated, value)
    });
    builder.ins().sdiv(a, b)
}

/// The address of a C function for `%` on `float`s, or else on `double`s.
pub(crate) fn remainder_function(on_floats: bool) -> i64 {
    extern "C" fn of_floats(a: f32, b: f32) -> f32 {
        a % b
    }
    extern "C" fn of_doubles(a: f64, b: f64) -> f64 {
        a % b
    }
    (if on_floats { of_floats as *const () } else { of_doubles as *const () }) as i64
}

fn float_remainder(builder: &mut FunctionBuilder, a: Value, b: Value) -> Value {
    let ty = type_of(builder, a);
    let signature = builder.import_signature(Signature {
        params: vec![AbiParam::new(ty); 2],
        returns: vec![AbiParam::new(ty)],
        call_conv: crate::jit::isa().default_call_conv(),
    });
    let address = builder.ins().iconst(types::I64, remainder_function(ty == types::F32));
    let call = builder.ins().call_indirect(signature, address, &[a, b]);
    builder.inst_results(call)[0]
}

pub fn compare(builder: &mut FunctionBuilder, op: Compare, a: Value, b: Value) -> Value {
    let (on_integers, on_floats) = match op {
        Compare::Eq => (IntCC::Equal, FloatCC::Equal),
        Compare::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
        Compare::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
        Compare::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Compare::Gt => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Compare::Ge => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
    };
    match type_of(builder, a).lane_type().is_float() {
        true => builder.ins().fcmp(on_floats, a, b),
        false => builder.ins().icmp(on_integers, a, b),
    }
}

pub(crate) fn type_of(builder: &FunctionBuilder, value: Value) -> ir::Type {
    builder.func.dfg.value_type(value)
}
