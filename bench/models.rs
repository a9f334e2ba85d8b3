//! Times the example models on one thread beside their peers, which are in `bench/peers/`.
//!
//! The Python peers need `bench/peers/requirements.txt`, and `PYTHON` may name their interpreter.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{Measurement, REPEATS, Target, is_present, jubic, least, python, result, root, run};

struct Case {
    example: &'static str,
    /// The parameter that gives its size, if its default will not do.
    size: Option<(&'static str, u32)>,
    steps: u32,
    /// Each with how many times as fast we mean to be.
    peers: &'static [(Peer, f64)],
    /// A result that a peer must come near, as a share of ours.
    check: Option<(&'static str, f64)>,
    /// Whether it is large enough for two threads to take 1.7 times less than one.
    is_large: bool,
}

#[derive(Clone, Copy)]
enum Peer {
    Python { name: &'static str, script: &'static str, takes_model: bool },
    Compiled { name: &'static str, compiler: &'static str, source: &'static str, exact: bool },
}

const BRIAN2: Peer = Peer::Python { name: "Brian2", script: "brian2_networks", takes_model: true };
const MESA: Peer = Peer::Python { name: "Mesa", script: "mesa_models", takes_model: true };
const NUMBA: Peer = Peer::Python { name: "Numba", script: "numba_circles", takes_model: false };
const TAICHI: Peer = Peer::Python { name: "Taichi", script: "taichi_circles", takes_model: false };
const CUBA: Peer =
    Peer::Compiled { name: "C++", compiler: "g++", source: "cuba.cpp", exact: false };
const PACKED: Peer =
    Peer::Compiled { name: "packed C", compiler: "gcc", source: "circles.c", exact: false };
const FUSED: Peer =
    Peer::Compiled { name: "fused C", compiler: "gcc", source: "diffusion.c", exact: true };

const fn network(example: &'static str, neurons: u32, steps: u32) -> Case {
    Case {
        example,
        size: Some(("neurons", neurons)),
        steps,
        peers: &[(BRIAN2, 3.0)],
        check: Some(("rate_hz", 0.15)),
        is_large: false,
    }
}

const fn cuba(neurons: u32, steps: u32) -> Case {
    Case { peers: &[(BRIAN2, 4.0), (CUBA, 1.0 / 1.2)], ..network("cuba", neurons, steps) }
}

const fn against_mesa(example: &'static str, steps: u32) -> Case {
    Case { example, size: None, steps, peers: &[(MESA, 50.0)], check: None, is_large: false }
}

const CASES: [Case; 10] = [
    cuba(4_000, 100_000),
    cuba(40_000, 20_000),
    Case { peers: &[], is_large: true, ..cuba(400_000, 3_000) },
    network("izhikevich", 1_000, 20_000),
    network("stdp", 10_000, 20_000),
    Case {
        example: "circles",
        size: Some(("agents", 100_000)),
        steps: 100,
        peers: &[(NUMBA, 2.0), (TAICHI, 2.0), (PACKED, 1.0)],
        check: Some(("drift", 1e-3)),
        is_large: true,
    },
    Case {
        example: "diffusion",
        size: Some(("side", 2_000)),
        steps: 500,
        peers: &[(FUSED, 1.0 / 1.25)],
        check: Some(("total", 1e-3)),
        is_large: true,
    },
    against_mesa("flocking", 100),
    against_mesa("schelling", 20),
    against_mesa("wolf_sheep", 100),
];

pub fn measure(scratch: &Path) -> Vec<Measurement> {
    CASES.iter().flat_map(|case| case.measure(scratch)).collect()
}

/// Two nodes of one thread each, against one.
pub fn on_two_nodes(scratch: &Path) -> Vec<Measurement> {
    let cases = [
        ("cuba", ("neurons", 1_000_000), 1_000),
        ("pruning", ("side", 256), 1_000),
        ("diffusion", ("side", 4_000), 100),
        ("circles", ("agents", 1_000_000), 20),
    ];
    let measure = |(example, size @ (name, value), steps)| {
        let case =
            Case { example, size: Some(size), steps, peers: &[], check: None, is_large: true };
        let [one, two] = [1, 2].map(|nodes| case.time_a_step(nodes, 1, scratch));
        assert_eq!(one.1, two.1, "the node count changes the output");
        Measurement {
            what: format!("{example}, {name} {value}: two nodes"),
            value: one.0 / two.0,
            unit: "times as fast",
            target: Some(Target::AtLeast(1.6)),
        }
    };
    cases.map(measure).into()
}

impl Case {
    fn measure(&self, scratch: &Path) -> Vec<Measurement> {
        let size = self.size.map(|(name, size)| format!(", {name} {size}")).unwrap_or_default();
        let row = |what: &str, value, unit, target| Measurement {
            what: format!("{}{size}: {what}", self.example),
            value,
            unit,
            target,
        };
        let (step_s, printed) = self.time_a_step(1, 1, scratch);
        let mut rows = vec![row("a step on one thread", step_s * 1e6, "µs", None)];
        for &(peer, least) in self.peers {
            let Some(theirs) = peer.run(self, scratch) else { continue };
            if let Some((name, share)) = self.check {
                let (ours, theirs) = (result(&printed, name), result(&theirs, name));
                assert!((theirs / ours - 1.0).abs() <= share, "{name} is {ours}, not {theirs}");
            }
            let (ratio, what) = (result(&theirs, "step_s") / step_s, peer.name());
            rows.push(row(what, ratio, "times as fast", Some(Target::AtLeast(least))));
        }
        if self.is_large {
            let (on_two, printed_on_two) = self.time_a_step(1, 2, scratch);
            assert_eq!(printed_on_two, printed, "the thread count changes the output");
            let target = Some(Target::AtLeast(1.7));
            rows.push(row("two threads", step_s / on_two, "times as fast", target));
        }
        let first_step = least((0..REPEATS).map(|_| run(&mut self.command(1)).0));
        rows.push(row("to the end of the first step", first_step, "s", Some(Target::AtMost(0.5))));
        rows
    }

    /// The difference from a run of one step leaves out building the model. Also gives the output.
    fn time_a_step(&self, nodes: u32, threads: u32, scratch: &Path) -> (f64, String) {
        let (path, mut printed) = (scratch.join("statistics.json"), String::new());
        let [short, long] = [1, self.steps].map(|steps| {
            least((0..REPEATS).map(|_| {
                let mut command = self.command(steps);
                printed = run(command
                    .args([format!("--nodes={nodes}"), format!("--threads={threads}")])
                    .args(["--overwrite", "--stats"])
                    .arg(&path))
                .1;
                let figures: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
                figures["run_s"].as_f64().expect("the run was timed")
            }))
        });
        ((long - short) / f64::from(self.steps - 1), printed)
    }

    fn command(&self, steps: u32) -> Command {
        let mut command = jubic(&["run", &format!("examples/{}.jubi", self.example)]);
        let settings = self.size.into_iter().chain([("steps", steps)]);
        command.args(settings.map(|(name, value)| format!("--set={name}={value}")));
        command
    }
}

impl Peer {
    fn name(self) -> &'static str {
        let (Peer::Python { name, .. } | Peer::Compiled { name, .. }) = self;
        name
    }

    /// What it prints for a case. If it is not installed, says so and gives nothing.
    fn run(self, case: &Case, scratch: &Path) -> Option<String> {
        let folder = root().join("bench/peers");
        let sizes = case.size.map(|(_, size)| size).into_iter().chain([case.steps]);
        let sizes: Vec<String> = sizes.map(|size| size.to_string()).collect();
        match self {
            Peer::Python { name, script, takes_model } => {
                let import = format!("import {}", name.to_lowercase());
                is_present(python().arg("-c").arg(import)).then_some(())?;
                let (script, model) = (folder.join(format!("{script}.py")), case.example);
                Some(run(python().arg(script).args(takes_model.then_some(model)).args(sizes)).1)
            }
            Peer::Compiled { compiler, source, exact, .. } => {
                is_present(Command::new(compiler).arg("--version")).then_some(())?;
                let program = scratch.join("peer");
                run(Command::new(compiler)
                    .args(["-O3", "-march=native", "-fopenmp-simd"])
                    .args((!exact).then_some("-ffast-math"))
                    .args([&folder.join(source), Path::new("-lm"), Path::new("-o"), &program]));
                let outputs = (0..REPEATS).map(|_| run(Command::new(&program).args(&sizes)).1);
                outputs.min_by(|a, b| result(a, "step_s").total_cmp(&result(b, "step_s")))
            }
        }
    }
}
