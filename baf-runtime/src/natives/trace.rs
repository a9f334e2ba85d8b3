//! Stack traces: captured as numbers when an exception is made, and put into words if it is printed.

use cranelift_entity::SecondaryMap;
use jubi_ir::Span;
use jubi_ir::host::{FuncId, Function, Program};
use jubi_native::host::{Blocked, Machine, Object, Origin, Stop};

use super::Arguments;
use crate::vm::Vm;

const MAX_FRAMES: usize = 64;

/// The places that traces name. Unlike an origin's number, a place's means the same after a resume.
#[derive(Default)]
pub(crate) struct Places {
    /// What each stands for, innermost first.
    pub calls: Vec<Vec<(FuncId, Span)>>,
    numbers: SecondaryMap<Origin, Option<u32>>,
}

impl Places {
    fn number(&mut self, machine: &Machine, origin: Origin) -> u32 {
        *self.numbers[origin].get_or_insert_with(|| {
            self.calls.push(machine.explain(origin));
            self.calls.len() as u32 - 1
        })
    }
}

/// `(like)`: a new `int[]` with a place for each frame.
pub(super) fn capture(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let origins = vm.machine.stack_trace(MAX_FRAMES).into_iter();
    let places = Vec::from_iter(origins.map(|origin| vm.places.number(vm.machine, origin)));
    vm.new_array(arguments.object(0).class(), &places).map(Object::word)
}

/// `(trace, into)`: a line for each call, from where the exception was made.
pub(super) fn describe(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let program = vm.machine.program();
    let places = arguments.elements::<u32>(vm, 0)?.iter();
    let calls = places.filter_map(|&place| vm.places.calls.get(place as usize)).flatten().copied();
    let lines = calls
        .filter(|&(function, _)| Some(function) != program.entry)
        .map(|(function, span)| (&program.functions[function], span))
        .filter(|(function, _)| !is_machinery(function))
        .skip_while(|(function, _)| constructs_exception(program, function))
        .take(MAX_FRAMES)
        .map(|(function, span)| line(vm, function, span));
    Ok(arguments.fill(1, &lines.collect::<String>()))
}

/// `(frames, into)`: a line for each of the user's calls that is blocked.
pub(super) fn describe_blocked(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let functions = &vm.machine.program().functions;
    let calls = blocked_by_user(vm, arguments).filter(|call| call.span != Span::default());
    let calls = calls.rev().take(MAX_FRAMES);
    let lines = calls.map(|call| line(vm, &functions[call.function], call.span));
    Ok(arguments.fill(1, &lines.collect::<String>()))
}

/// `(frames)`
pub(super) fn looping(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    Ok(blocked_by_user(vm, arguments).map(|call| call.looping as u64).max().unwrap_or_default())
}

fn blocked_by_user(vm: &Vm, arguments: Arguments) -> impl DoubleEndedIterator<Item = Blocked> {
    let calls = vm.machine.blocked_calls(arguments.object(0)).into_iter();
    calls.filter(|call| !vm.machine.program().functions[call.function].in_library)
}

fn line(vm: &Vm, function: &Function, span: Span) -> String {
    let (file, line) = span.locate(vm.sources);
    format!("\tat {}({file}:{line})\n", function.signature.name)
}

fn constructs_exception(program: &Program, function: &Function) -> bool {
    let Some(name) = function.signature.name.strip_suffix(".<init>") else { return false };
    let class = program.classes.values().find(|class| class.name == name);
    let mut lineage = std::iter::successors(class, |class| Some(&program.classes[class.parent?]));
    lineage.any(|class| class.name == "java.lang.Throwable")
}

fn is_machinery(function: &Function) -> bool {
    let classes = [
        "jubi.Runtime.",
        "jade.core.Scheduler.",
        "jade.core.Fiber.",
        "jade.core.Life.",
        "jade.core.Agenda.",
    ];
    function.in_library && classes.iter().any(|class| function.signature.name.starts_with(class))
}
