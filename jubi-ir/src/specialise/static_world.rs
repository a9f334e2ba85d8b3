//! Specialises kernels without running the program: to check them, and to show them.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::guess::{Guess, Guesses, Holder};
use super::guessed_world::{Doubt, search};
use super::{Binding, Cell, Input, ObjectId, Origin, Specialised};
use crate::host::{Program, SiteId};
use crate::passes::{self, Checks};
use crate::{Buffer, Const, Data, Diagnostic, Kernel, Type, error};

/// The most elements that a preview gives a kernel's buffers in all.
const MAX_ELEMENTS: usize = 1 << 28;

/// A kernel as its first launch is likely to see it. Its count and extents are constants.
pub struct Preview {
    pub kernel: Kernel,
    /// What declarations and initialisers give; zero elsewhere.
    pub data: Data,
    pub binding: Binding,
}

/// The faults that every launch of a kernel would have. A launch checks what depends on its objects.
pub fn check_kernels(program: &Program) -> Vec<Diagnostic> {
    let Forecast { guesses, .. } = Forecast::of(program);
    let mut diagnostics = Vec::new();
    let mut by_place: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for site in program.sites.keys() {
        let (world, outcome) = search(program, site, &guesses, Doubt::SayNothing);
        let is_telling = !world.has_guessed_wrong();
        for diagnostic in outcome.err().filter(|_| is_telling).into_iter().flatten() {
            let place = diagnostic.labels.first().map(|it| (it.file_id, it.range.start));
            let nearby = by_place.entry(place).or_default();
            if nearby.iter().all(|&earlier| diagnostics[earlier] != diagnostic) {
                nearby.push(diagnostics.len());
                diagnostics.push(diagnostic);
            }
        }
    }
    diagnostics
}

/// What the launches of a program's kernels are likely to see.
pub struct Forecast<'a> {
    program: &'a Program,
    guesses: Guesses,
}

impl Forecast<'_> {
    pub fn of(program: &Program) -> Forecast<'_> {
        let guesses =
            if program.sites.is_empty() { Guesses::default() } else { Guesses::of(program) };
        Forecast { program, guesses }
    }

    /// The kernel for the classes that its first launch is likely to see, with its sizes left open.
    pub fn kernel(&self, site: SiteId) -> Result<Specialised, Vec<Diagnostic>> {
        search(self.program, site, &self.guesses, Doubt::TakeFirst).1
    }

    /// `default_count` stands for a trip count that only a run would show, and the trip count for
    /// such an extent.
    pub fn preview(&self, site: SiteId, default_count: usize) -> Result<Preview, Vec<Diagnostic>> {
        preview(self, site, default_count)
    }
}

fn preview(
    Forecast { program, guesses }: &Forecast,
    site: SiteId,
    default_count: usize,
) -> Result<Preview, Vec<Diagnostic>> {
    let (world, outcome) = search(program, site, guesses, Doubt::TakeFirst);
    let Specialised { kernel, mut binding } = outcome?;

    let size = |guess: Guess| guess.constant.filter(|size| size.bits() > 0);
    let count = kernel.count.as_const().or(size(guesses.get(Holder::Count(site))));
    let count = count.unwrap_or(Const::I32(default_count as i32));
    let cell = |cell: Cell, ty: Type| guesses.get(holder(cell)).constant.unwrap_or(Const::zero(ty));
    // No two paths lead to one guessed object, so the specialiser numbers them as the world does.
    let allocation = |object: ObjectId| world.objects[object.index()].allocations.first().copied();
    let values: Vec<Const> = (binding.uniforms.iter().zip(&kernel.uniforms))
        .map(|(input, uniform)| match *input {
            Input::Cell(at) => cell(at, uniform.scalar.value_type()),
            Input::Extent(array, dimension) => allocation(array)
                .and_then(|array| size(guesses.get(Holder::Extent(array, dimension))))
                .unwrap_or(count),
            Input::Count | Input::Longest(_) => count,
        })
        .collect();

    let kept: Vec<bool> =
        binding.uniforms.iter().map(|input| matches!(input, Input::Cell(_))).collect();
    let sizes: Vec<Option<Const>> =
        values.iter().zip(&kept).map(|(&value, kept)| (!kept).then_some(value)).collect();
    let mut kernel = kernel.pinned(&sizes);
    let mut uniforms = values;
    passes::simplify_kernel(&mut kernel.body, Checks::Implicit);
    passes::retain_marked(&mut kernel.uniforms, &kept);
    passes::retain_marked(&mut binding.uniforms, &kept);
    passes::retain_marked(&mut uniforms, &kept);
    kernel.body.params = std::iter::once(kernel.iteration)
        .chain(kernel.uniforms.iter().map(|uniform| uniform.value))
        .collect();

    let mut buffers = PrimaryMap::new();
    let mut room = MAX_ELEMENTS;
    for (id, buffer) in &kernel.buffers {
        let extents: Vec<usize> =
            buffer.extents.iter().map(|&extent| kernel.size(extent, &[])).collect();
        let length = extents.iter().fold(1, |length: usize, &extent| length.saturating_mul(extent));
        room = room.checked_sub(length).ok_or_else(|| vec![too_large(buffer)])?;
        let mut contents = vec![0; length];
        if let Origin::Array(array) = binding.buffers[id] {
            for (indices, value) in allocation(array)
                .and_then(|array| guesses.contents.get(&array))
                .into_iter()
                .flatten()
            {
                let within = |position, (&index, &extent): (&i64, &usize)| {
                    ((index as usize) < extent).then(|| position * extent + index as usize)
                };
                if let Some(position) = indices.iter().zip(&extents).try_fold(0, within) {
                    contents[position] = value.bits();
                }
            }
        }
        buffers.push(contents);
    }
    let totals = kernel
        .totals
        .iter()
        .map(|(id, total)| cell(binding.totals[id], total.scalar.value_type()))
        .collect();
    Ok(Preview { data: Data { uniforms, buffers, totals }, kernel, binding })
}

fn too_large(buffer: &Buffer) -> Diagnostic {
    let message =
        format!("with `{}`, this kernel's data has over {MAX_ELEMENTS} elements", buffer.name);
    error(
        "J0310",
        message,
        buffer.span,
        "use smaller sizes to look at a kernel by itself, for instance with `--set`",
    )
}

fn holder(cell: Cell) -> Holder {
    match cell {
        Cell::Static(id) => Holder::Static(id),
        Cell::Field(_, field) => Holder::Field(field),
    }
}
