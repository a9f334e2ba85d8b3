//! The chip description, which drives compiler, assembler and simulator alike.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use toml::{Spanned, Table};

use crate::errors::{Error, MAX_ERRORS, Problem, nearest, report};
use crate::{Diagnostic, Listener, Unit};

const MAX_BYTES: usize = 64 << 10;

/// The fields are the keys of the TOML file, and each has a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chip {
    pub pes: u32,
    pub clock_mhz: f64,
    /// In each PE, with the accumulator.
    pub registers: u32,
    pub shadow_registers: u32,
    /// 16-bit words of memory inside each PE.
    pub local_words: u32,
    pub multiplier: bool,
    pub barrel_shifter: bool,
    pub saturating_add: bool,
    pub freeze_depth: u32,
    pub call_depth: u32,
    pub sram_kib: u32,
    pub bus_bits: u32,
    /// Entries in the spike bus's table. With none there is no bus.
    pub listeners: u32,
    /// What the host link moves in a cycle.
    pub link_bits: u32,
    /// What the host link takes to start a launch and report its end.
    pub launch_cycles: u32,
}

impl Default for Chip {
    fn default() -> Chip {
        Chip {
            pes: 100,
            clock_mhz: 50.0,
            registers: 8,
            shadow_registers: 8,
            local_words: 0,
            multiplier: false,
            barrel_shifter: false,
            saturating_add: false,
            freeze_depth: 8,
            call_depth: 8,
            sram_kib: 4096,
            bus_bits: 32,
            listeners: 65_536,
            link_bits: 16,
            launch_cycles: 100,
        }
    }
}

/// A key whose value no chip can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` must be {allowed}")]
pub struct BadSetting {
    pub key: String,
    pub allowed: String,
}

impl Chip {
    pub const MAX_PES: u32 = 4096;
    pub const MAX_REGISTERS: u32 = 64;
    pub const MAX_STACK_DEPTH: u32 = 64;

    /// The SRAM's size in 16-bit words, which are what addresses count.
    pub fn sram_words(&self) -> u32 {
        self.sram_kib * 512
    }

    /// How many marks each PE has: twice its share of the listeners, so that a full table fits
    /// even if the last pass is nearly empty.
    pub fn mark_rows(&self) -> u32 {
        2 * self.listeners.div_ceil(self.pes)
    }

    /// Whether the table has room for them, and each names a PE and a row of marks that exist.
    pub fn holds(&self, listeners: &[Listener]) -> bool {
        listeners.len() <= self.listeners as usize
            && listeners.iter().all(|it| it.pe < self.pes && it.row < self.mark_rows())
    }

    pub fn has(&self, unit: Unit) -> bool {
        match unit {
            Unit::Multiplier => self.multiplier,
            Unit::BarrelShifter => self.barrel_shifter,
            Unit::SaturatingAdd => self.saturating_add,
            Unit::LocalMemory => self.local_words > 0,
            Unit::SpikeBus => self.listeners > 0,
        }
    }

    /// The cycles that the host link takes to move 16-bit words in either direction.
    pub fn link_cycles(&self, words: u64) -> u64 {
        (words * 16).div_ceil(self.link_bits.into())
    }

    pub fn seconds(&self, cycles: u64) -> f64 {
        cycles as f64 / (self.clock_mhz * 1e6)
    }

    /// Reads a description. Its diagnostics point into `file`.
    pub fn from_toml(file: usize, text: &str) -> Result<Chip, Vec<Diagnostic>> {
        if text.len() > MAX_BYTES {
            let fault = format!("it is larger than {} KiB", MAX_BYTES >> 10);
            return Err(report(file, vec![Problem::Toml(fault).at(0..0)]));
        }
        let invalid = |error: toml::de::Error| {
            let span = error.span().unwrap_or_default();
            report(file, vec![Problem::Toml(error.message().to_owned()).at(span).or_stray(text)])
        };
        let settings: BTreeMap<Spanned<String>, toml::Value> =
            toml::from_str(text).map_err(invalid)?;
        let failures = settings.into_iter().filter_map(|(key, value)| {
            Some(check_setting(key.get_ref(), value).err()?.at(key.span()))
        });
        let errors: Vec<Error> = failures.take(MAX_ERRORS).collect();
        if errors.is_empty() {
            toml::from_str(text).map_err(invalid)
        } else {
            Err(report(file, errors))
        }
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("numbers and booleans have a TOML form")
    }

    /// Every setting that is out of range. The rest of the toolchain takes only chips with none.
    pub fn bad_settings(&self) -> Vec<BadSetting> {
        let whole = |key, value, range: RangeInclusive<u32>| {
            (key, range.contains(&value), format!("from {} to {}", range.start(), range.end()))
        };
        let bus_fits = self.bus_bits.is_power_of_two() && (16..=65_536).contains(&self.bus_bits);
        let checks = [
            whole("pes", self.pes, 1..=Chip::MAX_PES),
            ("clock_mhz", (0.001..=1e5).contains(&self.clock_mhz), "from 0.001 to 100000".into()),
            whole("registers", self.registers, 4..=Chip::MAX_REGISTERS),
            whole("shadow_registers", self.shadow_registers, 0..=Chip::MAX_REGISTERS),
            whole("local_words", self.local_words, 0..=65_536),
            whole("freeze_depth", self.freeze_depth, 1..=Chip::MAX_STACK_DEPTH),
            whole("call_depth", self.call_depth, 1..=Chip::MAX_STACK_DEPTH),
            whole("sram_kib", self.sram_kib, 1..=1 << 20),
            ("bus_bits", bus_fits, "a power of two from 16 to 65536".into()),
            whole("listeners", self.listeners, 0..=1 << 24),
            whole("link_bits", self.link_bits, 1..=65_536),
        ];
        let failed = checks.into_iter().filter(|(_, fits, _)| !fits);
        failed.map(|(key, _, allowed)| BadSetting { key: key.into(), allowed }).collect()
    }
}

/// Tries one setting on the default chip, so that a run reports every bad one.
fn check_setting(key: &str, value: toml::Value) -> Result<(), Problem> {
    let mut table = Table::try_from(Chip::default()).expect("a chip is a table");
    let Some(slot) = table.get_mut(key) else {
        let nearest = nearest(key, table.keys().map(String::as_str));
        return Err(Problem::UnknownKey { name: key.to_owned(), nearest });
    };
    let remark = if value.is_str() { ", without quotation marks" } else { "" };
    let allowed = match std::mem::replace(slot, value) {
        toml::Value::Boolean(_) => "`true` or `false`",
        toml::Value::Float(_) => "a number",
        _ => "a whole number in the range that docs/chip.md gives",
    };
    let mistyped =
        |_| Problem::Setting(BadSetting { key: key.into(), allowed: format!("{allowed}{remark}") });
    let chip: Chip = table.try_into().map_err(mistyped)?;
    chip.bad_settings().pop().map_or(Ok(()), |setting| Err(Problem::Setting(setting)))
}
