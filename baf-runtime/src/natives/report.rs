//! Hands what the program records to the run's [`Recording`](crate::recording::Recording).
//!
//! The first argument is a track's name. Where a time is wanted, a clock's name and its value follow.

use jubi_native::host::Stop;

use super::Arguments;
use crate::console::encode;
use crate::recording::{LONGEST_NAME, Raster, Shape, Time, clip};
use crate::vm::Vm;

const MOST_KINDS: usize = 32;
const LONGEST_KIND: usize = 40;

/// `(name, clock, time, value)`
pub(super) fn add_point(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (name, time) = (label(vm, arguments, 0)?, time(vm, arguments)?);
    vm.options.recorder.lock().series.add(&name, time, arguments.double(3));
    Ok(0)
}

/// `(name, note)`
pub(super) fn add_note(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (name, note) = (label(vm, arguments, 0)?, label(vm, arguments, 1)?);
    vm.options.recorder.lock().series.annotate(&name, note);
    Ok(0)
}

/// `(name)`: how many values this call's frame may have, or 0 if it is not wanted.
pub(super) fn room(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let name = label(vm, arguments, 0)?;
    Ok(vm.options.recorder.lock().films.room(&name).unwrap_or(0) as u64)
}

/// `(name, clock, time, kinds, stride, columns, rows, values)`
pub(super) fn add_grid(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let [stride, columns, rows] = [4, 5, 6].map(|position| arguments.int(position));
    let values = arguments.elements(vm, 7)?;
    add_frame(vm, arguments, Shape::Grid { columns, rows, stride }, &[values])
}

/// `(name, clock, time, kinds, stride, count, values)`, with a plane of `count` after another.
pub(super) fn add_dots(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let planes = arguments.elements(vm, 6)?.chunks(arguments.int(5).max(1) as usize);
    add_frame(vm, arguments, Shape::Dots { stride: arguments.int(4) }, &Vec::from_iter(planes))
}

/// `(name, size, start, dt, counts, neurons)`
pub(super) fn add_spikes(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let name = label(vm, arguments, 0)?;
    let blank = Raster::new(arguments.int(1) as u32, arguments.double(2), arguments.double(3));
    let (counts, rows) = (arguments.elements(vm, 4)?, arguments.elements(vm, 5)?);
    vm.options.recorder.lock().rasters.add(&name, blank, counts, rows);
    Ok(0)
}

/// `()`: whether this message is wanted.
pub(super) fn count_message(vm: &mut Vm, _: Arguments) -> Result<u64, Stop> {
    Ok(vm.options.recorder.lock().messages.count_call().into())
}

/// `(line)`
pub(super) fn add_message(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let mut line = Vec::new();
    encode(arguments.elements(vm, 0)?, &mut line);
    vm.options.recorder.lock().messages.add(&line);
    Ok(0)
}

fn add_frame(
    vm: &mut Vm,
    arguments: Arguments,
    shape: Shape,
    planes: &[&[f64]],
) -> Result<u64, Stop> {
    let (name, time) = (label(vm, arguments, 0)?, time(vm, arguments)?);
    let kinds = arguments.text(vm, 3)?;
    let kinds = kinds.lines().take(MOST_KINDS).map(|kind| clip(kind, LONGEST_KIND)).collect();
    vm.options.recorder.lock().films.add(&name, time, shape, planes, kinds);
    Ok(0)
}

fn time(vm: &mut Vm, arguments: Arguments) -> Result<Time, Stop> {
    Ok(Time { clock: label(vm, arguments, 1)?, value: arguments.double(2) })
}

fn label(vm: &mut Vm, arguments: Arguments, position: usize) -> Result<String, Stop> {
    Ok(clip(&arguments.text(vm, position)?, LONGEST_NAME))
}
