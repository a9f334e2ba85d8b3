//! One simulation over several nodes gives what one process gives, and little of it travels.

use std::collections::BTreeMap;
use std::fs;

use crate::generator;
use crate::harness::{Scratch, cases, expected_output, jubic, result, root};
use crate::random_kernels::{KERNELS_A_PROGRAM, seeds};

fn arguments(program: &str, settings: &[&str], nodes: usize) -> Vec<String> {
    let program = root().join(program).display().to_string();
    let start =
        ["run", &program, "--threads", "1", "--nodes", &nodes.to_string()].map(String::from);
    start.into_iter().chain(settings.iter().map(|setting| format!("--set={setting}"))).collect()
}

fn printed(scratch: &Scratch, arguments: &[String], more: &[&str]) -> String {
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    scratch.jubic(&[&arguments, more].concat()).printed()
}

/// What it prints, and each file but the report, which holds the run's statistics.
fn results(program: &str, settings: &[&str], nodes: usize) -> (String, BTreeMap<String, Vec<u8>>) {
    let scratch = Scratch::new();
    let printed = printed(&scratch, &arguments(program, settings, nodes), &["--out", "out"]);
    let files = fs::read_dir(scratch.path("out")).unwrap().map(|entry| entry.unwrap());
    let files =
        files.map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap()));
    (printed, files.filter(|(name, _)| name != "report.html").collect())
}

/// Returns what they all print.
#[track_caller]
fn alike(program: &str, settings: &[&str], nodes: &[usize]) -> String {
    let alone = results(program, settings, 1);
    for &nodes in nodes {
        let shared = results(program, settings, nodes);
        assert_eq!(shared.0, alone.0, "{program} on {nodes} nodes");
        assert!(shared.1 == alone.1, "{program} writes other files on {nodes} nodes");
    }
    alone.0
}

/// The exchanges that each further step takes on two nodes, and the bytes that the first sends.
fn traffic(program: &str, settings: &[&str], steps: u64) -> (f64, f64) {
    let [short, long] = [steps, 2 * steps].map(|steps| {
        let (scratch, steps) = (Scratch::new(), format!("steps={steps}"));
        let arguments = arguments(program, &[settings, &[&steps]].concat(), 2);
        printed(&scratch, &arguments, &["--stats", "stats.json"]);
        scratch.json("stats.json")["cluster"].clone()
    });
    let each = |name| (long[name].as_f64().unwrap() - short[name].as_f64().unwrap()) / steps as f64;
    (each("exchanges"), each("sent_bytes"))
}

#[test]
fn cuba_is_the_same_on_1_2_and_4_nodes() {
    assert!(result(&alike("examples/cuba.jubi", &["steps=200"], &[2, 4]), "spikes") > 100.0);
}

#[test]
fn pruning_is_the_same_on_1_2_and_4_nodes() {
    let printed = alike("examples/pruning.jubi", &["side=15", "steps=200"], &[2, 4]);
    assert!(result(&printed, "spikes") > 100.0);
}

#[test]
fn diffusion_is_the_same_on_1_2_and_4_nodes() {
    alike("examples/diffusion.jubi", &["side=150", "steps=10"], &[2, 4]);
}

#[test]
fn circles_are_the_same_on_1_2_and_4_nodes() {
    alike("examples/circles.jubi", &["agents=3000", "steps=8"], &[2, 4]);
}

#[test]
fn births_deaths_and_deposits_are_the_same_on_3_nodes() {
    alike("examples/wolf_sheep.jubi", &["steps=5"], &[3]);
    alike("examples/mle.jubi", &["side=60", "agents=700", "steps=5"], &[3]);
}

#[test]
fn every_way_of_sharing_an_array_gives_the_same() {
    alike("tests/cluster/sharing.jubi", &[], &[2, 3]);
}

#[test]
fn every_wiring_keeps_its_order_and_its_delays() {
    assert!(result(&alike("tests/cluster/delays.jubi", &[], &[3]), "spikes") > 1000.0);
}

#[test]
fn a_plastic_network_on_3_nodes_agrees_with_plain_loops() {
    let arguments = arguments("tests/spiking/reference.jubi", &["steps=100", "stride=30"], 3);
    let printed = printed(&Scratch::new(), &arguments, &[]);
    assert!(result(&printed, "spikes") > 100.0 && result(&printed, "wrong") == 0.0, "{printed}");
}

#[test]
fn kernels_print_what_java_prints_on_3_nodes() {
    for case in cases("kernels") {
        assert_eq!(
            jubic(&["run", &case, "--nodes", "3"]).printed(),
            expected_output(&case),
            "{case}"
        );
    }
}

#[test]
fn random_kernels_are_the_same_on_several_nodes() {
    for seed in seeds(0..2) {
        let scratch = Scratch::with("random.jubi", generator::program(seed, KERNELS_A_PROGRAM));
        let on = |nodes: u64| scratch.jubic(&["run", "random.jubi", "--nodes", &nodes.to_string()]);
        assert_eq!(on(2 + seed % 2).printed(), on(1).printed(), "seed {seed}");
    }
}

#[test]
fn the_lowest_fault_ends_the_run_whichever_node_meets_it() {
    let source = "class Faulty { public static void main(String[] args) {
        int a[300], b[300];
        System.out.println(\"before\");
        #jubi parallelfor (int i = 0; i < 300; i++) a[i] = 1000 / ((i - 170) * (i - 280));
        #jubi parallelfor (int i = 0; i < 300; i++) b[i] = a[i - 1];
        System.out.println(\"after\");
    } }";
    let scratch = Scratch::with("faulty.jubi", source);
    let [alone, shared] = ["1", "3"]
        .map(|nodes| scratch.jubic(&["run", "faulty.jubi", "--nodes", nodes]).expect_status(1));
    assert!(alone.stderr.contains("170"), "{}", alone.stderr);
    assert_eq!((shared.stdout.as_str(), shared.stderr), ("before\n", alone.stderr));
}

#[test]
fn spikes_are_exchanged_once_in_each_shortest_delay() {
    // With a delay of 5 steps, a spike is first needed six updates later. Planning takes a few more.
    let (exchanges, _) = traffic("tests/cluster/delays.jubi", &[], 600);
    assert!(exchanges < 1.6 / 6.0, "{exchanges} exchanges a step");
}

#[test]
fn a_field_sends_only_its_halo() {
    let (exchanges, bytes) = traffic("examples/diffusion.jubi", &["side=400"], 10);
    let row = 400.0 * 4.0;
    assert!(exchanges <= 1.0 && bytes < 4.0 * row, "{exchanges} exchanges, {bytes} bytes");
}

#[test]
fn a_population_sends_only_what_is_near_a_border() {
    let (_, bytes) = traffic("examples/circles.jubi", &["agents=250000"], 3);
    let positions = 250_000.0 / 2.0 * 8.0;
    assert!(bytes < positions / 5.0, "{bytes} bytes a step");
    // On a torus, the first band and the last are neighbours too.
    let (_, bytes) = traffic("examples/flocking.jubi", &["birds=100000", "side=4000"], 2);
    let states = 100_000.0 / 2.0 * 32.0;
    assert!(bytes < states / 5.0, "{bytes} bytes a step");
}
