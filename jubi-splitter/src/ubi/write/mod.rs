//! Prints a kernel as `.ubi`.
//!
//! Each operation becomes one operator, in the same order, and each construct one statement. So
//! the front end rebuilds the IR that it started from.

mod expr;
mod names;
mod stmt;
mod variables;

use std::fmt::Write;

use jubi_ir::{BufferId, Const, Data, Kernel, Scalar, Usage};

use super::NPE;
pub(crate) use names::Names;
pub(crate) use stmt::statements;

/// The widest that a list of elements runs before it wraps.
const LINE_WIDTH: usize = 100;

pub fn write(kernel: &Kernel, data: &Data) -> String {
    let names = Names::with_own_elements(kernel);
    let usage = kernel.usage();
    let mut lines =
        vec![format!("final int {NPE} = {};", kernel.size(kernel.count, &data.uniforms))];
    let scalar = |scalar: Scalar, name: &str, value: Const| {
        format!("uniform {scalar} {name} = {};", expr::literal(value))
    };
    for ((uniform, name), &value) in kernel.uniforms.iter().zip(&names.uniforms).zip(&data.uniforms)
    {
        lines.push(scalar(uniform.scalar, name, value));
    }
    for (id, total) in &kernel.totals {
        lines.push(scalar(total.scalar, &names.totals[id], data.totals[id]));
    }
    lines.extend(kernel.buffers.keys().map(|id| array(kernel, data, &names, id, usage[id])));
    lines.push(String::new());
    lines.extend(statements(kernel, &names));
    let written = names.buffers.iter().filter(|&(id, _)| usage[id].writes()).map(|(_, name)| name);
    lines.extend(written.chain(names.totals.values()).map(|name| format!("return {name};")));
    lines.join("\n") + "\n"
}

fn array(kernel: &Kernel, data: &Data, names: &Names, id: BufferId, usage: Usage) -> String {
    let (buffer, is_own) = (&kernel.buffers[id], names.is_own[id]);
    let direction = match (buffer.initial_range, usage.writes()) {
        (Some(_), _) => "",
        (None, false) => "in ",
        (None, true) => "out ",
    };
    let place = if is_own { "" } else { "shared " };
    let mut text = format!("{place}{direction}{} {}", buffer.element, names.buffers[id]);
    let extents: Vec<usize> =
        buffer.extents.iter().map(|&extent| kernel.size(extent, &data.uniforms)).collect();
    for (dimension, extent) in extents.iter().enumerate() {
        _ = if is_own && dimension == 0 {
            write!(text, "[{NPE}]")
        } else {
            write!(text, "[{extent}]")
        };
    }
    if data.buffers[id].iter().any(|&bits| bits != 0) {
        text += " = ";
        elements(&mut text, buffer.element, &extents, &data.buffers[id]);
    }
    text + ";"
}

fn elements(text: &mut String, element: Scalar, extents: &[usize], contents: &[i64]) {
    let [extent, inner @ ..] = extents else {
        return *text += &expr::literal(Const::from_element(element, contents[0]));
    };
    *text += "{";
    for (position, part) in contents.chunks(contents.len() / extent).enumerate() {
        if position > 0 {
            let column = text.len() - text.rfind('\n').unwrap_or(0);
            *text += if column > LINE_WIDTH - 10 { ",\n    " } else { ", " };
        }
        elements(text, element, inner, part);
    }
    *text += "}";
}
