//! Reads a `.ubi` file. It becomes an ordinary program with one kernel, which is then checked,
//! lowered and specialised like any other.

mod declarations;
mod problem;
mod program;

use cranelift_entity::SecondaryMap;
use jubi_ir::host::{HostOp, Place, Program, SiteId};
use jubi_ir::{
    Check, Const, Data, Diagnostic, Kernel, KernelOp, Operand, Preview, Range, Sources, StmtKind,
    StrideProof, Uniform,
};
use rustc_hash::FxHashMap;

use super::NPE;
use crate::{Failure, Options, syntax};
use declarations::{Declared, Role};
use problem::Problem;

/// `npe` gives the number of PEs where the file does not. The kernel's sizes are constants, and it
/// has all the file's variables, in the order declared.
pub fn read(
    sources: &mut Sources,
    file: usize,
    library: &[(&str, &str)],
    npe: Option<u32>,
) -> Result<(Kernel, Data), Vec<Diagnostic>> {
    let source = sources.get(file).expect("the file is loaded");
    let (ubi, diagnostics) = syntax::parse_ubi(file as u32, source.source());
    if !diagnostics.is_empty() {
        return Err(diagnostics);
    }
    let (name, span) = (stem(source.name()).to_owned(), ubi.span);
    let parts = declarations::sort(ubi, npe)?;
    let (unit, declared) = program::assemble(sources, parts);
    let program = crate::unlinked(sources, &[unit], library, &Options::default());
    let program = program.and_then(crate::linked).map_err(|failure| match failure {
        Failure::Invalid(diagnostics) => diagnostics,
        Failure::Usage(problem) => unreachable!("no options were given: {problem}"),
    })?;
    let site = program
        .sites
        .iter()
        .find(|(_, site)| site.span.file != span.file)
        .expect("the frame has a kernel")
        .0;
    let initial = initial_scalars(&program, site)?;
    if initial.get(program::COUNT).is_none_or(|count| count.bits() < 0) {
        let npe = declared.iter().find(|variable| variable.name.text == NPE);
        return Err(vec![Problem::BadCount.at(npe.map_or(span, |npe| npe.name.span))]);
    }
    let Preview { mut kernel, mut data, binding } =
        jubi_ir::Forecast::of(&program).preview(site, 0)?;
    binding.check_strides(&kernel, &data.uniforms, &mut StrideProof::default())?;

    (kernel.name, kernel.span) = (name, span);
    restore_checks(&mut kernel, &mut data);
    describe_arrays(&mut kernel, &data, &declared);
    order_totals(&mut kernel, &mut data, &declared);
    order_uniforms(&mut kernel, &mut data, &declared, &initial);
    Ok((kernel, data))
}

fn stem(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path).trim_end_matches(".ubi")
}

/// What the declarations give each scalar. Nothing runs them, so they must have folded to constants.
fn initial_scalars(
    program: &Program,
    site: SiteId,
) -> Result<FxHashMap<&str, Const>, Vec<Diagnostic>> {
    let functions = program.functions.values();
    let constructors = functions.filter(|function| function.signature.name == program::CONSTRUCTOR);
    let mut initial = FxHashMap::default();
    // A preview takes a size of zero to mean the number of PEs.
    let least = i64::from(program.sites[site].count != Some(0));
    for stmt in constructors.flat_map(|function| &function.body.root.stmts) {
        let problem = match &stmt.kind {
            StmtKind::Op(_, HostOp::Store(Place::Field(_, field), Operand::Const(value))) => {
                initial.insert(program.fields[*field].name.as_str(), *value);
                continue;
            }
            StmtKind::Op(_, HostOp::NewArray(_, extents)) => {
                let is_too_small = |extent: &Operand| {
                    extent.as_const().is_some_and(|extent| extent.bits() < least)
                };
                if !extents.iter().any(is_too_small) {
                    continue;
                }
                Problem::NoElements
            }
            StmtKind::Op(_, HostOp::Store(..) | HostOp::ArrayLiteral(..))
            | StmtKind::Op(None, HostOp::Call(..)) => continue,
            _ => Problem::NotConstant,
        };
        return Err(vec![problem.at(stmt.span)]);
    }
    Ok(initial)
}

/// Turns accesses to the frame's two arrays, the last buffers, into the checks that they stand for.
fn restore_checks(kernel: &mut Kernel, data: &mut Data) {
    let own = kernel.buffers.len() - 2;
    kernel.body.root.walk_blocks_mut(&mut |block| {
        for stmt in &mut block.stmts {
            let check = match &stmt.kind {
                StmtKind::Op(_, op)
                    if op
                        .element()
                        .is_none_or(|element| (element.buffer.as_u32() as usize) < own) =>
                {
                    continue;
                }
                StmtKind::Op(_, KernelOp::Load(element)) => {
                    Check::InBounds { index: element.indices[0], extent: element.indices[1] }
                }
                StmtKind::Op(_, KernelOp::Store(_, test)) => Check::NonNull(*test),
                _ => continue,
            };
            stmt.kind = StmtKind::Op(None, KernelOp::Check(check));
        }
    });
    kernel.buffers = std::mem::take(&mut kernel.buffers)
        .into_iter()
        .take(own)
        .map(|(_, buffer)| buffer)
        .collect();
    data.buffers = std::mem::take(&mut data.buffers)
        .into_iter()
        .take(own)
        .map(|(_, contents)| contents)
        .collect();
}

/// The host may give other contents to an array that is `in` or `out`, and to one that gets no values
/// in the file, like figure 8's `a` and `b`.
fn describe_arrays(kernel: &mut Kernel, data: &Data, declared: &[Declared]) {
    let usage = kernel.usage();
    let arrays = declared.iter().filter(|variable| variable.role.is_array());
    for ((id, buffer), variable) in kernel.buffers.iter_mut().zip(arrays) {
        buffer.span = variable.name.span;
        let gets_values = variable.is_initialised || usage[id].writes();
        if gets_values && !variable.has_direction && !buffer.element.value_type().is_float() {
            buffer.initial_range =
                data.buffers[id].iter().copied().map(Range::exactly).reduce(Range::union);
        }
    }
}

fn order_totals(kernel: &mut Kernel, data: &mut Data, declared: &[Declared]) {
    let (totals, initial) = (std::mem::take(&mut kernel.totals), std::mem::take(&mut data.totals));
    let mut renumbered = SecondaryMap::new();
    for variable in declared {
        if let Some((id, total)) = totals.iter().find(|(_, total)| total.name == variable.name.text)
        {
            renumbered[id] = Some(kernel.totals.push(total.clone()));
            data.totals.push(initial[id]);
        }
    }
    kernel.body.root.walk_blocks_mut(&mut |block| {
        for stmt in &mut block.stmts {
            if let StmtKind::Op(_, KernelOp::Accumulate(id, _)) = &mut stmt.kind {
                *id = renumbered[*id].expect("every total was declared");
            }
        }
    });
}

/// Also adds those that the statements do not use.
fn order_uniforms(
    kernel: &mut Kernel,
    data: &mut Data,
    declared: &[Declared],
    initial: &FxHashMap<&str, Const>,
) {
    let used = std::mem::take(&mut kernel.uniforms);
    data.uniforms.clear();
    kernel.body.params = vec![kernel.iteration];
    for &Declared { ref name, scalar, role, .. } in declared {
        if role != Role::Uniform || kernel.totals.values().any(|total| total.name == name.text) {
            continue;
        }
        let known =
            used.iter().find(|uniform| uniform.name == name.text).map(|uniform| uniform.value);
        let value = known.unwrap_or_else(|| kernel.body.types.push(scalar.value_type()));
        kernel.body.params.push(value);
        kernel.uniforms.push(Uniform { name: name.text.clone(), scalar, value });
        data.uniforms.push(
            initial.get(name.text.as_str()).copied().unwrap_or(Const::zero(scalar.value_type())),
        );
    }
}
