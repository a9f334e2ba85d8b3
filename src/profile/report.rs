//! A profile as text, and as JSON.

use indicatif::HumanCount;
use serde_json::{Value, json};

use super::floor::Floor;
use super::tally::Tally;
use super::{KernelProfile, Profile};
use crate::statistics::{Cycles, count, duration};
use crate::table::Table;

const HEADINGS: [&str; 7] = ["total", "share", "ALU", "memory", "spike bus", "link", "active"];
/// A longer line of source is cut short.
const LONGEST_TEXT: usize = 72;

impl Profile {
    pub fn to_text(&self) -> String {
        let mut table = Table::default();
        table.row(HEADINGS.iter().chain(&["floor", "× floor", "launches"]), "kernel");
        let mut row = |tally: Tally, floor: Option<f64>, launches, name: &str| {
            let multiple = multiple(tally, floor).map(|multiple| format!("{multiple:.2}"));
            let floor = floor.map(|cycles| whole(cycles.ceil() as u64));
            let rest = [floor, multiple, Some(whole(launches))].map(or_dash);
            table.row(self.cells(tally).into_iter().chain(rest), name);
        };
        for kernel in &self.kernels {
            row(kernel.tally(), self.floor_of(kernel), kernel.launches, &kernel.name);
        }
        if self.kernels.len() > 1 {
            row(
                self.tally(),
                self.floor(),
                self.kernels.iter().map(|it| it.launches).sum(),
                "(all)",
            );
        }
        let time = duration(self.chip.seconds(self.tally().cycles.total()));
        let (used, size) = (whole(2 * self.sram_words), whole(self.chip.sram_kib.into()));
        let ubidules = count(&self.figures, "chip.ubidules").filter(|&count| count > 1);
        let summed = ubidules
            .map(|count| format!(", each summed over {count} Ubidules"))
            .unwrap_or_default();
        let mhz = self.chip.clock_mhz;
        let kernels: String = self.kernels.iter().map(|kernel| self.kernel_text(kernel)).collect();
        format!(
            "{table}\n{time} at {mhz} MHz, with {used} bytes of the SRAM's {size} KiB in use{summed}\n{kernels}"
        )
    }

    fn kernel_text(&self, kernel: &KernelProfile) -> String {
        let mut table = Table::default();
        table.row(HEADINGS.iter().chain(&["line"]), "");
        for (place, line) in &kernel.lines {
            let place = if place.line == 0 { String::new() } else { place.to_string() };
            let mut text: String = line.text.chars().take(LONGEST_TEXT).collect();
            text.extend((text.len() < line.text.len()).then_some('…'));
            table.row(self.cells(line.tally).into_iter().chain([place]), text);
        }
        let each = whole(kernel.tally().cycles.total().div_ceil(kernel.launches));
        let bytes = whole(2 * kernel.sram_words);
        let floor = kernel.floor.as_ref().map(|floor| self.floor_text(floor, kernel.launches));
        format!(
            "\n{}: {each} cycles a launch, {bytes} bytes of SRAM\n{table}{}",
            kernel.name,
            floor.unwrap_or_default()
        )
    }

    fn floor_text(&self, floor: &Floor, launches: u64) -> String {
        let each = |total: f64| whole((total / launches as f64).ceil() as u64);
        let sample = if floor.sampled == launches {
            "every launch".to_owned()
        } else {
            format!("a sample of {} launches", whole(floor.sampled))
        };
        let mut table = Table::default();
        table.row(["bits read", "bits written"], "array");
        for (name, traffic) in floor.arrays() {
            table.row([traffic.read, traffic.written].map(each), name);
        }
        let cycles = each(floor.cycles(self.bus_bits()));
        format!("\nmemory floor: {cycles} cycles a launch, from {sample}\n{table}")
    }

    fn cells(&self, tally: Tally) -> [String; 7] {
        let percent = |share: f64| format!("{:.1}%", 100.0 * share);
        let Cycles { alu, memory, spike_bus, link } = tally.cycles;
        let total = tally.cycles.total();
        let share = percent(total as f64 / Cycles::of(&self.figures).total() as f64);
        let active = or_dash(tally.active_share(self.chips * self.chip.pes).map(percent));
        [whole(total), share, whole(alu), whole(memory), whole(spike_bus), whole(link), active]
    }

    pub fn to_json(&self) -> Value {
        let mut all = self.figures_json(self.tally(), self.floor());
        all["sram_bytes"] = json!(2 * self.sram_words);
        all["kernels"] = self.kernels.iter().map(|kernel| self.kernel_json(kernel)).collect();
        all
    }

    fn kernel_json(&self, kernel: &KernelProfile) -> Value {
        let mut all = self.figures_json(kernel.tally(), self.floor_of(kernel));
        all["name"] = json!(kernel.name);
        all["launches"] = json!(kernel.launches);
        all["sram_bytes"] = json!(2 * kernel.sram_words);
        let lines = kernel.lines.iter().map(|(place, line)| {
            let mut all = self.figures_json(line.tally, None);
            (all["file"], all["line"], all["text"]) =
                (json!(place.file), json!(place.line), json!(line.text));
            all
        });
        all["lines"] = lines.collect();
        if let Some(floor) = &kernel.floor {
            all["floor_launches"] = json!(floor.sampled);
            let arrays = floor.arrays().map(|(name, traffic)| {
                json!({ "name": name, "bits_read": traffic.read, "bits_written": traffic.written })
            });
            all["arrays"] = arrays.collect();
        }
        all
    }

    fn figures_json(&self, tally: Tally, floor: Option<f64>) -> Value {
        let mut all = json!({
            "cycles": tally.cycles.on_chip(),
            "alu_cycles": tally.cycles.alu,
            "memory_cycles": tally.cycles.memory,
            "spike_cycles": tally.cycles.spike_bus,
            "link_cycles": tally.cycles.link,
            "instructions": tally.instructions,
            "active": tally.active_share(self.chips * self.chip.pes),
        });
        if floor.is_some() {
            (all["floor_cycles"], all["times_floor"]) =
                (json!(floor), json!(multiple(tally, floor)));
        }
        all
    }

    fn tally(&self) -> Tally {
        self.kernels.iter().map(KernelProfile::tally).sum()
    }

    /// Each chip has its own SRAM and bus.
    fn bus_bits(&self) -> f64 {
        f64::from(self.chips) * f64::from(self.chip.bus_bits)
    }

    fn floor_of(&self, kernel: &KernelProfile) -> Option<f64> {
        kernel.floor.as_ref().map(|floor| floor.cycles(self.bus_bits()))
    }

    fn floor(&self) -> Option<f64> {
        self.kernels.iter().map(|kernel| self.floor_of(kernel)).reduce(|a, b| Some(a? + b?))?
    }
}

fn multiple(tally: Tally, floor: Option<f64>) -> Option<f64> {
    floor.filter(|&floor| floor > 0.0).map(|floor| tally.cycles.total() as f64 / floor)
}

fn whole(count: u64) -> String {
    HumanCount(count).to_string()
}

fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".to_owned())
}
