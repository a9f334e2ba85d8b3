//! Random counted loops over arrays that may be short, null or the same. However their checks are
//! moved and their rounds grouped, they must store, total and throw as they do on a JVM.

use fastrand::Rng;

use crate::random::{assert_the_jvm_agrees, seeds};

const METHODS: usize = 150;
const TYPES: [&str; 10] =
    ["int", "int", "int", "int", "long", "float", "double", "short", "char", "byte"];

struct Generator {
    random: Rng,
    ty: &'static str,
}

impl Generator {
    fn pick(&mut self, from: &[&'static str]) -> &'static str {
        from[self.random.usize(..from.len())]
    }

    /// Usually the first, so that many loops are plain enough for vectors.
    fn usually(&mut self, from: &[&'static str]) -> &'static str {
        if self.random.u32(..3) > 0 { from[0] } else { self.pick(from) }
    }

    fn element(&mut self) -> String {
        let index = self.usually(&[
            "i",
            "i + 1",
            "i - 1",
            "i + 4",
            "i + k",
            "j",
            "k",
            "2 * i + 1",
            "n - 1 - i",
            "i & 7",
            "(i << 1) - k",
            "i + 2147483647 + 2147483647",
        ]);
        format!("{}[{index}]", self.pick(&["a", "b", "c"]))
    }

    fn value(&mut self, depth: u32) -> String {
        if depth == 0 {
            let plain = self.pick(&["i", "j", "k", "3", "x", "ints[i]"]);
            return if self.random.u32(..3) > 0 { self.element() } else { plain.into() };
        }
        let (x, y) = (self.value(depth - 1), self.value(depth - 1));
        let is_float = matches!(self.ty, "float" | "double");
        match self.random.u32(..10) {
            0 => format!("Math.{}({x}, {y})", self.pick(&["min", "max"])),
            1 => format!("{}({x})", self.pick(&["-", "Math.abs", "(short)", "(char)", "(long)"])),
            2 if is_float => format!("({x} / (x + 0.5f))"),
            2 => format!("({x} {} k)", self.pick(&["<<", ">>", ">>>"])),
            3 if !is_float => format!("({x} {} ~{y})", self.pick(&["&", "|", "^"])),
            5 => format!("({x} {} {y} ? x : 1)", self.pick(&["<", ">=", "==", "!="])),
            4 => format!("({} ? {x} : {y})", self.test()),
            _ => format!("({x} {} {y})", self.pick(&["+", "-", "*"])),
        }
    }

    fn test(&mut self) -> String {
        let (x, y) = (self.element(), self.element());
        match self.random.u32(..4) {
            0 => format!("i > 0 && {x} < {y}"),
            1 => format!("{x} == 3 || j < n && {y} > 9"),
            2 => format!("!(isSmall({x}, i) || isSmall(k, {y}))"),
            _ => format!("{x} > {y}"),
        }
    }

    fn stmt(&mut self) -> String {
        let depth = self.random.u32(..3);
        let value = self.value(depth);
        match self.random.u32(..16) {
            0..7 => format!("{} = ({}) {value};", self.element(), self.ty),
            7 | 8 => format!("wide {}= (long) {value};", self.pick(&["+", "^", "|"])),
            9 => format!("total = total + (int) {value} + ints[i];"),
            10 => format!("total = Math.{}((int) {value}, total);", self.pick(&["min", "max"])),
            11 => format!("flags[i] = {};", self.pick(&["k > 0", "flags[i + 4]", "!flags[i]"])),
            12 => {
                format!("if ({}) {}", self.test(), self.pick(&["break;", "continue;", "total++;"]))
            }
            13 => format!("if ({}) {} else {}", self.test(), self.stmt(), self.stmt()),
            14 => format!("if ({}) throw new Error(\"at \" + i);", self.pick(&["j > 30", "i < k"])),
            _ => "total += TEXT.charAt(i + k);".into(),
        }
    }

    /// A loop, and calls of it with every kind of argument.
    fn method(&mut self, number: usize) -> String {
        self.ty = self.pick(&TYPES);
        let header = self.usually(&[
            "int i = from, j = k; i < n; i++, j++",
            "int i = from, j = 0; i <= n && j < 20; i++, j += 2",
            "int i = from, j = n; i < a.length; i += 3, j--",
            "int i = n - 1, j = from; i >= from; i--, j++",
            "int i = from, j = n; i < j; i++, j--",
            "int i = from, j = 2147483630; i < n && j > 0; i++, j++",
            "int i = from, j = -2147483630; i < n && j < 0; i++, j--",
        ]);
        let (ty, body): (_, String) =
            (self.ty, (0..self.random.usize(1..3)).map(|_| self.stmt()).collect());
        format!(
            "static long m{number}({ty}[] a, {ty}[] b, {ty}[] c, int from, int n, int k, {ty} x) {{
                int total = k; long wide = n; int[] ints = Test.ints; boolean[] flags = Test.flags;
                for ({header}) {{ {body} }}
                return total * 31 + wide;
            }}
            static void t{number}() {{
                for (int run = 0; run < 60; run++) {{
                    {ty}[] a = new {ty}[60], b = run % 3 == 0 ? a : new {ty}[30 + run];
                    for (int i = 0; i < 60; i++) a[i] = ({ty}) next();
                    for (int i = 0; i < b.length; i++) b[i] = ({ty}) (next() >> run);
                    try {{
                        note(m{number}(a, b, run == 7 ? null : run % 4 == 0 ? a : b, next() % 3 + 1,
                            run + next() % 9, next() % 5 + 2, ({ty}) run));
                    }} catch (ArrayIndexOutOfBoundsException | Error e) {{
                        note(e.getMessage().hashCode());
                    }} catch (RuntimeException e) {{
                        note(e.getClass().getName().hashCode());
                    }}
                    for ({ty} item : a) note(Double.doubleToLongBits(item) + (long) item);
                    for ({ty} item : b) note(Double.doubleToLongBits(item) + (long) item);
                }}
                report({number});
            }}\n"
        )
    }
}

const PRELUDE: &str = "
    static final String TEXT = \"Pack my box with five dozen liquor jugs, please.\";
    static int[] ints = new int[55];
    static boolean[] flags = new boolean[58];
    static int seed;
    static long hash;
    static int next() { return (seed = seed * 1103515245 + 12345) >> 7; }
    static void note(long value) { hash = hash * 1000003 + value + (value >>> 32); }
    static boolean isSmall(double a, double b) { if (a < -99) return false; return a < b; }
    static void report(int method) {
        for (int i = 0; i < ints.length; i++) {
            note(flags[i] ? i : 0);
            flags[i] = (ints[i] = next()) > 0;
        }
        System.out.println(method + \" \" + hash);
        hash = 0;
    }
";

#[test]
fn the_jvm_agrees() {
    for seed in seeds() {
        let mut generator = Generator { random: Rng::with_seed(seed), ty: "int" };
        let methods: String = (0..METHODS).map(|number| generator.method(number)).collect();
        let calls: String = (0..METHODS).map(|number| format!("t{number}();")).collect();
        let source = crate::program(&format!("{PRELUDE}{methods}"), &calls);
        assert_the_jvm_agrees(&source, crate::Setup::default(), seed);
    }
}
