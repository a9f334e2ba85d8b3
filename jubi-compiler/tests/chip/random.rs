//! Random kernels on random chips. `JUBIC_KERNELS` and `JUBIC_FIRST_KERNEL` pick the seeds.

use fastrand::Rng;
use jubi_ir::random;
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
        freeze_depth: pick(&[1, 2, 3, 8]),
        listeners: pick(&[0, 40, 65_536]),
        sram_kib: 256,
        ..Chip::default()
    }
}

#[test]
fn random_kernels_agree_with_the_interpreter() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first: u64 = setting("JUBIC_FIRST_KERNEL", 0);
    for seed in first..first + setting("JUBIC_KERNELS", 300) {
        let options = random::Options {
            floats: false,
            uniform_sizes: seed % 4 == 0,
            counts: vec![0, 1, 2, 5, 17, 34, 101],
            ..random::Options::default()
        };
        let (kernel, data) = random::kernel(seed, &options);
        println!("seed {seed}");
        for level in LEVELS {
            check(&kernel, &data, &chip(seed), level);
        }
    }
}
