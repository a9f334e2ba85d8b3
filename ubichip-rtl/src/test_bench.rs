//! A test bench for one program, with the simulator's results to check against.

use std::collections::BTreeSet;

use ubichip_sim::{Executable, Fault, FaultKind, Machine};

use crate::File;
use crate::headers::{defines, header};
use crate::port::{self, Access};

/// Runs the program on a machine that it has just been loaded into, up to its end or first fault.
/// The only error is the machine's cycle limit.
pub fn test_bench(executable: &Executable, mut machine: Machine) -> Result<Vec<File>, Fault> {
    let image = executable.image();
    let data = port::variables(executable).map(|address| port::sram(&machine, address));
    let writes = [
        ("The code", port::code(&executable.code()).collect()),
        ("The SRAM", data.collect()),
        ("The listeners", port::listeners(image.chip(), &[], machine.listeners().as_slice())),
        ("The launch", port::start(image.pes()).collect()),
    ];

    let fault = match machine.launch(executable) {
        Err(fault) if fault.kind == FaultKind::CycleLimit => return Err(fault),
        outcome => outcome.err(),
    };
    let (stop, position) = fault.map(|it| ((it.kind, it.pe), it.position)).unzip();
    let cycles = machine.counters().cycles;
    let not_zero = (0..).zip(machine.memory()).filter(|(_, word)| **word != 0).map(|(at, _)| at);
    let addresses = BTreeSet::from_iter(port::variables(executable).chain(not_zero));
    let reads = [
        ("The ending", port::ending(stop, position.unwrap_or(0))),
        ("The cycles", port::cycles(cycles).collect()),
        ("The SRAM", addresses.into_iter().map(|address| port::sram(&machine, address)).collect()),
        ("The registers", port::registers(&machine).collect()),
    ];

    let count = |parts: &[Part]| parts.iter().map(|(_, it)| it.len()).sum::<usize>().to_string();
    let sizes =
        [("WRITES", count(&writes)), ("READS", count(&reads)), ("CYCLES", format!("64'd{cycles}"))];
    let sizes = defines("The lines of the two files, and the launch's cycles", "BENCH", sizes);
    Ok(vec![
        File::new("ubichip_bench.v", include_str!("../harness/ubichip_bench.v")),
        File::new("ubichip_bench.vh", header("bench", "the program", &[sizes])),
        File::new("image.hex", hex(&writes)),
        File::new("expected.hex", hex(&reads)),
    ])
}

type Part = (&'static str, Vec<Access>);

fn hex(parts: &[Part]) -> String {
    let lines = parts.iter().flat_map(|(title, accesses)| {
        let words = accesses.iter().map(|it| format!("{:08x}_{:04x}\n", it.address, it.word));
        [format!("// {title}\n")].into_iter().chain(words)
    });
    lines.collect()
}
