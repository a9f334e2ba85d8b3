//! What a run measured: the closing summary, and the `--stats` file.

use std::path::Path;

use baf_runtime::{Figure, Statistics};
use indicatif::HumanCount;
use serde_json::{Value, json};
use ubi_asm::Chip;

use crate::Result;
use crate::files::Files;

pub struct Measurements<'a> {
    pub compile_s: f64,
    pub run_s: f64,
    pub figures: &'a Statistics,
    pub chip: &'a Chip,
}

impl Measurements<'_> {
    pub fn summary(&self) -> String {
        let times = format!("compiled in {:.3} s, ran in {:.3} s", self.compile_s, self.run_s);
        let count = |name| match self.figures.get(name) {
            Some(Figure::Count(count)) => Some(*count),
            Some(Figure::Measure(_)) | None => None,
        };
        let Some((cycles, link)) = count("chip.cycles").zip(count("chip.link_cycles")) else {
            return times;
        };
        format!(
            "{times}\nchip: {} cycles and {} on the link ({:.1}% of all); {} at {} MHz",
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
    pub fn save(&self, files: &Files, path: Option<&Path>) -> Result<()> {
        let Some(path) = path else { return Ok(()) };
        let mut all = json!({ "compile_s": self.compile_s, "run_s": self.run_s });
        for (name, figure) in self.figures {
            *name.split('.').fold(&mut all, |object: &mut Value, key| &mut object[key]) =
                json!(figure);
        }
        files.write(path, format!("{all:#}\n"))
    }
}
