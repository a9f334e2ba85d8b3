//! Splits text into rows of cells, and finds what it is split by.

use std::borrow::Cow;
use std::ops::Range;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::decimals::{is_failed_formula, looks_numeric};
use crate::input::without_lone_returns;

/// The delimiter and the header are judged by the start of the file.
const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delimiter {
    Tab = b'\t' as isize,
    Semicolon = b';' as isize,
    Comma = b',' as isize,
    Bar = b'|' as isize,
    /// Any number of them.
    Spaces = b' ' as isize,
}

pub struct Rows<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    delimiter: Delimiter,
    lines_before: usize,
    /// The byte and the line at which the latest row starts.
    latest: (usize, usize),
}

/// A row that is not blank.
pub struct Row {
    pub line: usize,
    pub cells: StringRecord,
}

/// The csv crate ends a row at a lone `\r`, but counts lines by their `\n`. In a file that has both,
/// one between quotation marks is part of its cell.
pub fn with_countable_lines(text: &str) -> Cow<'_, str> {
    if text.split('\r').skip(1).all(|rest| rest.starts_with('\n')) {
        return text.into();
    }
    let has_line_feeds = text.contains('\n');
    let parts = text.split_inclusive('"').zip([false, has_line_feeds].into_iter().cycle());
    parts
        .map(|(part, stays)| if stays { part.to_owned() } else { without_lone_returns(part) })
        .collect()
}

/// Splits off the leading lines that are blank, comments, or Excel's `sep=;`.
pub fn split_comments(text: &str) -> (&str, &str) {
    let is_comment = |line: &&str| {
        line.trim().is_empty()
            || line.starts_with('#') && !is_failed_formula(line)
            || stated(line).is_some()
    };
    text.split_at(text.split_inclusive('\n').take_while(is_comment).map(str::len).sum())
}

fn stated(line: &str) -> Option<Delimiter> {
    let mark = line.trim_end_matches(['\r', '\n']).strip_prefix("sep=")?;
    Delimiter::MARKS.into_iter().find(|&it| mark.as_bytes() == [it as u8])
}

pub fn is_blank(row: &StringRecord) -> bool {
    row.as_slice().trim_start().is_empty()
}

impl Delimiter {
    /// Those that come first are less likely to be part of a cell.
    const MARKS: [Delimiter; 4] =
        [Delimiter::Tab, Delimiter::Semicolon, Delimiter::Comma, Delimiter::Bar];

    /// The first that splits all rows alike, or else the one that gives the most numbers.
    pub fn of(comments: &str, text: &str) -> Delimiter {
        let trial = |delimiter| Trial::of(&Rows::new(text, delimiter, 0).sample(), delimiter);
        let trials = Delimiter::MARKS.map(trial);
        let even = trials.iter().find(|it| it.is_even).map(|it| it.delimiter);
        comments.lines().find_map(stated).or(even).unwrap_or_else(|| {
            let best = trials.iter().rev().max_by_key(|it| (it.numbers, it.split_rows));
            let best = best.expect("there are marks");
            let is_spaced =
                2 * best.split_rows <= best.rows && trial(Delimiter::Spaces).numbers > best.numbers;
            if is_spaced { Delimiter::Spaces } else { best.delimiter }
        })
    }
}

/// What a delimiter makes of the sample.
struct Trial {
    delimiter: Delimiter,
    rows: usize,
    split_rows: usize,
    numbers: usize,
    is_even: bool,
}

impl Trial {
    fn of(sample: &[Row], delimiter: Delimiter) -> Trial {
        let widths = || sample.iter().map(|row| row.cells.len());
        let cells = sample.iter().flat_map(|row| &row.cells);
        Trial {
            delimiter,
            rows: sample.len(),
            split_rows: widths().filter(|&width| width > 1).count(),
            numbers: cells.filter(|cell| looks_numeric(cell)).count(),
            is_even: widths().min() > Some(1) && widths().min() == widths().max(),
        }
    }
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, delimiter: Delimiter, lines_before: usize) -> Rows<'a> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter as u8);
        let reader = builder.from_reader(text.as_bytes());
        Rows { text, reader, delimiter, lines_before, latest: (0, 0) }
    }

    /// Returns the row's line.
    pub fn next(&mut self, row: &mut StringRecord) -> Option<usize> {
        let position = self.reader.position().clone();
        self.reader.read_record(row).expect("the text is UTF-8, and in memory").then_some(())?;
        if self.delimiter == Delimiter::Spaces {
            *row = row.iter().filter(|cell| !cell.is_empty()).collect();
        }
        // The reader was still before any line ends that the row follows.
        let ahead = self.text.as_bytes()[position.byte() as usize..].iter();
        let passed = ahead.take_while(|it| matches!(it, b'\r' | b'\n')).filter(|&&it| it == b'\n');
        let line = self.lines_before + position.line() as usize + passed.count();
        self.latest = (position.byte() as usize, line);
        Some(line)
    }

    pub fn sample(mut self) -> Vec<Row> {
        let (mut sample, mut cells) = (Vec::new(), StringRecord::new());
        while sample.len() < SAMPLE_ROWS
            && (sample.len() < 2 || self.reader.position().byte() < SAMPLE_BYTES)
            && let Some(line) = self.next(&mut cells)
        {
            sample.extend((!is_blank(&cells)).then(|| Row { line, cells: cells.clone() }));
        }
        sample
    }

    /// The line of the last row, if it ends in quotes and so may have swallowed later ones.
    pub fn unclosed_quote(&self) -> Option<usize> {
        let (start, line) = self.latest;
        let last = self.text[start..].trim();
        (last.contains('\n') && last.matches('"').count() % 2 == 1).then_some(line)
    }
}

impl Row {
    /// From the first cell that is not empty to the last.
    pub fn span(&self) -> Range<usize> {
        let filled = || (0..self.cells.len()).filter(|&at| !self.cells[at].trim().is_empty());
        filled().next().unwrap_or(0)..filled().next_back().map_or(0, |last| last + 1)
    }
}
