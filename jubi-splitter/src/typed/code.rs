//! Method bodies. Operands are evaluated from left to right, in the order of their fields.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use jubi_ir::host::Direction;
use jubi_ir::{Binary, Compare, Const, Span, Unary};

use super::{ClassId, FieldId, MethodId, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(u32);
entity_impl!(LocalId, "local");

/// Names a statement, for the jumps that leave or repeat it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LabelId(u32);
entity_impl!(LabelId, "label");

#[derive(Clone, Debug)]
pub struct Body {
    pub locals: PrimaryMap<LocalId, Local>,
    /// In an instance method the first is `this`.
    pub params: Vec<LocalId>,
    /// Only in a method that returns nothing can control run off the end.
    pub stmts: Vec<Stmt>,
}

/// A parameter, a local variable or a temporary. It is never read before it is assigned.
#[derive(Clone, Debug)]
pub struct Local {
    /// Empty for a temporary.
    pub name: String,
    pub span: Span,
    pub ty: Type,
    pub direction: Option<Direction>,
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    /// Evaluates it and drops its value, if it has one.
    Expr(Expr),
    /// The local lives to the end of the enclosing list of statements, or of the `switch`.
    Declare(LocalId, Option<Expr>),
    /// The value has the place's type. The place's operands are evaluated first, its checks last.
    Assign(Place, Expr),
    /// Throws if the reference is null.
    NullCheck(Expr),
    /// A [`StmtKind::Break`] to the label leaves it.
    Block(Option<LabelId>, Vec<Stmt>),
    If {
        test: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Parallel(Box<Parallel>),
    Break(LabelId),
    /// Goes to the `update` of the [`Loop`] with this label.
    Continue(LabelId),
    Return(Option<Expr>),
    /// The operand may be null.
    Throw(Expr),
    Try {
        body: Vec<Stmt>,
        /// Tried in order.
        catches: Vec<Catch>,
        finally: Option<Vec<Stmt>>,
    },
}

/// Repeats `test`, `body`, `update`; a `do` loop starts at `body`.
#[derive(Clone, Debug)]
pub struct Loop {
    pub label: LabelId,
    pub tests_first: bool,
    pub test: Expr,
    pub body: Vec<Stmt>,
    pub update: Vec<Stmt>,
}

/// Starts at the case that lists the selector, or else at the default, and falls through the rest.
#[derive(Clone, Debug)]
pub struct Switch {
    pub label: LabelId,
    /// An `int`.
    pub selector: Expr,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub values: Vec<i32>,
    pub is_default: bool,
    pub body: Vec<Stmt>,
}

/// A `parallelfor`: runs `body` for each `iteration` in `0..count`.
///
/// The body starts by computing the source's counter from `iteration`. It may read and assign the
/// method's locals, no jump leaves it, and it holds no other `Parallel`.
#[derive(Clone, Debug)]
pub struct Parallel {
    /// Marked `#jubi`.
    pub accelerated: bool,
    /// An `int` that is not negative.
    pub count: Expr,
    /// Evaluates the bound and step again. It never runs: kernels are checked against it.
    pub header: Vec<Stmt>,
    pub iteration: LocalId,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Catch {
    pub classes: Vec<ClassId>,
    pub caught: LocalId,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug)]
pub enum Place {
    Local(LocalId),
    Static(FieldId),
    Field(Box<Expr>, FieldId),
    /// An array with one index, or a table with one for each dimension.
    Element(Box<Expr>, Vec<Expr>),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A primitive value or `null`.
    Const(Const),
    Text(Rc<[u16]>),
    Get(Place),
    /// Operands are promoted as [`jubi_ir::Arith`] requires. Every primitive cast is a `Unary`.
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    Compare(Compare, Box<Expr>, Box<Expr>),
    /// `?:`, and with a constant arm `&&` and `||`. Only the chosen arm is evaluated.
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// Runs the statements, which no jump leaves, and then yields the expression.
    Sequence(Vec<Stmt>, Box<Expr>),
    /// An instance method's first argument is its receiver, which may be null.
    Call(Dispatch, MethodId, Vec<Expr>),
    /// A zeroed object of the expression's type.
    Allocate(ClassId),
    /// A zeroed array or table of the expression's type. For an array, more extents than one make
    /// an array of arrays, as `new int[2][3][]` does.
    NewArray(Vec<Expr>),
    /// An array of the expression's type, with these elements.
    ArrayOf(Vec<Expr>),
    /// An array's length (dimension 0), or a table's extent in one dimension.
    Extent(Box<Expr>, u8),
    InstanceOf(Box<Expr>, Type),
    /// A checked cast of a reference to the expression's type.
    Cast(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// Runs the method named: it is static, private, final, a constructor or called on `super`.
    Direct,
    /// Runs what `Checker::implementation` gives for the receiver's class.
    Virtual,
}
