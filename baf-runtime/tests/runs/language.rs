//! Java's meaning. Each `.expected` file is what OpenJDK 17 prints for its program.

use std::io::{self, Write};
use std::sync::mpsc::{self, Sender};

use baf_runtime::Failure;

use crate::{Setup, program, run};

macro_rules! as_on_the_jvm {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            let source = include_str!(concat!("programs/", stringify!($name), ".jubi"));
            let expected = include_str!(concat!("programs/", stringify!($name), ".expected"));
            assert_eq!(run(source).output(), expected);
            assert_eq!(Setup::stressed().run(source).output(), expected);
        }
    )+};
}

as_on_the_jvm!(checks, dispatch, optimised, reused, unwinding);

#[test]
fn an_uncaught_exception_prints_each_call_even_if_it_was_inlined() {
    let run = run("class Test {
        static int at(int[] a, int i) { return a[i]; }
        static int last(int[] a) { return at(a, a.length); }
        public static void main(String[] args) {
            System.out.println(\"before\");
            last(new int[2]);
        }
    }");
    assert_eq!((run.stdout.as_str(), run.report.outcome), ("before\n", Err(Failure::Uncaught)));
    let expected = "Exception in thread \"main\" java.lang.ArrayIndexOutOfBoundsException: \
        Index 2 out of bounds for length 2\n\
        \tat Test.at(test.jubi:2)\n\tat Test.last(test.jubi:3)\n\tat Test.main(test.jubi:6)\n";
    assert_eq!(run.stderr, expected);
}

#[test]
fn endless_recursion_is_an_error_each_time() {
    let members = "static int down(int n) { return down(n + 1) + 1; }
        public String toString() { return \"a\" + this; }";
    let main = "try { down(0); } catch (StackOverflowError e) { System.out.println(e); }
        try { new Test().toString(); } catch (StackOverflowError e) { System.out.println(e); }
        down(0);";
    let run = run(&program(members, main));
    assert_eq!(run.stdout, "java.lang.StackOverflowError\n".repeat(2));
    assert!(run.stderr.starts_with("Exception in thread \"main\" java.lang.StackOverflowError\n"));
    assert!(run.stderr.lines().count() < 100);
}

#[test]
fn exit_runs_no_handlers_and_keeps_what_was_printed() {
    let main = "try { System.out.print(1); System.exit(3); } finally { System.out.print(2); }";
    let run = run(&program("", main));
    assert_eq!((run.stdout.as_str(), run.report.outcome), ("1", Err(Failure::Exit(3))));
}

#[test]
fn a_table_checks_each_index_and_keeps_each_element() {
    let main = "for (int rows : new int[] {3, 37}) {
            short t[rows][3][2];
            int n = 0, wrong = 0;
            for (int i = 0; i < rows * 6; i++) t[i / 6][i / 2 % 3][i % 2] = (short) i;
            for (int i = 0; i < rows; i++) for (int j = 0; j < 3; j++) for (int k = 0; k < 2; k++)
                if (t[i][j][k] != n++) wrong++;
            System.out.println(wrong);
            try { t[0][3][0] = 1; } catch (RuntimeException e) { System.out.println(e.getMessage()); }
        }";
    assert_eq!(
        run(&program("", main)).output(),
        "0\nIndex 3 out of bounds for length 3\n".repeat(2)
    );
}

struct Failing(io::ErrorKind);

impl Write for Failing {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(self.0.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly_and_a_full_disk_does_not() {
    let outcome = |kind| {
        let setup = Setup { stdout: Some(&mut Failing(kind)), ..Setup::default() };
        setup.run(&program("", "while (true) System.out.println(1);")).report.outcome
    };
    assert_eq!(outcome(io::ErrorKind::BrokenPipe), Ok(()));
    assert!(matches!(outcome(io::ErrorKind::StorageFull), Err(Failure::Io(_))));
}

/// Says what it is given, and then closes.
struct Watcher(Sender<Vec<u8>>);

impl Write for Watcher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(bytes.to_vec()).unwrap();
        Err(io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_line_is_seen_while_the_program_prints_no_more() {
    let (sender, seen) = mpsc::channel();
    let setup = Setup { stdout: Some(&mut Watcher(sender)), ..Setup::default() };
    setup
        .run(&program("", "System.out.print(\"é\\n\"); while (true) System.out.print(\"\");"))
        .output();
    assert_eq!(seen.recv().unwrap(), "é\n".as_bytes());
}

#[test]
fn progress_is_passed_on_within_its_total() {
    let run = run(&program("", "for (int i = 1; i < 4; i++) jubi.Progress.report(i, 2);"));
    assert_eq!(run.progress, [(1, 2), (2, 2), (2, 2)]);
}
