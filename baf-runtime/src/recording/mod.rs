//! What a run has recorded for its report, in bounded memory.
//!
//! Every decision to sample depends on the program's calls alone, so all ranks of a lock-step run
//! decide alike. A [`Recording`] is stored as JSON, both in checkpoints and in the page: a later
//! release adds only keys with defaults. Each kind of track has a budget, and their sum is what
//! keeps a report under its limit.

mod encoding;
mod film;
mod lines;
mod messages;
mod raster;
mod sample;
mod series;
#[cfg(test)]
mod tests;

use std::fmt;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard};

pub use encoding::{clip, stored_size};
pub(crate) use film::{Film, Shape};
pub use lines::Lines;
use messages::Messages;
pub(crate) use raster::Raster;
use sample::Sample;
use serde::{Deserialize, Serialize};
use series::Series;

/// The report's name in the output folder.
pub const PAGE: &str = "report.html";
/// In stored bytes.
pub(crate) const LONGEST_NAME: usize = 120;
const MOST_PICTURES: usize = 48;

/// A recording that a run shares with whoever will write its report.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Recording>>);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    pub origin: Origin,
    pub stdout: Lines,
    pub stderr: Lines,
    /// Whether the program has written a file by the report's name.
    pub has_own_page: bool,
    pub(crate) series: Tracks<Series>,
    pub(crate) films: Tracks<Film>,
    pub(crate) rasters: Tracks<Raster>,
    pub(crate) messages: Messages,
    pictures: Sample<String>,
}

/// What was run. A checkpoint has it in no other form.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    pub files: Vec<String>,
    /// Each one's name, value and default.
    pub parameters: Vec<[String; 3]>,
    pub agents: Vec<String>,
}

/// The first few things of one kind that the program has named.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tracks<T> {
    tracks: Vec<Track<T>>,
    is_incomplete: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Track<T> {
    name: String,
    /// What its times are, or empty if they count its calls.
    clock: String,
    note: String,
    data: T,
}

/// A moment by the program's own clock.
pub(crate) struct Time {
    pub clock: String,
    pub value: f64,
}

impl Recorder {
    pub fn new(recording: Recording) -> Recorder {
        Recorder(Arc::new(Mutex::new(recording)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Recording> {
        self.0.lock().expect("recording does not panic")
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Recorder")
    }
}

impl Recording {
    /// Told of each file that the program writes in the output folder.
    pub(crate) fn note_file(&mut self, name: &str) {
        self.has_own_page |= name == PAGE;
        let is_picture = name.to_ascii_lowercase().ends_with(".png");
        if is_picture
            && self.pictures.iter().all(|known| known != name)
            && self.pictures.count_call()
        {
            self.pictures.push(name.to_owned());
            if self.pictures.len() > MOST_PICTURES {
                self.pictures.halve();
            }
        }
    }

    /// Takes out the names of some of the pictures that were drawn, and says how many there were.
    pub fn take_pictures(&mut self) -> (Vec<String>, u64) {
        let pictures = std::mem::take(&mut self.pictures);
        (pictures.iter().cloned().collect(), pictures.calls)
    }

    /// Samples the end of each series as its beginning has been.
    pub fn finish(&mut self) {
        self.series.tracks.iter_mut().for_each(|track| track.data.even_out());
    }
}

impl<T: Default> Tracks<T> {
    /// Starts one if the name is new, unless there are `most` already.
    fn named(&mut self, name: &str, most: usize) -> Option<&mut Track<T>> {
        let at = self.tracks.iter().position(|track| track.name == name);
        if at.is_none() && self.tracks.len() >= most {
            self.is_incomplete = true;
            return None;
        }
        Some(match at {
            Some(at) => &mut self.tracks[at],
            None => self.tracks.push_mut(Track { name: name.to_owned(), ..Track::default() }),
        })
    }
}

impl Time {
    /// A track keeps to the clock of its first call.
    fn on(self, clock: &mut String, call: u64) -> f64 {
        if call == 0 {
            *clock = self.clock;
        }
        if clock.is_empty() { call as f64 } else { self.value }
    }
}

/// A standard stream, of which the recording hears too.
pub(crate) struct Overheard<'a> {
    pub stream: &'a mut (dyn Write + Send),
    pub recorder: Option<&'a Recorder>,
    pub lines: fn(&mut Recording) -> &mut Lines,
}

impl Write for Overheard<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.stream.write(bytes)?;
        if let Some(recorder) = self.recorder {
            (self.lines)(&mut recorder.lock()).write_all(&bytes[..count])?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
