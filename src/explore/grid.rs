//! The chips to try: every combination of the `--vary` values, with the last key changing fastest.

use serde_json::{Value, json};
use ubi_asm::Chip;
use ubichip_sim::Board;

use crate::{Failure, Result};

const MOST_DESIGNS: usize = 256;
/// The one key that is not in a chip description.
const CHIPS: &str = "chips";

pub struct Grid {
    pub keys: Vec<String>,
    pub designs: Vec<Design>,
}

#[derive(Clone)]
pub struct Design {
    /// One for each of the grid's keys. Each is a number that is not negative, or a boolean.
    pub values: Vec<String>,
    pub chip: Chip,
    pub chips: u32,
}

impl Grid {
    pub fn new(chip: Chip, chips: u32, vary: &[(String, String)]) -> Result<Grid> {
        let counts = vary.iter().map(|(_, list)| list.split(',').count());
        let size = counts.fold(1, usize::saturating_mul);
        if size > MOST_DESIGNS {
            return Err(Failure::Usage(format!(
                "these values make {size} chips, and the limit is {MOST_DESIGNS}; vary fewer at a time"
            )));
        }
        let mut grid =
            Grid { keys: Vec::new(), designs: vec![Design { values: Vec::new(), chip, chips }] };
        for (key, list) in vary {
            grid.vary(key, list)
                .map_err(|cause| Failure::Usage(format!("in `--vary {key}={list}`: {cause}")))?;
        }
        Ok(grid)
    }

    fn vary(&mut self, key: &str, list: &str) -> std::result::Result<(), String> {
        if self.keys.iter().any(|known| known == key) {
            return Err(format!("`{key}` is varied twice; give all its values in one list"));
        }
        self.keys.push(key.to_owned());
        for design in std::mem::take(&mut self.designs) {
            for text in list.split(',') {
                let next = design.with(key, text.trim())?;
                if self.designs.iter().any(|known| known.values == next.values) {
                    return Err(format!("`{}` is listed twice", text.trim()));
                }
                self.designs.push(next);
            }
        }
        Ok(())
    }

    /// `pes=64 multiplier=true`
    pub fn name(&self, design: &Design) -> String {
        let settings = self.keys.iter().zip(&design.values);
        settings.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
    }
}

impl Design {
    fn with(&self, key: &str, text: &str) -> std::result::Result<Design, String> {
        let (mut next, mut settings) = (self.clone(), json!(self.chip));
        let wrong = |rule| format!("{rule}, not `{}`", text.escape_debug());
        let value = if key == CHIPS {
            let count = text.parse().ok().filter(|count| (1..=Board::MAX_CHIPS).contains(count));
            next.chips = count.ok_or_else(|| {
                wrong(format!("`{CHIPS}` must be from 1 to {}", Board::MAX_CHIPS))
            })?;
            json!(next.chips)
        } else if let Some(setting) = settings.get_mut(key) {
            *setting = read_setting(key, text).map_err(wrong)?;
            next.chip = serde_json::from_value(settings.clone()).expect("each setting is valid");
            settings[key].take()
        } else {
            let keys = settings.as_object().into_iter().flat_map(|all| all.keys());
            let keys: String = keys.map(|key| format!("{key}, ")).collect();
            return Err(format!("a chip has no `{key}`; the keys are {keys}and {CHIPS}"));
        };
        next.values.push(value.as_f64().map_or(value.to_string(), |number| number.to_string()));
        Ok(next)
    }
}

/// Reads a value as a chip description would, or gives the rule that it breaks.
fn read_setting(key: &str, text: &str) -> std::result::Result<Value, String> {
    let read = |value: &str| {
        let chip = Chip::from_toml(0, &format!("{key} = {value}"));
        chip.map(|chip| json!(chip)[key].take()).map_err(|mut reports| reports.remove(0).message)
    };
    // Anything but one word could be read as more of a description.
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
    let names_key = |message: &String| message.contains(&format!("`{key}`"));
    let outcome = is_word.then(|| read(text)).filter(|it| it.as_ref().err().is_none_or(names_key));
    // No key takes a list, so one draws out the rule for text that is not a value at all.
    outcome.unwrap_or_else(|| read("[]"))
}
