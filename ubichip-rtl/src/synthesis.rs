//! Maps a design to a Lattice ECP5 with Yosys, and places and routes it with nextpnr.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Design, Error, Result, Tool};

/// The largest SRAM that goes in the FPGA's block RAM. A larger one's port goes to pins.
const INNER_SRAM_KIB: u32 = 128;

/// What a design takes of an FPGA, or what an FPGA has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cells {
    /// Of four inputs, with those that carry chains and distributed RAM take.
    pub luts: u64,
    pub flip_flops: u64,
    /// Of 18 kbit.
    pub block_rams: u64,
    /// Of 18 × 18 bits.
    pub multipliers: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Fpga {
    pub name: &'static str,
    pub cells: Cells,
    option: &'static str,
}

pub struct Synthesis {
    pub cells: Cells,
    pub has_sram: bool,
    /// Holds the netlist.
    folder: TempDir,
}

#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub luts: u64,
    pub clock_mhz: f64,
}

impl Cells {
    /// In LUTs. A block RAM or a multiplier counts as the LUTs that the largest FPGA has for each.
    pub fn area(self) -> f64 {
        let all = Fpga::LARGEST.cells;
        let share = |used: u64, of: u64| used as f64 * all.luts as f64 / of as f64;
        self.luts as f64
            + share(self.block_rams, all.block_rams)
            + share(self.multipliers, all.multipliers)
    }

    fn fit_in(self, room: Cells) -> bool {
        let counts = |it: Cells| [it.luts, it.flip_flops, it.block_rams, it.multipliers];
        counts(self).into_iter().zip(counts(room)).all(|(needed, present)| needed <= present)
    }
}

impl Fpga {
    pub const LARGEST: Fpga = Fpga::new("LFE5U-85F", "--85k", 83_640, 208, 156);
    const ALL: [Fpga; 3] = [
        Fpga::new("LFE5U-25F", "--25k", 24_288, 56, 28),
        Fpga::new("LFE5U-45F", "--45k", 43_848, 108, 72),
        Fpga::LARGEST,
    ];

    const fn new(
        name: &'static str,
        option: &'static str,
        luts: u64,
        block_rams: u64,
        multipliers: u64,
    ) -> Fpga {
        Fpga { name, option, cells: Cells { luts, flip_flops: luts, block_rams, multipliers } }
    }

    /// The smallest with room.
    pub fn holding(cells: Cells) -> Option<Fpga> {
        Fpga::ALL.into_iter().find(|fpga| cells.fit_in(fpga.cells))
    }
}

impl Synthesis {
    /// Fails if Yosys finds a latch, a loop, or a wire with no driver or with two.
    pub fn check(design: &Design) -> Result<()> {
        let script = format!("{}; flatten; check -assert", elaborate(design, "ubichip_system"));
        Tool::Yosys.run(design.unpack(&[])?.path(), ["-q", "-p", &script]).map(drop)
    }

    pub fn of(design: &Design) -> Result<Synthesis> {
        let has_sram = design.chip.sram_kib <= INNER_SRAM_KIB;
        let top = if has_sram { "ubichip_system" } else { "ubichip" };
        // The last stage of `synth_ecp5` only renames cells, and takes longest.
        let script = format!(
            "{}; synth_ecp5 -abc9 -nowidelut -run :check; tee -q -o cells.json stat -json; \
             blackbox =A:whitebox; write_json netlist.json",
            elaborate(design, top)
        );
        let folder = design.unpack(&[])?;
        Tool::Yosys.run(folder.path(), ["-q", "-p", &script])?;
        let cells = read_report(Tool::Yosys, &folder.path().join("cells.json"), |report| {
            let counts = report["design"]["num_cells_by_type"].as_object()?;
            let count = |cell| counts.get(cell).and_then(Value::as_u64).unwrap_or(0);
            Some(Cells {
                luts: count("LUT4") + 2 * count("CCU2C") + 6 * count("TRELLIS_DPR16X4"),
                flip_flops: count("TRELLIS_FF"),
                block_rams: count("DP16KD") + count("PDPW16KD"),
                multipliers: count("MULT18X18D"),
            })
        })?;
        Ok(Synthesis { cells, has_sram, folder })
    }

    /// At speed grade 8 in the package of 381 balls, with pins wherever nextpnr likes.
    pub fn place(&self, fpga: Fpga, goal_mhz: f64) -> Result<Placement> {
        let options = "--package CABGA381 --speed 8 --json netlist.json --report placed.json \
            --timing-allow-fail --seed 1 --quiet";
        let options = format!("{options} {} --freq {goal_mhz}", fpga.option);
        Tool::Nextpnr.run(self.folder.path(), options.split_whitespace())?;
        read_report(Tool::Nextpnr, &self.folder.path().join("placed.json"), |report| {
            Some(Placement {
                luts: report["utilization"]["TRELLIS_COMB"]["used"].as_u64()?,
                clock_mhz: report["fmax"].as_object()?.values().next()?["achieved"].as_f64()?,
            })
        })
    }
}

fn elaborate(design: &Design, top: &str) -> String {
    let modules = Vec::from_iter(design.modules()).join(" ");
    format!(
        "read_verilog -defer {modules}; hierarchy -top {top}; proc; select -assert-none t:$*latch*"
    )
}

fn read_report<T>(tool: Tool, path: &Path, pick: impl FnOnce(&Value) -> Option<T>) -> Result<T> {
    let text = fs::read_to_string(path).map_err(Error::file(path))?;
    let found = serde_json::from_str(&text).ok().and_then(|report| pick(&report));
    found.ok_or(Error::Failed { tool, output: "its report is not in a known form".to_owned() })
}
