//! A file that cannot be read is named, and a file as people save it reads like a clean one.

use crate::harness::{Scratch, read};

#[test]
fn files_that_cannot_be_read_are_named() {
    let scratch = Scratch::with("latin1.jubi", b"// caf\xe9\nclass A {}");
    assert!(scratch.jubic(&["check", "latin1.jubi"]).refusal().contains("UTF-8"));
    assert!(scratch.jubic(&["run", "absent.jubi"]).refusal().contains("absent.jubi"));
}

#[test]
fn a_comment_ends_at_a_lone_carriage_return() {
    let text = format!("; sums\n{}", read("tests/cases/paper/add.asm")).replace('\n', "\r");
    let printed = Scratch::with("add.asm", text).jubic(&["sim", "add.asm"]).printed();
    assert!(printed.ends_with("v03 = 5 5 4 6\n"), "{printed}");
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let as_saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    for (command, name) in [("run", "distance.jubi"), ("sim", "add.ubi"), ("sim", "add.asm")] {
        let clean = read(&format!("tests/cases/paper/{name}"));
        let scratch = Scratch::with(name, as_saved(&clean));
        scratch.write("chip.toml", as_saved("pes = 8\n"));
        let printed = scratch.jubic(&[command, name, "--chip", "chip.toml"]).printed();
        assert_eq!(printed, Scratch::with(name, clean).jubic(&[command, name]).printed());
    }
}

#[test]
fn a_fault_from_typing_or_saving_is_named_with_its_line() {
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    for (name, text, place, cause) in [
        ("a.ubi", "final int NPE = 4;\rint a[NPE];\r\na = z;", ":3:5", "`z`"),
        ("a.asm", ".code\nadd\u{a0}1", ":2:4", "U+00A0"),
        ("a.asm", ".data\nv=“00030004”", ":2:3", "U+201C"),
        ("a.asm", ".code\nadd −1", ":2:5", "U+2212"),
        ("a.toml", "pes = 4\rbus_bits =\u{a0}16", ":2:11", "U+00A0"),
        ("a.toml", "pes = \"4\"", ":1:1", "without quotation marks"),
        ("a.toml", "PES = 4", ":1:1", "did you mean `pes`?"),
    ] {
        scratch.write(name, text);
        let args = if name == "a.toml" { &["add.asm", "--chip", name][..] } else { &[name] };
        let refusal = scratch.jubic(&[&["sim"], args].concat()).refusal();
        assert!(
            refusal.contains(&format!("{name}{place}")) && refusal.contains(cause),
            "{refusal}"
        );
    }
}

#[test]
fn a_diagnostic_passes_no_control_character_to_the_terminal() {
    let name = "a\u{1b}[2J.jubi";
    let scratch = Scratch::with(name, "class A { int a = ; } // \u{1b}]0;title\u{7} \u{9b}2J é");
    let refusal = scratch.jubic(&["check", name]).refusal();
    assert!(
        refusal.contains("a�[2J.jubi:1") && refusal.contains("// �]0;title� �2J é"),
        "{refusal:?}"
    );
    assert!(!refusal.replace('\n', "").contains(char::is_control), "{refusal:?}");
}
