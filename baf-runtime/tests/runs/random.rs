//! Random methods that mix loops, exceptions, objects and pauses. A pause must change nothing,
//! whether it returns at once or blocks, and however often the collector runs.

use std::process::Command;

use fastrand::Rng;

use crate::{Setup, run};

const METHODS: usize = 12;

const PRELUDE: &str = "
    static class Box {
        int n; Box next;
        Box(int n, Box next) { this.n = n; this.next = next; }
        int get() { return n; }
    }
    static class Slow extends Box {
        Slow(int n, Box next) { super(n, next); }
        int get() { pause(); return n + 1; }
    }
    static int fuel, seen;
    static int[][] grid = {{1, 2}, {3, 4}, {5, 6}, {7}};
    static Box shared = new Box(1, null);
    static int paused(int n) { pause(); return n; }
    static Box paused(Box box) { pause(); return box; }
    static double half(long n) { pause(); return n / 2.0; }
";

struct Generator {
    random: Rng,
    /// Only earlier methods are called, so that every call ends.
    method: usize,
    names: usize,
    loops: Vec<usize>,
}

impl Generator {
    fn pick(&mut self, from: &[&'static str]) -> &'static str {
        from[self.random.usize(..from.len())]
    }

    fn int(&mut self, depth: u32) -> String {
        let mut int = || self.int(depth - 1);
        if depth == 0 {
            return self
                .pick(&["a", "b", "3", "seen", "p.n", "shared.n", "own.n", "(int) w"])
                .into();
        }
        let (x, y) = (int(), int());
        match self.random.u32(..13) {
            0 => format!("paused({x})"),
            1 => format!("{}.get()", self.object(depth - 1)),
            2 => format!("list[({x}) & 3]"),
            3 => format!("(int) half(w + {x})"),
            4 if self.method > 0 => {
                format!("m{}({x}, {})", self.random.usize(..self.method), self.object(depth - 1))
            }
            5 => format!("({x} < {y} ? a : b)"),
            6 => format!("({x} / (({y}) & 7))"),
            7 => format!("new Box({x}, q).n"),
            8 => format!("grid[({x}) & 3][({y}) & 1]"),
            _ => format!("({x} {} {y})", self.pick(&["+", "-", "^", "* 31 +"])),
        }
    }

    fn object(&mut self, depth: u32) -> String {
        match self.random.u32(..if depth == 0 { 1 } else { 6 }) {
            0 => self.pick(&["p", "q", "shared", "p", "q", "q.next"]).into(),
            1 | 2 => format!("paused({})", self.object(depth - 1)),
            _ => {
                let class = self.pick(&["Box", "Slow"]);
                format!("new {class}({}, {})", self.int(depth - 1), self.object(depth - 1))
            }
        }
    }

    fn block(&mut self, depth: u32) -> String {
        let stmts: String = (0..self.random.usize(1..4)).map(|_| self.stmt(depth)).collect();
        format!("{{ {stmts} }}\n")
    }

    fn stmt(&mut self, depth: u32) -> String {
        self.names += 1;
        let (name, size) = (self.names, self.random.u32(..3));
        let (int, test) = (self.int(size), format!("({} & 1) == 0", self.int(1)));
        match self.random.u32(..if depth == 0 { 7 } else { 13 }) {
            0..3 => format!(
                "{} += {int};",
                self.pick(&["a", "b", "w", "seen", "q.n", "own.n", "list[1]"])
            ),
            3 | 4 => format!("{} = {};", self.pick(&["p", "q", "own.next"]), self.object(size)),
            5 if self.random.bool() => format!("grid[a & 3] = new int[] {{b, {int}}};"),
            5 => "if (own.next != null) q = own.next;".into(),
            6 => match self.random.choice(&self.loops).copied() {
                Some(label) => {
                    format!("if ({test}) {} l{label};", self.pick(&["break", "continue"]))
                }
                None => format!("if ({test} && a % 3 == 0) return {int};"),
            },
            7 => format!("if ({test}) {} else {}", self.block(depth - 1), self.block(depth - 1)),
            8..11 => {
                self.loops.push(name);
                let body = self.block(depth - 1);
                self.loops.pop();
                format!(
                    "l{name}: for (int i{name} = 0; i{name} < 3; i{name}++) {{ a += i{name}; {body} }}"
                )
            }
            11 => {
                let (body, handler) = (self.block(depth - 1), self.block(depth - 1));
                format!("try {body} catch (RuntimeException e{name}) {handler}")
            }
            _ => format!("try {} finally {}", self.block(depth - 1), self.block(0)),
        }
    }

    fn method(&mut self, method: usize) -> String {
        self.method = method;
        format!(
            "static int m{method}(int a, Box p) {{
                if (fuel-- < 0) return a;
                int b = 7; long w = a * 99L; int[] list = {{1, 2, 3, a}};
                Box q = new Slow(a, p), own = new Box(b, null);
                {} {}
                return a + b + (int) w + list[1] + own.n + q.n;
            }}\n",
            self.block(3),
            self.block(2)
        )
    }
}

/// The members of a class whose `all` calls each method and prints what comes of it.
fn members(seed: u64) -> String {
    let mut generator =
        Generator { random: Rng::with_seed(seed), method: 0, names: 0, loops: Vec::new() };
    let methods: String = (0..METHODS).map(|method| generator.method(method)).collect();
    let call = |method| {
        format!(
            "fuel = 9; try {{ System.out.println(m{method}(n, new Box(n, shared)) + \" \" + seen); }}
            catch (RuntimeException e) {{ System.out.println(e.getClass().getName()); }}\n"
        )
    };
    let calls: String = (0..METHODS).map(call).collect();
    format!("{PRELUDE}{methods} static void all() {{ for (int n = 0; n < 3; n++) {{ {calls} }} }}")
}

fn never_blocking(seed: u64) -> String {
    crate::program(&format!("{} static void pause() {{}}", members(seed)), "all();")
}

fn blocking(seed: u64) -> String {
    format!(
        "class Test extends Agent {{ {}
            static Test self;
            static int wakers;
            static class Waker extends Agent {{ protected void setup() {{ self.doWake(); }} }}
            static void pause() {{ jubi.Runtime.startAgent(\"w\" + wakers++, new Waker(), null); self.doWait(); }}
            protected void setup() {{ self = this; all(); }}
        }}",
        members(seed)
    )
}

pub(crate) fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("JUBI_SEEDS").map_or(1, |count| count.parse().expect("a number of seeds"))
}

#[test]
fn blocking_and_collecting_change_nothing() {
    for seed in seeds() {
        let expected = run(&never_blocking(seed)).output();
        let returned = expected.lines().filter(|line| !line.starts_with("java.")).count();
        assert!(returned > METHODS, "only {returned} calls return");
        assert_eq!(Setup::stressed().run(&blocking(seed)).output(), expected, "seed {seed}");
    }
}

#[test]
fn the_jvm_agrees() {
    seeds().for_each(|seed| assert_the_jvm_agrees(&never_blocking(seed), Setup::stressed(), seed));
}

pub(crate) fn assert_the_jvm_agrees(source: &str, setup: Setup, seed: u64) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Test.java");
    std::fs::write(&file, source).unwrap();
    let Ok(java) = Command::new("java").arg("-XX:TieredStopAtLevel=1").arg(&file).output() else {
        return eprintln!("skipped: there is no `java`");
    };
    assert!(java.status.success(), "{}", String::from_utf8_lossy(&java.stderr));
    let (ours, expected) = (setup.run(source).output(), String::from_utf8_lossy(&java.stdout));
    assert_eq!(ours.lines().zip(expected.lines()).find(|(a, b)| a != b), None, "seed {seed}");
    assert_eq!(ours.len(), expected.len(), "seed {seed}");
}
