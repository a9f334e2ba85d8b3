//! Expressions and their operators.

use jubi_ir::Span;

use super::{Block, ClassBody, Ident, Param, Switch, Type};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    /// A variable, or before a dot perhaps a class or a package.
    Name(Ident),
    /// `this` or `Outer.this`
    This(Option<Box<Type>>),
    /// `super` or `Outer.super`: only as the target of a field, a call or a method reference.
    Super(Option<Box<Type>>),
    /// Any `a.b`, so also a qualified name.
    Field {
        target: Box<Expr>,
        name: Ident,
    },
    Index {
        array: Box<Expr>,
        index: Box<Expr>,
    },
    Call(Box<Call>),
    New(Box<New>),
    /// `new int[2][3][]` or `new int[] {…}`. `ty` is the type of the whole array, and there are
    /// sizes or an [`ExprKind::ArrayInit`], never both.
    NewArray {
        ty: Box<Type>,
        sizes: Vec<Expr>,
        init: Option<Box<Expr>>,
    },
    /// `{1, 2}`: only as a declarator's value, in a `NewArray`, or inside another.
    ArrayInit(Vec<Expr>),
    Paren(Box<Expr>),
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    /// `++x`, `x--` and so on; `op` is `Add` or `Sub`.
    Step {
        op: BinaryOp,
        is_prefix: bool,
        target: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `=`, or with an operator `+=` and so on. The target may be any expression.
    Assign {
        op: Option<BinaryOp>,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Cast {
        ty: Box<Type>,
        operand: Box<Expr>,
    },
    InstanceOf {
        operand: Box<Expr>,
        ty: Box<Type>,
        binding: Option<Ident>,
    },
    Lambda {
        params: Vec<Param>,
        body: LambdaBody,
    },
    /// `target::name`, where the name may be `new`.
    MethodRef {
        target: MethodRefTarget,
        name: Ident,
    },
    Switch(Box<Switch>),
    ClassLiteral(Box<Type>),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub target: Option<Expr>,
    pub type_args: Vec<Type>,
    pub name: Ident,
    pub args: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct New {
    /// In `outer.new Inner()`.
    pub outer: Option<Expr>,
    pub ty: Type,
    pub args: Vec<Expr>,
    /// Makes it an anonymous class.
    pub body: Option<ClassBody>,
}

#[derive(Clone, Debug)]
pub enum LambdaBody {
    Expr(Box<Expr>),
    Block(Block),
}

#[derive(Clone, Debug)]
pub enum MethodRefTarget {
    /// Also a plain or dotted name, which may turn out to be a class.
    Expr(Box<Expr>),
    /// An array type, or one with type arguments.
    Type(Box<Type>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// `-2147483648` is `Neg` of `i32::MIN`, which wraps to itself. Likewise for `long`.
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Char(u16),
    /// UTF-16, since a Java string may hold half a surrogate pair.
    String(Vec<u16>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Neg,
    /// `!`
    Not,
    /// `~`
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    /// `>>`
    Shr,
    /// `>>>`
    Ushr,
    BitAnd,
    BitOr,
    BitXor,
    /// `&&`
    And,
    /// `||`
    Or,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Expr {
    pub fn can_be_statement(&self) -> bool {
        use ExprKind::{Assign, Call, New, Step};
        matches!(self.kind, Assign { .. } | Step { .. } | Call(_) | New(_))
    }
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            UnaryOp::Plus => "+",
            UnaryOp::Neg => "-",
            UnaryOp::Not => "!",
            UnaryOp::Complement => "~",
        }
    }
}

impl BinaryOp {
    /// Higher binds tighter. `instanceof` ranks with `<`.
    pub fn precedence(self) -> u8 {
        match self {
            BinaryOp::Or => 1,
            BinaryOp::And => 2,
            BinaryOp::BitOr => 3,
            BinaryOp::BitXor => 4,
            BinaryOp::BitAnd => 5,
            BinaryOp::Eq | BinaryOp::Ne => 6,
            BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge => 7,
            BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr => 8,
            BinaryOp::Add | BinaryOp::Sub => 9,
            BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem => 10,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOp::Add => "+",
            BinaryOp::Sub => "-",
            BinaryOp::Mul => "*",
            BinaryOp::Div => "/",
            BinaryOp::Rem => "%",
            BinaryOp::Shl => "<<",
            BinaryOp::Shr => ">>",
            BinaryOp::Ushr => ">>>",
            BinaryOp::BitAnd => "&",
            BinaryOp::BitOr => "|",
            BinaryOp::BitXor => "^",
            BinaryOp::And => "&&",
            BinaryOp::Or => "||",
            BinaryOp::Eq => "==",
            BinaryOp::Ne => "!=",
            BinaryOp::Lt => "<",
            BinaryOp::Le => "<=",
            BinaryOp::Gt => ">",
            BinaryOp::Ge => ">=",
        }
    }
}
