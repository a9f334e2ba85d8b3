//! Runs that stop at chosen safe points, and go on from the file in a new machine.

use std::fs;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use baf_runtime::checkpoint::{Checkpoint, CheckpointFile, Code, Kept, State};
use baf_runtime::{Chips, Devices, Failure, Fleet, LIBRARY, Options, Software, Ubicom};
use jubi_ir::host::{Function, HostOp, Place, Program};
use jubi_ir::{Operand, OptLevel, Sources, StmtKind};
use tempfile::TempDir;

use crate::{Setup, program};

const STOPPED: Failure = Failure::Exit(-1);

/// One run, in as many processes as it takes.
struct Relay {
    folder: TempDir,
    options: Options,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

/// What one process does.
#[derive(Clone, Copy, Default)]
struct Leg {
    /// The pause at which it writes a checkpoint, counted from 1.
    keeps: Option<usize>,
    /// How many more pauses it runs for before it is killed.
    overruns: usize,
    is_hybrid: bool,
}

fn keeping(pause: usize) -> Leg {
    Leg { keeps: Some(pause), ..Leg::default() }
}

fn compile(source: &str) -> (Program, Sources) {
    let mut sources = Sources::new();
    let file = sources.add("test.jubi".to_owned(), source.to_owned());
    let program = jubi_splitter::compile(&mut sources, &[file], LIBRARY, &Default::default());
    (program.unwrap_or_else(|failure| panic!("{failure:#?}")), sources)
}

fn code(source: &str) -> Code {
    let (program, sources) = compile(source);
    Code::of(&program, &sources).unwrap()
}

impl Relay {
    fn new() -> Relay {
        let folder = TempDir::new().unwrap();
        Relay { folder, options: Options::default(), stdout: Vec::new(), stderr: Vec::new() }
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("run.ck")
    }

    fn resume(&mut self, leg: Leg) -> Result<(), Failure> {
        let Checkpoint { code, state, .. } = Checkpoint::load(&self.file()).unwrap();
        self.run(&code, Some(state), leg)
    }

    fn run(&mut self, code: &Code, state: Option<Vec<u8>>, leg: Leg) -> Result<(), Failure> {
        let due = Arc::new(AtomicBool::new(leg.keeps.is_some()));
        let (mut file, mut pauses) = (CheckpointFile::claim(&self.file()).unwrap(), 0);
        let keeper = &mut |state: &mut State| {
            let Some(last) = leg.keeps else { return ControlFlow::Continue(()) };
            pauses += 1;
            if pauses == last {
                file.replace(b"", state).unwrap();
            }
            due.store(true, Ordering::Relaxed);
            match pauses == last + leg.overruns {
                true => ControlFlow::Break(STOPPED),
                false => ControlFlow::Continue(()),
            }
        };
        let chips = Chips { count: 1, threads: 1 };
        let mut fleet =
            Fleet::new(|| Ubicom::new(Default::default(), OptLevel::O2, None).on_chips(chips));
        let devices = Devices {
            accelerator: if leg.is_hybrid { Some(&mut fleet) } else { None },
            cores: &mut Software::new(1, OptLevel::O2),
            stdout: &mut self.stdout,
            stderr: &mut self.stderr,
            progress: &mut |_, _| {},
        };
        Kept { code, state, due: due.clone(), keeper }.run(&self.options, devices).outcome
    }

    /// Stops after each of these numbers of pauses. Returns how many times it did.
    #[track_caller]
    fn agrees_with_an_unbroken_run(mut self, source: &str, legs: &[Leg]) -> usize {
        let (mut outcome, mut stops) = (self.run(&code(source), None, legs[0]), 0);
        while outcome == Err(STOPPED) {
            stops += 1;
            outcome = self.resume(legs.get(stops).copied().unwrap_or_default());
        }
        let whole = Setup::with(self.options).run(source);
        assert_eq!(String::from_utf8(self.stdout).unwrap(), whole.stdout);
        assert_eq!(String::from_utf8(self.stderr).unwrap(), whole.stderr);
        assert_eq!(outcome, whole.report.outcome);
        stops
    }
}

const EVERYTHING: &str = include_str!("../../../tests/cases/checkpoints/everything.jubi");

#[test]
fn a_run_can_stop_at_any_safe_point() {
    let legs = [1, 2, 1, 3, 5, 8, 13, 21, 16].map(keeping);
    assert_eq!(Relay::new().agrees_with_an_unbroken_run(EVERYTHING, &legs), legs.len());
}

#[test]
fn a_run_can_stop_inside_a_method_that_is_compiled_in_parts() {
    let light = include_str!("../../../tests/cases/host/ballast.jubi");
    let source = light.replace("ballast++;", &"ballast++;".repeat(200));
    assert_eq!(Relay::new().agrees_with_an_unbroken_run(&source, &[9, 8].map(keeping)), 2);
}

#[test]
fn only_an_innermost_walk_of_an_array_has_no_safe_point() {
    let stops = |main| {
        let members = "static int[] a = {1, 2, 3}, b = new int[9];
            static int sum() { int s = 0; for (int i = 0; i < a.length; i++) s += a[i]; return s; }";
        Relay::new().agrees_with_an_unbroken_run(&program(members, main), &[keeping(3)])
    };
    assert_eq!(stops("for (int t = 0; t < 9; t++) b[t] = t;"), 0);
    assert_eq!(stops("for (int t = 0; t < 9; t++) b[t] = sum();"), 1);
    assert_eq!(stops("for (int t = 0; t < 9; t++) a[t % 3]++;"), 1);
}

#[test]
fn restored_objects_survive_collections() {
    let mut relay = Relay::new();
    relay.options.collect_every = Some(1);
    assert_eq!(relay.agrees_with_an_unbroken_run(EVERYTHING, &[40, 30].map(keeping)), 2);
}

#[test]
fn arrays_come_back_from_the_chip_and_go_to_it() {
    let source = program(
        "",
        "int a[20]; short w[20][3];
        for (int step = 0; step < 9; step++) {
            #jubi parallelfor (int i = 0; i < 20; i++) {
                w[i][step % 3] += i;
                a[i] += w[i][0] * 2 + w[i][2];
            }
        }
        System.out.println(java.util.Arrays.toString(a));",
    );
    let legs = [true, false, true].map(|is_hybrid| Leg { is_hybrid, ..keeping(3) });
    assert_eq!(Relay::new().agrees_with_an_unbroken_run(&source, &legs), 3);
}

#[test]
fn each_ubidule_keeps_its_statics() {
    let source = include_str!("../../../tests/cases/checkpoints/ubidules.jubi");
    assert_eq!(Relay::new().agrees_with_an_unbroken_run(source, &[9, 7, 6].map(keeping)), 3);
}

#[test]
fn agents_that_are_parked_or_on_their_way_are_kept() {
    let source = include_str!("../../../tests/cases/checkpoints/parked.jubi");
    assert_eq!(Relay::new().agrees_with_an_unbroken_run(source, &[90, 70, 50, 60].map(keeping)), 4);
}

#[test]
fn files_end_up_as_in_an_unbroken_run() {
    let source = program(
        "",
        r#"Output.text("log.csv", "step\n");
        for (int step = 0; step < 9; step++) {
            Output.append("log.csv", step + "\n");
            if (step >= 4) Output.append("late/new.txt", "" + step);
            if (step >= 4) Output.append("old.txt", "" + step);
            if (step % 5 == 0) Output.text("again.txt", ""); else Output.append("again.txt", "" + step);
        }"#,
    );
    let mut relay = Relay::new();
    let out = relay.options.out.insert(relay.folder.path().join("out")).clone();
    fs::create_dir(&out).unwrap();
    fs::write(out.join("old.txt"), "before ").unwrap();
    assert_eq!(relay.run(&code(&source), None, Leg { overruns: 3, ..keeping(5) }), Err(STOPPED));
    assert_eq!(relay.resume(Leg { overruns: 4, ..keeping(1) }), Err(STOPPED));
    assert_eq!(relay.resume(Leg::default()), Ok(()));
    let read = |name| fs::read_to_string(out.join(name)).unwrap();
    assert_eq!(read("log.csv"), "step\n0\n1\n2\n3\n4\n5\n6\n7\n8\n");
    assert_eq!(
        [read("late/new.txt"), read("old.txt"), read("again.txt")],
        ["45678", "before 45678", "678"]
    );
    assert_eq!(relay.stderr, b"");

    fs::remove_file(out.join("log.csv")).unwrap();
    assert_eq!(relay.resume(Leg::default()), Ok(()));
    assert!(String::from_utf8(relay.stderr).unwrap().contains("`log.csv` lacks"));
}

/// The checksum is out of the way here, so this is what stands behind it.
#[test]
fn a_changed_state_is_refused_or_runs_safely() {
    let source = program(
        "static class Pair { int[] numbers = {1, 2}; Object other; boolean flag; String name = \"n\"; }",
        "Pair a = new Pair(), b = new Pair(); a.other = b; b.other = new long[][] {{3}};
        for (int i = 0; i < 3; i++) a.flag ^= a.other != b.other;
        Pair c = (Pair) a.other;
        System.out.print(c.name + c.numbers[1] + a.flag + ((long[][]) c.other)[0][0]);",
    );
    let mut relay = Relay::new();
    assert_eq!(relay.run(&code(&source), None, keeping(3)), Err(STOPPED));
    let Checkpoint { code, state, .. } = Checkpoint::load(&relay.file()).unwrap();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..40 {
        let mut changed = state.clone();
        changed[random.usize(..state.len())] ^= 1 << random.u8(..3);
        changed.truncate(if round % 8 == 0 { random.usize(..state.len()) } else { state.len() });
        let outcome = relay.run(&code, Some(changed), keeping(9));
        refused += usize::from(matches!(outcome, Err(Failure::Damaged(_))));
    }
    assert!(refused >= 10, "{refused}");
}

fn edit_main(program: &mut Program, mut edit: impl FnMut(&mut Vec<jubi_ir::Stmt<HostOp>>)) {
    let main = program.functions.values_mut().find(|it| it.signature.name == "Test.main").unwrap();
    main.body.root.walk_blocks_mut(&mut |block| edit(&mut block.stmts));
}

#[test]
fn a_cast_that_a_stored_program_lacks_is_put_back() {
    let (mut program, sources) = compile(&program(
        "static class Box { long[] inside; } static Object thing = \"text\";",
        "System.out.println(((Box) thing).inside.length);",
    ));
    edit_main(&mut program, |stmts| {
        stmts.retain(|stmt| !matches!(stmt.kind, StmtKind::Op(_, HostOp::CheckCast(..))));
    });
    let mut relay = Relay::new();
    let outcome = relay.run(&Code::of(&program, &sources).unwrap(), None, Leg::default());
    assert_eq!(outcome, Err(Failure::Uncaught));
    assert!(String::from_utf8(relay.stderr).unwrap().contains("ClassCastException"));
}

#[test]
fn a_stored_library_cannot_copy_past_an_array() {
    let (mut program, sources) =
        compile(&program("", r#"System.out.println("abcdef".substring(1, 4));"#));
    let is_slice = |it: &Function| it.signature.name == "java.lang.String.slice";
    let slice = program.functions.iter().find(|(_, it)| is_slice(it)).unwrap().0;
    let substring =
        program.functions.values_mut().filter(|it| it.signature.name.ends_with(".substring"));
    for function in substring {
        function.body.root.walk_blocks_mut(&mut |block| {
            for stmt in &mut block.stmts {
                if let StmtKind::Op(_, HostOp::Call(callee, arguments)) = &mut stmt.kind
                    && *callee == slice
                {
                    arguments[2] = Operand::int(6);
                }
            }
        });
    }
    let mut relay = Relay::new();
    let outcome = relay.run(&Code::of(&program, &sources).unwrap(), None, Leg::default());
    assert_eq!(outcome, Err(Failure::Uncaught));
    assert!(String::from_utf8(relay.stderr).unwrap().contains("OutOfBoundsException"));
}

/// Runs a program whose library has been made to change the arguments of a native.
fn with_arguments(source: &str, native: &str, edit: fn(&mut [Operand])) -> Result<(), Failure> {
    let (mut program, sources) = compile(source);
    let (id, _) = program.natives.iter().find(|(_, it)| it.name == native).expect(native);
    for function in program.functions.values_mut() {
        function.body.root.walk_blocks_mut(&mut |block| {
            for stmt in &mut block.stmts {
                if let StmtKind::Op(_, HostOp::CallNative(callee, arguments)) = &mut stmt.kind
                    && *callee == id
                {
                    edit(arguments);
                }
            }
        });
    }
    Relay::new().run(&Code::of(&program, &sources).unwrap(), None, Leg::default())
}

#[test]
fn a_stored_library_cannot_misuse_a_native() {
    let source = program(
        "",
        "int[] a = {3, 1, 2}, count = {3}, b = a.clone();
        Parallel.scan(a, count, b, new int[1]);
        System.out.println(b[2] + java.util.Arrays.copyOf(args, 1)[0]);",
    );
    type Edit = fn(&mut [Operand]);
    let edits: [(&str, Edit); 5] = [
        ("PrintStream.write", |it| it[1] = Operand::NULL),
        ("PrintStream.write", |it| it[2] = Operand::int(9999)),
        ("Object.duplicate", |it| it[1] = Operand::int(-1)),
        ("Parallel.runScan", |it| it[2] = it[0]),
        ("Parallel.runScan", |it| it.swap(2, 3)),
    ];
    for (native, edit) in edits {
        let outcome = with_arguments(&source, native, edit);
        assert!(matches!(outcome, Err(Failure::Damaged(_))), "{native}: {outcome:?}");
    }
}

#[test]
fn a_stored_library_cannot_pass_bytes_for_references() {
    let source = include_str!("../../../tests/cases/checkpoints/parked.jubi");
    assert_eq!(with_arguments(source, "Parcel.pack", |it| it[4] = it[3]), Err(Failure::Uncaught));
}

#[test]
fn a_stored_library_cannot_fail_for_ever_to_make_an_exception() {
    for body in ["zero /= zero;", "again(); zero++;"] {
        let members = format!("static int zero; static void again() {{ {body} }}");
        let (mut program, sources) = compile(&program(&members, "zero /= zero; again();"));
        let (again, _) =
            program.functions.iter().find(|(_, it)| it.signature.name == "Test.again").unwrap();
        for export in ["divisionByZero", "stackOverflow"] {
            *program.exports.get_mut(export).unwrap() = again;
        }
        let outcome =
            Relay::new().run(&Code::of(&program, &sources).unwrap(), None, Leg::default());
        assert!(matches!(outcome, Err(Failure::Damaged(_))), "{outcome:?}");
    }
}

#[test]
fn an_ill_formed_program_is_refused() {
    let (sound, sources) = compile(&program("", "int[] a = new int[2]; System.out.println(a[1]);"));
    type Spoil = fn(&mut Program);
    let faults: [(&str, Spoil); 5] = [
        ("lacks a part", |program| program.entry = None),
        ("the runtime lacks", |it| {
            it.natives.values_mut().for_each(|it| it.name = "Math.abs".into())
        }),
        ("is ill-formed", |it| it.classes[it.strings.class].parent = Some(it.strings.class)),
        ("outside its sources", |it| it.functions[it.entry.unwrap()].span.end = u32::MAX),
        ("is ill-formed", |program| {
            edit_main(program, |stmts| {
                for stmt in stmts {
                    if let StmtKind::Op(_, HostOp::Load(Place::Element { indices, .. })) =
                        &mut stmt.kind
                    {
                        indices.clear();
                    }
                }
            });
        }),
    ];
    for (expected, spoil) in faults {
        let mut program = sound.clone();
        spoil(&mut program);
        let fault = Code::of(&program, &sources).err().expect(expected);
        assert!(fault.contains(expected), "{fault}");
    }
}
