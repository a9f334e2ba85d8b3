//! The examples `connectome`, `epidemic` and `edges`, against NumPy, SciPy and the SIR equations.

use crate::harness::{MODES, Outcome, Scratch, jubic, read, result};

fn example(name: &str, options: &[&str]) -> Outcome {
    jubic(&[&["run", &format!("examples/{name}.jubi")], options].concat())
}

#[test]
fn the_connectome_fires_as_it_does_in_numpy() {
    let numpy = "synapses = 1200\nspikes = 2087\nrate_hz = 17.39\nstep_sum = 10705484\n";
    assert_eq!(example("connectome", &[]).printed(), numpy);
}

#[test]
fn a_synapse_onto_no_neuron_is_refused_with_its_line() {
    let scratch = Scratch::with("wiring.csv", read("examples/connectome.csv") + "3,120,1,1\n");
    let setting = format!("synapses={}", scratch.path("wiring.csv").display());
    let refusal = example("connectome", &["--set", &setting]).refusal();
    assert!(refusal.contains("line 1202"), "{refusal}");
}

#[test]
fn an_epidemic_has_the_final_size_of_the_sir_equations_if_people_mix() {
    let mixed = example("epidemic", &["--set", "pace=100"]).printed();
    let (r0, spared_at_first) = (2.0 * std::f64::consts::PI * 0.04 / 0.125, 1.0 - 50.0 / 20000.0);
    let theory = (0..100).fold(1.0, |size: f64, _| 1.0 - spared_at_first * (-r0 * size).exp());
    // Three standard deviations, for 20,000 people.
    assert!((result(&mixed, "final_size") - theory).abs() < 0.02, "not {theory}:\n{mixed}");

    let still = example("epidemic", &["--set", "pace=0"]).printed();
    assert!(result(&still, "final_size") < theory / 4.0, "{still}");
}

/// The figures are from `ndimage.median_filter` and `ndimage.sobel`.
#[test]
fn the_edges_are_scipys_in_every_mode() {
    for mode in MODES {
        assert_eq!(example("edges", mode).printed(), "total = 181662\nstrong = 693\n");
    }
}
