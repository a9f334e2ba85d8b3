//! Sources of a given number of lines, in the shapes that people and generators write.

/// What a source holds, which decides the commands that it goes through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Host,
    Kernels,
    Mistakes,
    Assembly,
}

pub struct Shape {
    pub name: &'static str,
    pub kind: Kind,
    pub write: fn(lines: usize) -> String,
}

macro_rules! shapes {
    ($($kind:ident: $($write:ident)+;)+) => {
        pub const SHAPES: &[Shape] =
            &[$($(Shape { name: stringify!($write), kind: Kind::$kind, write: $write }),+),+];
    };
}

shapes! {
    Host: classes subclasses lambdas methods fields call_chain virtual_chain inheritance statements
        locals objects branches loops whiles local_loops tries blocking else_ifs choices switch_cases
        string_cases switch_values continues numbers strings concatenations constants;
    Kernels: kernels kernel_methods kernel_statements kernel_branches kernel_else_ifs kernel_cases
        kernel_continues kernel_locals kernel_arrays kernel_loops kernel_table;
    Mistakes: unknown_names wrong_types syntax_errors races kernel_mistakes;
    Assembly: instructions labels data;
}

/// One chain of `else if` or `+` has a stated limit, so a long source holds several.
const CHAINS: usize = 50;

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

/// `x` is unknown to the compiler, and is printed so that no code is dead.
fn program(members: &str, statements: &str) -> String {
    format!(
        "import jade.core.Agent;\nclass Main extends Agent {{\n{members}\n\
         protected void setup() {{\nint x = getLocalName().length();\nint[] a = new int[64];\n\
         {statements}\nSystem.out.println(x + a[1]);\n}}\n}}\n"
    )
}

/// A kernel that takes `v` from an array and puts it back.
fn kernel(statements: &str) -> String {
    format!(
        "#jubi parallelfor (int i = 0; i < 64; i++) {{\nint v = a[i];\n{statements}a[i] = v;\n}}\n"
    )
}

/// Calls `f0` to `f{count - 1}`, a hundred to a method.
fn called(count: usize, members: &str, call: impl Fn(usize) -> String) -> String {
    let groups = count.div_ceil(100);
    let callers = each(groups, |group| {
        let calls: String = (group * 100..count.min(group * 100 + 100)).map(&call).collect();
        format!("static int group{group}(int x, int[] a) {{ {calls} return x; }}")
    });
    program(&format!("{members}{callers}"), &each(groups, |n| format!("x = group{n}(x, a);")))
}

fn classes(lines: usize) -> String {
    let members = each(lines / 5, |n| {
        format!(
            "static class C{n} {{\nint v;\nC{n}(int v) {{ this.v = v; }}\n\
             int f() {{ return v * 3 + {n}; }}\n}}"
        )
    });
    called(lines / 5, &members, |n| format!("x = new C{n}(x).f();"))
}

fn subclasses(lines: usize) -> String {
    let members = each(lines / 5, |n| {
        format!(
            "static class C{n} implements Step {{\npublic int f(int x) {{\n\
             return last.g(x) + {n};\n}}\npublic int g(int x) {{ return x ^ {n}; }} }}"
        )
    });
    let step = "interface Step { int f(int x); int g(int x); }\nstatic Step last;\n";
    called(lines / 5, &format!("{step}{members}"), |n| format!("last = new C{n}(); x = last.f(x);"))
}

fn lambdas(lines: usize) -> String {
    let members = each(lines / 5, |n| {
        format!("static Step f{n}(int y) {{\nreturn x -> {{\nreturn x * y + {n};\n}};\n}}")
    });
    let members = format!("interface Step {{ int f(int x); }}\n{members}");
    called(lines / 5, &members, |n| format!("x = f{n}(x).f(x);"))
}

fn methods(lines: usize) -> String {
    let members = each(lines / 5, |n| {
        format!(
            "static int f{n}(int x, int[] a) {{\nfor (int i = 0; i < 4; i++)\n\
             x += a[(x + i) & 63] + {n};\nreturn x;\n}}"
        )
    });
    called(lines / 5, &members, |n| format!("x = f{n}(x, a);"))
}

fn fields(lines: usize) -> String {
    let members = each(lines / 2, |n| format!("static int s{n} = {n};\nint f{n} = s{n} + 1;"));
    program(&members, "x += f1;")
}

fn call_chain(lines: usize) -> String {
    let count = lines / 3;
    let members =
        each(count, |n| format!("static int[] f{n}(int[] a) {{\nreturn f{}(a);\n}}", n + 1));
    let last = format!("static int[] f{count}(int[] a) {{ return a; }}");
    program(&(members + &last), &format!("a = f0(a);\n{}", kernel("v++;\n")))
}

/// Lines of descent of a hundred classes each.
fn virtual_chain(lines: usize) -> String {
    let members = each(lines / 5, |n| {
        let next = if n == 0 { "x".into() } else { format!("new C{}().f(x)", n - 1) };
        format!("static class C{n} {{\nint f(int x) {{\nreturn x > 0 ? x : {next} + 1;\n}}\n}}")
    });
    program(&members, &format!("x += new C{}().f(1);\n{}", lines / 5 - 1, kernel("v++;\n")))
}

fn inheritance(lines: usize) -> String {
    let members = each(lines / 5, |n| {
        let (parent, inherited) = match n % 100 {
            0 => (String::new(), "x"),
            _ => (format!("extends C{}", n - 1), "super.f(x)"),
        };
        format!(
            "static class C{n} {parent} {{\nint v{n} = {n};\n\
             int f(int x) {{ return {inherited} + g{n}(); }}\nint g{n}() {{ return v{n}; }}\n}}"
        )
    });
    called(lines / 5, &members, |n| format!("x = new C{n}().f(x);"))
}

fn statements(lines: usize) -> String {
    program("", &each(lines, |n| format!("x = x * 31 + a[{}]; a[x & 63] += {n};", n % 64)))
}

fn locals(lines: usize) -> String {
    let declared = each(lines / 2, |n| format!("int v{n} = a[(x + {n}) & 63];"));
    program("", &(declared + &each(lines / 2, |n| format!("x = x * 3 + v{n};"))))
}

fn objects(lines: usize) -> String {
    let list = "java.util.List<String> all = new java.util.ArrayList<>();\n";
    let made = each(lines / 2, |n| format!("String s{n} = \"s\" + (x + {n});\nall.add(s{n});"));
    program("", &format!("{list}{made}x += all.size();"))
}

fn branches(lines: usize) -> String {
    let statements = each(lines / 2, |n| {
        format!("int v{n} = x + {n};\nif ((x & {n}) == 1) x += v{n}; else a[x & 63]++;")
    });
    program("", &statements)
}

fn loops(lines: usize) -> String {
    let statements = each(lines / 4, |n| {
        format!("for (int i = 0; i < a.length; i++) {{\na[i] += x;\nx += a[i] ^ {n};\n}}")
    });
    program("", &statements)
}

fn whiles(lines: usize) -> String {
    program("", &each(lines / 3, |n| format!("while (x < {n}) {{\nx += a[x & 63] + 2;\n}}")))
}

fn local_loops(lines: usize) -> String {
    let statements = each(lines / 4, |n| {
        format!("int v{n} = 0;\nfor (int i = 0; i < a.length; i++)\nv{n} += a[i];\na[1] += v{n};")
    });
    program("", &statements)
}

fn tries(lines: usize) -> String {
    let statements = each(lines / 5, |n| {
        format!("try {{\nx += {n} / a[x & 63];\n}} catch (ArithmeticException e) {{\nx++;\n}}")
    });
    program("", &statements)
}

fn blocking(lines: usize) -> String {
    program("", &each(lines / 2, |n| format!("x += a[x & 63] + {n};\ndoWait(1);")))
}

fn chains(lines: usize, variable: &str) -> String {
    each(CHAINS, |_| {
        let arm = |n| format!("if ({variable} == {n})\n{variable} = {variable} * 3 + {n}; else");
        each(lines / CHAINS / 2, arm) + &format!("{variable}++;")
    })
}

fn else_ifs(lines: usize) -> String {
    program("", &chains(lines, "x"))
}

fn choices(lines: usize) -> String {
    let chain =
        |_| format!("x =\n{}x + 1;", each(lines / CHAINS, |n| format!("x == {n} ? x * {n} :")));
    program("", &each(CHAINS, chain))
}

fn switch_values(lines: usize) -> String {
    let cases = each(lines, |n| format!("case {n} -> x * {n};"));
    program("", &format!("x += switch (x) {{\n{cases}default -> 0;\n}};"))
}

fn switch_cases(lines: usize) -> String {
    let cases = each(lines, |n| format!("case {}: x = x * {n} + a[{}]; break;", 3 * n, n % 64));
    program("", &format!("switch (x) {{\n{cases}}}"))
}

fn string_cases(lines: usize) -> String {
    let cases = each(lines, |n| format!("case \"key{n}\" -> x += {n};"));
    program("", &format!("switch (\"key\" + x) {{\n{cases}}}"))
}

fn continues(lines: usize) -> String {
    let tests = each(lines, |n| format!("if (a[i] + x == {n}) {{ x += {n}; continue; }}"));
    program("", &format!("for (int i = 0; i < a.length; i++) {{\n{tests}}}"))
}

fn table(lines: usize) -> String {
    each(lines, |n| format!("{n}, {}, {}, -{n},", n * 7 % 1000, n % 13))
}

fn numbers(lines: usize) -> String {
    program(&format!("static final int[] TABLE = {{\n{}}};", table(lines)), "x += TABLE[x];")
}

fn strings(lines: usize) -> String {
    let rows = each(lines, |n| format!("{{\"name {n}\", \"value {n}\"}},"));
    program(&format!("static final String[][] TABLE = {{\n{rows}}};"), "x += TABLE[x][1].length();")
}

fn concatenations(lines: usize) -> String {
    let chains = each(CHAINS, |_| {
        let parts = each(lines / CHAINS, |n| format!("+ \"part {n}\" + x"));
        format!("x = (\"\"\n{parts}).length();")
    });
    program("", &chains)
}

fn constants(lines: usize) -> String {
    let (names, cases) = (
        each(lines / 2, |n| format!("K{n},")),
        each(lines / 2, |n| format!("case K{n} -> x += {n};")),
    );
    program(&format!("enum Key {{\n{names}}}"), &format!("switch (Key.values()[x]) {{\n{cases}}}"))
}

fn kernels(lines: usize) -> String {
    program("", &each(lines / 10, |n| kernel(&each(5, |k| format!("v = v * 3 + {};", n + k)))))
}

fn kernel_methods(lines: usize) -> String {
    let members = each(lines / 10, |n| {
        let body = kernel(&each(4, |k| format!("v = v * 3 + {};", n + k)));
        format!("static void f{n}(int[] a) {{\n{body}}}")
    });
    called(lines / 10, &members, |n| format!("f{n}(a);"))
}

fn kernel_statements(lines: usize) -> String {
    program("", &kernel(&each(lines, |n| format!("v += v >> {} ^ {n};", n % 5 + 1))))
}

fn kernel_branches(lines: usize) -> String {
    program("", &kernel(&each(lines / 2, |n| format!("if (v > {n})\nv -= {n};"))))
}

fn kernel_else_ifs(lines: usize) -> String {
    program("", &kernel(&chains(lines, "v")))
}

fn kernel_cases(lines: usize) -> String {
    let cases = each(lines / 3, |n| format!("case {}:\nv ^= {n};\nbreak;", 3 * n));
    program("", &kernel(&format!("switch (v) {{\n{cases}}}\n")))
}

fn kernel_continues(lines: usize) -> String {
    let tests = each(lines / 4, |n| format!("if (v == {n}) {{\na[i] = v ^ {n};\ncontinue;\n}}"));
    program("", &kernel(&tests))
}

fn kernel_locals(lines: usize) -> String {
    let declared = each(lines / 2, |n| format!("int v{n} = v * {n} ^ i;"));
    program("", &kernel(&(declared + &each(lines / 2, |n| format!("v = v + v{n} >> 1;")))))
}

fn kernel_arrays(lines: usize) -> String {
    let declared = each(lines / 5, |n| format!("int[] a{n} = new int[64];"));
    let updates = each(lines / 5, |n| format!("v += a{n}[i];\nv ^= {n};\nv >>= 1;\na{n}[i] = v;"));
    program("", &(declared + &kernel(&updates)))
}

fn kernel_loops(lines: usize) -> String {
    let loops = each(lines / 3, |n| format!("for (int k = 0; k < (v & 3); k++) {{\nv += {n};\n}}"));
    program("", &kernel(&loops))
}

fn kernel_table(lines: usize) -> String {
    let members = format!("static final int[] TABLE = {{\n{}}};", table(lines));
    program(&members, &kernel("v = TABLE[v & 1023];\n"))
}

fn unknown_names(lines: usize) -> String {
    let members = each(lines / 2, |n| format!("int known{n};"));
    program(&members, &each(lines / 2, |n| format!("x += unknown{n};")))
}

fn wrong_types(lines: usize) -> String {
    program("", &each(lines, |n| format!("int v{n} = \"{n}\";")))
}

fn syntax_errors(lines: usize) -> String {
    program("", &each(lines, |n| format!("x = x + * {n};")))
}

fn races(lines: usize) -> String {
    program("", &each(lines / 5, |n| kernel(&format!("v += a[(i + {}) & 63];\n", n + 1))))
}

fn kernel_mistakes(lines: usize) -> String {
    program("", &kernel(&each(lines, |n| format!("System.out.println({n});"))))
}

fn instructions(lines: usize) -> String {
    each(lines, |n| format!("add r{}", n % 8))
}

fn labels(lines: usize) -> String {
    each(lines / 2, |n| format!("at{n}:\njump at{}", (n + 1) % (lines / 2)))
}

fn data(lines: usize) -> String {
    each(lines, |n| format!(".const c{n} = {n}"))
}
