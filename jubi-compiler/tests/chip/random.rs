//! Random kernels on random chips. `JUBIC_KERNELS` and `JUBIC_FIRST_KERNEL` pick the seeds.

use fastrand::Rng;
use jubi_compiler::{Leeway, compile_with};
use jubi_ir::{Data, Kernel, OptLevel, random};
use ubi_asm::Chip;

use crate::{LEVELS, check};

/// Mostly cramped, so that spills, passes and deep levels are common.
pub fn chip(seed: u64) -> Chip {
    let mut rng = Rng::with_seed(seed);
    let mut pick = |choices: &[u32]| choices[rng.usize(..choices.len())];
    Chip {
        pes: pick(&[1, 3, 4, 16, 33, 100]),
        registers: pick(&[4, 5, 8, 32]),
        shadow_registers: pick(&[0, 1, 8]),
        multiplier: pick(&[0, 1]) == 1,
        barrel_shifter: pick(&[0, 1]) == 1,
        saturating_add: pick(&[0, 1]) == 1,
        local_words: pick(&[0, 0, 3, 200]),
        freeze_depth: pick(&[1, 2, 3, 8]),
        listeners: pick(&[0, 40, 65_536]),
        sram_kib: 256,
        ..Chip::default()
    }
}

pub fn seeds() -> impl Iterator<Item = u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("JUBIC_FIRST_KERNEL", 0);
    (first..first + setting("JUBIC_KERNELS", 300)).inspect(|seed| println!("seed {seed}"))
}

fn kernel(seed: u64) -> (Kernel, Data) {
    let options = random::Options {
        floats: false,
        uniform_sizes: seed.is_multiple_of(4),
        counts: vec![0, 1, 2, 5, 17, 34, 101],
        ..random::Options::default()
    };
    random::kernel(seed, &options)
}

#[test]
fn random_kernels_agree_with_the_interpreter() {
    for seed in seeds() {
        let (kernel, data) = kernel(seed);
        for level in LEVELS {
            check(&kernel, &data, &chip(seed), level);
        }
    }
}

#[test]
fn random_kernels_reach_every_part_of_the_chip() {
    let mut text = String::new();
    for seed in 0..300 {
        let (kernel, data) = kernel(seed);
        let compiled =
            compile_with(&kernel, &data.uniforms, &Leeway::default(), &chip(seed), 1, OptLevel::O2);
        text += &compiled.unwrap().assembly(None, None).to_string();
    }
    let parts = [
        "spike", "rfirst", "rsum", "rmins", "restore", "mulh", "sarn", "loop", "leave 2", "else",
        "faultnc", "faultz", "haltf", "hidden", "slt",
    ];
    let missed: Vec<_> = parts.iter().filter(|part| !text.contains(**part)).collect();
    assert!(missed.is_empty(), "no kernel has {missed:?}");
}
