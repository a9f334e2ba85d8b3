//! The grammar's actions: they make the tree's nodes, and note what the grammar lets through so
//! that it may have a better message than "expected".

use jubi_ir::Span;

use super::ast::*;
use super::error::{Problem, SyntaxError};
use super::literal;

pub struct Builder<'a> {
    text: &'a str,
    pub errors: Vec<SyntaxError>,
}

/// What follows a method's name, and its last token.
pub struct MethodRest {
    pub params: Vec<Param>,
    pub throws: Vec<Type>,
    pub body: Option<Block>,
    pub end: Span,
}

/// A loop or a label that still lacks its body.
pub enum Head {
    Label(Ident),
    While(Expr),
    For {
        kind: ForKind,
        keyword: Span,
        init: Vec<Stmt>,
        condition: Option<Expr>,
        update: Vec<Expr>,
    },
    ForEach(Spanned<ForKind>, Box<Param>, Expr),
}

pub type Spanned<T> = (T, Span);

pub fn pushed<T>(mut list: Vec<T>, item: T) -> Vec<T> {
    list.push(item);
    list
}

pub fn expr(span: Span, kind: ExprKind) -> Expr {
    Expr { kind, span }
}

pub fn stmt(span: Span, kind: StmtKind) -> Stmt {
    Stmt { kind, span }
}

fn from_modifiers(modifiers: &Modifiers, rest: Span) -> Span {
    modifiers.span().map_or(rest, |first| first.to(rest))
}

pub fn name_expr(name: Vec<Ident>) -> Expr {
    let mut parts = name.into_iter();
    let first = parts.next().expect("a name has a part");
    parts.fold(expr(first.span, ExprKind::Name(first)), field)
}

pub fn field(target: Expr, name: Ident) -> Expr {
    expr(target.span.to(name.span), ExprKind::Field { target: Box::new(target), name })
}

pub fn call(
    target: Option<Expr>,
    type_args: Vec<Type>,
    name: Ident,
    (args, end): Spanned<Vec<Expr>>,
) -> Expr {
    let span = target.as_ref().map_or(name.span, |target| target.span).to(end);
    expr(span, ExprKind::Call(Box::new(Call { target, type_args, name, args })))
}

pub fn named_call(mut path: Vec<Ident>, args: Spanned<Vec<Expr>>) -> Expr {
    let name = path.pop().expect("a name has a part");
    call((!path.is_empty()).then(|| name_expr(path)), Vec::new(), name, args)
}

pub fn index(array: Expr, (index, end): Spanned<Expr>) -> Expr {
    expr(array.span.to(end), ExprKind::Index { array: Box::new(array), index: Box::new(index) })
}

pub fn step((op, span): Spanned<BinaryOp>, target: Expr) -> Expr {
    let is_prefix = span < target.span;
    let span = if is_prefix { span.to(target.span) } else { target.span.to(span) };
    expr(span, ExprKind::Step { op, is_prefix, target: Box::new(target) })
}

pub fn cast((ty, start): Spanned<Type>, operand: Expr) -> Expr {
    expr(start.to(operand.span), ExprKind::Cast { ty: Box::new(ty), operand: Box::new(operand) })
}

pub fn method_ref(target: Expr, name: Ident) -> Expr {
    let span = target.span.to(name.span);
    expr(span, ExprKind::MethodRef { target: MethodRefTarget::Expr(Box::new(target)), name })
}

pub fn binary(left: Expr, op: BinaryOp, right: Expr) -> Expr {
    let end = right.span;
    attach(left, op.precedence(), end, |left| ExprKind::Binary { op, left, right: Box::new(right) })
}

pub fn instance_of(left: Expr, ty: Type, binding: Option<Ident>) -> Expr {
    let end = binding.as_ref().map_or(ty.span, |binding| binding.span);
    let node = |operand| ExprKind::InstanceOf { operand, ty: Box::new(ty), binding };
    attach(left, BinaryOp::Lt.precedence(), end, node)
}

/// The grammar reads operators from left to right. This hangs the next one below those that bind
/// more loosely, which spares the parser a reduction for each level of precedence.
fn attach(tree: Expr, precedence: u8, end: Span, node: impl FnOnce(Box<Expr>) -> ExprKind) -> Expr {
    let span = tree.span.to(end);
    match tree.kind {
        ExprKind::Binary { op, left, mut right } if op.precedence() < precedence => {
            *right = attach(*right, precedence, end, node);
            expr(span, ExprKind::Binary { op, left, right })
        }
        _ => expr(span, node(Box::new(tree))),
    }
}

pub fn named_type(name: Vec<Ident>, args: Option<Spanned<Vec<Type>>>) -> Type {
    let span = name[0].span.to(name[name.len() - 1].span);
    if matches!(&name[..], [only] if only.text == "var") {
        return Type { kind: TypeKind::Var, span };
    }
    let mut segments: Vec<_> = name.into_iter().map(|name| Segment { name, args: None }).collect();
    let span = args.as_ref().map_or(span, |&(_, end)| span.to(end));
    segments.last_mut().expect("a name has a part").args = args.map(|(args, _)| args);
    Type { kind: TypeKind::Named(segments), span }
}

/// `Outer<T>.Inner`
pub fn member_type(mut outer: Type, name: Ident, args: Option<Spanned<Vec<Type>>>) -> Type {
    outer.span = outer.span.to(args.as_ref().map_or(name.span, |&(_, end)| end));
    if let TypeKind::Named(segments) = &mut outer.kind {
        segments.push(Segment { name, args: args.map(|(args, _)| args) });
    }
    outer
}

pub fn array_type(element: Type, rank: usize, end: Span) -> Type {
    let (span, element) = (element.span.to(end), Box::new(element));
    let kind = if rank == 1 { TypeKind::Array(element) } else { TypeKind::Table(element, rank) };
    Type { kind, span }
}

fn nested_arrays(element: Type, dims: &[Dim]) -> Type {
    dims.iter().fold(element, |ty, dim| array_type(ty, 1, dim.span))
}

pub fn wildcard(start: Span, bound: Bound, ty: Type) -> Type {
    Type { span: start.to(ty.span), kind: TypeKind::Wildcard(Some((bound, Box::new(ty)))) }
}

pub fn untyped_param(name: Ident) -> Param {
    let ty = Type { kind: TypeKind::Var, span: name.span };
    Param { modifiers: Modifiers::default(), ty, is_varargs: false, span: name.span, name }
}

pub fn variables((modifiers, ty): (Modifiers, Type), declarators: Vec<Declarator>) -> Variables {
    let span = from_modifiers(&modifiers, ty.span.to(declarators[declarators.len() - 1].span));
    Variables { modifiers, ty, declarators, span }
}

pub fn method(
    modifiers: Modifiers,
    type_params: Option<Spanned<Vec<TypeParam>>>,
    result: Option<Type>,
    name: Ident,
    MethodRest { params, throws, body, end }: MethodRest,
) -> Box<Method> {
    let start = result.as_ref().map_or(name.span, |result| result.span);
    let (type_params, start) = type_params.unwrap_or((Vec::new(), start));
    let span = from_modifiers(&modifiers, start.to(end));
    Box::new(Method { modifiers, type_params, result, name, params, throws, body, span })
}

pub fn class(kind: ClassKind, keyword: Span, name: Ident, body: ClassBody) -> Class {
    Class {
        modifiers: Modifiers::default(),
        kind,
        name,
        type_params: Vec::new(),
        superclass: None,
        interfaces: Vec::new(),
        constants: Vec::new(),
        span: keyword.to(body.span),
        body,
    }
}

pub fn modified_class(modifiers: Modifiers, mut class: Box<Class>) -> Box<Class> {
    class.span = from_modifiers(&modifiers, class.span);
    class.modifiers = modifiers;
    class
}

pub fn enum_constant(
    name: Ident,
    args: Option<Spanned<Vec<Expr>>>,
    body: Option<ClassBody>,
) -> EnumConstant {
    let (args, end) = args.unwrap_or((Vec::new(), name.span));
    let span = name.span.to(body.as_ref().map_or(end, |body| body.span));
    EnumConstant { name, args, body, span }
}

pub fn new_object(
    start: Span,
    outer: Option<Expr>,
    ty: Type,
    (args, end): Spanned<Vec<Expr>>,
    body: Option<ClassBody>,
) -> Expr {
    let span = start.to(body.as_ref().map_or(end, |body| body.span));
    expr(span, ExprKind::New(Box::new(New { outer, ty, args, body })))
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str) -> Self {
        Builder { text, errors: Vec::new() }
    }

    pub fn refuse(&mut self, problem: Problem, span: Span) {
        self.errors.push(problem.at(span));
    }

    pub fn ident(&self, span: Span) -> Ident {
        Ident { text: self.text[span.range()].to_owned(), span }
    }

    pub fn literal(&mut self, span: Span) -> Expr {
        let value = literal::decode(&self.text[span.range()], false).unwrap_or_else(|problem| {
            self.refuse(problem, span);
            Literal::Null
        });
        expr(span, ExprKind::Literal(value))
    }

    pub fn unary(&mut self, (op, start): Spanned<UnaryOp>, mut operand: Expr) -> Expr {
        if op == UnaryOp::Neg
            && let ExprKind::Literal(value) = &mut operand.kind
            && self.errors.last().is_some_and(|error| error.span == operand.span)
            && let Ok(minimum) = literal::decode(&self.text[operand.span.range()], true)
        {
            *value = minimum;
            self.errors.pop();
        }
        expr(start.to(operand.span), ExprKind::Unary { op, operand: Box::new(operand) })
    }

    pub fn modifier(
        &mut self,
        mut modifiers: Modifiers,
        (modifier, span): Spanned<Modifier>,
    ) -> Modifiers {
        match modifiers.has(modifier) {
            true => self.refuse(Problem::RepeatedModifier(modifier), span),
            false => modifiers.keywords.push((modifier, span)),
        }
        modifiers
    }

    /// For an import or an initialiser, which take no other modifier.
    pub fn is_static(&mut self, keywords: &[Spanned<Modifier>]) -> bool {
        for &(_, span) in keywords.iter().filter(|(modifier, _)| *modifier != Modifier::Static) {
            self.refuse(Problem::MisplacedModifier, span);
        }
        !keywords.is_empty()
    }

    /// The class that stands before `.this`, `.super` or `.class`.
    pub fn class_name(&mut self, qualifier: Expr) -> Box<Type> {
        let (span, mut rest) = (qualifier.span, qualifier.kind);
        let mut parts = Vec::new();
        while let ExprKind::Field { target, name } = rest {
            parts.push(name);
            rest = target.kind;
        }
        let ExprKind::Name(first) = rest else {
            self.refuse(Problem::NotAClassName, span);
            return Box::new(Type { kind: TypeKind::Void, span });
        };
        parts.push(first);
        parts.reverse();
        Box::new(named_type(parts, None))
    }

    pub fn empty_dim(&mut self, (commas, span): Spanned<u8>) -> Dim {
        if commas > 0 {
            self.refuse(Problem::MisplacedTable, span);
        }
        Dim { size: None, span }
    }

    pub fn declarator(&mut self, name: Ident, dims: Vec<Dim>, init: Option<Expr>) -> Declarator {
        let head = dims.last().map_or(name.span, |last| name.span.to(last.span));
        if dims.iter().any(|dim| dim.size.is_some() != dims[0].size.is_some()) {
            self.refuse(Problem::MixedSizes, head);
        }
        let span = init.as_ref().map_or(head, |init| head.to(init.span));
        Declarator { name, dims, init, span }
    }

    pub fn param(
        &mut self,
        (modifiers, ty): (Modifiers, Type),
        dots: Option<Span>,
        name: Ident,
        dims: Vec<Dim>,
    ) -> Param {
        let Declarator { name, dims, span: end, .. } = self.declarator(name, dims, None);
        let span = from_modifiers(&modifiers, ty.span.to(end));
        let ty = dots.into_iter().fold(ty, |ty, dots| array_type(ty, 1, dots));
        let ty = match dims.first() {
            Some(Dim { size: Some(_), .. }) => array_type(ty, dims.len(), end),
            _ => nested_arrays(ty, &dims),
        };
        Param { modifiers, ty, is_varargs: dots.is_some(), name, span }
    }

    pub fn new_array(
        &mut self,
        start: Span,
        element: Type,
        dims: Vec<Dim>,
        init: Option<Expr>,
    ) -> Expr {
        let ty = nested_arrays(element, &dims);
        let span = start.to(init.as_ref().map_or(ty.span, |init| init.span));
        let sizes_lead = dims.is_sorted_by_key(|dim| dim.size.is_none());
        let sizes: Vec<Expr> = dims.into_iter().filter_map(|dim| dim.size).collect();
        if !sizes_lead || sizes.is_empty() == init.is_none() {
            self.refuse(Problem::BadArrayCreation, span);
        }
        expr(span, ExprKind::NewArray { ty: Box::new(ty), sizes, init: init.map(Box::new) })
    }

    pub fn check_statement(&mut self, expr: &Expr) {
        if !expr.can_be_statement() {
            self.refuse(Problem::NotAStatement, expr.span);
        }
    }

    pub fn body(&mut self, body: Stmt) -> Box<Stmt> {
        if matches!(body.kind, StmtKind::Variables(_) | StmtKind::Class(_)) {
            self.refuse(Problem::DeclarationAsBody, body.span);
        }
        Box::new(body)
    }

    pub fn headed(&mut self, (head, start): Spanned<Box<Head>>, body: Stmt) -> Stmt {
        let (span, body) = (start.to(body.span), self.body(body));
        let kind = match *head {
            Head::Label(label) => StmtKind::Labeled { label, body },
            Head::While(condition) => StmtKind::While { condition, body },
            Head::For { kind, keyword, init, condition, update } => {
                StmtKind::For(Box::new(For { kind, keyword, init, condition, update, body: *body }))
            }
            Head::ForEach((kind, keyword), variable, iterable) => {
                let each = ForEach { kind, keyword, variable: *variable, iterable, body: *body };
                StmtKind::ForEach(Box::new(each))
            }
        };
        stmt(span, kind)
    }

    pub fn if_stmt(
        &mut self,
        start: Span,
        condition: Expr,
        then: Stmt,
        otherwise: Option<Stmt>,
    ) -> Stmt {
        let span = start.to(otherwise.as_ref().unwrap_or(&then).span);
        let (then, otherwise) = (self.body(then), otherwise.map(|body| self.body(body)));
        stmt(span, StmtKind::If { condition, then, otherwise })
    }

    pub fn try_stmt(
        &mut self,
        start: Span,
        resources: Option<Vec<Stmt>>,
        body: Block,
        catches: Vec<Catch>,
        finally: Option<Block>,
    ) -> Stmt {
        let end =
            finally.as_ref().map(|block| block.span).or(catches.last().map(|catch| catch.span));
        if end.is_none() && resources.is_none() {
            self.refuse(Problem::BareTry, start);
        }
        let resources = resources.unwrap_or_default();
        stmt(
            start.to(end.unwrap_or(body.span)),
            StmtKind::Try { resources, body, catches, finally },
        )
    }

    pub fn switch(&mut self, selector: Expr, cases: Vec<Case>) -> Box<Switch> {
        let has_colon = |case: &Case| matches!(case.body, CaseBody::Stmts(_));
        if let Some(odd) = cases.iter().find(|case| has_colon(case) != has_colon(&cases[0])) {
            self.refuse(Problem::MixedCases, odd.span);
        }
        Box::new(Switch { selector, cases })
    }

    pub fn switch_stmt(&mut self, (switch, span): Spanned<Box<Switch>>) -> Stmt {
        for case in &switch.cases {
            if let CaseBody::ArrowExpr(expr) = &case.body {
                self.check_statement(expr);
            }
        }
        stmt(span, StmtKind::Switch(*switch))
    }
}
