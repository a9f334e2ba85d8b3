//! The chips to try: every combination of the `--vary` values, with the last key changing fastest.

use serde_json::{Value, json};
use ubi_asm::Chip;

use crate::{Failure, Result};

const MOST_DESIGNS: usize = 256;

pub struct Grid {
    pub keys: Vec<String>,
    pub designs: Vec<Design>,
}

#[derive(Clone)]
pub struct Design {
    /// One for each of the grid's keys. Each is a number that is not negative, or a boolean.
    pub values: Vec<String>,
    pub chip: Chip,
}

impl Grid {
    pub fn new(chip: Chip, vary: &[(String, String)]) -> Result<Grid> {
        let counts = vary.iter().map(|(_, list)| list.split(',').count());
        let size = counts.fold(1, usize::saturating_mul);
        if size > MOST_DESIGNS {
            return Err(Failure::Usage(format!(
                "these values make {size} chips, and the limit is {MOST_DESIGNS}; vary fewer at a time"
            )));
        }
        let mut grid =
            Grid { keys: Vec::new(), designs: vec![Design { values: Vec::new(), chip }] };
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
        let mut settings = json!(self.chip);
        if settings.get(key).is_none() {
            let keys: Vec<&str> = settings
                .as_object()
                .into_iter()
                .flat_map(|all| all.keys())
                .map(String::as_str)
                .collect();
            return Err(format!("a chip has no `{key}`; the keys are {}", keys.join(", ")));
        }
        // Quoting what is not a plain word keeps it from being read as more of a description.
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
        let read = |value: &str| Chip::from_toml(0, &format!("{key} = {value}"));
        let alone = read(if is_word { text } else { "''" }).map_err(|reports| {
            let is_unreadable = !reports[0].message.contains(key);
            let reports =
                if is_unreadable { read("''").expect_err("no key is a string") } else { reports };
            format!("{}, not `{text}`", reports[0].message)
        })?;
        settings[key] = json!(alone)[key].take();
        let value = match &settings[key] {
            Value::Number(number) => number.as_f64().expect("a setting is finite").to_string(),
            other => other.to_string(),
        };
        let chip = serde_json::from_value(settings).expect("each setting is valid");
        Ok(Design { values: [&self.values[..], &[value]].concat(), chip })
    }
}
