//! In these programs `‸` is the cursor, and `⁁` the declaration that it should lead to.

use jubi_ir::Sources;

use super::*;
use crate::check::tests::LIBRARY;

fn at<T>(marked: &str, ask: impl FnOnce(&mut Cursor) -> T) -> T {
    let marked = marked.replace('⁁', "");
    let mut sources = Sources::new();
    let file = sources.add("test.jubi".into(), marked.replace('‸', ""));
    let offset = marked.find('‸').expect("there is a cursor") as u32;
    let library = Vec::from_iter(LIBRARY.iter().map(|(path, text)| (&**path, &**text)));
    ask(&mut Cursor { sources: &mut sources, library: &library, files: &[file], file, offset })
}

fn symbol(marked: &str) -> Symbol {
    at(marked, |cursor| cursor.symbol()).unwrap_or_else(|| panic!("nothing in {marked}")).1
}

fn offered(marked: &str) -> Vec<String> {
    at(marked, |cursor| cursor.completions()).into_iter().map(|it| it.name).collect()
}

/// Statements in a method, with members before it and after.
fn in_method(code: &str) -> String {
    format!(
        "import java.util.*;
class Cell {{ int charge; private int secret; static int count; Cell next() {{ return this; }} }}
class A {{
    int early;
    void run(Cell cell, List<Cell> cells, int[] row) {{
        int before = 1;
        {code}
        int after = 2;
    }}
    Cell late() {{ return null; }}
}}"
    )
}

#[test]
fn names_lead_to_their_declarations() {
    for marked in [
        "class A { int x; int f(int ⁁x) { return ‸x; } }",
        "class A { int ⁁x; int f(int x) { return this.x‸; } }",
        "class A { int ⁁x; } class B extends A { int y = ‸x; }",
        "class A { void f(int i) {} void ⁁f(long l) {} void g() { ‸f(1L); } }",
        "class A { void ⁁f(int i) {} void f(long l) {} void g() { new A().‸f('c'); } }",
        "class A { void f() {} } class B extends A { void ⁁f() {} void g(B b) { b.‸f(); } }",
        "class A { A() {} ⁁A(int i) {} Object a = new ‸A(1); }",
        "class A { A() { ‸this(1); } ⁁A(int i) {} }",
        "class ⁁A { static class B { B() {} } Object b = new ‸A.B(); }",
        "class A { static class B { B(int i) {} ⁁B() {} } Object b = new A.‸B(); }",
        "class ⁁B {} class A<T> { A<B> a = new A<‸B>(); }",
        "enum E { X, ⁁Y } class A { void f(E e) { switch (e) { case ‸Y: } } }",
        "class A { Runnable f(int ⁁n) { return () -> f(‸n); } }",
        "class A { static void ⁁g() {} Runnable r = A::‸g; }",
        "record P(int ⁁x) { static int f(P p) { return p.‸x(); } }",
        "record ⁁‸P(int x) {}",
        "class A { void f(Object o) { if (o instanceof A ⁁a) f(‸a); } }",
        "class A { void f() { int a[4]; #jubi parallelfor (int ⁁i = 0; i < 4; i++) a[‸i] = 1; } }",
        "class A {\n  void ⁁f(int a, int b) {}\n  void g() {\n    ‸f(1,\n  }\n}",
        "class A {\n  int ⁁x;\n  void f() {\n    if (true) {\n  }\n  int y = ‸x;\n}",
        "class A {\n  int ⁁x;\n  String s = \"open;\n  int z;\n  int y = ‸x;\n}",
    ] {
        let wanted = marked.replace('‸', "").find('⁁').map(|at| at as u32);
        assert_eq!(symbol(marked).declared.map(|span| span.start), wanted, "{marked}");
    }
}

#[test]
fn signatures_have_the_types_of_their_use() {
    for (code, signature) in [
        ("cells.‸get(0);", "Cell get(int index)"),
        ("var ‸copy = new ArrayList<>(cells);", "ArrayList<Cell> copy"),
        ("cells.forEach(it -> ‸it.next());", "Cell it"),
        ("out short ‸w[4][2];", "out short[,] w"),
        ("final long big = 1L << 40; long b = ‸big;", "final long big = 1099511627776L"),
        ("before = Cell.‸count;", "static int count"),
    ] {
        assert_eq!(symbol(&in_method(code)).signature, signature);
    }
    let generic = "class B {} class ‸A<T extends B> extends B implements Runnable {}";
    assert_eq!(symbol(generic).signature, "class A<T extends B> extends B implements Runnable");
}

#[test]
fn a_declaration_has_its_own_comment_only() {
    for (members, comment) in [
        ("/**\n * One.\n *\n * Two.\n */\n@Deprecated\nint ‸f() {}", Some("One.\n\nTwo.")),
        ("// Far.\r\n\r\n// Near,\r\n// too.\r\n@Param static int ‸x = 1;", Some("Near,\ntoo.")),
        ("/** Beside. */ int ‸x;", Some("Beside.")),
        ("int ‸x; // In mV.", Some("In mV.")),
        ("int y; // In mV.\nint ‸x;", None),
        ("int y; /* In mV. */\nint ‸x;", None),
        ("String ‸url = \"http://a\";", None),
        ("/** Of f. */\nvoid f(int ‸x) {}", None),
    ] {
        let found = symbol(&format!("class A {{\n{members}\n}}")).comment;
        assert_eq!(found.as_deref(), comment, "{members}");
    }
}

#[test]
fn members_follow_a_dot_in_unfinished_code() {
    for code in [
        "cell.‸",
        "cell.ch‸",
        "cell.do‸",
        "cell.‸\n        before = 3;",
        "cell.‸ // a remark",
        "late().next().‸",
        "cells.get(0).‸;",
        "int x = 2 * (1 + cell.‸",
        "row[cell.‸] = 1",
        "if (cell.‸",
        "if (cell.‸) {\n            before++;\n        } else {\n        }",
        "if (before > 0) {\n            cell.‸",
        "for (int i = 0; i < cell.‸",
        "for (Cell it : cells) it.‸",
        "#jubi parallelfor (int i = 0; i < 4; i++) row[i] = cell.‸",
        "switch (cell.‸",
        "do { cell.‸",
        "try { cell.‸",
        "before = before > 0 ? cell.‸",
        "System.out.println(\"a\" + cell.‸",
        "Math.max(cell.‸, 3)",
        "cells.forEach(it -> it.‸",
        "cells.forEach(it -> {\n            it.‸\n        });",
        "cells.sort((a, b) -> a.‸ - b.charge);",
        "cell.next()\n            .‸\n            .next();",
        "before = ;\n        cell.‸",
        "cell.‸next();",
        "cells.forEach(Cell::‸",
    ] {
        let names = offered(&in_method(code));
        assert!(names.contains(&"next".to_owned()), "{code}: {names:?}");
        if !code.contains("::") {
            assert_eq!(names[..2], ["charge", "next"], "{code}");
            assert!(!names.iter().any(|it| ["secret", "count", "if"].contains(&it.as_str())));
        }
    }
    assert_eq!(offered(&in_method("Cell.‸")), ["count"]);
    assert_eq!(offered(&in_method("row.‸"))[..2], ["length", "clone"]);
    assert_eq!(offered("class A { int x; void f() { this.‸")[..2], ["f", "x"]);
}

#[test]
fn only_what_can_stand_there_is_offered() {
    let check = |marked: &str, present: &str, absent: &str| {
        let names = offered(marked);
        let has = |name: &str| names.iter().any(|it| it == name);
        assert!(present.split(' ').all(has) && !absent.split(' ').any(has), "{marked}: {names:?}");
    };
    let in_scope = "before cell early late Cell ArrayList String parallelfor";
    for code in ["‸", "be‸", "in‸", "run(‸", "int x = 1 + ‸", "{ int inner; } ‸", "return ‸"]
    {
        check(&in_method(code), in_scope, "after inner charge");
    }
    check(&in_method("Object o = new ‸"), "Cell ArrayList", "before");
    check("class A { int x; static int y; static void f() { ‸ } }", "y f A", "x ArrayList");
    check("class A {\n    Str‸\n    int x;\n}", "String A static", "x");
    check("class A {\n    void f(int x) {\n        ‸\n}", "x f", "y");
    check("class B {}\nclass A extends ‸", "B", "ArrayList");
    check("class A { void f(Str‸", "String", "f");
    check("import java.‸\nclass A {}", "util lang", "String");
    check("import java.util.‸\nclass A {}", "ArrayList function", "String");
    check("import static java.lang.Math.max; class A { int x = ‸", "max", "min");
    check("enum E { X, Y } class A { void f(E e) { switch (e) { case ‸", "X Y", "e");
    check("class A { @‸", "Param Override", "int");
    check(&in_method("#ju‸"), "#jubi", "before");
}

#[test]
fn nothing_is_offered_in_comments_literals_or_a_new_name() {
    for code in ["// cell.‸", "/* ce‸ */", "f(\"cell.‸\");", "f(\"cell.‸", "f(1.‸", "int ce‸"]
    {
        assert_eq!(offered(&in_method(code)), [""; 0], "{code}");
    }
}

#[test]
fn a_file_that_is_cut_anywhere_can_be_asked_about() {
    let text = in_method(
        "record P(int x) {} enum E { X } /* é */ try { cells.forEach(it -> { int[] a = {1, 'c'}; });
        } catch (Exception e) { switch (E.X) { case X -> new Cell() { int y = (int) 1.5; }; } }",
    );
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let from = text.floor_char_boundary(random.usize(..text.len()));
        let to = text.floor_char_boundary(from + random.usize(..60));
        at(&format!("{}‸{}", &text[..from], &text[to..]), |it| (it.symbol(), it.completions()));
    }
}

#[test]
fn every_reserved_word_is_a_keyword() {
    let lexer = include_str!("../../syntax/token.rs");
    let words = lexer.split("#[token(\"").skip(1).filter_map(|it| it.split('"').next());
    for word in words.filter(|word| word.starts_with(char::is_alphabetic)) {
        assert!(KEYWORDS.split(' ').any(|it| it == word), "{word}");
    }
}
