//! The natives of `baf.sites.Port`, which are calls of the run's [`Port`].

use std::time::Duration;

use jubi_native::host::{Object, Stop};

use super::{Arguments, Native};
use crate::port::{Plan, Port, Status};
use crate::run::Failure;
use crate::vm::Vm;

pub(super) fn find(method: &str) -> Option<Native> {
    Some(match method {
        "answer" => |vm, arguments| {
            port(vm)?.answer(&arguments.text(vm, 0)?);
            Ok(0)
        },
        "beginSaving" => |vm, _| port(vm).map(Port::begin_saving).map(|()| 0),
        "hasFailed" => |vm, _| Ok(vm.outcome.is_err().into()),
        "isSaving" => |vm, _| Ok(port(vm)?.is_saving().into()),
        "isUp" => |vm, arguments| Ok(port(vm)?.is_up(arguments.int(0) as usize).into()),
        "order" => |vm, arguments| match port(vm)?.order() {
            Some(order) => new_chars(vm, arguments, &order),
            None => Ok(0),
        },
        "plan" => |vm, arguments| {
            let plan = describe(port(vm)?.plan());
            new_chars(vm, arguments, &plan)
        },
        "receive" => receive,
        "send" => send,
        "show" => show,
        _ => return None,
    })
}

fn port<'a>(vm: &mut Vm<'a>) -> Result<&'a (dyn Port + 'static), Stop> {
    let port = vm.options.port.as_deref();
    port.ok_or_else(|| vm.halt(Failure::Io("this program runs only on real nodes".into())))
}

fn describe(plan: &Plan) -> String {
    let Plan { site, sites, nodes, agents_memory } = plan;
    let mut text = format!("{site} {sites} {agents_memory}");
    for node in nodes {
        text += &format!("\n{}", node.name);
        text.extend(node.neighbours.iter().map(|site| format!(" {site}")));
    }
    text
}

/// `(site, packet, length)`. What caused the packet is printed before what it causes.
fn send(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    vm.wait()?;
    vm.console.flush().map_err(|error| vm.output_failed(error))?;
    let packet = arguments.elements::<u8>(vm, 1)?;
    let packet = packet.get(..arguments.int(2) as usize).unwrap_or(packet);
    port(vm)?.send(arguments.int(0) as usize, packet);
    Ok(0)
}

/// `(nanos, none)`
fn receive(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    if port(vm)?.is_called_off() {
        return Err(Stop::Halt);
    }
    match port(vm)?.receive(Duration::from_nanos(arguments.long(0).max(0) as u64)) {
        Some(packet) => Ok(vm.new_array(arguments.object(1).class(), &packet)?.word()),
        None => Ok(0),
    }
}

/// `(isIdle, hasFailed, agents)`
fn show(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let lines = arguments.text(vm, 2)?;
    let mut lines = lines.lines().map(str::to_owned);
    let agents = std::iter::from_fn(|| lines.next().zip(lines.next())).collect();
    let (is_idle, has_failed) = (arguments.boolean(0), arguments.boolean(1));
    port(vm)?.show(Status { is_idle, has_failed, agents });
    Ok(0)
}

/// A new array like the first argument.
fn new_chars(vm: &mut Vm, arguments: Arguments, text: &str) -> Result<u64, Stop> {
    let units = Vec::from_iter(text.encode_utf16());
    vm.new_array(arguments.object(0).class(), &units).map(Object::word)
}
