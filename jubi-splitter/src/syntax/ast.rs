//! The syntax tree: what the source says, before any name is resolved.
//!
//! A statement or member with a syntax error is left out, so a tree that came with diagnostics
//! is not worth checking.

use jubi_ir::{Scalar, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ident {
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct CompilationUnit {
    /// Empty in the unnamed package.
    pub package: Vec<Ident>,
    pub imports: Vec<Import>,
    pub classes: Vec<Class>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Import {
    pub is_static: bool,
    pub path: Vec<Ident>,
    /// The path ends in `.*`.
    pub on_demand: bool,
    pub span: Span,
}

/// A `.ubi` file. Its declarations are the [`StmtKind::Variables`] among the statements.
#[derive(Clone, Debug, Default)]
pub struct UbiFile {
    pub methods: Vec<Method>,
    pub stmts: Vec<Stmt>,
    pub span: Span,
}

/// As written: the parser refuses a repeated modifier, and nothing else.
#[derive(Clone, Debug, Default)]
pub struct Modifiers {
    pub keywords: Vec<(Modifier, Span)>,
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    Public,
    Protected,
    Private,
    Static,
    Final,
    Abstract,
    Default,
    Native,
    Synchronized,
    Transient,
    Volatile,
    Strictfp,
    In,
    Out,
    /// Only in a `.ubi` file.
    Uniform,
    /// Only in a `.ubi` file.
    Shared,
}

/// Its arguments are skipped.
#[derive(Clone, Debug)]
pub struct Annotation {
    /// The last part of the name.
    pub name: Ident,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub modifiers: Modifiers,
    pub kind: ClassKind,
    pub name: Ident,
    pub type_params: Vec<TypeParam>,
    pub superclass: Option<Type>,
    /// What a class or enum implements, or an interface extends.
    pub interfaces: Vec<Type>,
    /// Empty except in an enum.
    pub constants: Vec<EnumConstant>,
    pub body: ClassBody,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Class,
    Interface,
    Enum,
    /// The parser has added its implied members.
    Record,
}

#[derive(Clone, Debug)]
pub struct ClassBody {
    pub members: Vec<Member>,
    /// Includes the braces.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct EnumConstant {
    pub name: Ident,
    pub args: Vec<Expr>,
    pub body: Option<ClassBody>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct TypeParam {
    pub name: Ident,
    pub bounds: Vec<Type>,
}

#[derive(Clone, Debug)]
pub enum Member {
    Fields(Variables),
    Method(Method),
    Initializer { is_static: bool, block: Block },
    Class(Class),
}

#[derive(Clone, Debug)]
pub struct Method {
    pub modifiers: Modifiers,
    pub type_params: Vec<TypeParam>,
    /// `None` for a constructor, whose name the parser does not compare with its class's.
    pub result: Option<Type>,
    pub name: Ident,
    pub params: Vec<Param>,
    pub throws: Vec<Type>,
    pub body: Option<Block>,
    pub span: Span,
}

/// A parameter, or the variable of a for-each loop or a pattern.
#[derive(Clone, Debug)]
pub struct Param {
    pub modifiers: Modifiers,
    /// Includes brackets after the name, and one more dimension for `...`. It is
    /// [`TypeKind::Var`] where a lambda gives none.
    pub ty: Type,
    pub is_varargs: bool,
    pub name: Ident,
    pub span: Span,
}

/// One declaration of fields or of local variables: `in int a[NPE], b = 1;`.
#[derive(Clone, Debug)]
pub struct Variables {
    pub modifiers: Modifiers,
    pub ty: Type,
    pub declarators: Vec<Declarator>,
    /// Includes the modifiers and not the semicolon.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Declarator {
    pub name: Ident,
    /// Brackets after the name. All have a size, in Jubi's form that allocates, or none has.
    pub dims: Vec<Dim>,
    pub init: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Dim {
    pub size: Option<Expr>,
    /// Includes the brackets.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    /// The grammar takes `void` wherever it takes a type.
    Void,
    Primitive(Scalar),
    /// `var`. The grammar takes it wherever it takes a type.
    Var,
    /// `java.util.Map.Entry<K, V>`: never empty.
    Named(Vec<Segment>),
    Array(Box<Type>),
    /// `short[,]`, or a parameter's `short w[N][M]`, whose sizes are dropped. The rank is 2 or more.
    Table(Box<Type>, usize),
    /// Only as a type argument.
    Wildcard(Option<(Bound, Box<Type>)>),
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub name: Ident,
    /// An empty list is the diamond, `<>`.
    pub args: Option<Vec<Type>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Extends,
    Super,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    /// Includes the braces.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    Block(Block),
    Variables(Variables),
    Class(Box<Class>),
    /// The parser has made sure that it is an assignment, a step, a call or a `new`.
    Expr(Expr),
    /// `this(…);`, `super(…);` or `outer.super(…);`, wherever it was written.
    ConstructorCall {
        is_super: bool,
        outer: Option<Expr>,
        args: Vec<Expr>,
    },
    If {
        condition: Expr,
        then: Box<Stmt>,
        otherwise: Option<Box<Stmt>>,
    },
    While {
        condition: Expr,
        body: Box<Stmt>,
    },
    DoWhile {
        body: Box<Stmt>,
        condition: Expr,
    },
    For(Box<For>),
    ForEach(Box<ForEach>),
    /// `#jubi { … }`, in which an index of `NPE` stands for this PE.
    JubiBlock(Block),
    Switch(Switch),
    Labeled {
        label: Ident,
        body: Box<Stmt>,
    },
    Break(Option<Ident>),
    Continue(Option<Ident>),
    Return(Option<Expr>),
    Yield(Expr),
    Throw(Expr),
    Try {
        /// Each is a [`StmtKind::Variables`], or a [`StmtKind::Expr`] of any form.
        resources: Vec<Stmt>,
        body: Block,
        catches: Vec<Catch>,
        finally: Option<Block>,
    },
    Assert {
        condition: Expr,
        message: Option<Expr>,
    },
    Synchronized {
        lock: Expr,
        body: Block,
    },
}

#[derive(Clone, Debug)]
pub struct For {
    pub kind: ForKind,
    /// `for`, `parallelfor` or `#jubi parallelfor`.
    pub keyword: Span,
    /// One [`StmtKind::Variables`], or any number of [`StmtKind::Expr`].
    pub init: Vec<Stmt>,
    pub condition: Option<Expr>,
    pub update: Vec<Expr>,
    pub body: Stmt,
}

#[derive(Clone, Debug)]
pub struct ForEach {
    pub kind: ForKind,
    /// `for`, `parallelfor` or `#jubi parallelfor`.
    pub keyword: Span,
    pub variable: Param,
    pub iterable: Expr,
    pub body: Stmt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForKind {
    Sequential,
    /// `parallelfor`
    Parallel,
    /// `#jubi parallelfor`
    Accelerated,
}

/// A statement or an expression. Its cases all have arrows, or all have colons.
#[derive(Clone, Debug)]
pub struct Switch {
    pub selector: Expr,
    pub cases: Vec<Case>,
}

/// One `case a, b:` or `default:` with the statements up to the next, which may be none.
#[derive(Clone, Debug)]
pub struct Case {
    /// Empty for `default`.
    pub labels: Vec<Expr>,
    pub body: CaseBody,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum CaseBody {
    /// After a colon; falls through.
    Stmts(Vec<Stmt>),
    /// `-> value;`. In a switch statement the parser has made sure that it may be a statement.
    ArrowExpr(Expr),
    /// `-> { … }` or `-> throw …;`
    ArrowStmt(Stmt),
}

#[derive(Clone, Debug)]
pub struct Catch {
    pub modifiers: Modifiers,
    /// Never empty.
    pub types: Vec<Type>,
    pub name: Ident,
    pub body: Block,
    pub span: Span,
}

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

impl Modifiers {
    pub fn find(&self, wanted: Modifier) -> Option<Span> {
        self.keywords.iter().find(|(modifier, _)| *modifier == wanted).map(|&(_, span)| span)
    }

    pub fn has(&self, wanted: Modifier) -> bool {
        self.find(wanted).is_some()
    }

    /// From the first to the last, if there are any.
    pub fn span(&self) -> Option<Span> {
        let keywords = self.keywords.iter().map(|&(_, span)| span);
        let spans = keywords.chain(self.annotations.iter().map(|annotation| annotation.span));
        Some(spans.clone().min()?.to(spans.max()?))
    }

    pub fn annotation(&self, name: &str) -> Option<&Annotation> {
        self.annotations.iter().find(|annotation| annotation.name.text == name)
    }
}

impl Modifier {
    pub fn keyword(self) -> &'static str {
        match self {
            Modifier::Public => "public",
            Modifier::Protected => "protected",
            Modifier::Private => "private",
            Modifier::Static => "static",
            Modifier::Final => "final",
            Modifier::Abstract => "abstract",
            Modifier::Default => "default",
            Modifier::Native => "native",
            Modifier::Synchronized => "synchronized",
            Modifier::Transient => "transient",
            Modifier::Volatile => "volatile",
            Modifier::Strictfp => "strictfp",
            Modifier::In => "in",
            Modifier::Out => "out",
            Modifier::Uniform => "uniform",
            Modifier::Shared => "shared",
        }
    }
}

impl Declarator {
    /// The sizes in `w[NPE][S]`; none for a declarator that does not allocate.
    pub fn sizes(&self) -> impl Iterator<Item = &Expr> {
        self.dims.iter().filter_map(|dim| dim.size.as_ref())
    }
}

impl Switch {
    /// The expressions that follow `->`.
    pub fn arrow_results(&self) -> impl Iterator<Item = &Expr> {
        self.cases.iter().filter_map(|case| match &case.body {
            CaseBody::ArrowExpr(expr) => Some(expr),
            CaseBody::Stmts(_) | CaseBody::ArrowStmt(_) => None,
        })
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
