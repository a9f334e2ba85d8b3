//! Software mode against the reference interpreter.

mod patterns;

use cranelift_entity::PrimaryMap;
use jubi_ir::*;

use super::{Software, Width};
use crate::{Accelerator, Figure, KernelId, Launch, OwnedArrays};

/// Launches the one kernel that `software` has loaded.
fn run(software: &mut Software, data: &Data, threads: usize) -> Result<Data, Fault> {
    let kernel = &software.kernels[0].kernel;
    let arrays = OwnedArrays::holding(kernel, data);
    let mut totals: Vec<Const> = data.totals.values().copied().collect();
    let launch =
        Launch { kernel: KernelId(0), uniforms: &data.uniforms, arrays: &arrays, totals: &totals };
    software.launch(launch, 0..usize::MAX, Some(threads))?;
    software.receive(&mut totals).unwrap();
    Ok(Data {
        uniforms: data.uniforms.clone(),
        buffers: arrays.iter().map(|array| array.read()).collect(),
        totals: totals.into_iter().collect(),
    })
}

fn loaded(kernel: &Kernel, level: OptLevel) -> Software {
    let mut software = Software::new(3, level);
    software.load(kernel).unwrap();
    software
}

fn at_every_width(kernel: &Kernel, level: OptLevel) -> Vec<Software> {
    Width::available().map(|width| Software { width, ..loaded(kernel, level) }).collect()
}

/// Runs a kernel at each width, on one thread.
fn assert_agrees(softwares: &mut [Software], data: &Data) {
    let kernel = softwares[0].kernels[0].kernel.clone();
    let expected = interpreted(&kernel, data);
    for software in softwares {
        assert_eq!(run(software, data, 1), expected, "{:?}:\n{kernel}", software.width);
    }
}

fn interpreted(kernel: &Kernel, data: &Data) -> Result<Data, Fault> {
    let mut data = data.clone();
    interpret(kernel, &mut data).map(|()| data)
}

/// `JUBIC_KERNELS` gives how many to try, and `JUBIC_SEED` the first.
#[test]
fn random_kernels_agree_with_the_interpreter() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("JUBIC_SEED", 0);
    for seed in first..first + setting("JUBIC_KERNELS", 200) {
        let mut rng = fastrand::Rng::with_seed(!seed);
        let options = random::Options {
            floats: rng.bool(),
            uniform_sizes: rng.bool(),
            statements: rng.usize(4..30),
            ..Default::default()
        };
        let (kernel, data) = random::kernel(seed, &options);
        let expected = interpreted(&kernel, &data);
        let level = if rng.u8(..3) == 0 { OptLevel::O0 } else { OptLevel::O2 };
        let is_unpinned = rng.bool();
        for mut software in at_every_width(&kernel, level) {
            if is_unpinned {
                // No uniform has these bits, so every pin will go.
                software.kernels[0].pins.observe(&kernel, &vec![i64::MIN + 5; data.uniforms.len()]);
            }
            for threads in [1, 3] {
                let actual = run(&mut software, &data, threads);
                let prepared = || prepare(&software.kernels[0].pins.apply(&kernel), level).kernel;
                assert!(
                    actual == expected,
                    "seed {seed}, {:?}, {threads} threads:\n{}\n{actual:?}\n{expected:?}",
                    software.width,
                    prepared()
                );
            }
        }
    }
}

/// A kernel on the uniforms `count`, `a` and `b`, and two `int` arrays of `count` elements.
fn kernel_of(emit: impl FnOnce(&mut Builder<KernelOp>, [Operand; 3], [Element; 2])) -> Kernel {
    let mut code = Builder::new(Span::default());
    let [iteration, count, a, b] = [(); 4].map(|()| code.param(Type::I32));
    let mut buffers = PrimaryMap::new();
    let elements = ["input", "output"].map(|name| {
        let buffer = buffers.push(Buffer {
            name: name.into(),
            span: Span::default(),
            element: Scalar::Int,
            extents: vec![count.into()],
            initial_range: None,
        });
        Element { buffer, indices: vec![iteration.into()] }
    });
    emit(&mut code, [iteration, a, b].map(Operand::from), elements);
    let uniform = |value: Value| Uniform { name: value.to_string(), scalar: Scalar::Int, value };
    Kernel {
        name: "test".into(),
        span: Span::default(),
        iteration,
        count: count.into(),
        uniforms: [count, a, b].map(uniform).into(),
        buffers,
        totals: PrimaryMap::new(),
        body: code.finish(),
    }
}

fn data_of(input: Vec<i64>, a: i32, b: i32) -> Data {
    Data {
        uniforms: [input.len() as i32, a, b].map(Const::I32).into(),
        buffers: [input.clone(), input].into_iter().collect(),
        totals: PrimaryMap::new(),
    }
}

/// Adds `start`, `start - 1` and so on down to 1, or for ever if it is negative.
fn sum_down(code: &mut Builder<KernelOp>, start: Operand, initial: Operand) -> Operand {
    let (left, sum) = (code.declare_as(start), code.declare_as(initial));
    let label = code.begin_loop();
    let goes_on = code.compare(Compare::Ne, code.get(left), Operand::int(0));
    code.break_unless(goes_on, label);
    let added = code.binary(Binary::Add, code.get(sum), code.get(left));
    let less = code.binary(Binary::Sub, code.get(left), Operand::int(1));
    let less = code.binary(Binary::Max, less, Operand::int(-1));
    code.set(sum, added);
    code.set(left, less);
    code.continue_to(label);
    code.end();
    code.get(sum)
}

/// Sums down from `input[i]`, and divides by `i - a` before that and by `i - b` after it.
fn count_down() -> Kernel {
    kernel_of(|code, [i, a, b], [input, output]| {
        let divide = |code: &mut Builder<_>, dividend, at| {
            let divisor = code.binary(Binary::Sub, i, at);
            code.binary(Binary::Div, dividend, divisor)
        };
        let start = code.value(KernelOp::Load(input), Type::I32);
        let first = divide(code, start, a);
        let sum = sum_down(code, start, first);
        let second = divide(code, sum, b);
        code.effect(KernelOp::Store(output, second));
    })
}

#[test]
fn the_lowest_fault_wins_even_over_an_endless_loop() {
    let kernel = count_down();
    for (before, after, endless) in
        [(5, 2, 39), (2, -1, 3), (-1, 2, 3), (-1, 2, 30), (7, 33, 35), (38, 33, 34)]
    {
        let mut input = vec![3; 40];
        input[endless] = -1;
        let data = data_of(input, before, after);
        let expected = interpreted(&kernel, &data);
        assert!(expected.is_err());
        for threads in [1, 3] {
            for software in &mut at_every_width(&kernel, OptLevel::O0) {
                assert_eq!(run(software, &data, threads), expected);
            }
        }
    }
}

#[test]
fn a_very_long_loop_in_one_lane_gives_the_right_result() {
    let rounds: i64 = 10_000_000;
    let mut input = vec![0; 20];
    input[5] = rounds;
    let mut software = loaded(&count_down(), OptLevel::O2);
    // Unpinned, the divisors must be checked.
    run(&mut software, &data_of(vec![0], -2, -2), 1).unwrap();
    let result = run(&mut software, &data_of(input, -1, -1), 1).unwrap();
    let mut expected = vec![0; 20];
    expected[5] = i64::from((rounds / 6 + rounds * (rounds + 1) / 2) as i32 / 6);
    assert_eq!(result.buffers.values().last(), Some(&expected));
}

#[test]
fn a_very_long_loop_does_not_repeat_what_an_earlier_arm_has_done() {
    let kernel = kernel_of(|code, [i, ..], [input, output]| {
        let start = code.value(KernelOp::Load(input), Type::I32);
        let (is_long, divisor) =
            (code.compare(Compare::Gt, start, Operand::int(0)), code.declare_as(start));
        code.begin_if(is_long);
        let sum = sum_down(code, start, i);
        code.set(divisor, sum);
        code.begin_else();
        code.effect(KernelOp::Update(output.clone(), Reduce::Add, Operand::int(100)));
        code.end();
        let quotient = code.binary(Binary::Div, Operand::int(0), code.get(divisor));
        code.effect(KernelOp::Update(output, Reduce::Add, quotient));
    });
    let data = data_of(vec![-1, 10_000_000, -1], 0, 0);
    let result = run(&mut loaded(&kernel, OptLevel::O2), &data, 1).unwrap();
    assert_eq!(result.buffers.values().last(), Some(&vec![99, 10_000_000, 99]));
}

#[test]
fn changing_uniforms_cause_few_compilations() {
    let kernel = count_down();
    let mut software = loaded(&kernel, OptLevel::O2);
    for launch in 0..30 {
        let data = data_of(vec![7; 9 + launch as usize / 20], -1 - launch, -1 - launch / 10);
        assert_eq!(run(&mut software, &data, 1), interpreted(&kernel, &data));
    }
    assert_eq!(software.statistics()["software.compilations"], Figure::Count(4));
}

/// Random operands seldom fall just beside a multiple of the divisor, where rounding would show.
#[test]
fn division_is_exact_beside_multiples() {
    for (op, shift, varying) in [Binary::Div, Binary::Rem].into_iter().flat_map(|op| {
        [0, 8, 12, 16].into_iter().flat_map(move |shift| [(op, shift, false), (op, shift, true)])
    }) {
        let kernel = kernel_of(|code, [_, a, _], [input, output]| {
            let loaded = code.value(KernelOp::Load(input), Type::I32);
            let dividend = code.binary(Binary::Shr, loaded, Operand::int(shift));
            let divisor =
                if varying { code.value(KernelOp::Load(output.clone()), Type::I32) } else { a };
            let divisor = code.binary(Binary::Shr, divisor, Operand::int(shift));
            let result = code.binary(op, dividend, divisor);
            code.effect(KernelOp::Store(output, result));
        });
        let mut softwares = at_every_width(&kernel, OptLevel::O2);
        let mut rng = fastrand::Rng::with_seed(1);
        let most = i32::MAX >> shift;
        for divisor in [1, -1, 3, 7, -7, 10, 49, 641, 32_767, most, -most - 1] {
            let near =
                |_| (rng.i32(-most..=most) / divisor * divisor).wrapping_add(rng.i32(-1..=1));
            let input = (0..500).map(near).chain([most, -most - 1]).map(|x| i64::from(x << shift));
            let mut data = data_of(input.collect(), divisor << shift, 0);
            data.buffers.values_mut().last().unwrap().fill(i64::from(divisor << shift));
            assert_agrees(&mut softwares, &data);
        }
    }
}

#[test]
fn fixed_point_products_are_exact() {
    for shift in [1, 8, 14, 15] {
        for (bias, factor_bits) in [(0, 16), (1 << (shift - 1), 16), (0, 8), (1 << (shift - 1), 8)]
        {
            let kernel = kernel_of(|code, _, [input, output]| {
                let loaded = code.value(KernelOp::Load(input), Type::I32);
                let low = code.unary(Unary::Convert(Scalar::Short), loaded);
                let high = code.binary(Binary::Shr, loaded, Operand::int(32 - factor_bits));
                let product = code.binary(Binary::Mul, low, high);
                let biased = code.binary(Binary::Add, product, Operand::int(bias));
                let scaled = code.binary(Binary::Shr, biased, Operand::int(shift));
                let result = code.unary(Unary::Convert(Scalar::Short), scaled);
                code.effect(KernelOp::Store(output, result));
            });
            let mut rng = fastrand::Rng::with_seed(2);
            let extremes =
                [0x8000_8000_u32, 0x7fff_7fff, 0x8000_7fff, 0xffff_ffff].map(|x| x as i32);
            let input = (0..508).map(|_| rng.i32(..)).chain(extremes).map(i64::from);
            let data = data_of(input.collect(), 0, 0);
            assert_agrees(&mut at_every_width(&kernel, OptLevel::O2), &data);
        }
    }
}

#[test]
fn clamps_are_exact() {
    let mut rng = fastrand::Rng::with_seed(3);
    let limits =
        [(-128, 127), (0, 255), (-32_768, 32_767), (0, 65_535), (5, 200), (-9, 40_000), (9, 2)];
    for (low, high) in limits {
        for scalar in [Scalar::Byte, Scalar::Short, Scalar::Char, Scalar::Int].repeat(3) {
            let (op, by_ifs) =
                (rng.choice([Binary::Add, Binary::Sub, Binary::Mul]).unwrap(), rng.bool());
            let kernel = kernel_of(|code, _, elements| {
                let [a, b] = elements.clone().map(|element| {
                    let loaded = code.value(KernelOp::Load(element), Type::I32);
                    code.unary(Unary::Convert(scalar), loaded)
                });
                let x = code.binary(op, a, b);
                let result = code.declare_as(x);
                for (compare, op, bound) in
                    [(Compare::Gt, Binary::Min, high), (Compare::Lt, Binary::Max, low)]
                {
                    let mut bounded = Operand::int(bound);
                    if by_ifs {
                        let beyond = code.compare(compare, x, bounded);
                        code.begin_if(beyond);
                    } else {
                        bounded = code.binary(op, code.get(result), bounded);
                    }
                    code.set(result, bounded);
                    by_ifs.then(|| code.begin_else());
                }
                (0..2).filter(|_| by_ifs).for_each(|_| code.end());
                code.effect(KernelOp::Store(elements[1].clone(), code.get(result)));
            });
            let mut data = data_of(vec![0; 256], 0, 0);
            data.buffers
                .values_mut()
                .flatten()
                .for_each(|x| *x = (rng.i32(..) >> rng.u8(..32)).into());
            assert_agrees(&mut at_every_width(&kernel, OptLevel::O2), &data);
        }
    }
}

/// Indices that are evenly spaced in some groups only, in and out of bounds, under a mask or not.
#[test]
fn computed_indices_find_their_elements() {
    use Binary::*;
    let mut rng = fastrand::Rng::with_seed(4);
    let parts = [(Div, 20), (Rem, 20), (Div, 32), (Rem, 32), (Shr, 4), (And, 15), (And, 95)];
    let forms = [&parts[..], &[(Mul, 3), (Mul, -1), (Mul, -2), (Sub, 1)]].concat();
    for _ in 0..160 {
        let &(op, factor) = rng.choice(&forms).unwrap();
        let (rows, axis, masked) = (rng.choice([0, 3, 70]).unwrap(), rng.usize(..2), rng.bool());
        let mut kernel = kernel_of(|code, [i, a, b], [mut input, output]| {
            let enters = if masked { code.compare(Compare::Lt, i, b) } else { Operand::TRUE };
            code.begin_if(enters);
            let scaled = code.binary(op, i, Operand::int(factor));
            input.indices[0] = code.binary(Add, scaled, a);
            if rows > 0 {
                input.indices.insert(1 - axis, Operand::int(2));
            }
            let loaded = code.value(KernelOp::Load(input), Type::I32);
            code.effect(KernelOp::Store(output, loaded));
            code.end();
        });
        let extents = if rows > 0 { vec![rows, 70] } else { vec![70] };
        let mut data =
            data_of(vec![0; rng.usize(1..70)], rng.choice([0, 1, 35, 69]).unwrap(), rng.i32(0..30));
        *data.buffers.values_mut().next().unwrap() =
            (0..extents.iter().product::<i32>().into()).collect();
        kernel.buffers.values_mut().next().unwrap().extents =
            extents.into_iter().map(Operand::int).collect();
        assert_agrees(&mut at_every_width(&kernel, OptLevel::O2), &data);
    }
}

/// The array is merged in several pieces, and the second launch gets the first one's copies.
#[test]
fn copies_of_a_large_updated_array_are_blank_again() {
    for reduce in [Reduce::Add, Reduce::Min] {
        let kernel = kernel_of(|code, [i, ..], [input, mut output]| {
            output.indices[0] = code.value(KernelOp::Load(input), Type::I32);
            code.effect(KernelOp::Update(output, reduce, i));
        });
        let (mut software, mut rng) = (loaded(&kernel, OptLevel::O2), fastrand::Rng::with_seed(5));
        for reach in [50_001, 300, 50_001] {
            let data = data_of((0..50_001).map(|_| rng.i64(0..reach)).collect(), 0, 0);
            assert_eq!(run(&mut software, &data, 3), interpreted(&kernel, &data));
        }
    }
}
