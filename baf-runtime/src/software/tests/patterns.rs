//! Patterns with code of their own, which random kernels seldom have.

use super::*;

const NUMBERS: [Scalar; 7] = {
    use Scalar::*;
    [Byte, Short, Char, Int, Long, Float, Double]
};

/// Gives a kernel of [`kernel_of`] one more buffer.
fn add_buffer(kernel: &mut Kernel, element: Scalar, extents: &[i32]) {
    let extents = extents.iter().copied().map(Operand::int).collect();
    let like = kernel.buffers.values().next().unwrap().clone();
    kernel.buffers.push(Buffer { element, extents, ..like });
}

fn third(indices: &[Operand]) -> Element {
    Element { buffer: BufferId::from_u32(2), indices: indices.to_vec() }
}

/// The bits of a number, as an element of some type.
fn element_of(scalar: Scalar, number: i32) -> i64 {
    Unary::Convert(scalar).eval(Const::I32(number)).bits()
}

/// Lanes take part if their input is not negative, and then index a third buffer with it.
#[test]
fn gathers_find_elements_near_and_far() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..60 {
        let (scalar, is_table) = (rng.choice(NUMBERS).unwrap(), rng.u8(..3) == 0);
        let (rows, masked) = (rng.choice([5, 16, 30, 64, 65, 200, 257, 1001]).unwrap(), rng.bool());
        let mut kernel = kernel_of(|code, _, [input, output]| {
            let index = code.value(KernelOp::Load(input), Type::I32);
            let enters = code.compare(Compare::Ge, index, Operand::int(0));
            code.begin_if(if masked { enters } else { Operand::TRUE });
            let indices = [index, Operand::int(1)];
            let element = third(&indices[..1 + usize::from(is_table)]);
            let loaded = code.value(KernelOp::Load(element), scalar.value_type());
            let loaded = code.unary(Unary::Convert(Scalar::Int), loaded);
            code.effect(KernelOp::Store(output, loaded));
            code.end();
        });
        add_buffer(&mut kernel, scalar, &[rows, 3][..1 + usize::from(is_table)]);
        let mut softwares = at_every_width(&kernel, OptLevel::O2);
        for spread in [1, 8, 20, 40, 80, 200, 1000] {
            let (start, last) = (rng.i32(0..rows), rows - i32::from(spread != 20));
            let index = |k: i32| match rng.u8(..4) {
                0 if masked => -1,
                _ => ((start + k) % rows + rng.i32(0..spread)).min(last).into(),
            };
            let mut data = data_of((0..150).map(index).collect(), 0, 0);
            let elements = 0..if is_table { 3 * rows } else { rows };
            data.buffers.push(elements.map(|k| element_of(scalar, 7 * k + 1)).collect());
            assert_agrees(&mut softwares, &data);
        }
    }
}

/// The input says where each row of a list starts, and the list is large enough to be prefetched.
/// Rows that are skipped start far outside it, and the last row that is not is at its very end.
#[test]
fn looking_ahead_is_safe_where_a_later_group_loads_nothing() {
    const LENGTH: i32 = 1 << 20;
    let mut kernel = kernel_of(|code, [i, _, _], [input, output]| {
        let [row, place] =
            [Binary::Div, Binary::Rem].map(|op| code.binary(op, i, Operand::int(32)));
        let start = code.value(KernelOp::Load(Element { indices: vec![row], ..input }), Type::I32);
        let fits = [(Compare::Ge, 0), (Compare::Lt, LENGTH)];
        for (op, bound) in fits {
            let enters = code.compare(op, start, Operand::int(bound));
            code.begin_if(enters);
        }
        let at = code.binary(Binary::Add, start, place);
        let entry = code.value(KernelOp::Load(third(&[at])), Type::I32);
        let loaded = code.value(KernelOp::Load(third(&[entry])), Type::I32);
        code.effect(KernelOp::Store(output, loaded));
        fits.iter().for_each(|_| code.end());
    });
    add_buffer(&mut kernel, Scalar::Int, &[LENGTH]);
    let starts = [5, i32::MIN, 70_001, i32::MAX, -1, LENGTH, LENGTH - 32, 1 << 30];
    let mut data = data_of(starts.into_iter().cycle().take(300).map(i64::from).collect(), 0, 0);
    data.buffers.push((0..i64::from(LENGTH)).map(|k| k * 7919 % i64::from(LENGTH)).collect());
    assert_agrees(&mut at_every_width(&kernel, OptLevel::O2), &data);
}

#[test]
fn updates_of_one_element_or_of_a_run_lose_no_term() {
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..80 {
        let (scalar, reduce) = (NUMBERS[rng.usize(..5)], rng.choice(Reduce::ALL).unwrap());
        let (form, masked, length) = (rng.u8(..5), rng.bool(), rng.choice([50, 110]).unwrap());
        let mut kernel = kernel_of(|code, [i, a, _], [input, output]| {
            let term = code.value(KernelOp::Load(input), Type::I32);
            let enters = code.compare(Compare::Lt, term, Operand::int(1 << 29));
            code.begin_if(if masked { enters } else { Operand::TRUE });
            let index = match form {
                0 => Operand::int(3),
                1 => code.value(KernelOp::Load(Element { indices: vec![a], ..output }), Type::I32),
                2 => code.binary(Binary::Add, i, a),
                3 => code.binary(Binary::Div, i, Operand::int(40)),
                _ => code.binary(Binary::Rem, i, Operand::int(45)),
            };
            let term = code.unary(Unary::Convert(scalar), term);
            code.effect(KernelOp::Update(third(&[index]), reduce, term));
            code.end();
        });
        add_buffer(&mut kernel, scalar, &[length]);
        let mut data = data_of((0..100).map(|_| rng.i32(..).into()).collect(), 2, 0);
        data.buffers.values_mut().last().unwrap().fill(7);
        data.buffers.push((0..length).map(|_| element_of(scalar, rng.i32(..))).collect());
        assert_agrees(&mut at_every_width(&kernel, OptLevel::O2), &data);
    }
}

/// Among the `long`s are some that would be rounded wrongly by way of a `double`.
#[test]
fn longs_and_floats_convert_exactly() {
    let mut rng = fastrand::Rng::with_seed(7);
    let near_ties = (25..63).flat_map(|bit| [-1, 0, 1].map(|k| (1 << bit) + (1 << (bit - 24)) + k));
    let random = (0..300).map(|_| rng.i64(..) >> rng.u8(..64));
    let longs: Vec<i64> =
        near_ties.chain(random).flat_map(|x| [x, !x, -x]).chain([i64::MIN, i64::MAX]).collect();
    let extremes = [f64::NAN, f64::INFINITY, -0.0, -1e-300, -0.5, 1e19, -1e19];
    let doubles = longs.iter().flat_map(|&x| [x as f64, x as f64 / 1024.0]).chain(extremes);
    let doubles: Vec<Const> = doubles.map(Const::double).collect();
    for float in [Scalar::Float, Scalar::Double] {
        let floats = doubles.iter().map(|&x| Unary::Convert(float).eval(x).bits()).collect();
        for (from, to, input) in
            [(Scalar::Long, float, longs.clone()), (float, Scalar::Long, floats)]
        {
            let mut kernel = kernel_of(|code, _, [input, output]| {
                let loaded = code.value(KernelOp::Load(input), from.value_type());
                let converted = code.unary(Unary::Convert(to), loaded);
                code.effect(KernelOp::Store(output, converted));
            });
            kernel.buffers.values_mut().zip([from, to]).for_each(|(b, ty)| b.element = ty);
            let mut data = data_of(input, 0, 0);
            data.buffers.values_mut().last().unwrap().fill(0);
            assert_agrees(&mut at_every_width(&kernel, OptLevel::O2), &data);
        }
    }
}

/// Each iteration reads a neighbour in a flat grid, which may be wrapped, or else be missing.
#[test]
fn groups_that_follow_rows_run_every_iteration_once() {
    use Binary::*;
    let mut rng = fastrand::Rng::with_seed(8);
    for _ in 0..40 {
        let (width, height) = (rng.choice([8, 9, 20, 32, 33, 48, 100]).unwrap(), rng.i32(1..6));
        let (steps, wraps) = ([(); 2].map(|()| rng.i32(-1..=1)), rng.u8(..4) > 0);
        let kernel = kernel_of(|code, [i, ..], [mut input, output]| {
            let axes = [(Rem, width, steps[0]), (Div, height, steps[1])];
            let [x, y] = axes.map(|(op, length, step)| {
                let place = code.binary(op, i, Operand::int(width));
                let moved = code.binary(Add, place, Operand::int(step + length * i32::from(wraps)));
                if wraps { code.binary(Rem, moved, Operand::int(length)) } else { moved }
            });
            let row = code.binary(Mul, y, Operand::int(width));
            input.indices[0] = code.binary(Add, row, x);
            let [neighbour, old] = [input, output.clone()]
                .map(|element| code.value(KernelOp::Load(element), Type::I32));
            let sum = code.binary(Add, old, neighbour);
            code.effect(KernelOp::Store(output, sum));
        });
        let data = data_of((1..=(width * height).into()).collect(), 0, 0);
        for software in &mut at_every_width(&kernel, OptLevel::O2) {
            assert_eq!(
                run(software, &data, rng.usize(1..4)),
                interpreted(&kernel, &data),
                "{kernel}"
            );
        }
    }
}

#[test]
fn short_strides_touch_only_their_elements() {
    for (stride, scalar) in [-4, -3, -2, -1, 2, 3, 4].into_iter().zip(NUMBERS[3..].iter().cycle()) {
        for stores in [false, true] {
            let mut kernel = kernel_of(|code, [i, ..], [input, output]| {
                let scaled = code.binary(Binary::Mul, i, Operand::int(stride));
                let first = Operand::int(if stride < 0 { 299 } else { 1 });
                let strided = third(&[code.binary(Binary::Add, scaled, first)]);
                let ((from, held), (to, wanted)) = match stores {
                    true => ((input, Scalar::Int), (strided, *scalar)),
                    false => ((strided, *scalar), (output, Scalar::Int)),
                };
                let loaded = code.value(KernelOp::Load(from), held.value_type());
                let converted = code.unary(Unary::Convert(wanted), loaded);
                code.effect(KernelOp::Store(to, converted));
            });
            add_buffer(&mut kernel, *scalar, &[300]);
            let mut data = data_of((1000..1075).collect(), 0, 0);
            data.buffers.push((0..300).map(|k| element_of(*scalar, k)).collect());
            assert_agrees(&mut at_every_width(&kernel, OptLevel::O2), &data);
        }
    }
}

/// Dividends lie beside multiples of their divisors, where a rounded quotient is wrong.
#[test]
fn remainders_of_longs_and_floats_are_exact() {
    let mut rng = fastrand::Rng::with_seed(9);
    let cases = [Scalar::Long, Scalar::Float, Scalar::Double].map(|ty| (ty, Binary::Rem));
    for (scalar, op) in cases.into_iter().chain([(Scalar::Long, Binary::Div)]) {
        let ty = scalar.value_type();
        let mut kernel = kernel_of(|code, _, elements| {
            let [a, mut b] =
                elements.clone().map(|element| code.value(KernelOp::Load(element), ty));
            if ty.is_integer() {
                b = code.binary(Binary::Shr, b, Operand::int(13));
            }
            let result = code.binary(op, a, b);
            code.effect(KernelOp::Store(elements[1].clone(), result));
        });
        kernel.buffers.values_mut().for_each(|buffer| buffer.element = scalar);
        let pair = |k: u32| {
            let (divisor, nudge) = (rng.i64(..) >> rng.u32(13..63) | 1, rng.i64(-1..=1));
            if ty.is_integer() {
                let multiple = (rng.i64(..) >> rng.u32(..64)) / divisor * divisor;
                return if k == 0 {
                    (i64::MIN, -1 << 13)
                } else {
                    (multiple + nudge, divisor << 13)
                };
            }
            let [quotient, divisor] = [(rng.i64(..) >> (63 - k / 40)) as f64, divisor as f64 / 1e9];
            let bits = |x| Unary::Convert(scalar).eval(Const::double(x)).bits();
            ((bits(quotient * divisor) | 1) + nudge, bits(divisor))
        };
        let (dividends, divisors): (_, Vec<i64>) = (0..2400).map(pair).unzip();
        let mut data = data_of(dividends, 0, 0);
        *data.buffers.values_mut().last().unwrap() = divisors;
        assert_agrees(&mut at_every_width(&kernel, OptLevel::O2), &data);
    }
}
