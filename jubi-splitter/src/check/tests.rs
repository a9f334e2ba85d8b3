//! The checker against the real library, its own snapshots, and `javac`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use codespan_reporting::term;
use jubi_ir::{Diagnostic, Sources};

use super::{Checker, Library};
use crate::syntax;

const JAVA: &str = include_str!("fixtures/java.txt");
const JUBI: &str = include_str!("fixtures/jubi.txt");

pub(crate) static LIBRARY: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../baf-runtime/library");
    let (mut files, mut pending) = (Vec::new(), vec![root.clone()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let mut name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            if name.starts_with("jubi/") {
                name = format!("jubi/{}", path.file_name().unwrap().display());
            }
            files.push((name, std::fs::read_to_string(&path).unwrap()));
        }
    }
    files
});

fn library() -> Library<'static> {
    Library::new(&LIBRARY.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>())
}

fn render(sources: &Sources, diagnostics: &[Diagnostic]) -> String {
    let config = term::Config::default();
    diagnostics.iter().map(|it| term::emit_into_string(&config, sources, it).unwrap()).collect()
}

#[test]
fn the_library_has_no_errors() {
    let mut sources = Sources::new();
    let diagnostics = Checker::check_library(&library(), &mut sources);
    assert!(diagnostics.is_empty(), "{}", render(&sources, &diagnostics));
}

fn check(files: &[&str]) -> (Sources, Vec<Diagnostic>) {
    let (mut sources, mut units) = (Sources::new(), Vec::new());
    for (number, &text) in files.iter().enumerate() {
        let file = sources.add(format!("{number}.jubi"), text.to_owned());
        let (unit, diagnostics) = syntax::parse(file as u32, text);
        if !diagnostics.is_empty() {
            return (sources, diagnostics);
        }
        units.push(unit);
    }
    let diagnostics = Checker::new(&units, &library(), &mut sources).err().unwrap_or_default();
    (sources, diagnostics)
}

/// Each program of a fixture, after the verdict that it should get.
fn entries(fixture: &str) -> Vec<(&str, String)> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in fixture.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.split_once(' ').unwrap() {
            ("", more) => entries.last_mut().unwrap().1 += &format!("\n{more}"),
            (verdict, members) => entries.push((verdict, members.trim().to_owned())),
        }
    }
    let imports = "import java.util.*; import java.util.function.*;";
    entries
        .into_iter()
        .map(|(verdict, it)| (verdict, format!("{imports} class T {{\n{it}\n}}")))
        .collect()
}

/// An error must come alone, so this also shows that none causes another.
#[test]
fn each_program_gets_its_verdict() {
    let mut wrong = String::new();
    for (verdict, source) in entries(JAVA).into_iter().chain(entries(JUBI)) {
        let (sources, diagnostics) = check(&[&source]);
        let codes: Vec<_> = diagnostics.iter().filter_map(|it| it.code.as_deref()).collect();
        if codes.join(" ") != verdict.replace("ok", "") {
            wrong +=
                &format!("expected {verdict} for {source}\n{}\n", render(&sources, &diagnostics));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn javac_accepts_the_same_programs() {
    let (folder, entries) = (tempfile::tempdir().unwrap(), entries(JAVA));
    let mut javac = Command::new("javac");
    javac.args([
        "-J-XX:TieredStopAtLevel=1",
        "-proc:none",
        "-nowarn",
        "--release",
        "17",
        "-d",
        "out",
    ]);
    // By default an error in one file stops the flow analysis of all.
    javac.args(["-Xmaxerrs", "9999", "-XDshould-stop.ifError=FLOW", "-XDrawDiagnostics"]);
    for (number, (_, source)) in entries.iter().enumerate() {
        let name = format!("p{number}.java");
        std::fs::write(folder.path().join(&name), format!("package p{number}; {source}")).unwrap();
        javac.arg(name);
    }
    let Ok(output) = javac.current_dir(&folder).output() else {
        return eprintln!("skipped: there is no javac");
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    let rejected: BTreeSet<_> = errors
        .lines()
        .filter(|it| it.contains("compiler.err."))
        .filter_map(|it| it.split(".java").next())
        .collect();
    let disputed = entries.iter().enumerate().filter(|(number, (verdict, _))| {
        (*verdict == "ok") == rejected.contains(&*format!("p{number}"))
    });
    let disputed: Vec<_> =
        disputed.map(|(_, (verdict, source))| format!("{verdict} {source}")).collect();
    assert!(disputed.is_empty(), "javac disagrees with:\n{}", disputed.join("\n"));
}

/// The source, and then its diagnostics.
fn reported(files: &[&str]) -> String {
    let (sources, diagnostics) = check(files);
    format!("{}\n\n{}", files.join("\n\n"), render(&sources, &diagnostics))
}

#[test]
fn mistakes_in_names_and_types_are_all_reported() {
    insta::assert_snapshot!(reported(&["\
class Robot extends Agnet {}
class Race {
    int speed;
    ArrayList<String> names;
    static void step(short gain) {}
    public static void main(String[] args) {
        short level = 1;
        level = level + 1;
        System.out.printn(levl);
        speed = args.length();
        step(3);
        if (level = 2) names.add(new Robot().name);
    }
}"]));
}

#[test]
fn mistakes_in_flow_point_at_both_places() {
    insta::assert_snapshot!(reported(&["\
class Flow implements Runnable {
    final int size;
    Flow(boolean small) { if (small) size = 1; }
    void run() {}
    int sign(int x) { if (x < 0) return -1; }
    void count() {
        int total, seen = 0;
        Runnable show = () -> System.out.println(seen);
        seen += total;
    }
}"]));
}

#[test]
fn mistakes_in_jubis_additions_have_remedies() {
    insta::assert_snapshot!(reported(&["\
class Kernels {
    @Param int steps = 5;
    void run(int n) {
        int a[3] = {1, 2}, w[n][4];
        int[] row = w[0];
        parallelfor (int i = 1; i < n; i *= 2) a[i] = 0;
        parallelfor (int i = 0; i < n; i++) { if (a[i] == 0) break; n--; }
        #jubi { a[NPE] = 1; }
    }
}"]));
}

#[test]
fn packages_hide_what_is_not_public() {
    insta::assert_snapshot!(reported(&[
        "\
package parts;
public class Motor {
    public static final int MAX = 9;
    public static int limit(int speed) { return Math.min(speed, MAX); }
    protected Motor() {}
    protected int speed;
    int wear;
}
class Gear {}",
        "\
import parts.*;
import part.Motor.*;
import static parts.Motor.*;
class Fast extends Motor {
    parts.Gear gear;
    int sum(Fast fast, Motor other) { return fast.speed + other.speed + other.wear; }
    Motor allowed = new Motor() {}, refused = new Motor();
}
class User { byte fits = MAX; int limited = limit(12); }"
    ]));
}

#[test]
fn only_the_library_files_that_a_program_names_are_parsed() {
    let (sources, diagnostics) = check(&["class T { void f() { System.out.println(1); } }"]);
    assert_eq!(diagnostics, []);
    let parsed = (0..).take_while(|&file| sources.get(file).is_ok()).count();
    assert!(parsed < 12, "{parsed} files were parsed");
}

#[test]
fn runaway_types_and_hierarchies_are_refused() {
    let doubling: String =
        (0..40).map(|n| format!("var a{} = new P<>(a{n}, a{n});", n + 1)).collect();
    let chain: String = (0..300).map(|n| format!("class A{} extends A{n} {{}}", n + 1)).collect();
    for (code, source) in [
        ("J0232", format!("class P<A, B> {{ P(A a, B b) {{}} void f(int a0) {{ {doubling} }} }}")),
        ("J0247", format!("class A0 {{}} {chain}")),
        ("J0220", "interface N<X> {} class C<X> implements N<N<? super C<C<X>>>> { N<? super C<X>> n = this; }".into()),
    ] {
        let (_, diagnostics) = check(&[&source]);
        assert_eq!(diagnostics.iter().map(|it| it.code.as_deref()).collect::<Vec<_>>(), [Some(code)]);
    }
}

/// Swaps words between and within the corpus's programs, which mostly leaves their syntax whole.
#[test]
fn mutated_programs_never_panic() {
    let rounds = std::env::var("JUBI_MUTANTS").map_or(500, |rounds| rounds.parse().unwrap());
    let corpus = [entries(JAVA), entries(JUBI)].concat();
    let is_word = |c: char| c.is_alphanumeric();
    let words = |text: &str| {
        text.split(|c| !is_word(c))
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (header, members) = rng.choice(&corpus).unwrap().1.split_once('\n').unwrap();
        let donors = words(&format!(
            "{members} {}",
            rng.choice(&corpus).unwrap().1.split_once('\n').unwrap().1
        ));
        let mut pieces: Vec<_> =
            members.split_inclusive(|c| !is_word(c)).map(str::to_owned).collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..pieces.len());
            if pieces[at].starts_with(is_word) {
                pieces[at] = format!(
                    "{}{}",
                    rng.choice(&donors).unwrap(),
                    pieces[at].trim_start_matches(is_word)
                );
            }
        }
        let source = format!("{header} {}", pieces.concat());
        assert!(std::panic::catch_unwind(|| check(&[&source])).is_ok(), "{source}");
    }
}
