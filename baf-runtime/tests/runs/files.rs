//! Files that programs read and write.

use std::fs;
use std::io::BufReader;
use std::path::Path;

use baf_runtime::{Failure, Options};

use crate::{Run, Setup, program, run};

fn run_in(folder: &Path, main: &str) -> Run {
    let options = Options { out: Some(folder.to_owned()), ..Options::default() };
    Setup::with(options).run(&format!("import jubi.Output; {}", program("", main)))
}

#[test]
fn text_and_pictures_go_in_a_folder_made_for_them() {
    let root = tempfile::tempdir().unwrap();
    let out = root.path().join("a/b");
    let main = r#"Output.text("t/x.csv", "a longer first try"); Output.text("t/x.csv", "µ,");
        Output.append("t/x.csv", "2");
        Output.picture("p.png", 1, 2, new int[] {0x010203, 0xfffefdfc});"#;
    run_in(&out, main).output();
    assert_eq!(fs::read_to_string(out.join("t/x.csv")).unwrap(), "µ,2");
    let file = BufReader::new(fs::File::open(out.join("p.png")).unwrap());
    let mut pixels = [0; 6];
    let frame = png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height, pixels), (1, 2, [1, 2, 3, 0xfe, 0xfd, 0xfc]));
}

#[test]
fn without_a_folder_nothing_is_written() {
    let main = r#"jubi.Output.text("x", ""); System.out.print(jubi.Output.enabled());"#;
    assert_eq!(run(&program("", main)).output(), "false");
    assert!(!Path::new("x").exists());
}

#[test]
fn a_name_cannot_leave_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let out = root.path().join("out");
    let main = format!(
        r#"for (String name : new String[] {{"../x", "a/../../x", "{}/x", "", ".."}})
            try {{ Output.text(name, ""); }} catch (IllegalArgumentException e) {{ System.out.print("no "); }}"#,
        root.path().display()
    );
    assert_eq!(run_in(&out, &main).output(), "no ".repeat(5));
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);

    fs::create_dir(&out).unwrap();
    std::os::unix::fs::symlink(root.path(), out.join("up")).unwrap();
    let outcome = run_in(&out, r#"Output.text("up/x", "");"#).report.outcome;
    assert!(matches!(outcome, Err(Failure::Io(_))));
    assert!(!root.path().join("x").exists());
}

/// The lines of a file that holds these bytes, or why it has none.
fn lines_of(bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let main = format!(
        "try {{ System.out.print(Input.file({:?}).lines()); }}
        catch (java.io.IOException e) {{ System.out.print(e.getMessage()); }}",
        file.path()
    );
    run(&program("", &main)).output()
}

#[test]
fn lines_are_the_same_however_the_file_was_saved() {
    for text in ["µ a\n\nb\n", "\u{feff}µ a\r\n\r\nb\r\n", "µ a\r\rb"] {
        assert_eq!(lines_of(text.as_bytes()), "[µ a, , b]", "{text:?}");
    }
    assert_eq!(lines_of(b""), "[]");
}

#[test]
fn another_encoding_is_refused_with_its_line() {
    let message = lines_of(b"a\nb\n\xb5\n");
    assert!(message.starts_with("cannot read") && message.contains("line 3 is not UTF-8"));
}
