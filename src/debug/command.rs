//! The debugger's commands, as they are typed.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

pub enum Command {
    Step(u64),
    Next(u64),
    Continue,
    Finish,
    Break(Option<Line>),
    Watch(Selection),
    Delete(Option<usize>),
    Print(Option<Selection>),
    Registers(Option<RangeInclusive<u32>>),
    Pes,
    List(Option<Line>),
    Assembly(Option<usize>),
    Help,
    Quit,
}

/// A line of the named file, or else of the current one.
pub struct Line {
    pub file: Option<String>,
    pub number: u32,
}

/// A variable, or the elements of it that have these first indices.
#[derive(Clone)]
pub struct Selection {
    pub name: String,
    pub indices: Vec<u32>,
}

/// Why a command cannot be carried out.
pub type Reply<T> = Result<T, String>;

struct Form {
    name: &'static str,
    argument: &'static str,
    meaning: &'static str,
    parse: fn(Option<&str>) -> Option<Command>,
}

const fn form(
    name: &'static str,
    argument: &'static str,
    meaning: &'static str,
    parse: fn(Option<&str>) -> Option<Command>,
) -> Form {
    Form { name, argument, meaning, parse }
}

/// The start of a name stands for the first command that has it.
const FORMS: &[Form] = &[
    form("step", "[N]", "run one instruction, or N", |it| count(it).map(Command::Step)),
    form("next", "[N]", "run to the next source line, N times", |it| count(it).map(Command::Next)),
    form("continue", "", "run to a breakpoint, a watched change or the end", |it| {
        it.is_none().then_some(Command::Continue)
    }),
    form("finish", "", "as `continue`, but stop when this launch ends", |it| {
        it.is_none().then_some(Command::Finish)
    }),
    form("break", "[[FILE:]LINE]", "stop on coming to a line; alone, list all stops", |it| {
        optional(it, line).map(Command::Break)
    }),
    form("watch", "NAME[I]…", "stop when the chip changes a variable or a part of it", |it| {
        selection(it?).map(Command::Watch)
    }),
    form("delete", "[N]", "remove breakpoint or watch N, or all", |it| {
        optional(it, number).map(Command::Delete)
    }),
    form("print", "[NAME[I]…]", "show a variable or a part of it, or the start of each", |it| {
        optional(it, selection).map(Command::Print)
    }),
    form(
        "registers",
        "[PE[-PE]]",
        "show registers and flags, of the first 8 PEs in use or these",
        |it| optional(it, range).map(Command::Registers),
    ),
    form("pes", "", "show every PE's freeze state and flags", |it| {
        it.is_none().then_some(Command::Pes)
    }),
    form("list", "[[FILE:]LINE]", "show the source around here, or there", |it| {
        optional(it, line).map(Command::List)
    }),
    form("assembly", "[N]", "show the code around here, or around instruction N", |it| {
        optional(it, number).map(Command::Assembly)
    }),
    form("help", "", "show this", |_| Some(Command::Help)),
    form("quit", "", "end the session, as the end of input does", |it| {
        it.is_none().then_some(Command::Quit)
    }),
];

/// A line with only space or a `#` comment holds no command.
pub fn parse(text: &str) -> Reply<Option<Command>> {
    let text = text.split('#').next().unwrap_or_default().trim();
    if text.is_empty() {
        return Ok(None);
    }
    let (word, argument) = match text.split_once(char::is_whitespace) {
        Some((word, argument)) => (word, Some(argument.trim())),
        None => (text, None),
    };
    let form = FORMS.iter().find(|form| form.name.starts_with(word));
    let form = form.ok_or_else(|| {
        format!("there is no command `{}`; `help` lists them", word.escape_debug())
    })?;
    (form.parse)(argument).map(Some).ok_or_else(|| format!("the form is `{}`", form.syntax()))
}

pub fn help() -> String {
    let lines = FORMS.iter().map(|form| format!("{:<22}{}\n", form.syntax(), form.meaning));
    lines.collect::<String>() + "The start of a command will do: `s` is `step`.\n"
}

impl Form {
    fn syntax(&self) -> String {
        format!("{} {}", self.name, self.argument).trim_end().to_owned()
    }
}

impl Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.indices.iter().try_for_each(|index| write!(f, "[{index}]"))
    }
}

fn optional<T>(text: Option<&str>, parse: fn(&str) -> Option<T>) -> Option<Option<T>> {
    text.map_or(Some(None), |text| parse(text).map(Some))
}

fn number<T: FromStr>(text: &str) -> Option<T> {
    text.trim().parse().ok()
}

fn count(text: Option<&str>) -> Option<u64> {
    text.map_or(Some(1), number).filter(|&count| count > 0)
}

fn range(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(number(first)?..=number(last)?).filter(|range| !range.is_empty())
}

fn line(text: &str) -> Option<Line> {
    let (file, line) =
        text.rsplit_once(':').map_or((None, text), |(file, line)| (Some(file), line));
    Some(Line { file: file.map(str::to_owned), number: number(line)? })
}

fn selection(text: &str) -> Option<Selection> {
    let mut parts = text.split('[');
    let name = parts.next()?.trim().to_owned();
    let indices = parts.map(|part| number(part.trim_end().strip_suffix(']')?));
    Some(Selection { indices: indices.collect::<Option<_>>()?, name })
}
