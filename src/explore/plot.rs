//! The figure: for each chip its settings, and a bar of its time split by what that went on.
//! Below them, on the same axis of time, each chip's area and the Pareto front.

use indicatif::HumanCount;

use super::report::{Figures, Report, Row};
use crate::statistics::{Cycles, duration, time_unit};

const MARGIN: f64 = 16.0;
const TOP: f64 = 74.0;
const ROW: f64 = 20.0;
const BAR: f64 = 13.0;
const AXIS: f64 = 420.0;
/// For the time, the speed-up and the area.
const FIGURES: f64 = 236.0;
/// The height of the plot of areas.
const AREAS: f64 = 200.0;
const FRONT: &str = "#007a5a";
/// A generous width for a character.
const LETTER: f64 = 7.2;

/// A name, a colour, and its share of the cycles.
type Part = (&'static str, &'static str, fn(Cycles) -> u64);

/// Colours that differ in lightness too, for print and for colour-blind readers.
const PARTS: [Part; 3] = [
    ("ALU and spike bus", "#0b4f80", |cycles| cycles.alu + cycles.spike_bus),
    ("memory", "#e69f00", |cycles| cycles.memory),
    ("host link", "#c4c9ce", |cycles| cycles.link),
];

struct Figure {
    body: String,
    /// The right edge of each key's column.
    columns: Vec<f64>,
    left: f64,
    bottom: f64,
    /// The seconds between ticks, and the number of such steps on the axis.
    step: f64,
    steps: u32,
}

pub fn svg(title: &str, report: &Report) -> String {
    let mut figure = Figure::new(report);
    figure.axis(TOP, figure.bottom);
    figure.rules();
    figure.headings(title, &report.grid.keys);
    for (position, row) in report.rows.iter().enumerate() {
        let top = TOP + ROW * position as f64;
        let above = position.checked_sub(1).map(|above| &report.rows[above]);
        figure.settings(top, row, above);
        figure.bar(top, row);
    }
    let bottom = figure.areas(figure.bottom + 84.0, report);
    let (width, height) = (figure.right() + MARGIN, bottom + MARGIN);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" font-family="Helvetica, Arial, sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{}</svg>
"#,
        figure.body
    )
}

impl Figure {
    fn new(report: &Report) -> Figure {
        let mut edge = MARGIN - 14.0;
        let columns = report.grid.keys.iter().enumerate().map(|(at, key)| {
            let lengths = report.rows.iter().map(|row| row.design.values[at].len());
            edge += 14.0 + LETTER * lengths.fold(key.len(), usize::max) as f64;
            edge
        });
        let columns = columns.collect();
        let times = report.rows.iter().filter_map(|row| Some(row.figures?.seconds));
        let longest = times.fold(1e-9, f64::max);
        let step = round_step(longest / 6.0);
        Figure {
            body: String::new(),
            columns,
            // The plot of areas needs room for its labels.
            left: (edge + 14.0).max(MARGIN + 80.0),
            bottom: TOP + ROW * report.rows.len() as f64,
            step,
            steps: (longest / step).ceil() as u32,
        }
    }

    fn right(&self) -> f64 {
        self.left + AXIS + FIGURES
    }

    fn length(&self, seconds: f64) -> f64 {
        AXIS * seconds / (self.step * f64::from(self.steps))
    }

    fn axis(&mut self, top: f64, bottom: f64) {
        let (unit, size) = time_unit(self.step * f64::from(self.steps));
        for tick in 0..=self.steps {
            let seconds = self.step * f64::from(tick);
            let x = self.left + self.length(seconds);
            self.line((x, top), (x, bottom), "#e4e4e4");
            self.line((x, bottom), (x, bottom + 4.0), "black");
            let label = (seconds / size * 1e3).round() / 1e3;
            self.text(x, bottom + 17.0, r#"text-anchor="middle""#, &label.to_string());
        }
        let caption = format!("time on the chip and its link ({unit})");
        self.text(self.left + AXIS / 2.0, bottom + 35.0, r#"text-anchor="middle""#, &caption);
    }

    fn rules(&mut self) {
        for y in [TOP, self.bottom] {
            self.line((MARGIN, y), (self.right(), y), "black");
        }
    }

    fn headings(&mut self, title: &str, keys: &[String]) {
        self.text(MARGIN, MARGIN + 12.0, r#"font-size="15" font-weight="bold""#, title);
        let edges = self.columns.iter().copied().chain(self.figure_columns());
        let names = keys.iter().map(String::as_str).chain(["time", "speed-up", "area"]);
        for (x, name) in edges.zip(names).collect::<Vec<_>>() {
            self.text(x, TOP - 8.0, r#"text-anchor="end" font-weight="bold""#, name);
        }
        let mut x = self.left;
        for (name, colour, _) in PARTS {
            self.block(x, TOP - 19.0, BAR, colour);
            self.text(x + BAR + 5.0, TOP - 8.0, "", name);
            x += BAR + 20.0 + LETTER * name.len() as f64;
        }
    }

    fn figure_columns(&self) -> [f64; 3] {
        [self.right() - 158.0, self.right() - 86.0, self.right()]
    }

    /// Leading values that the row above shares are left out, so that rows read as groups.
    fn settings(&mut self, top: f64, row: &Row, above: Option<&Row>) {
        let values = &row.design.values;
        let above = above.map_or(&[][..], |above| &above.design.values);
        let shared = values.iter().zip(above).take_while(|(a, b)| a == b).count();
        if shared == 0 && !above.is_empty() && values.len() > 1 {
            self.line((MARGIN, top), (self.right(), top), "#b8b8b8");
        }
        for (at, value) in values.iter().enumerate().skip(shared) {
            self.text(self.columns[at], top + 14.0, r#"text-anchor="end""#, value);
        }
    }

    fn bar(&mut self, top: f64, row: &Row) {
        let mut x = self.left;
        if let Some(figures) = row.figures {
            for (_, colour, part) in PARTS {
                let length = self.length(row.design.chip.seconds(part(figures.cycles)));
                self.block(x, top + (ROW - BAR) / 2.0, length, colour);
                x += length;
            }
            let area = HumanCount(figures.area).to_string();
            let cells = [duration(figures.seconds), format!("{:.2}×", figures.speedup), area];
            if figures.is_on_front {
                self.dot((self.right() + 8.0, top + ROW / 2.0), true);
            }
            for (x, cell) in self.figure_columns().into_iter().zip(cells) {
                self.text(x, top + 14.0, r#"text-anchor="end""#, &cell);
            }
        }
        if !row.agrees() {
            let x = x.min(self.left + AXIS - 50.0) + 4.0;
            self.text(x, top + 14.0, r##"font-style="italic" fill="#a02020""##, row.verdict);
        }
    }

    /// Returns where it ends.
    fn areas(&mut self, top: f64, report: &Report) -> f64 {
        let chips = report.rows.iter().filter_map(|row| Some((row.figures?, &row.design.values)));
        let mut chips = Vec::from_iter(chips);
        chips.sort_by_key(|(figures, _)| figures.area);
        let largest = chips.last().map_or(1.0, |(figures, _)| figures.area as f64);
        let (step, bottom) = (round_step(largest / 5.0), top + AREAS);
        let steps = (largest / step).ceil();
        let height = |area: f64| bottom - AREAS * area / (step * steps);
        self.axis(top, bottom);
        self.text(
            self.left - 6.0,
            top - 14.0,
            r#"text-anchor="end" font-weight="bold""#,
            "area (LUTs)",
        );
        for area in (0..=steps as u64).map(|tick| tick * step as u64) {
            let y = height(area as f64);
            self.line(
                (self.left, y),
                (self.left + AXIS, y),
                if area == 0 { "black" } else { "#e4e4e4" },
            );
            self.text(
                self.left - 6.0,
                y + 4.0,
                r#"text-anchor="end""#,
                &HumanCount(area).to_string(),
            );
        }
        let place = |it: &Figures| (self.left + self.length(it.seconds), height(it.area as f64));
        let points =
            Vec::from_iter(chips.iter().map(|(it, values)| (place(it), it.is_on_front, *values)));
        self.front(&points);
        self.dot((self.left + 4.0, top - 18.0), true);
        let legend = format!("on the Pareto front, with its {}", report.grid.keys.join(", "));
        self.text(self.left + 13.0, top - 14.0, "", &legend);
        self.text(MARGIN, bottom + 56.0, r##"fill="#555555""##, &report.area_caveat());
        bottom + 59.0
    }

    /// The chips are in order of area. A label that would cover another is left out.
    fn front(&mut self, chips: &[((f64, f64), bool, &Vec<String>)]) {
        let (mut previous, mut labelled_at) = (None, (f64::MAX, f64::MAX));
        for &((x, y), is_on_front, values) in chips {
            self.dot((x, y), is_on_front);
            if !is_on_front {
                continue;
            }
            if let Some(previous) = previous.replace((x, y)) {
                self.line(previous, (x, y), FRONT);
            }
            let label = values.join(", ");
            if labelled_at.1 - y >= 12.0 || labelled_at.0 - x >= LETTER * label.len() as f64 {
                self.text(x + 7.0, y - 4.0, &format!(r#"fill="{FRONT}""#), &label);
                labelled_at = (x, y);
            }
        }
    }

    fn dot(&mut self, (x, y): (f64, f64), is_on_front: bool) {
        let (fill, stroke) = if is_on_front { (FRONT, FRONT) } else { ("none", "#555555") };
        self.body += &format!(
            "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3.5\" fill=\"{fill}\" stroke=\"{stroke}\"/>\n"
        );
    }

    fn line(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str) {
        self.body += &format!(
            "<path d=\"M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}\" stroke=\"{colour}\" stroke-width=\"0.8\"/>\n"
        );
    }

    fn block(&mut self, x: f64, y: f64, width: f64, colour: &str) {
        self.body += &format!(
            "<rect x=\"{x:.2}\" y=\"{y:.1}\" width=\"{width:.2}\" height=\"{BAR}\" fill=\"{colour}\"/>\n"
        );
    }

    fn text(&mut self, x: f64, y: f64, style: &str, text: &str) {
        self.body += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {style}>{}</text>\n", escape(text));
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0) * power
}

/// XML has no way to write most control characters, or the last two of the first plane.
fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
