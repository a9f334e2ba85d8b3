//! Everything that the checker can find wrong, with its code and its wording.

use std::cmp::Reverse;

use jubi_ir::{Diagnostic, Scalar, Span};

use super::convert::box_name;
use super::members::Access;

macro_rules! problems {
    ($($name:ident { $($field:ident: $ty:ty),* } = $code:literal, $message:literal, $remedy:expr;)+) => {
        pub enum Problem {
            $($name { $($field: $ty),* }),+
        }

        impl Problem {
            pub fn at(self, span: Span) -> Diagnostic {
                match self {
                    $(Problem::$name { $($field),* } => jubi_ir::error($code, format!($message), span, $remedy)),+
                }
            }
        }


    };
}

type Words = &'static str;

problems! {
    UnknownName { what: Words, name: String, remedy: String } = "J0201",
        "cannot find the {what} `{name}`", remedy;
    UnknownMember { owner: String, what: Words, name: String, remedy: String } = "J0202",
        "`{owner}` has no {what} `{name}`", remedy;
    NotInLibrary { name: String } = "J0203",
        "`{name}` is not in Jubi's library", "check the spelling; Jubi has a part of Java's and JADE's classes";
    Absent { name: String, remedy: Words } = "J0203",
        "`{name}` is not in Jubi's library", remedy;
    AmbiguousName { first: String, second: String } = "J0204",
        "this could be `{first}` or `{second}`", "name the one that you mean in full";
    Duplicate { what: Words, name: String } = "J0205",
        "the {what} `{name}` is declared twice", "rename or remove one of them";
    Inaccessible { name: String, access: Access } = "J0206",
        "`{name}` is {access}, and cannot be used here", "use another member, or widen its access";
    StaticContext { name: String } = "J0207",
        "`{name}` needs an object, and there is none here", "use it through an object, or from code that is not static";
    NoOuterInstance { class: String } = "J0208",
        "there is no enclosing `{class}` here", "declare the inner class `static`, or create it with `outer.new`";
    NotAValue { name: String } = "J0209",
        "`{name}` is a type, not a value", "name a variable, or create an object with `new`";
    ForwardReference { name: String } = "J0210",
        "`{name}` is read before its declaration", "move its declaration above this one";
    Misplaced { what: Words, remedy: Words } = "J0211",
        "{what} is not allowed here", remedy;
    Unsupported { form: Words, remedy: Words } = "J0212",
        "Jubi does not support {form}", remedy;

    Mismatch { found: String, wanted: String } = "J0220",
        "expected `{wanted}`, found `{found}`", format!("give a value of type `{wanted}`, or change the type that is expected");
    NeedsCast { found: String, wanted: String } = "J0220",
        "expected `{wanted}`, found `{found}`", format!("if the value is one, cast it: `({wanted})`");
    Lossy { found: String, wanted: String } = "J0221",
        "converting `{found}` to `{wanted}` may lose information", format!("if that is meant, cast it: `({wanted}) (…)`");
    NoValue {} = "J0222",
        "this call returns nothing", "make it a statement of its own";
    BadCast { from: String, to: String } = "J0223",
        "a `{from}` is never a `{to}`", "convert the value with a method or a comparison";
    BadOperands { op: Words, found: String, needs: Words } = "J0224",
        "`{op}` cannot be applied to `{found}`", format!("it takes {needs}");
    NotAVariable {} = "J0225",
        "this cannot be assigned", "assign to a variable, a field or an element";
    NotAnArray { found: String } = "J0226",
        "expected an array, found `{found}`", "only arrays and tables take `[…]` and `{…}`";
    NotIterable { found: String } = "J0227",
        "for-each cannot go through `{found}`", "it takes an array or an `Iterable`; use a counted `for`";
    PrimitiveType { scalar: Scalar } = "J0228",
        "expected a class, found `{scalar}`", format!("use `{}`", box_name(scalar).trim_start_matches("java.lang."));
    TypeArgumentCount { name: String, arity: usize, found: usize } = "J0229",
        "the number of type arguments of `{name}` is {arity}, not {found}", "give one for each type parameter; `<>` is only for `new`";
    OutOfBound { arg: String, bound: String } = "J0230",
        "`{arg}` is not within the bound `{bound}`", format!("use a subtype of `{bound}`");
    Erased { ty: String } = "J0231",
        "`{ty}` is not known at run time", "use the raw class or `Object`, and cast";
    TypeTooLarge { limit: usize } = "J0232",
        "the type of this has more than {limit} parts", "give a variable a simpler type, or wrap the value in a class";

    Inapplicable { name: String, found: String, remedy: String } = "J0235",
        "no `{name}` takes `({found})`", remedy;
    AmbiguousCall { first: String, second: String } = "J0236",
        "this could call `{first}` or `{second}`", "cast an argument to choose";
    AbstractCall { method: String } = "J0237",
        "`{method}` is abstract in the supertype", "remove the call through `super`";
    CannotCreate { name: String, why: Words } = "J0238",
        "cannot create this `{name}`: {why}", "create an instance of a concrete class";
    NotFunctional { ty: String } = "J0239",
        "a lambda or method reference cannot be a `{ty}`", "give it the type of an interface with one abstract method";
    UntypedFunction {} = "J0239",
        "nothing here says which interface this implements", "assign it to a variable of that interface, or cast it";
    LambdaParams { method: String } = "J0240",
        "these parameters are not those of `{method}`", "give it the same parameters";
    Captured { name: String } = "J0241",
        "`{name}` changes, so a lambda or inner class cannot use it", "copy it to a variable that is assigned once, or keep it in a field";

    BadSupertype { name: String, why: Words } = "J0245",
        "cannot inherit from `{name}`: {why}", "a class `extends` one class that is not final, and `implements` interfaces";
    Cycle { name: String } = "J0246",
        "`{name}` depends on itself", "break the cycle";
    TooManySupertypes { limit: usize } = "J0247",
        "this class has more than {limit} supertypes", "flatten the hierarchy";
    Unimplemented { class: String, method: String } = "J0248",
        "`{class}` does not implement `{method}`", "give the method a body, or declare the class `abstract`";
    BadOverride { method: String, why: String, remedy: Words } = "J0249",
        "`{method}` cannot replace the inherited method: {why}", remedy;
    OverridesNothing { method: String } = "J0250",
        "`{method}` overrides nothing", "match the name and parameters of an inherited method, or remove `@Override`";
    Modifier { modifier: String, what: Words } = "J0251",
        "{what} cannot be `{modifier}`", "remove it";
    ModifierConflict { first: Words, second: Words } = "J0251",
        "`{first}` and `{second}` exclude each other", "remove one of them";
    MissingBody { name: String } = "J0252",
        "`{name}` has no body", "give it one, or declare it `abstract`";
    UnwantedBody { name: String } = "J0252",
        "`{name}` is abstract or native, yet has a body", "remove the body or the modifier; in an interface, add `default`";
    NoResultType { name: String } = "J0253",
        "`{name}` has no result type", "give it one, or `void`; a constructor has the name of its class";
    LibraryOnly { what: Words } = "J0254",
        "only the library may use {what}", "write it as an ordinary method";
    Param { must: Words } = "J0255",
        "an `@Param` must {must}", "declare it like `@Param static int steps = 1000;`";

    Unreachable {} = "J0260",
        "this statement is never reached", "remove it, or the jump before it";
    InitialiserNeverEnds {} = "J0260",
        "this initialiser never ends normally", "let some path reach its end";
    MissingReturn { ty: String } = "J0261",
        "this can end without returning a value", format!("end every path by returning a value of type `{ty}`");
    MissingResult { ty: String } = "J0261",
        "this `return` has no value", format!("return a value of type `{ty}`");
    UnwantedResult {} = "J0262",
        "no value is returned here", "remove the value, or give the method a result type";
    Unassigned { name: String } = "J0263",
        "`{name}` might not have a value here", "give it an initial value, or assign it on every path";
    Final { name: String } = "J0264",
        "`{name}` is final, and may have its value already", "assign it only once, or remove `final`";
    BlankFinal { name: String } = "J0265",
        "the final field `{name}` might never get a value", "give it an initial value, or assign it in every constructor";
    NoTarget { jump: Words } = "J0266",
        "this `{jump}` has nowhere to go", "put it inside the loop, `switch` or method that it belongs to";
    LeavesSwitch { jump: Words } = "J0266",
        "`{jump}` cannot leave a `switch` expression", "use `yield`";
    BadSelector { found: String } = "J0267",
        "cannot switch on `{found}`", "switch on an `int`, `char`, `short`, `byte`, `String` or enum; or use `if`";
    NotConstant {} = "J0268",
        "a case label must be a constant", "use a literal or a `final` variable with a constant value";
    DuplicateCase {} = "J0268",
        "this label is used twice", "remove one of them";
    NotExhaustive {} = "J0269",
        "this `switch` does not cover every value", "add a `default`";
    MissingYield {} = "J0269",
        "this can end without giving the `switch` a value", "end each case with `yield`";
    NotThrowable { found: String } = "J0270",
        "`{found}` is not an exception", "use a subclass of `Throwable`";
    Uncaught { class: String } = "J0271",
        "this may throw `{class}`, which nothing catches", format!("catch it, or add `throws {class}` to the method");
    AlreadyCaught { class: String } = "J0272",
        "`{class}` overlaps what is caught before it", "put subclasses in an earlier `catch`, or remove them";
    NeverThrown { class: String } = "J0272",
        "the `try` block never throws `{class}`", "remove this `catch`";

    Row { table: String } = "J0280",
        "a row of the table `{table}` is not a value", "index every dimension, as in `w[i][j]`; for rows that are arrays, declare `int[][] w = new int[n][m]`";
    TableMismatch { found: String, wanted: String } = "J0281",
        "expected `{wanted}`, found `{found}`", "a table is not an array of arrays; a variable for one is declared like `int[,] w`";
    InitialiserLength { extent: i32, found: usize } = "J0282",
        "the extent is {extent}, but the number of values is {found}", "give one value for each element";
    SizedInitialiser {} = "J0282",
        "a sized array is initialised only by `{{…}}`, and only if its size is constant", "remove the size or the initialiser";
    Header { must: Words } = "J0283",
        "a `parallelfor` must {must}", "write the header like `(int i = 0; i < n; i++)`, or use `for`";
    CounterInHeader { part: Words } = "J0284",
        "the {part} of a `parallelfor` cannot depend on its counter", "use a `for` loop, or compute the index from the counter in the body";
    CounterAssigned { name: String } = "J0285",
        "the body of a `parallelfor` cannot assign its counter `{name}`", "copy it to a variable of the body";
    LeavesKernel { jump: Words } = "J0286",
        "`{jump}` cannot leave a `parallelfor`, whose iterations run at once", "end this iteration with `continue`, and count or flag what you found";
    NoNpe {} = "J0287",
        "a `#jubi` block needs `NPE`, the number of PEs", "declare `static final int NPE = …;`, or write `#jubi parallelfor`";
    NotParallel { found: String } = "J0288",
        "a `parallelfor` cannot go through `{found}`", "it takes an array or a population; use `for`, or a counted `parallelfor`";
    PopulationInKernel {} = "J0289",
        "a kernel cannot go through a population, whose agents may be changing", "publish it before the loop, to a `Broadcast` or a `Space`, and go through that";
    ReadOnly { name: String, remedy: Words } = "J0290",
        "`{name}` is a read-only copy of an agent, so this change would be lost", remedy;
}

impl Problem {
    pub fn is_unreachable(diagnostic: &Diagnostic) -> bool {
        diagnostic.code == Problem::Unreachable {}.at(Span::default()).code
    }
}

/// A remedy that offers the known name that is closest, if any is close.
pub fn did_you_mean(name: &str, known: impl IntoIterator<Item = String>) -> Option<String> {
    let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    let others = known.into_iter().filter(|other| other != name);
    // A letter left out is likelier than one put in.
    let (distance, _, closest) = others.map(|it| (distance(&it), Reverse(it.len()), it)).min()?;
    (distance <= name.len() / 3).then(|| format!("did you mean `{closest}`?"))
}
