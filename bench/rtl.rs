//! The simulator against an optimised Verilator build of the default chip, on one core each.

use std::fs;
use std::path::Path;
use std::time::Instant;

use ubi_asm::{Chip, assemble};
use ubichip_rtl::{Capacity, Design, Device, Effort, Error, Model};
use ubichip_sim::{Executable, Machine};

use crate::{Measurement, REPEATS, Target, median, root};

/// Each of the simulator's programs, with the line that cuts it to about 300,000 cycles.
const PROGRAMS: [(&str, &str, &str); 2] = [
    ("alu.asm", "ROUNDS = 5000000", "ROUNDS = 15000"),
    ("simulator.asm", "STEPS = 100000", "STEPS = 50"),
];

pub fn measure(_: &Path) -> Vec<Measurement> {
    let chip = Chip::default();
    let model =
        match Model::build(&Design::new(&chip, Capacity::of(&chip)), Effort::Optimised, || ()) {
            Err(missing @ Error::Missing(_)) => {
                println!("rtl: skipped: {missing}");
                return Vec::new();
            }
            built => built.expect("the Verilog builds"),
        };
    let rows = PROGRAMS.into_iter().flat_map(|(file, long, short)| {
        let text = fs::read_to_string(root().join("bench").join(file)).unwrap();
        assert!(text.contains(long), "{file} has no `{long}`");
        let image = assemble(0, file, &text.replace(long, short), &chip).expect("it assembles");
        let executable = Executable::new(image);
        let rates = Vec::from_iter((0..REPEATS).map(|_| cycles_a_second(&model, &executable)));
        let [simulator, verilator] = [0, 1].map(|at| median(rates.iter().map(|pair| pair[at])));
        let row = |what, value, unit, target| Measurement {
            what: format!("rtl: {file}, {what}"),
            value,
            unit,
            target,
        };
        [
            row("Verilator", verilator / 1e6, "M cycles/s", None),
            row("simulator", simulator / 1e6, "M cycles/s", None),
            row("simulator", simulator / verilator, "times Verilator", Some(Target::AtLeast(50.0))),
        ]
    });
    rows.collect()
}

/// The simulator's and Verilator's, without the time to load the program.
fn cycles_a_second(model: &Model, executable: &Executable) -> [f64; 2] {
    let mut machine = Machine::new(executable.image().chip());
    machine.initialise(executable);
    let mut device = Device::new(model).unwrap();
    device.start(executable, &machine).unwrap();
    device.run(0).unwrap();

    let start = Instant::now();
    machine.launch(executable).unwrap();
    let (simulated, cycles) = (start.elapsed(), machine.counters().cycles);
    device.run(cycles as u32 + 1).unwrap();
    let verilated = start.elapsed() - simulated;
    assert!(device.has_results_of(executable, &machine).unwrap(), "the Verilog differs");
    [simulated, verilated].map(|time| cycles as f64 / time.as_secs_f64())
}
