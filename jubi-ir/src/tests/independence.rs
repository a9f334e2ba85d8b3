//! The independence check against brute force.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::{Sketch, kernel};
use crate::independence::{check_launch, separate};
use crate::{Binary, Const, Operand};

/// A small number, or the uniform plus one.
#[derive(Clone, Copy, Debug)]
enum Size {
    Constant(i32),
    UniformPlus(i32),
}

/// `for (x = start·i; x < start·i + rounds; x++)` touches `a[row·i + column·x + offset]`.
#[derive(Clone, Copy, Debug)]
struct Access {
    start: Size,
    rounds: Size,
    row: Size,
    column: Size,
    offset: Size,
}

impl Size {
    fn any(rng: &mut Rng, constants: &[i32]) -> Size {
        if rng.u8(..5) == 0 {
            Size::UniformPlus(rng.i32(0..2))
        } else {
            Size::Constant(*rng.choice(constants).unwrap())
        }
    }

    fn value(self, uniform: i32) -> i32 {
        match self {
            Size::Constant(constant) => constant,
            Size::UniformPlus(more) => uniform + more,
        }
    }

    fn times(self, sketch: &mut Sketch, factor: Operand) -> Operand {
        let size = match self {
            Size::Constant(constant) => Operand::int(constant),
            Size::UniformPlus(more) => sketch.add(sketch.uniform, Operand::int(more)),
        };
        sketch.code.binary(Binary::Mul, factor, size)
    }
}

impl Access {
    fn any(rng: &mut Rng) -> Access {
        Access {
            start: Size::any(rng, &[0, 0, 0, 0, 3]),
            rounds: Size::any(rng, &[1, 1, 2, 3, 4]),
            row: Size::any(rng, &[0, 1, 1, 2, 3, 4, -1, -4]),
            column: Size::any(rng, &[0, 1, 1, 1, 2, 4, -1]),
            offset: Size::any(rng, &[0, 0, 0, 1, 2, 4, 20, -1]),
        }
    }

    fn emit(self, sketch: &mut Sketch, touch: fn(&mut Sketch, Operand)) {
        let (from, rounds) =
            (self.start.times(sketch, sketch.i), self.rounds.times(sketch, Operand::int(1)));
        let to = sketch.add(from, rounds);
        sketch.count(from, to, |sketch, x| {
            let terms = [(self.row, sketch.i), (self.column, x), (self.offset, Operand::int(1))];
            let terms = terms.map(|(size, factor)| size.times(sketch, factor));
            let index = terms.into_iter().reduce(|sum, term| sketch.add(sum, term)).unwrap();
            touch(sketch, index);
        });
    }

    fn elements(self, i: i32, uniform: i32) -> impl Iterator<Item = i32> {
        let [start, rounds, row, column, offset] =
            [self.start, self.rounds, self.row, self.column, self.offset]
                .map(|size| size.value(uniform));
        (start * i..start * i + rounds).map(move |x| row * i + column * x + offset)
    }
}

fn races(store: Access, load: Access, count: i32, uniform: i32) -> bool {
    let writers: BTreeMap<i32, i32> = (0..count)
        .flat_map(|i| store.elements(i, uniform).map(move |element| (element, i)))
        .collect();
    (0..count).any(|i| {
        let mut touched = store.elements(i, uniform).chain(load.elements(i, uniform));
        touched.any(|element| writers.get(&element).is_some_and(|&writer| writer != i))
    })
}

#[test]
fn no_race_is_accepted_and_most_that_is_free_of_races_is() {
    let (mut free, mut accepted, mut left_to_the_launch) = (0, 0, 0);
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let (store, count, uniform) = (Access::any(&mut rng), rng.i32(2..6), rng.i32(0..6));
        let load = if rng.bool() {
            Access::any(&mut rng)
        } else {
            Access { offset: Access::any(&mut rng).offset, ..store }
        };
        let mut kernel = kernel(count, &[1000], |sketch| {
            store.emit(sketch, |sketch, index| sketch.store(0, index, sketch.i));
            load.emit(sketch, |sketch, index| _ = sketch.load(0, index));
        });
        let verdict = separate(&mut kernel, &[]);
        let passes = verdict.as_ref().is_ok_and(|&later| {
            !later || check_launch(&kernel.pinned(&[Some(Const::I32(uniform))]), &[]).is_ok()
        });
        let races = races(store, load, count, uniform);
        assert!(
            !(passes && races),
            "{store:?} and {load:?} race with count {count} and uniform {uniform}"
        );
        free += usize::from(!races);
        accepted += usize::from(passes);
        left_to_the_launch += usize::from(passes && verdict == Ok(true));
    }
    assert!(
        accepted * 2 > free && left_to_the_launch > 20,
        "{accepted} of {free} accepted, {left_to_the_launch} at the launch"
    );
}
