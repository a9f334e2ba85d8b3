//! Footprints hold all that the interpreter touches, and sets do what their members do.

use std::collections::BTreeSet;

use crate::footprint::{Given, Set, Survey, key};
use crate::interpret::interpret_observing;
use crate::{Const, Data, Kernel, Range, interpret_touching};

/// Gives the uniforms, and for each load that may help exactly the values that it yields.
fn all_that_can_be_given(survey: &Survey, kernel: &Kernel, data: &Data) -> Given {
    let mut given = nothing_given(kernel, data);
    given.uniforms = data.uniforms.iter().copied().map(Some).collect();
    let loads = kernel.buffers.keys().flat_map(|buffer| survey.clues(buffer).loads);
    given.loads = loads.map(|load| (load.value, Set::default())).collect();
    let numbered = crate::independence::numbered(kernel);
    _ = interpret_observing(&numbered, &mut data.clone(), &mut |value, constant: &mut Const| {
        let yielded = Range::exactly(key(*constant)).into();
        given.loads.entry(value).and_modify(|set| set.insert(&yielded));
    });
    given
}

fn nothing_given(kernel: &Kernel, data: &Data) -> Given {
    let iterations = 0..kernel.size(kernel.count, &data.uniforms);
    Given { iterations, uniforms: vec![None; data.uniforms.len()], loads: Default::default() }
}

#[test]
fn footprints_hold_every_access() {
    let (mut accesses, mut bounded) = (0, 0);
    for (kernel, data) in super::random_kernels::kernels() {
        let survey = Survey::of(&kernel);
        for given in [nothing_given(&kernel, &data), all_that_can_be_given(&survey, &kernel, &data)]
        {
            let footprints = survey.footprints(&given);
            _ = interpret_touching(&kernel, &mut data.clone(), &mut |op, position| {
                let id = op.element().unwrap().buffer;
                let later = kernel.buffers[id].extents[1..].iter();
                let row =
                    position / later.map(|&it| kernel.size(it, &data.uniforms)).product::<usize>();
                let is_load = matches!(op, crate::KernelOp::Load(_));
                let rows = if is_load { &footprints.touched[id] } else { &footprints.written[id] };
                assert!(
                    rows.covers(Range::exactly(row as i64)),
                    "{op:?} at {row}: {rows:?}\n{kernel}"
                );
                accesses += 1;
                bounded += usize::from(rows.len() < 1000);
            });
        }
    }
    assert!(bounded > accesses / 2, "only {bounded} of {accesses} accesses are bounded");
}

#[test]
fn sets_do_what_their_members_do() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut any_set = || -> Set {
        let starts: Vec<usize> = (0..random.usize(..6)).map(|_| random.usize(..60)).collect();
        starts.into_iter().map(|start| start..start + random.usize(..9)).collect()
    };
    let members = |set: &Set| set.spans().flatten().collect::<BTreeSet<usize>>();
    for _ in 0..2000 {
        let (a, b) = (any_set(), any_set());
        let (x, y) = (members(&a), members(&b));
        assert_eq!(members(&a.intersection(&b)), &x & &y);
        assert_eq!(members(&a.without(&b)), &x - &y);
        assert_eq!(members(&[&a, &b].into_iter().collect()), &x | &y);
        assert_eq!((a.includes(&b), a.len()), (x.is_superset(&y), x.len()));
        let coarse = a.clone().coarsened(2);
        assert!(coarse.pieces().len() <= 2 && coarse.includes(&a) && coarse.hull() == a.hull());
    }
}
