//! The Verilog of one chip.

use std::{env, fs};

use tempfile::TempDir;
use ubi_asm::{Chip, Listener};
use ubichip_sim::Executable;

use crate::{Error, Result, headers};

macro_rules! verilog {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../verilog/", $name)))),+] };
}

const MODULES: &[(&str, &str)] = verilog![
    "ubichip.v",
    "ubichip_alu.v",
    "ubichip_array.v",
    "ubichip_below.v",
    "ubichip_controls.vh",
    "ubichip_decoder.v",
    "ubichip_faults.v",
    "ubichip_file.v",
    "ubichip_freeze_stack.v",
    "ubichip_host_port.v",
    "ubichip_lowest.v",
    "ubichip_marks.v",
    "ubichip_pe.v",
    "ubichip_ram.v",
    "ubichip_registers.v",
    "ubichip_rotator.v",
    "ubichip_scalar.v",
    "ubichip_sequencer.v",
    "ubichip_spike_bus.v",
    "ubichip_sram_port.v",
    "ubichip_system.v",
    "ubichip_tree.v",
    "ubichip_tree_node.v"
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct File {
    pub name: &'static str,
    pub text: String,
}

/// The sizes of the two memories that a chip description leaves open, since no cycle depends on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub instructions: u32,
    /// Only events below this may have listeners.
    pub sources: u32,
}

#[derive(Clone, Debug)]
pub struct Design {
    pub chip: Chip,
    pub capacity: Capacity,
    pub files: Vec<File>,
}

impl File {
    pub(crate) fn new(name: &'static str, text: impl Into<String>) -> File {
        File { name, text: text.into() }
    }
}

impl Capacity {
    /// More than an FPGA holds, which costs a simulation little.
    pub const AMPLE: Capacity = Capacity { instructions: 1 << 20, sources: 1 << 22 };

    /// What suits an FPGA.
    pub fn of(chip: &Chip) -> Capacity {
        Capacity { instructions: 4096, sources: chip.listeners.max(chip.pes).next_power_of_two() }
    }

    /// The same, or as much more as a program needs.
    pub fn grown_for(self, executable: &Executable) -> Result<Capacity> {
        let length = executable.code().len();
        let listeners = executable.image().listeners();
        Capacity::AMPLE.check_code(length)?;
        Capacity::AMPLE.check_sources(listeners)?;
        Ok(Capacity {
            instructions: self.instructions.max((length as u32).next_power_of_two()),
            sources: self.sources.max((sources_of(listeners) as u32).next_power_of_two()),
        })
    }

    pub(crate) fn check_code(self, length: usize) -> Result<()> {
        check("instructions", length as u64, self.instructions)
    }

    pub(crate) fn check_sources(self, listeners: &[Listener]) -> Result<()> {
        check("sources of spikes", sources_of(listeners), self.sources)
    }
}

fn sources_of(listeners: &[Listener]) -> u64 {
    listeners.iter().map(|listener| u64::from(listener.source) + 1).max().unwrap_or(0)
}

fn check(what: &'static str, needed: u64, room: u32) -> Result<()> {
    if needed <= room.into() { Ok(()) } else { Err(Error::TooLarge { what, needed, room }) }
}

impl Design {
    pub fn new(chip: &Chip, capacity: Capacity) -> Design {
        let generated = [
            File::new("ubichip_config.vh", headers::config(chip, capacity)),
            File::new("ubichip_isa.vh", headers::isa()),
        ];
        let files = MODULES.iter().map(|&(name, text)| File::new(name, text)).chain(generated);
        Design { chip: chip.clone(), capacity, files: files.collect() }
    }

    /// The files that a tool is given, which include the others.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name).filter(|name| name.ends_with(".v"))
    }

    /// A temporary folder with its files and some more.
    pub fn unpack(&self, more: &[File]) -> Result<TempDir> {
        let folder = TempDir::with_prefix("ubichip-").map_err(Error::file(&env::temp_dir()))?;
        for File { name, text } in self.files.iter().chain(more) {
            let path = folder.path().join(name);
            fs::write(&path, text).map_err(Error::file(&path))?;
        }
        Ok(folder)
    }
}

/// The SRAM's banks. A bus that is wider than a whole row would save no cycle.
pub(crate) fn lanes(chip: &Chip) -> u32 {
    (chip.bus_bits / 16).min(chip.pes.next_power_of_two())
}
