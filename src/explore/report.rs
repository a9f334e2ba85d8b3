//! The rows of an exploration, as a table and as CSV.

use indicatif::HumanCount;
use ubichip_rtl::{AreaError, AreaModel};

use super::grid::{Design, Grid};
use super::trial::Trial;
use crate::statistics::{Cycles, duration};
use crate::table::Table;
use crate::{Failure, Result};

pub struct Report<'a> {
    pub grid: &'a Grid,
    pub rows: Vec<Row<'a>>,
    /// The first chip that ran, which the others are compared with.
    baseline: &'a Design,
    area_error: AreaError,
}

pub struct Row<'a> {
    pub design: &'a Design,
    pub figures: Option<Figures>,
    /// One of our own few phrases, so a cell that starts with it is never a spreadsheet's formula.
    pub verdict: &'static str,
    cause: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Figures {
    pub cycles: Cycles,
    pub seconds: f64,
    pub speedup: f64,
    /// Of all its chips, in LUTs.
    pub area: u64,
    /// Whether it gives the result, and no other that does is better in both area and time.
    pub is_on_front: bool,
}

enum Cell {
    Count(u64),
    Seconds(f64),
    Ratio(f64),
    Mark(bool),
}

struct Column {
    /// In the table, and in the CSV file.
    headings: [&'static str; 2],
    cell: fn(&Figures) -> Cell,
}

const COLUMNS: &[Column] = &[
    Column { headings: ["cycles", "cycles"], cell: |it| Cell::Count(it.cycles.on_chip()) },
    Column { headings: ["memory", "memory_cycles"], cell: |it| Cell::Count(it.cycles.memory) },
    Column { headings: ["link", "link_cycles"], cell: |it| Cell::Count(it.cycles.link) },
    Column { headings: ["time", "seconds"], cell: |it| Cell::Seconds(it.seconds) },
    Column { headings: ["speed-up", "speedup"], cell: |it| Cell::Ratio(it.speedup) },
    Column { headings: ["area", "area_luts"], cell: |it| Cell::Count(it.area) },
    Column { headings: ["front", "pareto_front"], cell: |it| Cell::Mark(it.is_on_front) },
];

impl Figures {
    fn beats(&self, other: &Figures) -> bool {
        let (ours, theirs) = ((self.area, self.seconds), (other.area, other.seconds));
        ours.0 <= theirs.0 && ours.1 <= theirs.1 && ours != theirs
    }
}

impl Row<'_> {
    pub fn agrees(&self) -> bool {
        self.cause.is_none()
    }
}

impl<'a> Report<'a> {
    /// The trial at `first` has run.
    pub fn new(grid: &'a Grid, trials: &[Trial], first: usize) -> Report<'a> {
        let (baseline, expected) = (&grid.designs[first], trials[first].run().expect("it has run"));
        let base_seconds = baseline.chip.seconds(expected.cycles.total());
        let model = AreaModel::fit();
        let rows = grid.designs.iter().zip(trials).map(|(design, trial)| match trial {
            Trial::Unfit { verdict, reasons } => {
                Row { design, figures: None, verdict, cause: Some(reasons[0].message.clone()) }
            }
            Trial::Ran(run) => {
                let seconds = design.chip.seconds(run.cycles.total());
                let speedup = if seconds > 0.0 { base_seconds / seconds } else { 1.0 };
                let cause = run.difference(expected);
                let verdict = if cause.is_some() { "differs" } else { "same" };
                let area = model.area(&design.chip).round() as u64 * u64::from(design.chips);
                let figures =
                    Figures { cycles: run.cycles, seconds, speedup, area, is_on_front: false };
                Row { design, figures: Some(figures), verdict, cause }
            }
        });
        let mut rows = Vec::from_iter(rows);
        mark_front(&mut rows);
        Report { grid, rows, baseline, area_error: model.error() }
    }

    pub fn area_caveat(&self) -> String {
        let AreaError { chips, mean, worst } = self.area_error;
        format!(
            "area is a model's estimate: on {chips} chips outside its fit, off by {:.1}% on average and {:.1}% at most",
            100.0 * mean,
            100.0 * worst
        )
    }

    pub fn table(&self) -> String {
        let mut table = Table::default();
        let records = self.records(0, |cell| match cell {
            Cell::Count(count) => HumanCount(count).to_string(),
            Cell::Seconds(seconds) => duration(seconds),
            Cell::Ratio(ratio) => format!("{ratio:.2}"),
            Cell::Mark(is_set) => if is_set { "*" } else { "" }.to_owned(),
        });
        records.into_iter().for_each(|(cells, result)| table.row(cells, result));
        table.to_string()
    }

    pub fn csv(&self) -> Vec<u8> {
        let records = self.records(1, |cell| match cell {
            Cell::Count(count) => count.to_string(),
            Cell::Seconds(seconds) => seconds.to_string(),
            Cell::Ratio(ratio) => format!("{ratio:.4}"),
            Cell::Mark(is_set) => is_set.to_string(),
        });
        let rows = records.into_iter().map(|(cells, result)| [cells, vec![result]].concat());
        let mut bytes = Vec::new();
        baf_runtime::data::write_csv(rows, &mut bytes).expect("the records have one length");
        bytes
    }

    /// The headings and then the rows, each with its result.
    fn records(&self, style: usize, show: fn(Cell) -> String) -> Vec<(Vec<String>, String)> {
        let headings = COLUMNS.iter().map(|column| column.headings[style].to_owned());
        let headings = self.grid.keys.iter().cloned().chain(headings).collect();
        let rows = self.rows.iter().map(|Row { design, figures, verdict, cause }| {
            let cell =
                |column: &Column| figures.as_ref().map(column.cell).map(show).unwrap_or_default();
            let cause = cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
            let cells = design.values.iter().cloned().chain(COLUMNS.iter().map(cell));
            (cells.collect(), format!("{verdict}{cause}"))
        });
        [(headings, "result".to_owned())].into_iter().chain(rows).collect()
    }

    pub fn check_agreement(&self) -> Result<()> {
        let ran = || self.rows.iter().filter(|row| row.figures.is_some());
        if let Some((row, cause)) = ran().find_map(|row| Some((row, row.cause.as_ref()?))) {
            let [ours, theirs] = [row.design, self.baseline].map(|design| self.grid.name(design));
            return Err(Failure::plain(format!(
                "the chip with {ours} differs from that with {theirs}: {cause}"
            )));
        }
        eprintln!("{} of {} chips ran it, with one result", ran().count(), self.rows.len());
        Ok(())
    }
}

fn mark_front(rows: &mut [Row]) {
    let sound = rows.iter_mut().filter(|row| row.agrees()).filter_map(|row| row.figures.as_mut());
    let sound = Vec::from_iter(sound);
    let rivals = Vec::from_iter(sound.iter().map(|figures| **figures));
    for figures in sound {
        figures.is_on_front = !rivals.iter().any(|rival| rival.beats(figures));
    }
}
