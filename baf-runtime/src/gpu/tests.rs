//! The GPU against software mode. Where there is none, NVRTC at least compiles what it would run.

use std::sync::Mutex;

use jubi_gpu::{Nvrtc, cuda};
use jubi_ir::{Data, Scalar, random};

use super::*;
use crate::{OwnedArrays, Software};

/// One test takes all of the GPU's memory.
static TURN: Mutex<()> = Mutex::new(());

fn on_gpu(test: impl FnOnce(Gpu)) {
    let _turn = TURN.lock();
    match Gpu::open(OptLevel::O2, Timing::None) {
        Ok(gpu) => test(gpu),
        Err(reasons) => eprintln!("skipped: {}", reasons[0].message),
    }
}

/// `JUBIC_KERNELS` gives how many, and `JUBIC_SEED` the first. A few are very large.
fn random_kernels(default: u64) -> impl Iterator<Item = (u64, Kernel, Data)> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("JUBIC_SEED", 0);
    (first..first + setting("JUBIC_KERNELS", default)).map(|seed| {
        let mut rng = fastrand::Rng::with_seed(!seed);
        let mut options = random::Options {
            floats: rng.u8(..4) != 0,
            uniform_sizes: rng.bool(),
            statements: rng.usize(4..30),
            ..Default::default()
        };
        match seed % 100 {
            99 => (options.counts, options.statements) = (vec![(1 << 20) + 300], 4),
            80.. => options.counts = vec![256, 257, 5000, 32_700],
            _ => {}
        }
        let (kernel, data) = random::kernel(seed, &options);
        (seed, kernel, data)
    })
}

/// What is in the arrays and then the totals.
type Results = Result<Vec<Vec<i64>>, LaunchError>;

fn run(on: &mut dyn Accelerator, kernel: &Kernel, data: &Data) -> Results {
    let arrays = OwnedArrays::holding(kernel, data);
    let mut totals: Vec<Const> = data.totals.values().copied().collect();
    let kernel = on.load(kernel).unwrap();
    let launch = Launch { kernel, uniforms: &data.uniforms, arrays: &arrays, totals: &totals };
    let outcome = on.send(launch).and_then(|()| on.receive(&mut totals));
    let mut results = take_back(on, &arrays);
    results.push(totals.into_iter().map(Const::bits).collect());
    outcome.map(|()| results)
}

fn take_back(from: &mut dyn Accelerator, arrays: &[Array]) -> Vec<Vec<i64>> {
    let contents = arrays.iter().map(|array| {
        from.fetch(array).unwrap();
        from.forget(array.id());
        array.read()
    });
    contents.collect()
}

/// The first thing in which two runs differ.
fn difference(found: Results, expected: Results) -> Option<String> {
    let (Ok(found), Ok(expected)) = (&found, &expected) else {
        return (found != expected).then(|| format!("{:?}, not {:?}", found.err(), expected.err()));
    };
    found.iter().zip(expected).enumerate().find_map(|(array, (found, expected))| {
        let (a, b) = found.iter().zip(expected).find(|(a, b)| a != b)?;
        Some(format!("array {array} has {a:#x}, not {b:#x}"))
    })
}

#[test]
fn random_kernels_agree_with_software_mode() {
    on_gpu(|mut gpu| {
        let mut failed = Vec::new();
        for (seed, kernel, data) in random_kernels(100) {
            gpu.level = if seed % 4 == 0 { OptLevel::O0 } else { OptLevel::O2 };
            let expected = run(&mut Software::new(1, gpu.level), &kernel, &data);
            let known = data.uniforms.iter().map(|&it| (seed % 2 == 1).then_some(it));
            let kernel = kernel.pinned(&known.collect::<Vec<_>>());
            if let Some(difference) = difference(run(&mut gpu, &kernel, &data), expected) {
                println!("seed {seed}: {difference}\n{}", cuda::emit(&kernel, gpu.level).text);
                failed.push(seed);
            }
        }
        assert_eq!(failed, [0; 0], "these seeds fail");
    });
}

#[test]
fn nvrtc_compiles_random_kernels_and_the_primitives() {
    let Ok(nvrtc) = Nvrtc::find(i32::MAX) else { return eprintln!("skipped: there is no NVRTC") };
    let compile = |source: &str, capability| {
        if let Err(error) = nvrtc.compile(source, capability) {
            panic!("{}\n{source}", error.to_diagnostic().message);
        }
    };
    jubi_gpu::Primitives::SOURCES.into_iter().for_each(|source| compile(source, 90));
    for (seed, kernel, _) in random_kernels(20) {
        let text = cuda::emit(&kernel, OptLevel::O2).text;
        compile(&(cuda::prelude() + &text), [75, 90][seed as usize % 2]);
    }
}

/// Of arrays that hold the given values and then two outputs, which start as garbage.
fn primitive_results(
    on: &mut dyn Accelerator,
    element: Scalar,
    [values, ties]: [&[i64]; 2],
    [count, last_length]: [i64; 2],
    make: impl Fn([Array; 5]) -> Primitive<Array>,
) -> Vec<Vec<i64>> {
    let length = values.len() as u32;
    let ints = [length, 1, length, last_length as u32].map(|length| (Scalar::Int, vec![length]));
    let arrays = OwnedArrays::new([(element, vec![length])].into_iter().chain(ints));
    let garbage = vec![-7; values.len().max(last_length as usize)];
    for (array, contents) in arrays.iter().zip([values, ties, &[count], &garbage, &garbage]) {
        array.write(contents);
    }
    on.primitives().unwrap().apply(&make(std::array::from_fn(|at| arrays[at].alias()))).unwrap();
    on.receive(&mut []).unwrap();
    take_back(on, &arrays)
}

#[test]
fn primitives_agree_with_software_mode_on_any_keys() {
    on_gpu(|mut gpu| {
        let (mut rng, mut cores) = (fastrand::Rng::with_seed(1), Software::new(1, OptLevel::O2));
        for length in [0, 1, 5, 127, 129, 257, 4095, 4096, 4097, 20_001, 300_000] {
            for bins in [0, 1, 2, 37, 4096, 200_003] {
                let count = [length, length, rng.i64(0..=length), length + 1, -1][rng.usize(..5)];
                let (crowding, strays) = (rng.i32(1..5), rng.i64(0..2));
                let key =
                    |_| (rng.f64().powi(crowding) * (bins + 2 * strays) as f64) as i64 - strays;
                let keys: Vec<i64> = (0..length).map(key).collect();
                let ties: Vec<i64> = (0..length).map(|_| rng.i64(-9..9) << 27).collect();
                let mut check = |element, values: &[i64], last, make: &dyn Fn(_) -> _| {
                    let [found, expected] =
                        [&mut gpu as &mut dyn Accelerator, &mut cores].map(|on| {
                            primitive_results(on, element, [values, &ties], [count, last], make)
                        });
                    assert!(
                        found == expected,
                        "{count} of {length} {element}s, {bins} bins, {last}"
                    );
                };
                check(Scalar::Int, &ties, 1, &|[values, _, count, sums, total]| Primitive::Scan {
                    values,
                    count,
                    sums,
                    total,
                });
                check(
                    Scalar::Boolean,
                    &Vec::from_iter(keys.iter().map(|key| key & 1)),
                    2,
                    &|[keep, _, count, kept, kept_count]| Primitive::Compact {
                        keep,
                        count,
                        kept,
                        kept_count,
                    },
                );
                for has_ties in [false, true] {
                    check(Scalar::Int, &keys, bins + 1, &|[keys, ties, count, order, starts]| {
                        Primitive::Sort {
                            keys,
                            ties: has_ties.then_some(ties),
                            count,
                            starts,
                            order,
                        }
                    });
                }
            }
        }
    });
}

#[test]
fn arrays_make_way_for_each_other_until_one_launch_is_too_large() {
    const LENGTH: usize = 100 << 20;
    on_gpu(|mut gpu| {
        let mut ballast = Vec::new();
        for bytes in [1 << 30, 1 << 25] {
            ballast.extend(std::iter::from_fn(|| gpu.device.allocate(bytes).ok()));
        }
        let mut freed = 0;
        ballast.retain(|memory| {
            freed += memory.bytes();
            freed > 1 << 30
        });
        let arrays = OwnedArrays::new([(); 24].map(|()| (Scalar::Byte, vec![LENGTH as u32])));
        arrays[0].write(&[42]);
        arrays.windows(2).for_each(|pair| gpu.copy(&pair[0], 0..LENGTH, &pair[1], 0).unwrap());
        gpu.receive(&mut []).unwrap();
        for array in arrays.iter() {
            gpu.fetch(array).unwrap();
            assert_eq!(array.read_rows(0..2), [42, 0]);
        }

        let large = OwnedArrays::new([(); 2].map(|()| (Scalar::Long, vec![LENGTH as u32])));
        let Err(LaunchError::Refused(reasons)) = gpu.copy(&large[0], 0..1, &large[1], 0) else {
            panic!("they fitted")
        };
        assert_eq!(reasons[0].code.as_deref(), Some("J0532"));
    });
}
