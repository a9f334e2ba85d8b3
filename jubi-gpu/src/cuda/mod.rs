//! A kernel as CUDA text.
//!
//! The body of the loop becomes a lambda that returns how its iteration ended. Around it stand the
//! [schedule](schedule) and the block's own share of each [reduction](reductions).

mod body;
mod expression;
mod loops;
mod names;
mod order;
mod reductions;
mod schedule;

use jubi_ir::{
    Check, Const, Fault, Kernel, OptLevel, Prepared, Scalar, Span, Total, prepare_for_threads,
    table,
};

use crate::{Address, Grid};
use body::Writer;
use names::{Names, element_type, value_type};
use reductions::Reductions;
use schedule::Schedule;

pub const MOST_TOTALS: usize = 4096;
/// With fewer, a kernel's inner loop is shared out among threads too, where that is possible.
const ENOUGH_ITERATIONS: i64 = 1 << 18;

/// What must come before any kernel's text.
pub fn prelude() -> String {
    let (fewest, shift) = (table::FEWEST_TILED_ROWS, table::TILE_ROWS.ilog2());
    let parts = [
        &format!("constexpr int FEWEST_TILED_ROWS = {fewest}, TILE_SHIFT = {shift};"),
        &format!("constexpr int MOST_TOTALS = {MOST_TOTALS};\n"),
        include_str!("java.cuh"),
        include_str!("faults.cuh"),
        include_str!("updates.cuh"),
        include_str!("schedules.cuh"),
    ];
    parts.join("\n")
}

pub struct Emitted {
    pub name: String,
    pub text: String,
    /// The positions of the uniforms that it takes.
    uniforms: Vec<usize>,
    /// Whether it takes the address of its count.
    may_be_counted: bool,
    checks: Vec<(Check, Span)>,
    schedule: Schedule,
    /// How many of the text's iterations make one of the kernel's.
    rounds: u32,
}

/// A fault as a kernel reports it.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub iteration: u32,
    pub check: u32,
    pub index: i32,
    pub extent: i32,
}

/// What a launch works on.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    pub arrays: &'a [Address],
    pub uniforms: &'a [Const],
    /// An `int` that replaces the count, unless that is a constant.
    pub count: Option<Address>,
}

pub fn emit(kernel: &Kernel, level: OptLevel) -> Emitted {
    let is_narrow = kernel.count.as_const().is_some_and(|count| count.bits() < ENOUGH_ITERATIONS);
    let collapsed = (is_narrow && level == OptLevel::O2).then(|| kernel.collapsed()).flatten();
    let (kernel, rounds) = collapsed.as_ref().map_or((kernel, 1), |(it, rounds)| (it, *rounds));
    let Prepared { kernel, facts } = &prepare_for_threads(kernel, level);
    let names = Names::of(kernel);
    let reductions = Reductions::of(kernel, facts);
    let schedule = Schedule::of(kernel, &reductions);

    let mut writer = Writer::new(kernel, facts, &names, &reductions);
    let count = names.operand(kernel.count);
    let may_be_counted = kernel.count.as_const().is_none();
    if may_be_counted {
        writer.line(format!("if (counted) {count} = max(*counted, 0);"));
    }
    reductions.openings(kernel, &names).into_iter().for_each(|line| writer.line(line));
    writer.iterations(&schedule.opening(&count));
    reductions.closings(kernel, &names).into_iter().for_each(|line| writer.line(line));

    let uniforms = names.used_uniforms(kernel);
    let mut parameters = parameters(kernel, &names, &uniforms);
    parameters.extend(may_be_counted.then(|| "const int *counted".to_owned()));
    parameters.push("Status *status, u64 launch".to_owned());
    let (name, (body, checks)) = (names.kernel.clone(), writer.finish());
    let text = format!(
        "extern \"C\" __global__ __launch_bounds__({}) void {name}(\n    {}) {{\n{body}}}\n",
        schedule.threads,
        parameters.join(",\n    ")
    );
    Emitted { name, text, uniforms, may_be_counted, checks, schedule, rounds }
}

/// A total's new value, given the word that a launch published for it.
pub fn total_after(total: &Total, before: Const, published: u64) -> Const {
    let share = published as i64 ^ total.reduce.identity(Scalar::Long).bits();
    let after = total.reduce.combine(Scalar::Long, Const::I64(before.bits()), Const::I64(share));
    Const::from_element(total.scalar, after.bits())
}

fn parameters(kernel: &Kernel, names: &Names, uniforms: &[usize]) -> Vec<String> {
    let arrays = kernel.usage().into_iter().map(|(id, usage)| {
        let constant = if usage.writes() { "" } else { "const " };
        let element = element_type(kernel.buffers[id].element);
        format!("{constant}{element} *__restrict__ {}", names.buffers[id])
    });
    let scalars = uniforms.iter().map(|&position| {
        let value = kernel.uniforms[position].value;
        format!("{} {}", value_type(kernel.body.types[value]), names.operand(value.into()))
    });
    arrays.chain(scalars).collect()
}

impl Emitted {
    /// The words to launch it with.
    pub fn words<'a>(&'a self, arguments: Arguments<'a>) -> impl Iterator<Item = u64> {
        let Arguments { arrays, uniforms, count } = arguments;
        (arrays.iter().copied())
            .chain(self.uniforms.iter().map(|&position| uniforms[position].bits() as u64))
            .chain(self.may_be_counted.then_some(count.unwrap_or(0)))
    }

    /// A good grid for this many iterations, on a GPU that holds `width` threads at once.
    pub fn grid(&self, count: usize, width: usize) -> Grid {
        self.schedule.grid(count * self.rounds as usize, width)
    }

    pub fn fault(&self, Report { iteration, check, index, extent }: Report) -> Fault {
        let (check, span) = self.checks[check as usize - 1];
        Fault { iteration: iteration / self.rounds, span, kind: check.failure(index, extent) }
    }
}
