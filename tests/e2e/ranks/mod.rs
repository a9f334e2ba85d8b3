//! Lock-step runs, with `--nodes` and under `mpirun`: what surrounds the simulation itself.

pub mod launch;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use launch::{Launch, Running, children, cores, has_ended, signal, sockets, wait_until};

use crate::harness::{Outcome, Scratch, root};

/// Does all that could tell ranks apart, and ends as `end` says.
const WORLDLY: &str = r#"
class Worldly {
    @Param static int end = 0;

    public static void main(String[] args) throws Exception {
        int n = Input.file("/dev/stdin").text().length();
        int a[n];
        long clock = System.nanoTime();
        for (int step = 0; step < 3 + clock % 5; step++) {
            #jubi parallelfor (int i = 0; i < n; i++) a[i] = i;
        }
        for (int step = 0; step < 3; step++) {
            #jubi parallelfor (int i = 0; i < n; i++) a[i] += i;
            if (Output.enabled()) Output.append("log", a[n - 1] + ";");
        }
        System.out.println(n + " " + Input.file("out/log").text());
        System.err.println("to standard error");
        if (end == 1) throw new IllegalStateException("thrown");
        if (end == 2) #jubi parallelfor (int i = 0; i < n; i++) a[i] /= a[i];
        System.exit(end);
    }
}"#;

/// Prints each step. It waits at step 50 until the file `go` has something in it, and with `idle`
/// it stays there in host code.
const STEPPING: &str = r#"
class Stepping {
    @Param static boolean idle = false;

    public static void main(String[] args) throws Exception {
        long a[100000];
        for (int step = 0; step < 100; step++) {
            #jubi parallelfor (int i = 0; i < a.length; i++) a[i] += (long) i * step;
            System.out.println("step " + step + ": " + a[99999]);
            Output.append("log", step + "\n");
            while (idle) {}
            while (step == 50 && Input.file("go").text().isEmpty()) {
                #jubi parallelfor (int i = 0; i < a.length; i++) a[i] = ~~a[i];
            }
        }
    }
}"#;

fn run_worldly(launch: Launch, end: i32) -> Outcome {
    let scratch = Scratch::with("w.jubi", WORLDLY);
    scratch.write("stdin", "x".repeat(1 << 20));
    let args = ["w.jubi", "--realtime", "--out", "out", "--set", &format!("end={end}")];
    let stdin = File::open(scratch.path("stdin")).unwrap();
    Outcome::of(launch.command(&scratch, &args).stdin(stdin))
}

#[test]
fn only_the_first_rank_meets_the_world() {
    for launch in [1, 2, 4].into_iter().flat_map(Launch::each) {
        let outcome = run_worldly(launch, 0).expect_status(0);
        assert_eq!(outcome.stdout, "1048576 2097150;3145725;4194300;\n", "{launch:?}");
        assert_eq!(outcome.stderr.lines().count(), 2, "{}", outcome.stderr);
    }
}

#[test]
fn a_failure_is_reported_once_with_its_status() {
    for launch in Launch::each(2) {
        let cases = [(1, 1, "thrown"), (2, 1, "by zero"), (7, 7, "to standard error")];
        for (end, status, words) in cases {
            let stderr = run_worldly(launch, end).expect_status(status).stderr;
            assert!(stderr.matches(words).count() == 1 && !stderr.contains("lost"), "{stderr}");
        }
        let scratch = Scratch::with("s.jubi", STEPPING);
        scratch.write("broken.jubi", "class {");
        let cases: [(&[&str], _); 2] =
            [(&["broken.jubi"], 1), (&["s.jubi", "--mode", "hybrid"], 2)];
        for (args, status) in cases {
            let outcome = Outcome::of(&mut launch.command(&scratch, args)).expect_status(status);
            assert_eq!(outcome.stderr.lines().filter(|it| it.starts_with("error")).count(), 1);
        }
    }
}

#[test]
fn a_run_ends_quietly_when_its_reader_has_gone() {
    let endless = STEPPING.replace("step < 100", "true").replace("step == 50", "idle");
    let scratch = Scratch::with("s.jubi", endless);
    let mut command = Launch::Nodes(2).command(&scratch, &["s.jubi"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
    assert_eq!(line.unwrap().unwrap(), "step 0: 0");
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.starts_with(b"compiled"), "{output:?}");
}

#[test]
fn a_rank_that_is_killed_is_named() {
    for launch in Launch::each(3) {
        for idle in ["idle=false", "idle=true"] {
            let scratch = Scratch::with("s.jubi", STEPPING);
            let running = Running::until("step 0", &scratch, launch, &["s.jubi", "--set", idle]);
            signal(running.processes[2], libc::SIGKILL);
            let (status, stderr) = running.end();
            let words = if launch == Launch::Nodes(3) { "node 2 was lost" } else { "rank 2" };
            assert!(status != Some(0) && stderr.matches(words).count() == 1, "{stderr}");
        }
    }
}

/// The runs share one wait of ten seconds.
#[test]
fn a_rank_that_hangs_is_named_but_a_whole_job_may_pause() {
    let start = |scratch, launch| Running::until("step 50", scratch, launch, &["s.jubi"]);
    let scratches = [(); 4].map(|()| Scratch::with("s.jubi", STEPPING));
    let stop = |running: &Running, ranks: &[usize]| {
        ranks.iter().for_each(|&rank| signal(running.processes[rank], libc::SIGSTOP));
    };
    let paused = start(&scratches[0], Launch::Nodes(2));
    stop(&paused, &[0, 1]);
    let headless = start(&scratches[1], Launch::Nodes(2));
    stop(&headless, &[0]);
    let hung = Launch::each(3).into_iter().zip(&scratches[2..]);
    let hung = hung.map(|(launch, scratch)| start(scratch, launch)).inspect(|it| stop(it, &[1]));
    for (status, stderr) in Vec::from_iter(hung).into_iter().map(Running::end) {
        assert!(status == Some(1) && stderr.contains("node 1 was lost: it has not"), "{stderr}");
    }

    wait_until(|| has_ended(headless.processes[1]));
    signal(headless.processes[0], libc::SIGCONT);
    let (status, stderr) = headless.end();
    assert!(status == Some(1) && stderr.starts_with("error: node 0 was lost"), "{stderr}");

    scratches[0].write("go", "go");
    paused.processes.iter().for_each(|&process| signal(process, libc::SIGCONT));
    assert_eq!(paused.end().0, Some(0));
}

#[test]
fn nothing_outlives_the_first_rank() {
    for ending in [libc::SIGKILL, libc::SIGINT] {
        let scratch = Scratch::with("s.jubi", STEPPING);
        let args = ["s.jubi", "--set", "idle=true"];
        let running = Running::until("step 0", &scratch, Launch::Nodes(3), &args);
        signal(running.processes[2], libc::SIGSTOP);
        signal(running.processes[0], ending);
        assert_eq!(running.end(), (None, String::new()));
    }
}

#[test]
fn a_checkpoint_resumes_on_any_number_of_ranks() {
    let line = |step: u64| format!("step {step}: {}\n", 99_999 * step * (step + 1) / 2);
    let log = String::from_iter((0..100).map(|step| format!("{step}\n")));
    for first in Launch::each(3) {
        let scratch = Scratch::with("s.jubi", STEPPING);
        interrupt(&scratch, first);
        scratch.write("go", "go");
        for launch in [Launch::Nodes(1)].into_iter().chain(Launch::each(2)) {
            let args = ["--resume", "ck", "--checkpoint", &format!("{launch:?}")];
            let printed = Outcome::of(&mut launch.command(&scratch, &args)).printed();
            assert_eq!(printed, String::from_iter((51..100).map(line)));
            assert_eq!(scratch.read("out/log"), log);
        }
    }
}

/// Leaves the checkpoint `ck` at step 50. Every rank gets the signal, as from a terminal or Slurm.
fn interrupt(scratch: &Scratch, launch: Launch) {
    let args = ["s.jubi", "--out", "out", "--checkpoint", "ck", "--checkpoint-every", "20ms"];
    let running = Running::until("step 50", scratch, launch, &args);
    running.processes.iter().for_each(|&process| signal(process, libc::SIGTERM));
    let (status, stderr) = running.end();
    assert!(status == Some(143) && stderr.starts_with("stopped"), "{status:?}: {stderr}");
}

#[test]
fn a_resumed_run_has_as_many_nodes_as_before() {
    let scratch = Scratch::with("s.jubi", STEPPING);
    interrupt(&scratch, Launch::Nodes(3));
    let piped = File::open(scratch.path("ck")).unwrap();
    let args = ["run", "--resume", "/dev/stdin", "--checkpoint", "other"];
    let refusal = Outcome::of(scratch.command(&args).stdin(piped)).expect_status(2).stderr;
    assert!(refusal.contains("resume from a file"), "{refusal}");

    let running = Running::until("", &scratch, Launch::Plain, &["--resume", "ck"]);
    wait_until(|| children(running.child.id()).len() == 2);
    scratch.write("go", "go");
    assert_eq!(running.end().0, Some(0));
}

#[test]
fn only_nodes_open_sockets_and_none_is_on_the_network() {
    let inherited = sockets(std::process::id());
    for (launch, has_any) in
        [(Launch::Plain, false), (Launch::Nodes(1), false), (Launch::Nodes(2), true)]
    {
        let scratch = Scratch::with("s.jubi", STEPPING);
        let running = Running::until("step 50", &scratch, launch, &["s.jubi"]);
        let table = fs::read_to_string("/proc/net/unix").unwrap();
        let unix = Vec::from_iter(table.lines().flat_map(|line| line.split_whitespace().nth(6)));
        for &process in &running.processes {
            let mut own = sockets(process);
            own.retain(|socket| !inherited.contains(socket));
            assert_eq!(!own.is_empty(), has_any, "{launch:?}");
            assert!(own.iter().all(|socket| unix.contains(&socket.as_str())));
        }
        assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn nodes_divide_the_cores_if_their_threads_fit() {
    let (scratch, all) = (Scratch::with("s.jubi", STEPPING), cores(std::process::id()));
    for threads in [1, all.len()] {
        let args = ["s.jubi", "--threads", &threads.to_string()];
        let running = Running::until("step 50", &scratch, Launch::Nodes(2), &args);
        let [first, second] = [0, 1].map(|rank| cores(running.processes[rank]));
        assert_eq!(&first | &second, all);
        assert_eq!(first.is_disjoint(&second), 2 * threads <= all.len());
    }
}

#[test]
fn copies_of_a_run_are_refused_unless_asked_for() {
    let scratch = Scratch::with("s.jubi", STEPPING);
    scratch.write("go", "go");
    let under_srun =
        |args: &[&str]| Outcome::of(scratch.command(args).env("SLURM_STEP_NUM_TASKS", "4"));
    // A build for MPI would first start it, and find itself alone.
    let unlike: &[&str] = if cfg!(feature = "mpi") { &["--nodes", "2"] } else { &[] };
    let refusal = under_srun(&[&["run", "s.jubi"], unlike].concat()).expect_status(2).stderr;
    assert!(refusal.contains("has started 4 processes"), "{refusal}");
    under_srun(&["run", "s.jubi", "--nodes", "1"]).printed();
    for nodes in ["0", "65"] {
        scratch.jubic(&["run", "s.jubi", "--nodes", nodes]).expect_status(2);
    }
}

/// `cluster.rs` has the same for `--nodes`.
#[test]
fn the_examples_print_the_same_under_mpi() {
    let examples = [
        ("cuba", "steps=200", 4),
        ("pruning", "side=15 steps=200", 2),
        ("diffusion", "side=150 steps=10", 4),
        ("circles", "agents=3000 steps=8", 2),
    ];
    let scratch = Scratch::new();
    for (name, settings, ranks) in examples {
        let Some(mpi) = Launch::mpi(ranks) else { return };
        let program = root().join(format!("examples/{name}.jubi"));
        let [alone, shared] = [Launch::Plain, mpi].map(|launch| {
            let mut command = launch.command(&scratch, &[program.to_str().unwrap()]);
            Outcome::of(command.args(settings.split(' ').flat_map(|it| ["--set", it]))).printed()
        });
        assert!(alone.contains(" = ") && shared == alone, "{name}:\n{alone}\n{shared}");
    }
}
