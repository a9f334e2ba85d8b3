//! What a run measured: the closing summary, and the `--stats` file.

use std::path::Path;

use baf_runtime::{Figure, Statistics};
use indicatif::{HumanBytes, HumanCount};
use serde_json::{Value, json};
use ubi_asm::Chip;

use crate::Result;
use crate::files::Files;
use crate::table::Table;

pub struct Measurements<'a> {
    pub compile_s: f64,
    pub run_s: f64,
    pub figures: &'a Statistics,
    pub chip: &'a Chip,
}

/// Cycles, by what they went on. The ALU's are all that the other three leave.
#[derive(Clone, Copy, Default)]
pub struct Cycles {
    pub alu: u64,
    pub memory: u64,
    pub spike_bus: u64,
    pub link: u64,
}

impl Cycles {
    /// The statistics do not tell the spike bus from the ALU.
    pub fn of(figures: &Statistics) -> Cycles {
        let [all, memory, link] = ["chip.cycles", "chip.memory_cycles", "chip.link_cycles"]
            .map(|name| count(figures, name).unwrap_or(0));
        Cycles { alu: all - memory, memory, spike_bus: 0, link }
    }

    /// What the statistics call `chip.cycles`.
    pub fn on_chip(self) -> u64 {
        self.alu + self.memory + self.spike_bus
    }

    pub fn total(self) -> u64 {
        self.on_chip() + self.link
    }
}

pub fn count(figures: &Statistics, name: &str) -> Option<u64> {
    match figures.get(name)? {
        Figure::Count(count) => Some(*count),
        Figure::Measure(_) => None,
    }
}

/// The name and size of the largest unit that a time has one of.
pub fn time_unit(seconds: f64) -> (&'static str, f64) {
    let units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)];
    units.into_iter().find(|&(_, size)| seconds >= size).unwrap_or(("ns", 1e-9))
}

pub fn duration(seconds: f64) -> String {
    let (unit, size) = time_unit(seconds);
    format!("{:.2} {unit}", seconds / size)
}

/// A table of each function's name, launches and seconds, the costliest first.
pub fn kernel_times<'a>(times: impl Iterator<Item = (&'a str, u64, f64)>) -> Table {
    let mut times: Vec<_> = times.collect();
    times.sort_by(|a, b| b.2.total_cmp(&a.2));
    let mut table = Table::default();
    table.row(["time", "launches", "each"], "kernel");
    for (name, launches, seconds) in times {
        let each = duration(seconds / launches as f64);
        table.row([duration(seconds), HumanCount(launches).to_string(), each], name);
    }
    table
}

impl Measurements<'_> {
    pub fn summary(&self) -> String {
        let times = format!("compiled in {:.3} s, ran in {:.3} s", self.compile_s, self.run_s);
        let count = |name| count(self.figures, name);
        if let Some((launches, waits)) = count("gpu.launches").zip(count("gpu.round_trips")) {
            let bytes = |name| HumanBytes(count(name).unwrap_or(0));
            return format!(
                "{times}\ngpu: launches {}, round trips {}, uploaded {}, downloaded {}",
                HumanCount(launches),
                HumanCount(waits),
                bytes("gpu.uploaded_bytes"),
                bytes("gpu.downloaded_bytes"),
            );
        }
        let Some((cycles, link)) = count("chip.cycles").zip(count("chip.link_cycles")) else {
            return times;
        };
        let chips = match count("chip.ubidules") {
            Some(count @ 2..) => format!("the chips of {count} Ubidules"),
            _ => "chip".into(),
        };
        format!(
            "{times}\n{chips}: {} cycles and {} on the link ({:.1}% of all); {} at {} MHz",
            HumanCount(cycles),
            HumanCount(link),
            100.0 * link as f64 / (cycles + link).max(1) as f64,
            format_args!(
                "{:.3?}",
                std::time::Duration::from_secs_f64(self.chip.seconds(cycles + link))
            ),
            self.chip.clock_mhz,
        )
    }

    /// A figure named `chip.cycles` is `cycles` in the object `chip`.
    pub fn to_json(&self) -> Value {
        let mut all = json!({ "compile_s": self.compile_s, "run_s": self.run_s });
        for (name, figure) in self.figures {
            *name.split('.').fold(&mut all, |object: &mut Value, key| &mut object[key]) =
                json!(figure);
        }
        all
    }

    pub fn save(&self, files: &Files, path: Option<&Path>) -> Result<()> {
        save_json(files, path, &self.to_json())
    }
}

pub fn save_json(files: &Files, path: Option<&Path>, value: &Value) -> Result<()> {
    path.map_or(Ok(()), |path| files.write(path, format!("{value:#}\n")))
}
