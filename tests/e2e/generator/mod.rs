//! Seeded random Jubi programs, each a series of kernels that print a digest of their results.
//!
//! They are valid Java once the Jubi keywords are gone, never fault, and always end.

mod expression;
mod statement;

use fastrand::Rng;

/// Around the lanes of a vector, the rows of a table's tile and the PEs of the default chip.
const COUNTS: [usize; 20] =
    [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 65, 99, 100, 101, 199, 201];

const PRELUDE: &str = "
    static long state;

    static long next() {
        state = state * 6364136223846793005L + 1442695040888963407L;
        long bits = state ^ state >>> 29;
        switch ((int) (state >>> 62)) {
            case 0: return bits % 9;
            case 1: return bits % 300;
            case 2: return (bits % 2 << (8 << (bits >>> 8 & 3)) - 1) + (bits >> 12) % 2;
            default: return bits;
        }
    }

    static long mix(long digest, long value) { return digest * 1000003 + value; }
    static long mix(long digest, double value) { return mix(digest, Double.doubleToLongBits(value)); }
    static long mix(long digest, boolean value) { return mix(digest, value ? 1 : 0); }
";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Type {
    Boolean,
    Byte,
    Short,
    Char,
    Int,
    Long,
    Float,
    Double,
}

impl Type {
    const ALL: [Type; 8] = [
        Type::Boolean,
        Type::Byte,
        Type::Short,
        Type::Char,
        Type::Int,
        Type::Long,
        Type::Float,
        Type::Double,
    ];

    fn name(self) -> &'static str {
        ["boolean", "byte", "short", "char", "int", "long", "float", "double"][self as usize]
    }

    fn is_float(self) -> bool {
        self >= Type::Float
    }

    /// Host code that draws a value.
    fn drawn(self) -> String {
        match self {
            Type::Boolean => "next() > 0".to_owned(),
            Type::Float | Type::Double => format!("({}) next() / (next() % 5)", self.name()),
            _ => format!("({}) next()", self.name()),
        }
    }
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    assignable: bool,
}

#[derive(Clone)]
struct Array {
    name: String,
    ty: Type,
    /// The length of an array that every iteration may index, or `None` for one row an iteration.
    shared: Option<usize>,
    /// The length of a table's rows.
    columns: Option<usize>,
    access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
    /// Only updated, with this operator or function.
    Reduce(&'static str),
}

#[derive(Clone)]
struct Method {
    name: String,
    params: Vec<Type>,
    result: Type,
}

/// What the code being generated can see.
#[derive(Default)]
struct Scope {
    variables: Vec<Variable>,
    arrays: Vec<Array>,
    totals: Vec<(Variable, &'static str)>,
    /// Statements that jump somewhere legal from here.
    jumps: Vec<String>,
    loops: usize,
    /// The result type, inside a method.
    returns: Option<Type>,
}

struct Generator {
    rng: Rng,
    /// The chip has no floats, so a kernel with them is a plain `parallelfor`.
    floats: bool,
    scope: Scope,
    methods: Vec<Method>,
    names: usize,
    fuel: usize,
}

/// The text of `class Random<seed>`.
pub fn program(seed: u64, kernels: usize) -> String {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        floats: false,
        scope: Scope::default(),
        methods: Vec::new(),
        names: 0,
        fuel: 0,
    };
    let members: String = (0..kernels).map(|number| generator.kernel(number)).collect();
    let calls: String = (0..kernels).map(|number| format!("        kernel{number}();\n")).collect();
    format!(
        "class Random{seed} {{{PRELUDE}{members}\n    public static void main(String[] args) {{\n{calls}    }}\n}}\n"
    )
}

impl Generator {
    fn kernel(&mut self, number: usize) -> String {
        self.floats = self.rng.u8(..5) == 0;
        self.methods.clear();
        let methods: String = (0..self.pick(&[0, 0, 1, 2])).map(|_| self.method()).collect();

        self.scope = Scope::default();
        let count = self.pick(&COUNTS);
        let mut before = vec![format!("state = {}L;", self.rng.i64(..))];
        before.push(format!("{}int n = {count};", self.pick(&["final ", "final ", ""])));
        let mut after = vec!["long digest = 0;".to_owned()];
        self.declare_scalars(&mut before, &mut after);
        self.declare_arrays(&mut before, &mut after);
        after.push(format!("System.out.println(\"kernel{number} \" + digest);"));

        self.scope.variables.push(Variable {
            name: "i".to_owned(),
            ty: Type::Int,
            assignable: false,
        });
        self.scope.jumps.push("continue;".to_owned());
        let body = self.body(10);
        let stores: Vec<String> = (0..2).map(|_| self.store()).collect();
        let directive = if self.floats { "" } else { "#jubi " };
        let [before, stores, after] = [before, stores, after].map(|lines| lines.join("\n        "));
        format!(
            "{methods}\n    static void kernel{number}() {{\n        {before}\n        \
             {directive}parallelfor (int i = 0; i < n; i++) {{\n{body}        {stores}\n        }}\n        {after}\n    }}\n"
        )
    }

    fn method(&mut self) -> String {
        let (name, result) = (self.fresh("f"), self.any_type());
        let variables: Vec<Variable> = (0..self.rng.usize(1..4))
            .map(|_| Variable { name: self.fresh("p"), ty: self.any_type(), assignable: true })
            .collect();
        let params: Vec<String> =
            variables.iter().map(|param| format!("{} {}", param.ty.name(), param.name)).collect();
        let method = Method {
            name: name.clone(),
            params: variables.iter().map(|param| param.ty).collect(),
            result,
        };
        self.scope = Scope { variables, returns: Some(result), ..Scope::default() };
        let (body, last) = (self.body(3), self.value_of(result, 2));
        self.methods.push(method);
        format!(
            "\n    static {} {name}({}) {{\n{body}        return {last};\n    }}\n",
            result.name(),
            params.join(", ")
        )
    }

    fn declare_scalars(&mut self, before: &mut Vec<String>, after: &mut Vec<String>) {
        for _ in 0..self.rng.usize(..3) {
            let uniform =
                Variable { name: self.fresh("u"), ty: self.any_type(), assignable: false };
            before.push(format!(
                "{} {} = {};",
                uniform.ty.name(),
                uniform.name,
                uniform.ty.drawn()
            ));
            self.scope.variables.push(uniform);
        }
        for _ in 0..self.rng.usize(1..3) {
            let ((ty, reduce), name) = (self.reduction(), self.fresh("total"));
            before.push(format!("{} {name} = {};", ty.name(), ty.drawn()));
            after.push(format!("digest = mix(digest, {name});"));
            self.scope.totals.push((Variable { name, ty, assignable: true }, reduce));
        }
    }

    fn declare_arrays(&mut self, before: &mut Vec<String>, after: &mut Vec<String>) {
        let (reduced, reduce) = self.reduction();
        let flags = if self.rng.bool() { Type::Boolean } else { self.any_type() };
        let mut kinds = vec![(reduced, true, Access::Reduce(reduce)), (flags, true, Access::Read)];
        for access in [Access::Write, Access::Read] {
            kinds.extend(
                (0..self.rng.usize(1..4))
                    .map(|_| (self.any_type(), false, access))
                    .collect::<Vec<_>>(),
            );
        }
        for (ty, shared, access) in kinds {
            let columns = (!shared && self.rng.u8(..3) == 0).then(|| self.rng.usize(1..7));
            let array = Array {
                name: self.fresh("a"),
                ty,
                shared: shared.then(|| self.rng.usize(1..20)),
                columns,
                access,
            };
            let rows = array.shared.map_or("n".to_owned(), |length| length.to_string());
            let (mut each, mut shape, mut element) = (
                format!("for (int r = 0; r < {rows}; r++)"),
                format!("[{rows}]"),
                format!("{}[r]", array.name),
            );
            if let Some(columns) = columns {
                each += &format!(" for (int c = 0; c < {columns}; c++)");
                shape += &format!("[{columns}]");
                element += "[c]";
            }
            let direction = if access == Access::Read {
                self.pick(&["", "in "])
            } else {
                self.pick(&["", "out "])
            };
            before.push(format!("{direction}{} {}{shape};", ty.name(), array.name));
            before.push(format!("{each} {element} = {};", ty.drawn()));
            after.push(format!("{each} digest = mix(digest, {element});"));
            self.scope.arrays.push(array);
        }
        // Valid indices into the shared array that is read, as a network's sources are.
        let length = self.scope.arrays[1].shared.expect("the second array is shared");
        before.push("short source[n][3];".to_owned());
        before.push(format!("for (int r = 0; r < n; r++) for (int c = 0; c < 3; c++) source[r][c] = (short) ((next() >>> 1) % {length});"));
    }

    fn reduction(&mut self) -> (Type, &'static str) {
        match self.pick(&Type::ALL[..6]) {
            Type::Boolean => (Type::Boolean, self.pick(&["&=", "|=", "^="])),
            ty => (ty, self.pick(&["+=", "+=", "-=", "&=", "|=", "^=", "Math.min", "Math.max"])),
        }
    }

    fn any_type(&mut self) -> Type {
        let common = if self.floats { [Type::Float, Type::Int] } else { [Type::Short, Type::Int] };
        if self.rng.u8(..3) == 0 {
            self.pick(&common)
        } else {
            self.pick(&Type::ALL[..if self.floats { 8 } else { 6 }])
        }
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }
}
