//! Predicts a chip's area without synthesis, by a least-squares fit to the runs in `area.csv`.
//!
//! `cargo run -p ubichip-rtl --example measure_area` makes those runs again.

use std::fmt::{self, Display};

use ubi_asm::Chip;

use crate::design::lanes;
use crate::{Capacity, Cells};

const TERMS: usize = 14;

/// The shapes that a block RAM can take, as bits by words.
const BLOCK_SHAPES: [(u32, u32); 6] =
    [(36, 512), (18, 1024), (9, 2048), (4, 4096), (2, 8192), (1, 16384)];
/// Yosys prefers a block RAM to this many cells of distributed RAM, each of 16 words of 4 bits.
const CELLS_A_BLOCK: u64 = 32;

/// A row of `area.csv`.
#[derive(Clone, Debug)]
pub struct AreaRun {
    /// The others only test the fit.
    pub is_fitted: bool,
    /// How the chip differs from the default, as `key=value` with spaces between.
    pub settings: &'static str,
    pub cells: Cells,
}

pub struct AreaModel {
    weights: [f64; TERMS],
}

/// How far predictions are from Yosys's areas, as shares of those.
#[derive(Clone, Copy, Debug)]
pub struct AreaError {
    pub chips: usize,
    pub mean: f64,
    pub worst: f64,
}

impl AreaRun {
    pub const HEADINGS: &str = "role,chip,luts,flip_flops,block_rams,multipliers";

    /// A run that has yet to be made has no cells.
    pub fn all() -> impl Iterator<Item = AreaRun> {
        include_str!("../area.csv").lines().skip(1).map(|line| {
            let fields = Vec::from_iter(line.split(','));
            let count =
                |at: usize| fields.get(at).map_or(0, |it| it.parse().expect("it is a count"));
            let [luts, flip_flops, block_rams, multipliers] = [2, 3, 4, 5].map(count);
            let cells = Cells { luts, flip_flops, block_rams, multipliers };
            AreaRun { is_fitted: fields[0] == "fit", settings: fields[1], cells }
        })
    }

    pub fn chip(&self) -> Chip {
        Chip::from_toml(0, &self.settings.replace(' ', "\n")).expect("the table's chips are valid")
    }
}

impl Display for AreaRun {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Cells { luts, flip_flops, block_rams, multipliers } = self.cells;
        let role = if self.is_fitted { "fit" } else { "test" };
        write!(f, "{role},{},{luts},{flip_flops},{block_rams},{multipliers}", self.settings)
    }
}

impl AreaModel {
    /// It is the relative errors whose squares are least, so small chips count as much as large.
    pub fn fit() -> AreaModel {
        let mut equations = [[0.0; TERMS + 1]; TERMS];
        for run in AreaRun::all().filter(|run| run.is_fitted) {
            let shares = terms(&run.chip()).map(|term| term / run.cells.area());
            for (equation, share) in equations.iter_mut().zip(shares) {
                let products = shares.iter().chain([&1.0]).map(|other| share * other);
                equation.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
            }
        }
        AreaModel { weights: solve(equations) }
    }

    /// As [`Cells::area`] counts it, without the SRAM.
    pub fn area(&self, chip: &Chip) -> f64 {
        terms(chip).iter().zip(self.weights).map(|(term, weight)| term * weight).sum()
    }

    /// On the chips that the fit has not seen.
    pub fn error(&self) -> AreaError {
        let runs = AreaRun::all().filter(|run| !run.is_fitted);
        let errors = runs.map(|run| (self.area(&run.chip()) / run.cells.area() - 1.0).abs());
        let errors = Vec::from_iter(errors);
        let (chips, worst) = (errors.len(), errors.iter().copied().fold(0.0, f64::max));
        AreaError { chips, mean: errors.iter().sum::<f64>() / chips as f64, worst }
    }
}

/// The counts of the things that a chip is made of.
fn terms(chip: &Chip) -> [f64; TERMS] {
    let (pes, lanes) = (f64::from(chip.pes), f64::from(lanes(chip)));
    let in_each_pe = |count: u32| pes * f64::from(count);
    let files = chip.registers.div_ceil(16) + chip.shadow_registers.div_ceil(16);
    let (blocks, cells) = memories(chip);
    [
        1.0,
        pes,
        in_each_pe(files),
        in_each_pe(bits(chip.freeze_depth + 1)),
        in_each_pe(chip.multiplier.into()),
        in_each_pe(chip.barrel_shifter.into()),
        in_each_pe(chip.saturating_add.into()),
        in_each_pe((chip.local_words > 0).into()),
        in_each_pe((chip.listeners > 0).into()),
        (chip.listeners > 0).into(),
        lanes,
        lanes * lanes.log2(),
        blocks,
        cells,
    ]
}

/// The block RAMs and the cells of distributed RAM that the memories take, apart from the code's.
fn memories(chip: &Chip) -> (f64, f64) {
    let (rows, has_bus) = (chip.mark_rows(), u32::from(chip.listeners > 0));
    let shapes = [
        (chip.pes, 16, chip.local_words),
        (has_bus, chip.pes, rows),
        (has_bus, bits(rows) + bits(chip.pes) + 1, chip.listeners),
        (has_bus, bits(chip.listeners) + 1, Capacity::of(chip).sources),
        (1, bits(Capacity::of(chip).instructions + 1), chip.call_depth),
    ];
    let (mut all_blocks, mut all_cells) = (0, 0);
    for (copies, width, depth) in shapes {
        let tiles = |(w, d)| u64::from(width.div_ceil(w)) * u64::from(depth.div_ceil(d));
        let (blocks, cells) =
            (BLOCK_SHAPES.map(tiles).into_iter().fold(u64::MAX, u64::min), tiles((4, 16)));
        if cells <= CELLS_A_BLOCK * blocks {
            all_cells += u64::from(copies) * cells;
        } else {
            all_blocks += u64::from(copies) * blocks;
        }
    }
    (all_blocks as f64, all_cells as f64)
}

/// What it takes to tell this many things apart.
fn bits(count: u32) -> u32 {
    count.next_power_of_two().ilog2()
}

/// Gauss and Jordan's elimination. Normal equations are positive definite, so it needs no pivots.
fn solve(mut equations: [[f64; TERMS + 1]; TERMS]) -> [f64; TERMS] {
    for at in 0..TERMS {
        let pivot = equations[at].map(|term| term / equations[at][at]);
        for equation in &mut equations {
            let factor = equation[at];
            equation.iter_mut().zip(pivot).for_each(|(term, by)| *term -= factor * by);
        }
        equations[at] = pivot;
    }
    equations.map(|equation| equation[TERMS])
}
