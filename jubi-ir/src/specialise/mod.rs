//! Turns a `parallelfor` into a [`Kernel`] for the objects that it is launched with.
//!
//! Every reference in the loop is resolved here: to an object outside, found by following fields
//! from the envelope or a static; to a member of an array of references; or to an object that the
//! iteration makes, whose fields become variables. One that may be several of these gets a
//! branch for each. So each call has one target and is inlined.

mod binding;
mod carriers;
mod columns;
mod copies;
mod enums;
mod forks;
mod guess;
mod guessed_world;
mod header;
mod inline;
mod intrinsics;
mod locals;
mod memory;
mod objections;
mod problem;
mod references;
mod resources;
mod small_arrays;
mod static_world;

pub use binding::{
    Binding, Cell, Column, Input, Members, ObjectId, Origin, Read, StrideProof, World,
};
pub use static_world::{Forecast, Preview, check_kernels};

pub use objections::Objection;

use crate::host::{Program, SiteId};
use crate::passes::{self, Checks};
use crate::{Diagnostic, Kernel, independence};

pub struct Specialised {
    pub kernel: Kernel,
    pub binding: Binding,
}

/// Fails if the loop breaks a kernel's rules, or if its iterations could race on these objects.
pub fn specialise<W: World>(
    program: &Program,
    site: SiteId,
    world: &mut W,
    envelope: W::Object,
) -> Result<Specialised, Vec<Diagnostic>> {
    let (mut kernel, mut resources) = inline::flatten(program, site, world, envelope)?;
    resources.turn_unwritten_cells_into_uniforms(&mut kernel);
    passes::simplify_kernel(&mut kernel.body, Checks::Implicit);
    columns::drop_untouched(&mut kernel, &resources.columns);
    let relies_on_strides =
        independence::separate(&mut kernel, &resources.vouched()).map_err(|races| {
            races.into_iter().map(|race| resources.note_aliases(race)).collect::<Vec<_>>()
        })?;
    passes::simplify_kernel(&mut kernel.body, Checks::Implicit);
    let binding = Binding { relies_on_strides, ..resources.into_binding(&mut kernel) };
    debug_assert_eq!(kernel.verify(), Ok(()), "{kernel}");
    Ok(Specialised { kernel, binding })
}
