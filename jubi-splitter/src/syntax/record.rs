//! A record becomes a class with the members that it implies (JLS 8.10).
//!
//! `equals`, `hashCode` and `toString` are inherited from the library's `Record`, which asks for the
//! components' names and values, and has them compared and hashed.

use jubi_ir::{Scalar, Span};

use super::ast::*;
use super::build::{self, expr, stmt};

/// What stands between a record's braces.
#[derive(Default)]
pub struct RecordBody {
    pub members: Vec<Member>,
    /// Constructors that are written without parameters.
    pub compact: Vec<(Modifiers, Ident, Block)>,
}

/// Adds the implied members to a class that has the written ones.
pub fn record(
    mut class: Class,
    components: &[Param],
    compact: Vec<(Modifiers, Ident, Block)>,
) -> Box<Class> {
    let (name, span) = (class.name.clone(), class.name.span);
    let mut implied: Vec<_> = components.iter().map(field).collect();
    let is_written = |name: &Ident, params: &[Param]| {
        class.body.members.iter().any(|member| {
            matches!(member, Member::Method(it) if it.name.text == name.text && same_names(&it.params, params))
        })
    };
    implied.extend(components.iter().filter(|it| !is_written(&it.name, &[])).map(accessor));
    if compact.is_empty() && !is_written(&name, components) {
        let body = Block { stmts: Vec::new(), span };
        implied.push(constructor((modifiers(&[Modifier::Public], span), name, body), components));
    }
    implied.extend(compact.into_iter().map(|written| constructor(written, components)));
    let text = |it: &Param| {
        expr(span, ExprKind::Literal(Literal::String(it.name.text.encode_utf16().collect())))
    };
    implied.push(listing("componentNames", components.iter().map(text).collect(), span));
    implied.push(listing("componentValues", components.iter().map(own_field).collect(), span));
    implied.extend([comparison(&class.name, components), hash(components, span)]);
    class.body.members.splice(0..0, implied);
    class.superclass = Some(standard_type("Record", span));
    Box::new(class)
}

/// The canonical constructor is the one whose parameters are named as the components are.
fn same_names(a: &[Param], b: &[Param]) -> bool {
    a.iter().map(|it| &it.name.text).eq(b.iter().map(|it| &it.name.text))
}

fn modifiers(keywords: &[Modifier], span: Span) -> Modifiers {
    Modifiers { keywords: keywords.iter().map(|&it| (it, span)).collect(), annotations: Vec::new() }
}

fn standard_type(name: &str, span: Span) -> Type {
    build::named_type(["java", "lang", name].map(|it| ident(it, span)).into(), None)
}

fn own_field(component: &Param) -> Expr {
    build::field(expr(component.name.span, ExprKind::This(None)), component.name.clone())
}

fn field(Param { ty, name, span, .. }: &Param) -> Member {
    let declarator = Declarator { name: name.clone(), dims: Vec::new(), init: None, span: *span };
    let modifiers = modifiers(&[Modifier::Private, Modifier::Final], *span);
    Member::Fields(build::variables((modifiers, ty.clone()), vec![declarator]))
}

fn accessor(component: &Param) -> Member {
    getter(component.ty.clone(), component.name.clone(), own_field(component))
}

fn listing(name: &str, elements: Vec<Expr>, span: Span) -> Member {
    let ty = build::array_type(standard_type("Object", span), 1, span);
    let init = Some(expr(span, ExprKind::ArrayInit(elements)).into());
    let array = expr(span, ExprKind::NewArray { ty: ty.clone().into(), sizes: Vec::new(), init });
    getter(ty, ident(name, span), array)
}

/// `other instanceof R && sameComponent(this.a, ((R) other).a) && …`
fn comparison(record: &Ident, components: &[Param]) -> Member {
    let span = record.span;
    let (ty, name) = (|| build::named_type(vec![record.clone()], None), ident("other", span));
    let other = || build::name_expr(vec![name.clone()]);
    let same = |it: &Param| {
        let theirs = build::field(build::cast((ty(), span), other()), it.name.clone());
        inherited("sameComponent", vec![own_field(it), theirs], span)
    };
    let is_one = ExprKind::InstanceOf { operand: other().into(), ty: ty().into(), binding: None };
    let test = components.iter().map(same).fold(expr(span, is_one), |left, right| {
        expr(span, ExprKind::Binary { op: BinaryOp::And, left: left.into(), right: right.into() })
    });
    let param = Param { ty: standard_type("Object", span), ..build::untyped_param(name.clone()) };
    returning(primitive(Scalar::Boolean, span), ident("hasComponentsOf", span), vec![param], test)
}

/// `withComponent(withComponent(0, this.a), this.b)`
fn hash(components: &[Param], span: Span) -> Member {
    let zero = expr(span, ExprKind::Literal(Literal::Int(0)));
    let with = |hash, it| inherited("withComponent", vec![hash, own_field(it)], span);
    let value = components.iter().fold(zero, with);
    getter(primitive(Scalar::Int, span), ident("componentsHash", span), value)
}

fn inherited(method: &str, arguments: Vec<Expr>, span: Span) -> Expr {
    build::named_call(vec![ident(method, span)], (arguments, span))
}

fn ident(text: &str, span: Span) -> Ident {
    Ident { text: text.to_owned(), span }
}

fn primitive(scalar: Scalar, span: Span) -> Type {
    Type { kind: TypeKind::Primitive(scalar), span }
}

fn getter(ty: Type, name: Ident, value: Expr) -> Member {
    returning(ty, name, Vec::new(), value)
}

fn returning(ty: Type, name: Ident, params: Vec<Param>, value: Expr) -> Member {
    let span = name.span;
    let body = Block { stmts: vec![stmt(span, StmtKind::Return(Some(value)))], span };
    method((modifiers(&[Modifier::Public], span), name, body), Some(ty), params)
}

fn constructor(
    (modifiers, name, mut body): (Modifiers, Ident, Block),
    components: &[Param],
) -> Member {
    body.stmts.extend(components.iter().map(|component| {
        let (target, value) =
            (own_field(component), build::name_expr(vec![component.name.clone()]));
        let assign = ExprKind::Assign { op: None, target: target.into(), value: value.into() };
        stmt(component.span, StmtKind::Expr(expr(component.span, assign)))
    }));
    method((modifiers, name, body), None, components.to_vec())
}

fn method(
    (modifiers, name, body): (Modifiers, Ident, Block),
    result: Option<Type>,
    params: Vec<Param>,
) -> Member {
    let rest = build::MethodRest { params, throws: Vec::new(), end: body.span, body: Some(body) };
    Member::Method(*build::method(modifiers, None, result, name, rest))
}
