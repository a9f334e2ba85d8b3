//! What the passes and analyses achieve, by counts rather than listings.

use super::{Sketch, kernel};
use crate::{Binary, Compare, Kernel, Operand, OptLevel, Range, Scalar, Spread, Unary, prepare};

/// How often each word begins an operation of the prepared kernel.
fn counts<const N: usize>(kernel: &Kernel, level: OptLevel, words: [&str; N]) -> [usize; N] {
    let text = prepare(kernel, level).kernel.to_string();
    words.map(|word| text.matches(&format!(" {word} ")).count())
}

#[test]
fn a_guard_removes_the_check_that_it_implies() {
    let previous = |guarded: bool| {
        kernel(100, &[100, 100], |k| {
            let test = k.code.compare(
                if guarded { Compare::Gt } else { Compare::Ge },
                k.i,
                Operand::int(0),
            );
            k.code.begin_if(test);
            let before = k.add(k.i, Operand::int(-1));
            let value = k.load(0, before);
            k.store(1, k.i, value);
            k.code.end();
        })
    };
    assert_eq!(counts(&previous(true), OptLevel::O0, ["check"]), [0]);
    assert_eq!(counts(&previous(false), OptLevel::O0, ["check"]), [1]);
}

#[test]
fn only_the_optimiser_loads_an_element_once() {
    let twice = kernel(8, &[8, 8], |k| {
        let (a, b) = (k.load(0, k.i), k.load(0, k.i));
        let sum = k.add(a, b);
        k.store(1, k.i, sum);
    });
    assert_eq!(counts(&twice, OptLevel::O0, ["load"]), [2]);
    assert_eq!(counts(&twice, OptLevel::O2, ["load"]), [1]);
}

#[test]
fn an_element_that_a_loop_updates_is_loaded_before_it_and_stored_after() {
    let summing = kernel(8, &[8], |k| {
        k.count(Operand::int(0), k.uniform, |k, x| {
            let before = k.load(0, k.i);
            let after = k.add(before, x);
            k.store(0, k.i, after);
        });
    });
    let prepared = prepare(&summing, OptLevel::O2).kernel;
    let mut in_loop = 0;
    prepared
        .body
        .root
        .stmts
        .iter()
        .flat_map(|stmt| stmt.blocks())
        .for_each(|body| body.walk_ops(&mut |_| in_loop += 1));
    assert_eq!((in_loop, counts(&summing, OptLevel::O2, ["load", "store"])), (0, [1, 1]));
}

#[test]
fn a_float_that_is_widened_and_narrowed_again_is_itself() {
    let casts = |from: Scalar| {
        let there_and_back = kernel(8, &[8], |k| {
            let chain = [from, Scalar::Double, Scalar::Float, Scalar::Int];
            let value = chain.iter().fold(k.i, |it, &to| k.code.unary(Unary::Convert(to), it));
            k.store(0, k.i, value);
        });
        prepare(&there_and_back, OptLevel::O2).kernel.to_string().matches("(double)").count()
    };
    assert_eq!([Scalar::Float, Scalar::Int].map(casts), [0, 1]);
}

#[test]
fn an_early_exit_becomes_an_else() {
    let early = kernel(8, &[8], |k| {
        let scope = k.code.begin_scope();
        let test = k.code.compare(Compare::Lt, k.i, k.uniform);
        k.code.break_unless(test, scope);
        k.store(0, k.i, k.uniform);
        k.code.end();
    });
    assert_eq!(counts(&early, OptLevel::O0, ["scope", "if"]), [0, 1]);
}

#[test]
fn a_counter_has_its_loops_range_and_is_uniform_though_lanes_leave_early() {
    let mut counter = Operand::TRUE;
    let searching = kernel(8, &[8], |k| {
        let scope = k.code.begin_scope();
        k.count(Operand::int(0), Operand::int(300), |k, x| {
            counter = x;
            let wanted = k.load(0, k.i);
            let differs = k.code.compare(Compare::Ne, x, wanted);
            k.code.break_unless(differs, scope);
        });
        k.store(0, k.i, Operand::int(-1));
        k.code.end();
    });
    let facts = prepare(&searching, OptLevel::O2).facts;
    assert_eq!(
        (facts.range(counter), facts.spread(counter)),
        (Range { min: 0, max: 300 }, Spread::Uniform)
    );
}

#[test]
fn a_cast_and_a_shift_say_how_many_bits_matter() {
    let (mut sum, mut index) = (Operand::TRUE, Operand::TRUE);
    let narrowing = kernel(8, &[8, 24], |k: &mut Sketch| {
        let loaded = k.load(0, k.i);
        sum = k.add(loaded, k.uniform);
        let halved = k.code.binary(Binary::Shr, sum, Operand::int(1));
        let narrow = k.code.unary(Unary::Convert(Scalar::Short), halved);
        index = k.code.binary(Binary::Mul, k.i, Operand::int(3));
        k.store(1, index, narrow);
    });
    let facts = prepare(&narrowing, OptLevel::O2).facts;
    assert_eq!(
        (facts.demanded(sum.as_value().unwrap()), facts.spread(index)),
        (17, Spread::Linear(3))
    );
}

/// Rows of 20 in arrays of 100, with a first statement and a last that the test chooses.
fn rows(
    count: i32,
    before: impl FnOnce(&mut Sketch),
    round: impl FnOnce(&mut Sketch, Operand),
) -> Kernel {
    kernel(count, &[100, 100], |sketch| {
        before(sketch);
        let row = sketch.code.binary(Binary::Mul, sketch.i, Operand::int(20));
        sketch.count(Operand::int(2), Operand::int(19), |sketch, x| {
            let at = sketch.add(row, x);
            round(sketch, at)
        });
    })
}

#[test]
fn a_collapsed_loop_does_the_same_and_faults_in_the_same_row() {
    let copy = |sketch: &mut Sketch, at| {
        let value = sketch.load(0, at);
        sketch.store(1, at, value);
    };
    let run = |kernel: &Kernel| {
        let buffers = [(0..100).collect(), vec![-1; 100]].into_iter().collect();
        let mut data =
            crate::Data { uniforms: vec![crate::Const::I32(0)], buffers, ..Default::default() };
        crate::interpret(kernel, &mut data).map(|()| data).map_err(|it| (it.iteration, it.kind))
    };
    for count in [5, 7] {
        let kernel = rows(count, |_| {}, copy);
        let (collapsed, rounds) = kernel.collapsed().unwrap();
        assert_eq!((rounds, collapsed.verify()), (17, Ok(())));
        assert_eq!(run(&collapsed).map_err(|(at, kind)| (at / rounds, kind)), run(&kernel));
        assert_eq!(run(&kernel).is_ok(), count == 5);
    }
}

#[test]
fn a_loop_is_not_collapsed_if_its_rounds_meet_or_a_store_comes_before_it() {
    let carry = |sketch: &mut Sketch, at| {
        let before = sketch.add(at, Operand::int(-1));
        let value = sketch.load(1, before);
        sketch.store(1, at, value);
    };
    assert!(rows(5, |_| {}, carry).collapsed().is_none());
    assert!(rows(5, |_| {}, |sketch, at| sketch.store(1, sketch.i, at)).collapsed().is_none());
    let mark = |sketch: &mut Sketch| sketch.store(0, sketch.i, sketch.i);
    assert!(rows(5, mark, |sketch, at| sketch.store(1, at, at)).collapsed().is_none());
}
