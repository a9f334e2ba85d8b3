//! Each of the verifier's rules, broken.

use super::{Sketch, kernel};
use crate::{Binary, Compare, Const, Exit, Kernel, Operand};

fn complaint(body: impl FnOnce(&mut Sketch)) -> String {
    kernel(4, &[4], body).verify().unwrap_err()
}

fn conditional(k: &mut Sketch) -> crate::Label {
    let test = k.code.compare(Compare::Lt, k.i, k.uniform);
    k.code.begin_if(test)
}

#[test]
fn a_value_is_not_visible_outside_its_block() {
    let complaint = complaint(|k| {
        conditional(k);
        let inner = k.load(0, k.i);
        k.code.end();
        k.store(0, k.i, inner);
    });
    assert!(complaint.contains("not visible"), "{complaint}");
}

#[test]
fn operands_have_the_types_that_operations_take() {
    assert!(
        complaint(|k| _ = k.code.binary(Binary::Add, k.i, Const::I64(5).into()))
            .contains("have types")
    );
    assert!(complaint(|k| k.store(0, k.i, Operand::TRUE)).contains("have types"));
}

#[test]
fn only_a_loop_can_be_continued() {
    let complaint = complaint(|k| {
        let label = conditional(k);
        k.code.continue_to(label);
        k.code.end();
    });
    assert!(complaint.contains("not inside"), "{complaint}");
}

#[test]
fn only_a_kernels_root_returns() {
    let complaint = complaint(|k| {
        conditional(k);
        k.code.ret(None);
        k.code.end();
    });
    assert!(complaint.contains("returns"), "{complaint}");
}

#[test]
fn a_value_is_defined_once_and_a_kernel_returns_nothing() {
    let valid = kernel(4, &[4], |k| _ = k.load(0, k.i));
    let broken = |change: fn(&mut Kernel)| {
        let mut kernel = valid.clone();
        change(&mut kernel);
        kernel.verify().unwrap_err()
    };
    assert!(broken(|kernel| kernel.body.root.stmts.extend_from_within(..)).contains("twice"));
    assert!(
        broken(|kernel| kernel.body.root.exit = Exit::Return(Some(Operand::TRUE)))
            .contains("have types")
    );
}
