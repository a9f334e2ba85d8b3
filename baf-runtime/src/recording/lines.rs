//! What is kept of a run's output, which may be of any size.

use std::collections::HashMap;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

/// A longer line is no result.
const LONGEST_LINE: usize = 4096;
const MOST_RESULTS: usize = 10_000;

/// A stream that keeps the last value of each `name = value`, and what may explain a failure.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Lines {
    line: Vec<u8>,
    results: Vec<(String, String)>,
    places: HashMap<String, usize>,
    last_heading: Option<String>,
    first_exception: Option<String>,
}

impl Lines {
    pub fn results(mut self) -> Vec<(String, String)> {
        self.end_line();
        self.results
    }

    /// The line that best says why a run failed.
    pub fn complaint(mut self) -> Option<String> {
        self.end_line();
        self.first_exception.or(self.last_heading)
    }

    fn end_line(&mut self) {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        if line.starts_with("Exception in thread") || line.starts_with("error:") {
            self.first_exception.get_or_insert_with(|| line.to_string());
        } else if line.starts_with(|first: char| !first.is_whitespace()) {
            self.last_heading = Some(line.to_string());
        }
        let Some((name, value)) = line.split_once(" = ") else { return };
        let (name, value) = (name.trim(), value.trim().to_owned());
        if bytes.len() > LONGEST_LINE || name.is_empty() || name.contains(char::is_whitespace) {
            return;
        }
        if let Some(known) = self.places.get(name).and_then(|&place| self.results.get_mut(place)) {
            known.1 = value;
        } else if self.results.len() < MOST_RESULTS {
            self.places.insert(name.to_owned(), self.results.len());
            self.results.push((name.to_owned(), value));
        }
    }
}

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for (at, part) in bytes.split(|&byte| byte == b'\n').enumerate() {
            if at > 0 {
                self.end_line();
            }
            self.line.extend(part.iter().take((LONGEST_LINE + 1).saturating_sub(self.line.len())));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
