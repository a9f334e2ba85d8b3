//! The syntax tree: what the source says, before any name is resolved.
//!
//! A statement or member with a syntax error is left out, so a tree that came with diagnostics
//! is not worth checking.

mod expr;

pub use expr::*;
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

/// `a.b.c`
pub fn joined(path: &[Ident]) -> String {
    path.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join(".")
}
