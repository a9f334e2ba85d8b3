//! Times every command and every library feature on a small and a tenfold input, beside their peers.

mod commands;
mod features;
mod tables;

use std::path::Path;

const SCALES: [u32; 2] = [1, 10];

/// Each pair holds the seconds for the two scales.
struct Row {
    name: String,
    ours: [f64; 2],
    peers: Vec<(String, [f64; 2])>,
}

/// `filter` is a topic, `topic/text` for those of its rows with that text in their name, or nothing.
pub fn print(filter: &str, scratch: &Path) {
    let (topic, only) = filter.split_once('/').unwrap_or((filter, ""));
    let is_wanted = |name: &str| name.contains(topic);
    let wanted = features::TOPICS.iter().filter(|topic| is_wanted(topic.name));
    let mut topics: Vec<_> = wanted.map(|it| (it.name, it.measure(only, scratch))).collect();
    if is_wanted(commands::TOPIC) {
        topics.push((commands::TOPIC, commands::measure(only, scratch)));
    }
    topics.retain(|(_, rows)| !rows.is_empty());
    assert!(!topics.is_empty(), "nothing is called `{filter}`");
    topics.iter_mut().for_each(|(_, rows)| rows.sort_by(|a, b| b.gap().total_cmp(&a.gap())));
    tables::print(&topics);
}

impl Row {
    fn growth(&self) -> f64 {
        self.ours[1] / self.ours[0]
    }

    /// Our times over those of the peer that is fastest on the tenfold input.
    fn against_fastest_peer(&self) -> Option<(&str, [f64; 2])> {
        let (peer, theirs) = self.peers.iter().min_by(|a, b| a.1[1].total_cmp(&b.1[1]))?;
        Some((peer, [0, 1].map(|scale| self.ours[scale] / theirs[scale])))
    }

    /// Above 1 if a peer is faster on the tenfold input, or if the time grows faster than the input.
    fn gap(&self) -> f64 {
        let alone = self.growth() / f64::from(SCALES[1]);
        self.against_fastest_peer().map_or(alone, |(_, [_, tenfold])| tenfold)
    }
}
