//! Finds where the lanes' elements are evenly spaced, so that one scalar address locates them all.

use jubi_ir::{Binary, Compare, Const, Element, Operand, Unary};

use super::emitter::*;
use super::group::{Groups, Held, Vectoriser};
use super::simd::Mask;
use crate::table::{FEWEST_TILED_ROWS, TILE_ROWS};

/// A run's length in bytes then fits a displacement.
pub const LONGEST_STRIDE: u32 = 1 << 16;

pub struct Run {
    /// That of lane 0's element.
    pub address: Reg,
    /// How many elements on the next lane's is.
    pub stride: i32,
    /// Conditions that must all hold for it to be so, and within the array.
    pub guards: Vec<Reg>,
    /// Whether the guards hold in all but a few groups.
    pub is_likely: bool,
    /// For a run that goes on in a table's next tile: the lanes there, and their run's address.
    pub seam: Option<(Mask, Reg)>,
}

/// An index that is `first + stride * k` in lane `k`, if a guard holds.
#[derive(Clone, Copy)]
struct Progression {
    first: Reg,
    stride: i32,
    guard: Option<Reg>,
}

impl Vectoriser<'_> {
    /// The runs that the elements may form, the likeliest first. One with a stride of 1 may reach
    /// `slack` elements past the array's end.
    pub fn runs(&self, element: &Element, slack: usize) -> Vec<Run> {
        let Some(axis) = self.varying_axis(element) else { return Vec::new() };
        let progressions = self.progressions(element.indices[axis]).into_iter();
        progressions.filter_map(|progression| self.run(element, axis, progression, slack)).collect()
    }

    /// Writing lane by lane is slow enough for it to be worth asking whether indices that were loaded
    /// are consecutive, as those of a dense layer or of data in order are.
    pub fn runs_to_write(&self, element: &Element, slack: usize) -> Vec<Run> {
        let &[index] = &element.indices[..] else { return self.runs(element, slack) };
        let Held::Numbers(_) = self.held(index) else { return self.runs(element, slack) };
        if self.plan.follows_iteration(index) {
            return self.runs(element, slack);
        }
        let run = self.run(element, 0, self.guess(index, 1), slack);
        run.map(|run| Run { is_likely: false, ..run }).into_iter().collect()
    }

    /// Which index varies, if only one does.
    pub fn varying_axis(&self, element: &Element) -> Option<usize> {
        let indices = &element.indices;
        let mut varying = (0..indices.len()).filter(|&k| self.plan.is_varying(indices[k]));
        varying.next().filter(|_| varying.next().is_none())
    }

    /// Conditions for one extent to be at least `least`, and the others at least 1.
    pub fn extent_guards(&self, element: &Element, axis: usize, least: usize) -> Vec<Reg> {
        let guard = |(k, &extent): (usize, &Operand)| {
            let least = if k == axis { least as i32 } else { 1 };
            let test =
                || self.emitter.compare(Compare::Ge, self.uniform(extent), self.emitter.int(least));
            (self.range(extent).min < least.into()).then(test)
        };
        self.buffer(element).extents.iter().enumerate().filter_map(guard).collect()
    }

    fn progressions(&self, index: Operand) -> Vec<Progression> {
        match (self.held(index), self.plan.uniform_term(index)) {
            (Held::Linear { first, stride }, _) => vec![Progression { first, stride, guard: None }],
            _ if !self.plan.follows_iteration(index) => Vec::new(),
            // Without the uniform term, the guard can often be hoisted out of a loop.
            (_, Some((rest, term))) => {
                let mut progressions = self.progressions(rest);
                for Progression { first, .. } in &mut progressions {
                    *first = self.emitter.binary(Binary::Add, *first, self.uniform(term));
                }
                progressions
            }
            // `i % n` counts up and `i / n` stands still, in all but a few groups.
            _ => [1, 0].map(|stride| self.guess(index, stride)).into(),
        }
    }

    /// It need hold only in the lanes that computed the index.
    fn guess(&self, index: Operand, stride: i32) -> Progression {
        let (simd, indices) = (self.simd, self.pack(index, Lane::I32));
        let first = simd.extract(&indices, 0);
        let expected = self.expand(&Held::Linear { first, stride }, Lane::I32);
        let lanes = index.as_value().and_then(|value| self.computed_in[value].as_ref());
        let differs = simd.compare(Compare::Ne, &indices, &expected);
        let strays =
            simd.any(&lanes.map_or_else(|| differs.clone(), |lanes| simd.and(lanes, &differs)));
        Progression { first, stride, guard: Some(self.emitter.unary(Unary::Not, strays)) }
    }

    fn run(&self, element: &Element, axis: usize, index: Progression, slack: usize) -> Option<Run> {
        let extents = &self.buffer(element).extents;
        let is_tiled = extents[0].as_const().map(|rows| rows.bits() >= FEWEST_TILED_ROWS as i64);
        let is_across_rows = extents.len() > 1 && axis == 0 && index.stride != 0;
        let stride = match index.stride {
            stride if stride.unsigned_abs() > LONGEST_STRIDE => return None,
            stride if stride == 0 || extents.len() == 1 => stride,
            1 if is_across_rows && is_tiled != Some(false) => 1,
            stride if axis == extents.len() - 1 => {
                stride * if is_tiled? { TILE_ROWS as i32 } else { 1 }
            }
            _ => return None,
        };
        let is_aligned = self.plan.is_aligned(element.indices[axis]);
        let lanes = match extents.len() {
            // The last tile is padded.
            _ if is_across_rows && is_aligned => 1,
            1 if stride == 1 => self.simd.lanes.saturating_sub(slack).max(1),
            _ => self.simd.lanes,
        };
        let mut guards = Vec::from_iter(index.guard);
        let all_are_checked = self.active.mask.is_none() && !self.may_have_faulted;
        let is_whole = self.groups == Groups::Full || lanes == 1 && self.plan.phase == 0;
        if !(all_are_checked || is_whole && self.fits_count(element.indices[axis], extents[axis])) {
            guards.push(self.progression_fits(index.first, index.stride, lanes, extents[axis]));
        }
        let least = if is_across_rows { FEWEST_TILED_ROWS } else { 0 };
        guards.extend(self.extent_guards(element, axis, least));
        let seam = (is_across_rows && !is_aligned).then(|| self.seam(element, index.first));
        Some(Run {
            address: self.address_with(element, axis, index.first),
            stride,
            guards,
            is_likely: true,
            seam,
        })
    }

    /// The run's last lane is in the next tile, if any is.
    fn seam(&self, element: &Element, first_row: Reg) -> (Mask, Reg) {
        let (emitter, last) = (self.emitter, self.simd.lanes as i32 - 1);
        let end = self.address_with(
            element,
            0,
            emitter.binary(Binary::Add, first_row, emitter.int(last)),
        );
        let length = i64::from(last) * self.buffer(element).element.bytes() as i64;
        let place = emitter.binary(Binary::And, first_row, emitter.int(TILE_ROWS as i32 - 1));
        let rows_left = emitter.binary(Binary::Sub, emitter.int(TILE_ROWS as i32), place);
        let start = emitter.binary(Binary::Sub, end, emitter.constant(Const::I64(length)));
        (self.simd.lanes_from(rows_left), start)
    }

    /// The element's address, with a scalar for its one varying index.
    pub fn address_with(&self, element: &Element, axis: usize, index: Reg) -> Reg {
        let pairs = element.indices.iter().zip(&self.buffer(element).extents);
        let indices = pairs.enumerate().map(|(k, (&other, &extent))| match self.active.together {
            _ if k == axis => Held::Uniform(index),
            true => self.held(other),
            false => self.clamp(other, extent),
        });
        self.uniform_address(element, self.position(element, &indices.collect::<Vec<_>>()))
    }

    /// Whether an index is in bounds in every lane, wherever it is used.
    pub fn never_strays(&self, index: Operand, extent: Operand) -> bool {
        self.groups == Groups::Full && self.fits_count(index, extent)
    }

    /// Whether an index is in bounds in every iteration.
    pub fn fits_count(&self, index: Operand, extent: Operand) -> bool {
        let count = self.plan.kernel.count;
        let offset = self.plan.offset(index).and_then(Operand::as_const).map(Const::bits);
        let fits = |offset| {
            offset == 0 && extent == count
                || offset >= 0 && self.range(count).max + offset <= self.range(extent).min
        };
        offset.is_some_and(fits)
    }

    /// Whether `first + stride * k` is within an extent for every `k` below `lanes`.
    pub fn progression_fits(&self, first: Reg, stride: i32, lanes: usize, extent: Operand) -> Reg {
        let emitter = self.emitter;
        let span = stride * (lanes as i32 - 1);
        let lowest = emitter.binary(Binary::Add, first, emitter.int(span.min(0)));
        let starts = emitter.binary(Binary::Sub, self.uniform(extent), emitter.int(span.abs()));
        emitter.below(lowest, emitter.binary(Binary::Max, starts, emitter.int(0)))
    }
}
