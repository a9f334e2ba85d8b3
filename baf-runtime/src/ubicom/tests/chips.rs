//! Launches that are spread over several chips.

use super::*;

fn on_chips(count: u32) -> Ubicom {
    ubicom(Chip::default()).on_chips(Chips { count, threads: 2 })
}

#[test]
fn random_kernels_agree_with_the_interpreter_on_any_number_of_chips_and_threads() {
    let options =
        random::Options { floats: false, uniform_sizes: true, ..random::Options::default() };
    let mut ended = 0;
    for seed in 0..90 {
        let chip = Chip { pes: [4, 16, 100][seed as usize / 3 % 3], ..Chip::default() };
        let level = if seed % 5 == 0 { OptLevel::O0 } else { OptLevel::O2 };
        let counts = [1, 3].map(|threads| {
            let chips = Chips { count: [2, 3, 7][seed as usize % 3], threads };
            let ubicom = &mut Ubicom::new(chip.clone(), level, None).on_chips(chips);
            let mut client = Client::new(ubicom, random::kernel(seed, &options));
            if (0..2).all(|_| client.launch(ubicom).is_ok()) {
                client.check_arrays(ubicom);
                ended += 1;
            }
            ubicom.device.counters()
        });
        assert_eq!(counts[0], counts[1], "seed {seed}");
    }
    assert!(ended > 90, "only {ended} runs ended without a fault");
}

#[test]
fn chips_run_side_by_side_and_each_holds_only_its_rows() {
    let measure = |chips, rows: u32| {
        let ubicom = &mut on_chips(chips);
        let text = format!(
            "final int NPE = {rows}; short w[NPE][50]; for (int s = 0; s < 50; s++) w[s]++;"
        );
        let mut client = Client::new(ubicom, read(&text));
        client.launch(ubicom).unwrap();
        client.check_arrays(ubicom);
        ["cycles", "instructions", "sram_words"].map(|name| count(ubicom, &format!("chip.{name}")))
    };
    let ([cycles, instructions, words], on_two) = (measure(6, 600), measure(2, 200));
    assert_eq!([cycles, instructions / 3, words], on_two);
    assert!(cycles.abs_diff(measure(1, 100)[0]) < 30 && (5000..5010).contains(&words));
}

#[test]
fn spikes_and_own_rows_stay_off_the_link() {
    let ubicom = &mut on_chips(4);
    let text = "final int NPE = 150; in shared boolean before[NPE]; boolean after[NPE];
        in short source[NPE][2];
        after = before[source[0]] ^ before[source[1]] ^ before[pe];";
    let mut client = Client::new(ubicom, read(text));
    client.edit(ubicom, 0, |before| [3, 77, 149].into_iter().for_each(|at| before[at] = 1));
    client.edit(ubicom, 2, |source| source.iter_mut().zip(0..).for_each(|(s, n)| *s = n * 7 % 150));
    for step in 0..8 {
        // Each chip is told its first iteration and its count.
        let traffic = client.traffic(ubicom);
        assert_eq!(traffic == 4 * 4, step >= 2, "step {step} moves {traffic} words");
        client.swap(0, 1);
    }
    client.check_arrays(ubicom);
}

#[test]
fn updates_are_joined_only_when_the_host_looks() {
    let ubicom = &mut on_chips(3);
    let text = "final int NPE = 90; shared int bins[8]; bins[pe * pe % 8] += pe;";
    let mut client = Client::new(ubicom, read(text));
    client.edit(ubicom, 0, |bins| bins.fill(-7));
    client.launch(ubicom).unwrap();
    assert_eq!(client.traffic(ubicom), 3 * 4);
    client.check_arrays(ubicom);
    assert_eq!(client.traffic(ubicom), 3 * 4 + 16);
    client.check_arrays(ubicom);
}

#[test]
fn a_flat_table_is_divided_too_and_any_other_array_is_joined() {
    for (index, most_words) in [("4 * pe + s", 330), ("4 * (239 - pe) + s", 970)] {
        let ubicom = &mut on_chips(3);
        let text = format!(
            "final int NPE = 240; shared short w[960]; for (int s = 0; s < 3; s++) w[{index}] += pe + s;"
        );
        let mut client = Client::new(ubicom, read(&text));
        client.edit(ubicom, 0, |w| w.fill(9));
        (0..2).for_each(|_| client.launch(ubicom).unwrap());
        client.check_arrays(ubicom);
        assert_eq!(count(ubicom, "chip.sram_words").next_multiple_of(10), most_words);
    }
}

#[test]
fn a_fault_ends_a_launch_whose_later_iterations_never_would() {
    let ubicom = &mut on_chips(3);
    let text = "final int NPE = 9; int a[NPE]; a = 8 / (pe - 4); while (pe > 5 && a != 1) a *= 2;";
    let outcome = Client::new(ubicom, read(text)).launch(ubicom);
    assert!(matches!(outcome, Err(LaunchError::Fault(fault)) if fault.iteration == 4));
}
