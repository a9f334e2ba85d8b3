//! Calls: to functions, through selectors, to the runtime, or to what is really arithmetic.

use jubi_ir::host::HostOp;
use jubi_ir::{Arith, Binary, Operand, Unary};

use super::code::Code;
use crate::typed::{Dispatch, Expr, ExprKind, MethodId, MethodKind, Place};

impl Code<'_, '_> {
    pub(super) fn invoke(
        &mut self,
        dispatch: Dispatch,
        id: MethodId,
        args: &[Expr],
    ) -> Option<Operand> {
        let values = self.values(args);
        let method = &self.lowering.typed().methods[id];
        if method.is_static {
            self.initialise(method.owner);
        } else if dispatch == Dispatch::Direct {
            self.null_check(&args[0], values[0]);
        }
        self.call(dispatch, id, values)
    }

    /// The call itself, once its class is initialised and its receiver checked.
    pub(super) fn call(
        &mut self,
        dispatch: Dispatch,
        id: MethodId,
        args: Vec<Operand>,
    ) -> Option<Operand> {
        let typed = self.lowering.typed();
        let (method, result) = (&typed.methods[id], typed.methods[id].result.storage());
        let op = match dispatch {
            Dispatch::Virtual => HostOp::CallVirtual(self.lowering.selector(id), args),
            Dispatch::Direct
                if method.kind == MethodKind::Native && method.name == "checkIndex" =>
            {
                HostOp::CheckIndex { index: args[0], extent: args[1] }
            }
            Dispatch::Direct
                if method.kind == MethodKind::Native && self.lowering.generated(id).is_none() =>
            {
                if let Some(arith) =
                    intrinsic(&typed.classes[method.owner].name, &method.name, &args)
                {
                    return Some(self.builder.arith(arith));
                }
                HostOp::CallNative(self.lowering.native(id), args)
            }
            Dispatch::Direct => HostOp::Call(self.lowering.function(id), args),
        };
        let Some(result) = result else {
            self.builder.effect(op);
            return None;
        };
        Some(self.builder.value(op, result.value_type()))
    }

    /// Throws if `value`, which `source` gave, is null.
    pub(super) fn null_check(&mut self, source: &Expr, value: Operand) {
        let is_this =
            matches!(source.kind, ExprKind::Get(Place::Local(local)) if Some(local) == self.this);
        if !is_this && !self.fresh.contains(&value) {
            self.builder.effect(HostOp::NullCheck(value));
        }
    }
}

/// The operation that a native of the library stands for.
fn intrinsic(class: &str, method: &str, args: &[Operand]) -> Option<Arith> {
    Some(match (class.strip_prefix("java.lang.")?, method, args) {
        ("Math", "abs", &[a]) => Arith::Unary(Unary::Abs, a),
        ("Math", "sqrt" | "sqrtf", &[a]) => Arith::Unary(Unary::Sqrt, a),
        ("Math", "floor" | "floorf", &[a]) => Arith::Unary(Unary::Floor, a),
        ("Math", "ceil" | "ceilf", &[a]) => Arith::Unary(Unary::Ceil, a),
        ("Math", "rint" | "rintf", &[a]) => Arith::Unary(Unary::Rint, a),
        ("Math", "min", &[a, b]) => Arith::Binary(Binary::Min, a, b),
        ("Math", "max", &[a, b]) => Arith::Binary(Binary::Max, a, b),
        ("Math", "fma", &[a, b, c]) => Arith::Fma(a, b, c),
        ("Float" | "Double", "floatToIntBits" | "doubleToLongBits", &[a]) => {
            Arith::Unary(Unary::ToBits, a)
        }
        ("Float" | "Double", "intBitsToFloat" | "longBitsToDouble", &[a]) => {
            Arith::Unary(Unary::FromBits, a)
        }
        _ => return None,
    })
}
