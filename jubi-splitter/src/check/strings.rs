//! String concatenation (JLS 15.18.1): constants are joined here, the rest by a `StringBuilder`.

use jubi_ir::{Const, Scalar, Span};

use super::expr::Value;
use super::ty::Ty;
use super::{Checker, emit};
use crate::typed::{Constant, Expr, ExprKind, Type};

const BUILDER: &str = "java.lang.StringBuilder";

/// A class file cannot hold a longer constant. Without a limit, each line could double the text.
const MAX_CONSTANT_LENGTH: usize = 65_535;

/// The text of a constant, as `String.valueOf` gives it.
fn spell(expr: &Expr) -> Option<Vec<u16>> {
    let text = match emit::constant_of(expr)? {
        Constant::Text(text) => return Some(text.to_vec()),
        Constant::Scalar(value) if expr.ty == Type::Scalar(Scalar::Char) => {
            return Some(vec![value.bits() as u16]);
        }
        Constant::Scalar(Const::Bool(value)) => value.to_string(),
        Constant::Scalar(Const::F32(bits)) => spell_float(f32::from_bits(bits)),
        Constant::Scalar(Const::F64(bits)) => spell_float(f64::from_bits(bits)),
        Constant::Scalar(value) => value.bits().to_string(),
    };
    Some(text.encode_utf16().collect())
}

fn spell_float(value: impl Into<f64> + Copy + std::fmt::Debug + std::fmt::LowerExp) -> String {
    let wide: f64 = value.into();
    if !wide.is_finite() {
        return wide.to_string().replace("inf", "Infinity");
    }
    let shortest = format!("{value:e}");
    let exponent = shortest.rsplit('e').next().and_then(|exponent| exponent.parse().ok());
    match exponent {
        Some(-3..7) => format!("{value:?}"),
        _ if shortest.contains('.') => shortest.replace('e', "E"),
        _ => format!("{value:.1e}").replace('e', "E"),
    }
}

impl Checker<'_> {
    /// Joins the parts as strings. One part alone is left as it is.
    pub(super) fn join(&mut self, mut parts: Vec<Value>, span: Span) -> Value {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let mut pieces: Vec<Expr> = Vec::new();
        for part in parts {
            let texts = pieces.last().and_then(spell).zip(spell(&part.expr));
            match texts.filter(|(a, b)| a.len() + b.len() <= MAX_CONSTANT_LENGTH) {
                Some((a, b)) => {
                    pieces.pop();
                    pieces.push(self.text(a.into_iter().chain(b), span));
                }
                None => pieces.push(self.appendable(part)),
            }
        }
        if pieces.len() == 1 {
            return pieces.remove(0).into();
        }
        let (builder, mut stmts) = (self.library_object(BUILDER, Vec::new(), span), Vec::new());
        let builder = self.frame.keep(builder, &mut stmts);
        for piece in pieces {
            let append = self.library_call(BUILDER, "append", vec![builder.clone(), piece], span);
            stmts.push(emit::evaluate(append));
        }
        let joined = self.library_call(BUILDER, "toString", vec![builder], span);
        Value { expr: emit::sequence(stmts, joined), ty: self.string_type() }
    }

    /// Gives the code the type of the `append` that spells it.
    fn appendable(&mut self, part: Value) -> Expr {
        match part.ty {
            Ty::Scalar(Scalar::Byte | Scalar::Short) => self.convert_scalar(part, Scalar::Int),
            Ty::Scalar(_) => part.expr,
            _ if part.expr.ty == Type::Class(self.string) => part.expr,
            _ => {
                let span = part.expr.span;
                let kind = ExprKind::Sequence(Vec::new(), part.expr.into());
                Expr { kind, ty: Type::Class(self.object), span }
            }
        }
    }
}
