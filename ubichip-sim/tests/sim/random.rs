//! Random programs on random chips: the simulator, on each vector unit, agrees with the model.

use std::collections::HashSet;

use fastrand::Rng;
use ubi_asm::{Chip, Cost, Kind, Listener, Op};
use ubichip_sim::{Executable, FaultKind, ListenerTable, Machine, host_levels};

use crate::model::{Model, Stop};
use crate::{build, full_chip};

const LENGTH: usize = 60;
const CYCLES_A_LAUNCH: u64 = 3000;
const EDGES: [u16; 7] = [0, 1, 2, 0x7fff, 0x8000, 0xfffe, 0xffff];

const SCRAMBLE: &str = "load r0,0 | load r1,100 | load r2,200 | load r3,300 | cmp r1";

fn word(rng: &mut Rng) -> u16 {
    if rng.bool() { EDGES[rng.usize(..EDGES.len())] } else { rng.u16(..) }
}

fn operand(rng: &mut Rng, kind: Kind, position: usize) -> String {
    let (r, s) = (rng.u8(..4), rng.u8(..4));
    match (kind, rng.u8(..16)) {
        (Kind::Reg, _) | (Kind::Word, 0..10) => format!("r{r}"),
        (Kind::Seq, _) | (Kind::Long, 0..4) => format!("s{s}"),
        (Kind::Shadow, _) => format!("h{}", 60 + r),
        (Kind::Word, 10) => format!("s{s}.lo"),
        (Kind::Word, 11) => format!("s{s}.hi"),
        (Kind::Word, _) => word(rng).to_string(),
        (Kind::Long, 4) | (Kind::Code, _) => rng.i32(..).to_string(),
        (Kind::Long, _) => rng.u8(..70).to_string(),
        (Kind::Address, 0) => rng.i32(400..520).to_string(),
        (Kind::Address, 1) => format!("{}[s{s}]", rng.i8(..)),
        (Kind::Address, _) => rng.u8(..8).to_string(),
        (Kind::Label, 0) => format!("at{}", rng.usize(..=position)),
        (Kind::Label, _) => format!("at{}", LENGTH.min(position + rng.usize(1..4))),
        (Kind::Levels, _) => rng.u8(1..=2).to_string(),
    }
}

/// Instructions that would end the launch are made rare, so that most of a program runs. Half of the
/// programs are mostly moves and arithmetic, which the simulator fuses.
fn program(rng: &mut Rng, pes: u32) -> String {
    let in_use = if rng.bool() { pes } else { pes - rng.u32(..=pes / 4) };
    let freeze = if rng.u8(..4) == 0 { "nop" } else { "enter | freezec" };
    let mut text = format!(".pes {in_use} | {SCRAMBLE} | {freeze}");
    let is_dense = rng.bool();
    for position in 0..LENGTH {
        let choices = match rng.u8(..if is_dense { 16 } else { 1 }) {
            0..2 => Op::ALL.to_vec(),
            2..8 => vec![Op::Mova, Op::Movr, Op::Mova, Op::Movr, Op::Mov],
            _ => Op::ALL
                .iter()
                .copied()
                .filter(|op| op.info().cost == Cost::Fixed(1) && computes(*op))
                .collect(),
        };
        let info = std::iter::repeat_with(|| (choices[rng.usize(..choices.len())], rng.u8(..8)))
            .find(|&(op, luck)| luck == 0 || !ends_often(op))
            .map(|(op, _)| op.info())
            .unwrap();
        let operands: Vec<_> =
            info.operands.iter().map(|&kind| operand(rng, kind, position)).collect();
        text += &format!(" | at{position}: {} {}", info.name, operands.join(","));
    }
    text + &format!(" | at{LENGTH}:")
}

fn computes(op: Op) -> bool {
    ["Moves", "Arithmetic and logic", "Optional units"].contains(&op.info().group)
}

fn ends_often(op: Op) -> bool {
    op.info().name.starts_with("fault")
        || matches!(op, Op::Halt | Op::Ret | Op::Use | Op::Leave | Op::LoadX | Op::StoreX)
}

fn run_model(
    model: &mut Model,
    executable: &Executable,
    cycles: u64,
    ran: &mut Vec<Op>,
) -> Result<(), (usize, Stop)> {
    let (code, limit) = (executable.image().link(&[]), model.cycles + cycles);
    model.start(executable.image().pes());
    while let Some(instruction) = code.get(model.position) {
        let position = model.position;
        model.step(instruction).map_err(|stop| (position, stop))?;
        ran.push(instruction.op);
        if model.cycles > limit {
            return Err((position, (FaultKind::CycleLimit, None)));
        }
    }
    Ok(())
}

fn assert_same(machine: &Machine, model: &Model, context: &str) {
    assert_eq!(machine.counters().cycles, model.cycles, "{context}");
    assert_eq!(std::array::from_fn(|s| machine.sequencer(s as u8)), model.s, "{context}");
    assert_eq!(machine.memory(), model.sram, "{context}");
    for (number, pe) in (0..).zip(&model.pes) {
        assert_eq!(
            (machine.carry(number), machine.zero(number)),
            (pe.c, pe.z),
            "PE {number} in {context}"
        );
        let state =
            [0, 1, 2, 3].map(|r| (machine.register(number, r), machine.shadow(number, 60 + r)));
        assert_eq!(
            state,
            [0, 1, 2, 3].map(|r| (pe.r[r], pe.h[60 + r])),
            "PE {number} in {context}"
        );
    }
}

#[test]
fn the_simulator_agrees_with_the_model() {
    let mut ran = Vec::new();
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let pes = rng.choice([1, 5, 31, 32, 33, 64, 100, 100, 128, 130]).unwrap();
        let chip = Chip {
            pes,
            sram_kib: 1,
            freeze_depth: 6,
            call_depth: 2,
            shadow_registers: 64,
            listeners: 40 * pes,
            local_words: 600,
            ..full_chip()
        };
        let mut model = Model::new(&chip);
        model.sram.fill_with(|| word(rng));
        let mut listener =
            || Listener { source: rng.u32(..pes + 8), pe: rng.u32(..pes), row: rng.u32(..8) };
        model.listeners = (0..3 * pes).map(|_| listener()).collect();
        let table = ListenerTable::new(&chip, &model.listeners).unwrap();
        let mut machines: Vec<_> = host_levels()
            .into_iter()
            .map(|(name, level)| (name, Machine::with_level(&chip, level)))
            .collect();
        for (_, machine) in &mut machines {
            machine.memory_mut().copy_from_slice(&model.sram);
            machine.load_listeners(&table);
        }
        let texts: Vec<_> = (0..4).map(|_| program(rng, pes)).collect();
        for text in texts {
            let executable = build(&chip, &text);
            // The state must be exact wherever the limit stops a program.
            let cycles = if rng.u8(..4) == 0 { rng.u64(..400) } else { CYCLES_A_LAUNCH };
            let expected = run_model(&mut model, &executable, cycles, &mut ran);
            for (name, machine) in &mut machines {
                let context = format!("seed {seed}, {name}: {text}");
                machine.set_cycle_limit(machine.counters().cycles + cycles);
                let outcome = machine.launch(&executable);
                let outcome = outcome.map_err(|fault| (fault.position, (fault.kind, fault.pe)));
                assert_eq!(outcome, expected, "{context}");
                assert_same(machine, &model, &context);
            }
        }
    }
    assert!(ran.len() > 1000 * 4 * LENGTH / 2, "only {} instructions ran", ran.len());
    assert_eq!(ran.into_iter().collect::<HashSet<_>>().len(), Op::ALL.len());
}
