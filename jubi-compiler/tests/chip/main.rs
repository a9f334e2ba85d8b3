//! Compiled kernels go through the real assembler and simulator, and must agree with the
//! interpreter.

mod arithmetic;
mod limits;
mod listings;
mod patterns;
mod random;
mod routes;

use cranelift_entity::EntityRef;
use jubi_compiler::{Compiled, Leeway, Location, compile_with};
use jubi_ir::{Const, Data, Fault, Kernel, OptLevel, Sources, interpret};
use ubi_asm::Chip;
use ubichip_sim::{Executable, Machine};

const LEVELS: [OptLevel; 2] = [OptLevel::O0, OptLevel::O2];

fn read(text: &str) -> (Kernel, Data) {
    let mut sources = Sources::new();
    let file = sources.add("test.ubi".into(), text.into());
    jubi_splitter::ubi::read(&mut sources, file, baf_runtime::LIBRARY, None).unwrap()
}

/// Checks the kernel on one chip at one level, and returns the cycles that it took.
fn check(kernel: &Kernel, data: &Data, chip: &Chip, level: OptLevel) -> u64 {
    let compiled = compile_with(kernel, &data.uniforms, &Leeway::default(), chip, 1, level)
        .expect("the kernel fits");
    let mut expected = data.clone();
    let expected = interpret(kernel, &mut expected).map(|()| expected);
    let mut machine = Machine::new(chip);
    let outcome = simulate(&mut machine, kernel, &compiled, data);
    assert!(
        outcome == expected,
        "{kernel}\n{}\nat {level:?} on {chip:?}\n  with {data:?}\n gives {outcome:?}\n   not {expected:?}",
        compiled.assembly(None, None),
    );
    machine.counters().cycles
}

fn simulate(
    machine: &mut Machine,
    kernel: &Kernel,
    compiled: &Compiled,
    data: &Data,
) -> Result<Data, Fault> {
    let program = compiled.assembly(Some(data), None);
    let image = program.assemble("kernel.asm", machine.chip());
    let executable = Executable::new(image.unwrap_or_else(|errors| panic!("{program}{errors:?}")));
    let addresses = executable.addresses();
    machine.initialise(&executable);
    machine.set_cycle_limit(1 << 30);

    let explain = |machine: &Machine, code, pe| {
        compiled.envelope.fault(code, pe, |location| match location {
            Location::Register(register) => machine.register(pe, register),
            Location::Shadow(shadow) => machine.shadow(pe, shadow),
            Location::Row(id, offset) => machine.memory()[(addresses[id] + offset + pe) as usize],
            Location::SequencerLow(register) => machine.sequencer(register) as u16,
            Location::SequencerHigh(register) => (machine.sequencer(register) >> 16) as u16,
        })
    };
    machine.start(&executable).unwrap();
    if let Some((stop, raised)) = machine.run_to_lowest_fault(|it| it.finish(&executable), explain)
    {
        return Err(raised.unwrap_or_else(|| panic!("{kernel}\n{program}\n{stop}")));
    }

    let mut read = |id: usize| machine.read(addresses[id], &compiled.variables[id].shape);
    let mut after = data.clone();
    after.buffers.iter_mut().for_each(|(buffer, values)| *values = read(buffer.index()));
    for (total, value) in &mut after.totals {
        let bits = read(compiled.envelope.totals[total])[0];
        *value = Const::from_element(kernel.totals[total].scalar, bits);
    }
    Ok(after)
}
