//! The passes keep a kernel's meaning, and the analyses tell the truth, on random kernels.

use crate::interpret::interpret_observing;
use crate::{Const, Data, Fault, Kernel, OptLevel, Range, interpret, prepare, random};

pub(super) fn kernels() -> impl Iterator<Item = (Kernel, Data)> {
    let count = std::env::var("JUBIC_KERNELS").map_or(400, |count| count.parse().unwrap());
    (0..count).map(|seed| {
        let counts = vec![0, 1, 5, 12];
        let options = random::Options {
            floats: seed % 2 == 0,
            uniform_sizes: seed % 3 == 0,
            counts,
            ..Default::default()
        };
        random::kernel(seed, &options)
    })
}

fn outcome(kernel: &Kernel, data: &Data) -> Result<Data, Fault> {
    let mut data = data.clone();
    interpret(kernel, &mut data).map(|()| data)
}

#[test]
fn the_generator_makes_valid_kernels_that_mostly_write_and_sometimes_fault() {
    let (mut all, mut wrote, mut faulted) = (0, 0, 0);
    for (kernel, data) in kernels() {
        assert_eq!(kernel.verify(), Ok(()), "{kernel}");
        all += 1;
        match outcome(&kernel, &data) {
            Ok(after) => wrote += usize::from(after != data),
            Err(_) => faulted += 1,
        }
    }
    assert!(
        wrote > all / 2 && faulted > all / 100,
        "of {all}, {wrote} wrote and {faulted} faulted"
    );
}

#[test]
fn preparing_changes_neither_results_nor_faults() {
    for (kernel, data) in kernels() {
        let for_any = [OptLevel::O0, OptLevel::O2].map(|level| prepare(&kernel, level));
        let mut for_chip = crate::prepare_for_slow_memory(&kernel, OptLevel::O2);
        for_chip.guard_silent_stores();
        for prepared in for_any.into_iter().chain([for_chip]).map(|prepared| prepared.kernel) {
            assert_eq!(outcome(&prepared, &data), outcome(&kernel, &data), "{kernel}\n{prepared}");
        }
    }
}

#[test]
fn values_stay_in_their_ranges() {
    for (kernel, mut data) in kernels() {
        let prepared = prepare(&kernel, OptLevel::O2);
        let _ = interpret_observing(&prepared.kernel, &mut data, &mut |value, constant| {
            let range = prepared.facts.range(value.into());
            assert!(
                Range::of_const(*constant).is_within(range),
                "{value} = {constant} in\n{}",
                prepared.kernel
            );
        });
    }
}

#[test]
fn bits_that_are_not_demanded_do_not_matter() {
    for (kernel, data) in kernels() {
        let prepared = prepare(&kernel, OptLevel::O2);
        let mut disturbed = data.clone();
        let ending =
            interpret_observing(&prepared.kernel, &mut disturbed, &mut |value, constant| {
                if constant.ty().is_integer() {
                    let undemanded =
                        (-1i64).checked_shl(prepared.facts.demanded(value)).unwrap_or(0);
                    *constant = Const::from_bits(constant.ty(), constant.bits() ^ undemanded);
                }
            });
        assert_eq!(ending.map(|()| disturbed), outcome(&kernel, &data), "{}", prepared.kernel);
    }
}
