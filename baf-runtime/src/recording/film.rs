//! Grids and dots over time. When they outgrow their budget, every other frame goes.

use serde::{Deserialize, Serialize};

use super::encoding::{Exact, Packed};
use super::sample::Sample;
use super::{Time, Track, Tracks};

const MOST_FILMS: usize = 64;
const MOST_FRAMES: usize = 256;
/// Frames are made small enough for each film to have room for this many.
const FEWEST_FRAMES: usize = 32;
const MOST_VALUES: usize = 1 << 16;
/// Of all films, before Base64.
const ALL_BYTES: usize = 8_600_000;
const BYTES_BESIDE_VALUES: usize = 400;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Film {
    /// The names of the values 0, 1, 2…, if they stand for kinds rather than amounts.
    kinds: Vec<String>,
    frames: Sample<Frame>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Frame {
    time: Exact,
    #[serde(flatten)]
    shape: Shape,
    planes: Vec<Packed>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "shape", rename_all = "snake_case")]
pub(crate) enum Shape {
    /// Its plane has, row by row, one cell of each square of `stride` by `stride`.
    Grid { columns: i32, rows: i32, stride: i32 },
    /// Its planes are x, y and perhaps a colour, of about one in every `stride` dots.
    Dots { stride: i32 },
}

impl Tracks<Film> {
    /// Counts a call. Returns how many values its frame may have, if it is wanted.
    pub fn room(&mut self, name: &str) -> Option<usize> {
        let is_wanted = self.named(name, MOST_FILMS)?.data.frames.count_call();
        let share = ALL_BYTES / self.tracks.len() / FEWEST_FRAMES / size_of::<u16>();
        is_wanted.then_some(share.min(MOST_VALUES))
    }

    /// Adds the frame that [`Self::room`] has asked for.
    pub fn add(
        &mut self,
        name: &str,
        time: Time,
        shape: Shape,
        planes: &[&[f64]],
        kinds: Vec<String>,
    ) {
        let Some(Track { clock, data: film, .. }) = self.named(name, MOST_FILMS) else { return };
        let time = Exact(time.on(clock, film.frames.latest_call()));
        let planes = planes.iter().map(|plane| Packed::of(plane)).collect();
        film.kinds = kinds;
        film.frames.push(Frame { time, shape, planes });
        if film.frames.len() > MOST_FRAMES {
            self.thin(panel_of(name));
        }
        while self.tracks.iter().map(Track::bytes).sum::<usize>() > ALL_BYTES
            && self.largest_panel().is_some_and(|panel| self.thin(&panel))
        {}
    }

    fn largest_panel(&self) -> Option<String> {
        let bytes = |panel: &&str| self.layers(panel).map(Track::bytes).sum::<usize>();
        let moving = self.tracks.iter().filter(|track| track.data.frames.len() > 1);
        moving.map(|track| panel_of(&track.name)).max_by_key(bytes).map(str::to_owned)
    }

    fn layers(&self, panel: &str) -> impl Iterator<Item = &Track<Film>> {
        self.tracks.iter().filter(move |track| panel_of(&track.name) == panel)
    }

    /// Layers that are recorded together are halved together, so that they show the same moments.
    fn thin(&mut self, panel: &str) -> bool {
        let most = self.layers(panel).map(|track| track.data.frames.len()).max().unwrap_or(0);
        let mut has_thinned = false;
        for Track { name, data, .. } in &mut self.tracks {
            if panel_of(name) == panel && 2 * data.frames.len() > most {
                has_thinned |= data.frames.halve();
            }
        }
        has_thinned
    }
}

impl Track<Film> {
    fn bytes(&self) -> usize {
        let planes = self.data.frames.iter().flat_map(|frame| &frame.planes);
        let values: usize = planes.map(|plane| size_of_val(&plane.codes.0[..])).sum();
        values + self.data.frames.len() * BYTES_BESIDE_VALUES
    }
}

/// `Meadow: sheep` is a layer of `Meadow`.
fn panel_of(name: &str) -> &str {
    name.split_once(": ").map_or(name, |(panel, _)| panel)
}
