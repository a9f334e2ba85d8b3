//! Each limit in `docs/limits.md` is refused by name, within caps on memory and time.

use std::fs::{self, File};

use crate::fuzz::sealed::{self, Checkpoint};
use crate::harness::{Scratch, read, root};

/// Far more than any of these takes, and far less than a search or a copy without a limit would.
const SECONDS: u32 = 30;

#[track_caller]
fn refuses(scratch: &Scratch, command: &str, reason: &str) {
    let refusal = scratch.jubic_capped(SECONDS, &Vec::from_iter(command.split(' '))).refusal();
    let opening = &refusal[..refusal.floor_char_boundary(600)];
    assert!(refusal.contains(reason) && refusal.len() < 10_000, "{command}: {opening}");
}

fn program(members: &str, main: &str) -> Scratch {
    let main = format!(
        "public static void main(String[] args) throws Exception {{ int x = args.length;\n{main}\n}}"
    );
    Scratch::with("a.jubi", format!("class A {{\n{members}\n{main} }}"))
}

fn nested(depth: usize, [open, innermost, close]: [&str; 3]) -> String {
    [&open.repeat(depth), innermost, &close.repeat(depth)].concat()
}

/// It takes no room on the disk.
fn hollow_file(scratch: &Scratch, name: &str, start: &[u8], length: u64) {
    scratch.write(name, start);
    File::options().write(true).open(scratch.path(name)).unwrap().set_len(length).unwrap();
}

#[test]
fn files_that_are_too_large() {
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    for (command, name) in [("run", "a.jubi"), ("sim", "a.ubi"), ("sim", "a.asm"), ("sim", "a.hw")]
    {
        hollow_file(&scratch, name, b"", 1 << 34);
        refuses(&scratch, &format!("{command} {name}"), "larger than 256 MiB");
    }
    hollow_file(&scratch, "a.jubi", b"", (16 << 20) + 1);
    refuses(&scratch, "check a.jubi", "larger than 16 MiB");
    hollow_file(&scratch, "a.toml", b"", (64 << 10) + 1);
    refuses(&scratch, "sim add.asm --chip a.toml", "larger than 64 KiB");
    scratch.write("a.asm", "\n".repeat(8_000_001));
    refuses(&scratch, "sim a.asm", "over 8000000");
}

const NESTED_STATEMENTS: [[&str; 3]; 4] = [
    ["{", "x++;", "}"],
    ["if (x < 9) { x++;", "", "}"],
    ["do {", "x++;", "} while (x < 0);"],
    ["try { x++; } finally {", "", "}"],
];
const NESTED_EXPRESSIONS: [[&str; 3]; 3] =
    [["(x + ", "x", ")"], ["Math.abs(", "x", ")"], ["new int[] {", "x", "}[0]"]];
const CHAINS: [[&str; 3]; 4] =
    [["", "x", " + x"], ["~", "x", ""], ["x == 1 ? 2 : ", "x", ""], ["(int) ", "x", ""]];

#[test]
fn code_that_is_nested_too_deeply() {
    let expressions = NESTED_EXPRESSIONS.iter().map(|&form| nested(501, form));
    let chains = CHAINS.iter().map(|&form| nested(10_001, form));
    let statements = (expressions.chain(chains).map(|it| format!("x = {it};")))
        .chain(NESTED_STATEMENTS.map(|form| nested(501, form)))
        .chain(
            [["while (x < 5) ", "x++;", ""], ["do ", "x++;", " while (x < 5);"]]
                .map(|form| nested(501, form)),
        );
    for statement in statements {
        refuses(&program("", &statement), "check a.jubi", "J0113");
    }
    let scratch = Scratch::with("a.asm", format!(".const c = {}", nested(66, ["(", "1", ")"])));
    refuses(&scratch, "sim a.asm", "A0113");
    scratch.write("a.toml", format!("pes = {}", nested(20_000, ["[", "1", "]"])));
    refuses(&scratch, "sim a.asm --chip a.toml", "A0150");
}

#[test]
fn code_just_within_those_limits_runs() {
    let statements = NESTED_STATEMENTS.map(|form| nested(495, form)).into_iter();
    let expressions = NESTED_EXPRESSIONS.map(|form| format!("x = {};", nested(495, form)));
    let chain = format!("x = {};", nested(9990, CHAINS[0]));
    for statement in statements.chain(expressions).chain([chain]) {
        let scratch = program("", &format!("{statement} System.out.println(x);"));
        scratch.jubic_capped(SECONDS, &["run", "a.jubi"]).expect_status(0);
    }
}

#[test]
fn short_sources_that_stand_for_very_much() {
    let lines = |count, line: fn(usize) -> String| String::from_iter((1..count).map(line));
    let classes = lines(300, |n| format!("static class C{n} extends C{} {{}}\n", n - 1));
    refuses(&program(&(classes + "static class C0 {}"), ""), "check a.jubi", "256");

    let pair = "static class P<A, B> {} static <T> P<T, T> two(T t) { return null; }";
    let doubling = lines(40, |n| format!("var v{n} = two(v{});\n", n - 1));
    refuses(&program(pair, &format!("var v0 = \"\"; {doubling}")), "check a.jubi", "1000");

    let calls =
        lines(40, |n| format!("static int f{n}(int x) {{ return f{0}(f{0}(x)); }}\n", n - 1));
    let kernel = "int a[4]; #jubi parallelfor (int i = 0; i < 4; i++) a[i] = f39(i);";
    let scratch = program(&(calls + "static int f0(int x) { return x * x + 1; }"), kernel);
    refuses(&scratch, "check a.jubi", "J0309");
}

#[test]
fn arrays_that_are_too_large() {
    for statement in [
        "long[] a = new long[Integer.MAX_VALUE + x];",
        "byte a[70000 + x][70000];",
        "byte a[Integer.MAX_VALUE + x][Integer.MAX_VALUE][Integer.MAX_VALUE];",
    ] {
        let scratch = program("", &format!("{statement} System.out.println(a.hashCode());"));
        refuses(&scratch, "run a.jubi", "OutOfMemoryError");
    }
    let kernel = "int a[2000000000]; #jubi parallelfor (int i = 0; i < a.length; i++) a[i] = i;";
    refuses(&program("", kernel), "compile a.jubi", "J0310");
    let picture = "Output.picture(\"a.png\", 65536, 65536, new int[0]);";
    refuses(&program("", picture), "run a.jubi --out out", "do not make a picture");
}

#[test]
fn npy_headers_that_claim_too_much() {
    let scratch = program("", "Data.file(\"a.npy\");");
    let with_shape = |shape: &str| {
        let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n");
        [b"\x93NUMPY\x02\x00", &(header.len() as u32).to_le_bytes()[..], header.as_bytes()].concat()
    };
    for (file, reason) in [
        (with_shape("(2000000000,)"), "promises 16000000000 bytes"),
        (with_shape("(4294967296, 4294967296)"), "over 2147483647 elements"),
        (with_shape(&nested(1000, ["(", "1,", ")"])), "over 5 deep"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "the limit is 65536"),
    ] {
        scratch.write("a.npy", file);
        refuses(&scratch, "run a.jubi", reason);
    }
    hollow_file(&scratch, "a.npy", &with_shape("(1,)"), 1 << 34);
    refuses(&scratch, "run a.jubi", "larger than 2000 MiB");
}

#[test]
fn binaries_that_claim_too_much() {
    let mut clean = fs::read(root().join("ubi-asm/tests/asm/version1.hw")).unwrap();
    let (no_chip, no_pes, billions) = ([0], [0], [0xff, 0xff, 0xff, 0xff, 0x0f]);
    let variables = sealed::binary(&clean, |_| [&no_chip[..], &no_pes, &billions].concat());
    refuses(&Scratch::with("a.hw", variables), "sim a.hw", "cannot be decoded");
    clean[12..20].fill(0xff);
    refuses(&Scratch::with("a.hw", clean), "sim a.hw", "cut short");
}

#[test]
fn checkpoints_that_claim_too_much() {
    let scratch = program("", "");
    scratch.jubic(&["run", "a.jubi", "--checkpoint", "ck"]).printed();
    let clean = fs::read(scratch.path("ck")).unwrap();
    let mut zeros = Checkpoint::open(&clean);
    zeros.program = vec![0; 9 << 20];
    scratch.write("ck", zeros.seal(1));
    refuses(&scratch, "run --resume ck", "does not unpack into 8 MiB");

    let mut places = Checkpoint::open(&clean);
    places.state.splice(2..3, [0xff, 0xff, 0xff, 0xff, 0x07]);
    scratch.write("ck", places.seal(0));
    refuses(&scratch, "run --resume ck", "ends too soon");

    hollow_file(&scratch, "ck", &clean, 1 << 34);
    refuses(&scratch, "run --resume ck", "added to");
}
