//! Times every command and every library feature on a small and a tenfold input, beside their peers.

mod commands;
mod features;

use std::path::Path;

const SCALES: [u32; 2] = [1, 10];

/// Each pair holds the seconds for the two scales.
struct Row {
    topic: &'static str,
    name: String,
    ours: [f64; 2],
    peers: Vec<(String, [f64; 2])>,
}

/// `filter` is a topic, `topic/text` for those of its rows with that text in their name, or nothing.
pub fn print(filter: &str, scratch: &Path) {
    let (topic, only) = filter.split_once('/').unwrap_or((filter, ""));
    let is_wanted = |name: &str| name.contains(topic);
    let topics = features::TOPICS.iter().filter(|topic| is_wanted(topic.name));
    let mut rows: Vec<Row> = topics.flat_map(|topic| topic.measure(only, scratch)).collect();
    if is_wanted(commands::TOPIC) {
        rows.extend(commands::measure(only, scratch));
    }
    assert!(!rows.is_empty(), "nothing is called `{filter}`");
    rows.sort_by(|a, b| b.gap().total_cmp(&a.gap()));
    println!("| Topic | Work | Small | Tenfold | Growth | Fastest peer | Of its time |");
    println!("| --- | --- | --: | --: | --: | --- | --: |");
    for row in rows {
        let Row { topic, name, ours: [small, tenfold], .. } = &row;
        let (peer, shares) =
            row.against_fastest_peer().map_or_else(Default::default, |(peer, [small, tenfold])| {
                (peer, format!("{small:.2}, {tenfold:.2}"))
            });
        let (growth, small, tenfold) = (tenfold / small, duration(*small), duration(*tenfold));
        println!("| {topic} | {name} | {small} | {tenfold} | {growth:.1} | {peer} | {shares} |");
    }
}

impl Row {
    /// Our times over those of the peer that is fastest on the tenfold input.
    fn against_fastest_peer(&self) -> Option<(&str, [f64; 2])> {
        let (peer, theirs) = self.peers.iter().min_by(|a, b| a.1[1].total_cmp(&b.1[1]))?;
        Some((peer, [0, 1].map(|scale| self.ours[scale] / theirs[scale])))
    }

    /// Above 1 if a peer is faster at either scale, or if the time grows faster than the input.
    fn gap(&self) -> f64 {
        let shares = self.against_fastest_peer().map(|(_, shares)| shares);
        shares.map_or(self.ours[1] / self.ours[0] / 10.0, |[small, tenfold]| small.max(tenfold))
    }
}

fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        _ => (seconds, "s"),
    };
    format!("{value:.*} {unit}", usize::from(value < 10.0))
}
