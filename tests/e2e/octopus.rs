//! Migration, Octopus's policies and its examples. `tests/cases/agents` has two more programs.

use std::f64::consts::PI;

use baf_runtime::LIBRARY;

use crate::harness::{Outcome, Scratch, jubic, result, root};

const FAULTS: &str = "tests/octopus/faults.jubi";

fn run(file: &str, settings: &[&str]) -> String {
    let settings = settings.iter().flat_map(|setting| ["--set", setting]);
    jubic(&Vec::from_iter(["run", file].into_iter().chain(settings))).printed()
}

/// The lines from the first that has this name.
fn from<'a>(output: &'a str, name: &str) -> &'a str {
    &output[output.find(&format!("{name} = ")).expect("it is printed")..]
}

/// The reference is the mean and deviation of `theirs` runs of another implementation.
#[track_caller]
fn assert_agrees(mean: f64, ours: f64, (expected, deviation): (f64, f64), theirs: f64) {
    let tolerance = 4.0 * deviation * (1.0 / ours + 1.0 / theirs).sqrt();
    assert!((mean - expected).abs() <= tolerance, "{mean} is not {expected} ± {tolerance}");
}

#[test]
fn the_protocol_survives_loss_repeats_reordering_and_restarts() {
    let output = run(FAULTS, &["seeds=8"]);
    for event in ["letters", "moves", "refused", "restarts", "returned", "sent_back", "unanswered"]
    {
        assert!(result(&output, event) > 0.0, "{output}");
    }
}

/// The program's own copy of the protocol takes the place of the library's.
#[test]
fn a_fault_that_is_planted_in_the_protocol_is_found() {
    let faults = [
        ("journal.keep(pending);", "", "never come to rest"),
        ("frame.first() + i != peer.taken", "frame.first() + i > peer.taken", "seed "),
        ("load() <= request.highestLoad()", "counted <= request.highestLoad()", "overloaded"),
        ("letter.number() == UNORDERED ?", "true ?", "out of its order"),
    ];
    let protocol =
        LIBRARY.iter().filter_map(|it| Some((it.0.strip_prefix("baf/migration/")?, it.1)));
    let (protocol, test) = (Vec::from_iter(protocol), root().join(FAULTS));
    for (right, wrong, symptom) in faults {
        let (scratch, mut args) = (Scratch::new(), vec!["run", test.to_str().unwrap()]);
        assert!(protocol.iter().any(|(_, text)| text.contains(right)), "{right}");
        for (name, text) in &protocol {
            scratch.write(name, text.replace(right, wrong));
            args.push(name);
        }
        let report = scratch.jubic(&[&args[..], &["--set", "seeds=8"]].concat()).refusal();
        assert!(report.contains(symptom), "{wrong}: {report}");
    }
}

#[cfg(unix)]
#[test]
fn no_message_is_lost_or_reordered_amid_moves_and_parking_and_no_file_is_left() {
    let (scratch, program) = (Scratch::new(), root().join("tests/octopus/chatter.jubi"));
    let mut command = scratch.command(&["run", program.to_str().unwrap()]);
    let output = Outcome::of(command.env("TMPDIR", scratch.path(""))).printed();
    assert_eq!((result(&output, "read"), result(&output, "load")), (8.0 * 8.0 * 25.0, 0.0));
    assert!(["moves", "parked", "lost"].iter().all(|it| result(&output, it) > 20.0), "{output}");
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 0);

    let refusal = Outcome::of(command.env("TMPDIR", scratch.path("absent"))).refusal();
    assert!(refusal.contains("cannot park an agent on disk"), "{refusal}");
}

#[test]
fn an_agent_that_cannot_arrive_is_reported() {
    let source = r#"import baf.*;
        class Leaver extends Agent {
            protected void setup() { doMove(Network.add("far", 1, 0)); }
            protected void beforeMove() { Network.setRange(0); }
        }"#;
    let refusal = Scratch::with("a.jubi", source).jubic(&["run", "a.jubi"]).refusal();
    assert!(refusal.contains("\"Leaver\" has left host, and waits for a route"), "{refusal}");
}

/// The reader comes nearer while earlier messages are in the air, and then the line is cut for a time.
#[test]
fn messages_keep_their_order_across_a_first_move_and_a_partition() {
    let source = r#"import baf.*; import jade.lang.acl.*;
        class Line {
            public static void main(String[] args) throws Exception {
                Network.setRange(1);
                Network.setDelay(5);
                for (int i = 1; i <= 6; i++) Network.add("u" + i, i, 0);
                AID reader = Ubidule.named("u6").start("reader", new Reader());
                Ubidule.host().start("writer", new Writer(), reader);
                Thread.sleep(200);
                Ubidule.named("u1").moveTo(50, 0);
                Thread.sleep(5000);
                Ubidule.named("u1").moveTo(1, 0);
            }
        }
        class Writer extends Agent {
            protected void setup() {
                for (int i = 0; i < 200; i++, doWait(2)) {
                    ACLMessage message = new ACLMessage(ACLMessage.INFORM);
                    message.addReceiver((AID) getArguments()[0]);
                    message.setContent("" + i);
                    send(message);
                }
            }
        }
        class Reader extends Agent {
            protected void setup() {
                blockingReceive();
                doMove(Ubidule.named("u2"));
            }
            protected void afterMove() {
                for (int i = 1; i < 200; i++) System.out.print(blockingReceive().getContent() + " ");
                System.out.print(here().getName());
            }
        }"#;
    let numbers = String::from_iter((1..200).map(|number| format!("{number} ")));
    assert_eq!(Scratch::with("a.jubi", source).jubic(&["run", "a.jubi"]).printed(), numbers + "u2");
}

#[test]
fn a_requester_whose_agent_is_stuck_on_disk_is_reported() {
    let source = r#"import baf.octopus.*;
        class Owner extends Requester {
            protected void setup() {
                Node node = Topology.of("node").node(0);
                node.setMemory(1);
                submit("deaf", new Listener(), node);
                submit("brief", new Listener(), node);
                doWait(100);
                kill(list().get(1));
                while (collect() != null) {}
            }
        }
        class Listener extends ComputationAgent {
            protected boolean stage(int number) { return blockingReceive() == null; }
        }"#;
    let refusal = Scratch::with("a.jubi", source).jubic(&["run", "a.jubi"]).refusal();
    assert!(refusal.contains("\"Owner\" waits in collect for an agent to come back"), "{refusal}");
}

/// The limit is on each chip's cycles, so three launches fit only if they are on three chips.
#[test]
fn an_agent_takes_its_arrays_to_the_chip_of_each_node() {
    let source = r#"import baf.octopus.*;
        class Owner extends Requester {
            @Param static int nodes = 3;
            protected void setup() {
                Topology ring = Topology.ring("node", nodes);
                submit("adder", new Adder(ring), ring.node(0));
                System.out.println(((Adder) collect()).sums[49]);
            }
        }
        class Adder extends ComputationAgent {
            static final int[] STEP = {7};
            final int sums[50];
            final Topology ring;
            Adder(Topology ring) { this.ring = ring; }
            protected boolean stage(int number) {
                migrate(ring.node(number % ring.size()));
                #jubi parallelfor (int i = 0; i < 50; i++) sums[i] += i + STEP[0];
                return number < 2;
            }
        }"#;
    let scratch = Scratch::with("a.jubi", source);
    let run = |options: &[&str]| {
        scratch.jubic(&[&["run", "a.jubi", "--mode", "hybrid"], options].concat())
    };
    assert_eq!(run(&["--stats", "stats"]).printed(), "168\n");
    let limit = (scratch.json("stats")["chip"]["cycles"].as_u64().unwrap() * 2 / 3).to_string();
    assert_eq!(run(&["--max-cycles", &limit]).printed(), "168\n");
    run(&["--max-cycles", &limit, "--set", "nodes=1"]).refusal();
}

/// The reference has 400 agents start on one of 50 nodes, with 20 seeds.
#[test]
fn diffusion_on_a_torus_gives_the_reference_figures() {
    let output = run("tests/octopus/rounds.jubi", &["shape=torus"]);
    assert_agrees(result(&output, "rounds"), 1.0, (7.1, 0.3), 20.0);
    assert_agrees(result(&output, "moves"), 1.0, (1371.0, 5.0), 20.0);
    assert_agrees(result(&output, "emptiest"), 1.0, (5.2, 0.4), 20.0);
    assert_eq!((result(&output, "fullest"), result(&output, "steepest")), (11.0, 1.0));
}

#[test]
fn diffusion_on_a_complete_graph_is_even_after_one_round() {
    let output = run("tests/octopus/rounds.jubi", &["shape=complete"]);
    let figures = ["rounds", "moves", "fullest", "emptiest"].map(|name| result(&output, name));
    assert_eq!(figures, [1.0, 392.0, 8.0, 8.0]);
}

#[test]
fn smart_solids_beat_round_robin_on_uneven_nodes_but_not_the_bound() {
    let output = run("examples/scheduling.jubi", &["agents=24", "nodes=12", "below=100000"]);
    let [least, diffusion, dealt] =
        ["least", "diffusion", "round_robin"].map(|it| result(&output, &format!("{it}_finish")));
    assert!(least < diffusion && diffusion < dealt, "{output}");
    assert_eq!(
        ["diffusion_primes", "round_robin_primes"].map(|it| result(&output, it)),
        [9592.0; 2]
    );
    assert!(result(&output, "diffusion_splits") > 0.0);
}

/// The reference has 50 seeds.
#[test]
fn the_genetic_strategy_gives_the_reference_figures_on_any_nodes() {
    let spread = run("examples/hgs.jubi", &[]);
    assert!(result(&spread, "containers") > 5.0 && result(&spread, "moves") > 5.0);
    assert_agrees(result(&spread, "demes"), 1.0, (117.0, 7.0), 50.0);
    assert_agrees(result(&spread, "evaluations"), 1.0, (73_500.0, 5500.0), 50.0);
    assert!(result(&spread, "minima") >= 3.0 && result(&spread, "best") <= 2.1e-5, "{spread}");
    let alone = run("examples/hgs.jubi", &["nodes=1", "capacity=1000"]);
    assert_eq!(from(&alone, "demes"), from(&spread, "demes"));
}

#[test]
fn the_solver_finds_the_exact_solution_wherever_its_strips_are() {
    let spread = run("examples/subdomains.jubi", &["columns=12"]);
    assert!(
        result(&spread, "relative_error") < 1e-11 && result(&spread, "moves") >= 6.0,
        "{spread}"
    );
    assert!(result(&spread, "iterations") <= 7.0 * 12.0, "no more than the interface's unknowns");
    let cramped = run("examples/subdomains.jubi", &["columns=12", "nodes=1", "memory=60000"]);
    assert!(result(&cramped, "parked") > 10.0, "{cramped}");
    assert_eq!(from(&cramped, "unknowns"), from(&spread, "unknowns"));
}

#[test]
fn the_mesh_fills_its_polygon_however_it_is_parted() {
    let (rings, spread) = (20.0, run("examples/mesh.jubi", &["rings=20"]));
    let [vertices, edges, triangles, rim] =
        ["vertices", "edges", "triangles", "rim_edges"].map(|name| result(&spread, name));
    assert_eq!(
        (triangles, rim, vertices - edges + triangles),
        (6.0 * rings * rings, 6.0 * rings, 1.0)
    );
    assert!((result(&spread, "area") - rim / 2.0 * (2.0 * PI / rim).sin()).abs() < 1e-12);
    assert!(result(&spread, "parts") > 4.0 && result(&spread, "least_angle") > 40.0, "{spread}");
    let alone = run("examples/mesh.jubi", &["rings=20", "nodes=1"]);
    assert_eq!(from(&alone, "vertices"), from(&spread, "vertices"));
}
