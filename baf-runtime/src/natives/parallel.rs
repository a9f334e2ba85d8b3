//! `jubi.Parallel`'s primitives.

use jubi_native::host::Stop;

use super::Arguments;
use crate::primitives::Primitive;
use crate::vm::Vm;

pub(super) fn scan(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let [values, count, sums, total] = std::array::from_fn(|at| arguments.object(at));
    vm.apply(Primitive::Scan { values, count, sums, total }).map(|()| 0)
}

pub(super) fn compact(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let [keep, count, kept, kept_count] = std::array::from_fn(|at| arguments.object(at));
    vm.apply(Primitive::Compact { keep, count, kept, kept_count }).map(|()| 0)
}

pub(super) fn sort(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let [keys, ties, count, starts, order] = std::array::from_fn(|at| arguments.object(at));
    let ties = (ties != keys).then_some(ties);
    vm.apply(Primitive::Sort { keys, ties, count, starts, order }).map(|()| 0)
}
