//! Times `bench/simulator.asm` on each of the host's vector units, or on the one that is named.

use std::time::Instant;

use ubi_asm::{Chip, assemble};
use ubichip_sim::{Executable, Level, Machine};

fn main() {
    let chip = Chip::default();
    let image = assemble(0, "simulator.asm", include_str!("../../bench/simulator.asm"), &chip);
    let executable = Executable::new(image.expect("the benchmark assembles"));
    let wanted = std::env::args().nth(1);
    for (name, level) in ubichip_sim::host_levels() {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            time(name, level, &executable);
        }
    }
}

fn time(name: &str, level: Level, executable: &Executable) {
    let mut machine = Machine::with_level(executable.image().chip(), level);
    machine.initialise(executable);
    let start = Instant::now();
    machine.launch(executable).expect("the benchmark does not fault");
    let millions = machine.counters().instructions as f64 / 1e6;
    let rate = millions / start.elapsed().as_secs_f64();
    print!(
        "{name}: {millions:.1} million instructions, {rate:.0} million a second; {}",
        machine.show(executable)
    );
}
