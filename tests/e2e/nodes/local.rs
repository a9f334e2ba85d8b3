//! `jubic run --nodes`, for programs that make Ubidules.

use crate::harness::{Outcome, Scratch, jubic, result};
use crate::ranks::launch::{Launch, Running, signal};

/// An agent goes to the second process, and ends the run there as `end` says.
const ERRAND: &str = r#"import baf.*; import jade.lang.acl.*;
class Errand extends Agent {
    @Param static int end = 0;

    protected void setup() {
        System.out.println("leaving");
        doMove(Network.add("far", 1, 0));
    }

    protected void afterMove() {
        ACLMessage note = new ACLMessage(ACLMessage.INFORM);
        note.addReceiver(getAID());
        send(note);
        blockingReceive();
        System.out.println("on " + here().getName());
        while (end < 0) doWait(1000);
        if (end > 0) System.exit(end);
        blockingReceive();
    }
}"#;

/// Takes a command line's words after the example's name.
fn run(example: &str, options: &str) -> Outcome {
    let file = format!("examples/{example}.jubi");
    jubic(&Vec::from_iter(["run", &file].into_iter().chain(options.split(' ')))).expect_status(0)
}

#[test]
fn the_robots_race_as_on_the_simulated_network_and_on_the_same_chips() {
    let options = "--set robots=4 --set generations=2 --set ticks=50 --mode hybrid";
    let [one, two] = ["1", "2"].map(|nodes| run("robots", &format!("{options} --nodes {nodes}")));
    assert_eq!(one.stdout, two.stdout);
    assert_eq!(one.stderr.lines().last(), two.stderr.lines().last());
}

#[test]
fn the_genetic_strategy_finds_what_it_finds_on_the_simulated_network() {
    let [one, two] = ["1", "2"].map(|it| run("hgs", &format!("--set metaepochs=8 --nodes {it}")));
    assert!(result(&two.stdout, "moves") > 0.0);
    assert!(one.stdout.lines().skip(2).eq(two.stdout.lines().skip(2)), "{one:?} {two:?}");
}

#[test]
fn the_solver_is_exact_with_its_strips_parked_in_two_processes() {
    let options = "--set columns=12 --set nodes=2 --set memory=20000 --nodes 2";
    let output = run("subdomains", options).stdout;
    assert!(
        result(&output, "relative_error") < 1e-11 && result(&output, "moves") > 0.0,
        "{output}"
    );
    assert!(result(&output, "parked") > 0.0, "{output}");
}

#[test]
fn the_mesh_is_whole() {
    let output = run("mesh", "--set rings=20 --nodes 2").stdout;
    let [parts, vertices, edges, triangles] =
        ["parts", "vertices", "edges", "triangles"].map(|name| result(&output, name));
    assert_eq!((triangles, vertices - edges + triangles), (6.0 * 20.0 * 20.0, 1.0));
    assert!(parts > 1.0);
}

#[test]
fn another_process_can_end_the_run_with_its_status() {
    let scratch = Scratch::with("e.jubi", ERRAND);
    let run = |args: &[&str]| Outcome::of(&mut Launch::Nodes(2).command(&scratch, args));
    let outcome = run(&["e.jubi", "--set", "end=7", "--trace", "trace"]).expect_status(7);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("leaving\non far\n", ""));
    assert_eq!(scratch.json("trace")["route"][0], "far");

    let stderr = run(&["e.jubi"]).refusal();
    assert!(stderr.contains("\"Errand\" waits in blockingReceive"), "{stderr}");
    run(&["e.jubi", "--checkpoint", "ck"]).expect_status(2);
}

#[test]
fn a_process_that_is_killed_ends_the_run() {
    let scratch = Scratch::with("e.jubi", ERRAND);
    let args = ["e.jubi", "--set", "end=-1", "--realtime"];
    let running = Running::until("on far", &scratch, Launch::Nodes(2), &args);
    signal(running.processes[1], libc::SIGKILL);
    let (status, stderr) = running.end();
    assert!(status == Some(1) && stderr.contains("node 1 was lost"), "{stderr}");
}

/// [`Running::end`] finds the folder for temporary files empty.
#[test]
fn a_run_that_is_killed_leaves_no_parked_agent_behind() {
    let source = r#"import baf.octopus.*;
    class Owner extends Requester {
        protected void setup() {
            Node node = Topology.of("node").node(0);
            node.setMemory(1);
            for (String name : new String[] {"a", "b"}) submit(name, new Listener(), node);
            while (node.parked() == 0) doWait(10);
            System.out.println("parked");
            while (true) doWait(1000);
        }
    }
    class Listener extends ComputationAgent {
        protected boolean stage(int number) { return blockingReceive() == null; }
    }"#;
    let scratch = Scratch::with("p.jubi", source);
    let running = Running::until("parked", &scratch, Launch::Plain, &["p.jubi", "--realtime"]);
    signal(running.processes[0], libc::SIGKILL);
    assert_eq!(running.end(), (None, String::new()));
}
