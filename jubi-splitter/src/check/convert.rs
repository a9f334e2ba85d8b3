//! Conversions between types (JLS 5): which are allowed, and the code that makes them.

use jubi_ir::{Const, Scalar, Span};

use super::expr::Value;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::typed::{Expr, ExprKind, Type};

/// Whether a conversion may box or unbox.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Boxing {
    Forbidden,
    Allowed,
}

/// JLS 5.1.1 and 5.1.2.
pub fn widens(from: Scalar, to: Scalar) -> bool {
    from == to || (from < to && from != Scalar::Boolean && to != Scalar::Char)
}

pub fn box_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Boolean => "java.lang.Boolean",
        Scalar::Byte => "java.lang.Byte",
        Scalar::Short => "java.lang.Short",
        Scalar::Char => "java.lang.Character",
        Scalar::Int => "java.lang.Integer",
        Scalar::Long => "java.lang.Long",
        Scalar::Float => "java.lang.Float",
        Scalar::Double => "java.lang.Double",
    }
}

/// Whether it is an `int` or narrower constant that `to`, which is narrower than `int`, can hold.
pub fn constant_fits(value: &Value, to: Scalar) -> bool {
    let narrow = matches!(to, Scalar::Byte | Scalar::Short | Scalar::Char);
    let fits = |value: i32| Const::from_element(to, value.into()) == Const::I32(value);
    narrow && emit::int_of(&value.expr).is_some_and(fits)
}

/// Whether it is `new short[n][m]` and a table of that shape is wanted, so that it makes one.
fn makes_table(value: &Value, to: &Ty) -> bool {
    let (ExprKind::NewArray(sizes), &Ty::Table { element, rank }) = (&value.expr.kind, to) else {
        return false;
    };
    sizes.len() == rank.into()
        && value.ty == sizes.iter().fold(Ty::Scalar(element), |ty, _| ty.array())
}

impl Checker<'_> {
    /// The primitive type that it is or unboxes to.
    pub(super) fn unboxed(&self, ty: &Ty) -> Option<Scalar> {
        match ty {
            Ty::Scalar(scalar) => Some(*scalar),
            Ty::Unknown(unknown) => self.unboxed(&self.best_guess(*unknown)),
            _ => {
                let name = &self.program.classes[*self.classes_of(ty).first()?].name;
                Scalar::ALL.into_iter().find(|&scalar| box_name(scalar) == name)
            }
        }
    }

    pub(super) fn boxed(&mut self, ty: &Ty, span: Span) -> Ty {
        ty.scalar().map_or_else(|| ty.clone(), |scalar| self.library_type(box_name(scalar), span))
    }

    pub(super) fn can_be_constant(&self, ty: &Ty) -> bool {
        ty.scalar().is_some() || *ty == self.string_type()
    }

    /// JLS 5.3.
    pub(super) fn converts(&mut self, from: &Ty, to: &Ty, boxing: Boxing) -> bool {
        match (from, to) {
            (Ty::Error, _) | (_, Ty::Error) => true,
            (Ty::Void, _) | (_, Ty::Void) => false,
            (Ty::Scalar(from), Ty::Scalar(to)) => widens(*from, *to),
            (Ty::Scalar(_), _) | (_, Ty::Scalar(_)) if boxing == Boxing::Forbidden => false,
            (Ty::Scalar(_), _) => {
                let boxed = self.boxed(from, Span::default());
                self.is_subtype(&boxed, to)
            }
            (_, Ty::Scalar(scalar)) => match self.unboxed(from) {
                Some(from) => widens(from, *scalar),
                None if matches!(from, Ty::Unknown(_)) => {
                    let boxed = self.boxed(to, Span::default());
                    self.is_subtype(from, &boxed)
                }
                None => false,
            },
            _ => self.is_subtype(from, to),
        }
    }

    pub(super) fn value_converts(&mut self, value: &Value, to: &Ty, boxing: Boxing) -> bool {
        makes_table(value, to) || self.converts(&value.ty, to, boxing)
    }

    /// Converts as an assignment does (JLS 5.2), or reports why it cannot.
    pub(super) fn coerce(&mut self, value: Value, to: &Ty) -> Expr {
        let narrows = !matches!(to, Ty::Unknown(_))
            && self.unboxed(to).is_some_and(|to| constant_fits(&value, to));
        if narrows || self.attempt(|this| this.value_converts(&value, to, Boxing::Allowed)) {
            return self.convert(value, to);
        }
        self.mismatch(&value, to).expr
    }

    pub(super) fn mismatch(&mut self, value: &Value, to: &Ty) -> Value {
        let (found, wanted) = (self.show(&value.ty), self.show(to));
        let is_number = |ty: &Ty| ty.scalar().is_some_and(|scalar| scalar != Scalar::Boolean);
        let problem = match (&value.ty, to) {
            (from, _) if is_number(from) && is_number(to) => Problem::Lossy { found, wanted },
            (Ty::Table { .. }, Ty::Array(_)) | (Ty::Array(_), Ty::Table { .. }) => {
                Problem::TableMismatch { found, wanted }
            }
            (Ty::Void, _) => Problem::NoValue {},
            (from, _) if self.is_castable(from, to) => Problem::NeedsCast { found, wanted },
            _ => Problem::Mismatch { found, wanted },
        };
        self.report(value.expr.span, problem);
        self.invalid(value.expr.span)
    }

    /// JLS 5.5.
    pub(super) fn is_castable(&mut self, from: &Ty, to: &Ty) -> bool {
        match (from, to) {
            _ if self.suppose(|this| this.converts(from, to, Boxing::Allowed)) => true,
            (Ty::Scalar(from), Ty::Scalar(to)) => {
                *from != Scalar::Boolean && *to != Scalar::Boolean
            }
            (Ty::Void | Ty::Scalar(_), _) | (Ty::Null, Ty::Scalar(_)) => false,
            _ => {
                let to = self.boxed(to, Span::default());
                self.may_overlap(from, &to)
            }
        }
    }

    /// The code for a conversion that is known to be allowed.
    pub(super) fn convert(&mut self, value: Value, to: &Ty) -> Expr {
        let span = value.expr.span;
        if makes_table(&value, to) {
            return Expr { ty: self.erase(to), ..value.expr };
        }
        match (&value.ty, to) {
            (Ty::Error | Ty::Void, _) | (_, Ty::Error | Ty::Void) => self.invalid(span).expr,
            // An error may have left a stand-in for the code.
            (Ty::Scalar(_), _) if !matches!(value.expr.ty, Type::Scalar(_)) => value.expr,
            (Ty::Scalar(_), Ty::Scalar(to)) => emit::convert(value.expr, *to),
            (Ty::Scalar(from), _) => {
                let to = self.raw(to);
                let scalar = self.unboxed(&to).unwrap_or(*from);
                let operand = emit::convert(value.expr, scalar);
                let boxed = self.library_call(box_name(scalar), "valueOf", vec![operand], span);
                self.cast(boxed, self.erase(&to))
            }
            (from, Ty::Scalar(to)) => {
                let scalar = self.unboxed(from).unwrap_or(*to);
                let class = self.library_type(box_name(scalar), span);
                let boxed = vec![self.cast(value.expr, self.erase(&class))];
                let unboxed =
                    self.library_call(box_name(scalar), &format!("{scalar}Value"), boxed, span);
                self.convert(Value { expr: unboxed, ty: Ty::Scalar(scalar) }, &Ty::Scalar(*to))
            }
            _ => self.cast(value.expr, self.erase(to)),
        }
    }

    pub(super) fn convert_scalar(&mut self, value: Value, to: Scalar) -> Expr {
        self.convert(value, &Ty::Scalar(to))
    }

    /// Casts a reference unless its erased type shows that there is no need. Generic code's
    /// results are cast only here, at their uses, as a JVM's compiler does.
    pub(super) fn cast(&self, expr: Expr, ty: Type) -> Expr {
        match expr.kind {
            ExprKind::Const(Const::Null) => Expr { ty, ..expr },
            _ if self.is_erased_subtype(&expr.ty, &ty) => expr,
            _ => Expr { span: expr.span, kind: ExprKind::Cast(expr.into()), ty },
        }
    }

    /// The value's code, cast to the erasure of its own type.
    pub(super) fn erased(&self, value: Value) -> Expr {
        self.cast(value.expr, self.erase(&value.ty))
    }
}
