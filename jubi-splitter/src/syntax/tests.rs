use codespan_reporting::term;
use jubi_ir::Sources;

use super::ast::*;
use super::*;

/// `javac` accepts this file.
const EVERY_FORM: &str = include_str!("fixtures/EveryForm.java");
const ADDITIONS: &str = include_str!("fixtures/additions.jubi");

fn rendered(text: &str, diagnostics: &[Diagnostic]) -> String {
    let mut sources = Sources::new();
    sources.add("test.jubi".into(), text.into());
    let render =
        |diagnostic| term::emit_into_string(&term::Config::default(), &sources, diagnostic);
    diagnostics.iter().map(|diagnostic| render(diagnostic).unwrap()).collect()
}

fn statements(text: &str) -> Vec<Stmt> {
    let (file, diagnostics) = parse_ubi(0, text);
    assert_eq!(rendered(text, &diagnostics), "");
    file.stmts
}

/// The expression's text, with the extent of each operator marked by braces.
fn grouped(expr: &Expr, text: &str) -> String {
    let children: Vec<&Expr> = match &expr.kind {
        ExprKind::Binary { left, right, .. } => vec![left, right],
        ExprKind::Assign { target, value, .. } => vec![target, value],
        ExprKind::Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
        ExprKind::Unary { operand, .. }
        | ExprKind::Cast { operand, .. }
        | ExprKind::InstanceOf { operand, .. }
        | ExprKind::Step { target: operand, .. }
        | ExprKind::Lambda { body: LambdaBody::Expr(operand), .. } => vec![operand],
        ExprKind::Call(call) => call.args.iter().collect(),
        _ => return text[expr.span.range()].into(),
    };
    let mut result = String::from("{");
    let mut at = expr.span.start as usize;
    for child in children {
        result += &text[at..child.span.start as usize];
        result += &grouped(child, text);
        at = child.span.end as usize;
    }
    result + &text[at..expr.span.end as usize] + "}"
}

fn returned(text: &str) -> Expr {
    match statements(text).remove(0).kind {
        StmtKind::Return(Some(value)) => value,
        other => panic!("{other:?}"),
    }
}

#[test]
fn operators_group_as_in_java() {
    for expected in [
        "{{a - b} - c}",
        "{a || {b && {c | {d ^ {e & {f == {g < {h << {i + {j * k}}}}}}}}}}",
        "{{{{a * b} + {c * d}} >> 2} >= e}",
        "{{{a + b} instanceof C<?> c} == {d instanceof E}}",
        "{a = {b += {c ? d : {e ? f : g}}}}",
        "{{-{a++}} * {~{--b}}}",
        "{(a) - b}",
        "{{(int) {-a}} + b}",
        "{(List<int[]>) (a)}",
        "{(Runnable) {() -> {f()}}}",
        "{a -> {(b, c) -> {a + b}}}",
        "{f({a < b}, {c > d})}",
        "{f({a < b}, {c > (d)})}",
        "{f({a < b}, {c < {d >> e}})}",
        "{{a < b} & {c > d}}",
        "{{a < b} ? {c > d} : e}",
        "{f(new Pair<b, c>(d))}",
        "{f({a.<b, c>d()})}",
        "{{in + out} + {uniform * shared}}",
    ] {
        let text = format!("return {};", expected.replace(['{', '}'], ""));
        assert_eq!(grouped(&returned(&text), &text), expected);
    }
}

#[test]
fn literals_have_javas_values() {
    let string = |text: &str| Literal::String(text.encode_utf16().collect());
    for (text, expected) in [
        ("0", Literal::Int(0)),
        ("0_17", Literal::Int(15)),
        ("0b1_01", Literal::Int(5)),
        ("0xFFFF_FFFF", Literal::Int(-1)),
        ("0x1f", Literal::Int(31)),
        ("9223372036854775807L", Literal::Long(i64::MAX)),
        ("1e3", Literal::Double(1000.0)),
        ("09.f", Literal::Float(9.0)),
        (".5e-1D", Literal::Double(0.05)),
        ("1.00000017881393432f", Literal::Float(1.000_000_1)),
        ("0x1.8p1", Literal::Double(3.0)),
        ("0x1p-1074", Literal::Double(f64::from_bits(1))),
        ("0x1.fffffffffffffp1023", Literal::Double(f64::MAX)),
        ("0x1.000001p0f", Literal::Float(1.0)),
        ("0x1.0000010000000000000000000000000001p0f", Literal::Float(1.0 + f32::EPSILON)),
        ("0x.000002P-126f", Literal::Float(f32::from_bits(1))),
        (r"'\''", Literal::Char(39)),
        (r"'\uud800'", Literal::Char(0xd800)),
        (r#""\377\400\0\s\\u0041é""#, string("\u{ff} 0\0 \\u0041é")),
        (
            "\"\"\" \r\n    a  \r\n\r\n      \"b\" \\\r\n    c\r\n   \"\"\"",
            string(" a\n\n   \"b\"  c\n"),
        ),
    ] {
        let value = returned(&format!("return {text};"));
        assert!(
            matches!(&value.kind, ExprKind::Literal(value) if *value == expected),
            "{text}: {value:?}"
        );
    }
}

#[test]
fn an_else_belongs_to_the_nearest_if() {
    let StmtKind::If { then, otherwise, .. } =
        statements("if (a) if (b) f(); else g();").remove(0).kind
    else {
        panic!()
    };
    assert!(otherwise.is_none() && matches!(then.kind, StmtKind::If { otherwise: Some(_), .. }));
}

#[test]
fn files_parse_however_they_were_saved() {
    for clean in [EVERY_FORM, ADDITIONS] {
        let saved =
            format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n").replace("    ", "\t"));
        for text in [clean, &saved] {
            assert_eq!(rendered(text, &parse(0, text).1), "");
        }
    }
}

#[test]
fn errors_are_worded_for_users() {
    let reports = include_str!("fixtures/errors.txt").split("\n\n").map(|text| {
        let diagnostics = parse(0, text).1;
        assert!(!diagnostics.is_empty(), "{text}");
        let lines = diagnostics.iter().map(|diagnostic| {
            let before = &text[..diagnostic.labels[0].range.start];
            let (line, column) =
                (before.split('\n').count(), before.rsplit('\n').next().unwrap().len() + 1);
            format!(
                "  => {line}:{column} {} {}\n",
                diagnostic.code.as_ref().unwrap(),
                diagnostic.message
            )
        });
        format!("{}\n{}\n", text.trim_end(), lines.collect::<String>())
    });
    insta::assert_snapshot!(reports.collect::<String>());
}

#[test]
fn long_chains_parse_and_endless_ones_are_refused() {
    let is_refused = |text: String| {
        let parser = std::thread::Builder::new().stack_size(64 << 20);
        let diagnostics = parser.spawn(move || parse_ubi(0, &text).1).unwrap().join().unwrap();
        assert!(diagnostics.iter().all(|diagnostic| diagnostic.code.as_deref() == Some("J0113")));
        !diagnostics.is_empty()
    };
    let chains: [fn(usize) -> String; 5] = [
        |n| format!("x = 1{};", " + a.f(1)".repeat(n)),
        |n| format!("{}f();", "if (a == 1) { f(); } else ".repeat(n)),
        |n| format!("x = {}1;", "- ".repeat(n)),
        |n| format!("x = {}1{};", "(".repeat(n / 4), ")".repeat(n / 4)),
        |n| format!("int{} x;", "[]".repeat(n)),
    ];
    for chain in chains {
        assert!(!is_refused(chain(1500)));
        assert!(is_refused(chain(20_000)));
    }
    assert!(!is_refused("while (a) { f(1, 2); } x = y + 1;".repeat(6000)));
    assert!(is_refused(" ".repeat(MAX_SOURCE_BYTES + 1)));
}

#[test]
fn mutated_sources_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let words: Vec<&str> = [EVERY_FORM, ADDITIONS]
        .iter()
        .flat_map(|text| text.split_inclusive(|c: char| !c.is_alphanumeric()))
        .collect();
    for _ in 0..400 {
        let mut mutant = words.clone();
        if random.u8(..4) == 0 {
            mutant = mutant[random.usize(..words.len() - 20)..][..20].to_vec();
        }
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..mutant.len());
            match random.bool() {
                true => mutant[at] = words[random.usize(..words.len())],
                false => _ = mutant.remove(at),
            }
        }
        let text = mutant.concat();
        rendered(&text, &parse(0, &text).1);
    }
}
