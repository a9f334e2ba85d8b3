//! The results as Markdown, for `docs/speed.md`: a summary, and then a folded table for each topic.

use super::Row;

/// Each topic's rows are in order, with the widest gap first.
pub fn print(topics: &[(&str, Vec<Row>)]) {
    println!("| Topic | Rows | With a peer | Of the peer's time | At worst | Most growth |");
    println!("| --- | --: | --: | --: | --- | --: |");
    topics.iter().for_each(|(topic, rows)| print_summary(topic, rows));
    for (topic, rows) in topics {
        println!("\n<details><summary>{topic}</summary>\n");
        println!("| Work | Small | Tenfold | Growth | Fastest peer | Of its time |");
        println!("| --- | --: | --: | --: | --- | --: |");
        rows.iter().for_each(print_row);
        println!("\n</details>");
    }
}

fn print_summary(topic: &str, rows: &[Row]) {
    let compared: Vec<&Row> = rows.iter().filter(|row| !row.peers.is_empty()).collect();
    let (mean, worst) = compared.first().map_or_else(Default::default, |worst| {
        let mean = compared.iter().map(|row| row.gap().ln()).sum::<f64>() / compared.len() as f64;
        (share(mean.exp()), format!("{}: `{}`", share(worst.gap()), worst.name))
    });
    let growth = rows.iter().map(Row::growth).fold(0.0, f64::max);
    println!("| {topic} | {} | {} | {mean} | {worst} | {growth:.1} |", rows.len(), compared.len());
}

fn print_row(row: &Row) {
    let (peer, shares) = (row.against_fastest_peer())
        .map_or_else(Default::default, |(peer, shares)| (peer, shares.map(share).join(", ")));
    let (name, growth, [small, tenfold]) = (&row.name, row.growth(), row.ours.map(duration));
    println!("| `{name}` | {small} | {tenfold} | {growth:.1} | {peer} | {shares} |");
}

fn share(ratio: f64) -> String {
    format!("{ratio:.*}", if ratio < 0.1 { 3 } else { 2 })
}

fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        _ => (seconds, "s"),
    };
    format!("{value:.*} {unit}", usize::from(value < 10.0))
}
