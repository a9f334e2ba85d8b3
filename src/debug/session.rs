//! When the chip stops, and what is said while it stands.

use std::io::{self, BufRead, BufReader, IsTerminal, Read, Stdin};

use baf_runtime::input::TextStream;
use ubi_asm::Kind;

use super::command::{self, Command, Line, Reply, Selection};
use super::points::{Point, Points};
use super::view::View;
use crate::files::print;

const LONGEST_COMMAND: u64 = 8192;

/// Whether other launches, with other code and variables, may follow this one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Routine,
    Program,
}

/// What the chip runs until, if no breakpoint or watch stops it sooner.
#[derive(Clone, Copy)]
enum Goal {
    Instructions(u64),
    Lines(u64),
    EndOfLaunch,
    EndOfRun,
}

enum Response {
    Text(String),
    Run(Goal),
    Quit,
}

pub struct Session {
    commands: BufReader<TextStream<BufReader<Stdin>>>,
    scope: Scope,
    goal: Goal,
    points: Points,
    has_faulted: bool,
}

impl Session {
    pub fn new(scope: Scope) -> Session {
        Session {
            commands: BufReader::new(TextStream::new(BufReader::new(io::stdin()))),
            scope,
            goal: Goal::Instructions(1),
            points: Points::default(),
            has_faulted: false,
        }
    }

    /// Is told of a launch's start, and then of each instruction. Returns when the chip may go on.
    pub fn observe(&mut self, view: &View) {
        let (position, places) = (view.position(), &view.code.places);
        let is_new_line = |&next: &usize| {
            view.executed
                .is_none_or(|last| next <= last.position || places[next] != places[last.position])
        };
        let entered = position.filter(is_new_line).map(|next| &places[next]);
        if view.executed.is_none() {
            self.points.start_launch(view);
        }
        let mut reasons = self.points.hits(view, entered);
        let has_ended = position.is_none();
        if has_ended && self.scope == Scope::Routine {
            return say(&reasons);
        }
        let fault =
            view.executed.filter(|last| has_ended && last.op.info().operands == [Kind::Code]);
        if let Some(fault) = fault.filter(|_| !self.has_faulted) {
            reasons += &format!("a PE has raised a fault, at {}\n", places[fault.position]);
            self.has_faulted = true;
        }
        if self.goal.advance(entered.is_some(), has_ended) || !reasons.is_empty() {
            say(&(reasons + &view.whereabouts()));
            self.goal = self.converse(view).unwrap_or_else(|| self.leave());
        }
    }

    /// Lets the user look at a routine that has ended.
    pub fn conclude(&mut self, view: &View) {
        say(&view.whereabouts());
        while self.converse(view).is_some() {
            complain("there is nothing left to run");
        }
    }

    /// A launch cannot be abandoned, and a session has nothing to save, so the process ends here.
    /// After a fault the run is about to end anyway, and is left to report it.
    fn leave(&mut self) -> Goal {
        if !self.has_faulted {
            std::process::exit(0);
        }
        self.points = Points::default();
        Goal::EndOfRun
    }

    /// Carries out commands until one runs the chip or ends the session.
    fn converse(&mut self, view: &View) -> Option<Goal> {
        loop {
            let command = command::parse(&read_line(&mut self.commands)?);
            match command.and_then(|it| it.map(|command| self.obey(view, command)).transpose()) {
                Ok(None) => {}
                Ok(Some(Response::Text(text))) => say(&text),
                Ok(Some(Response::Run(goal))) => return Some(goal),
                Ok(Some(Response::Quit)) => return None,
                Err(message) => complain(&message),
            }
        }
    }

    fn obey(&mut self, view: &View, command: Command) -> Reply<Response> {
        Ok(Response::Text(match command {
            Command::Step(count) => return Ok(Response::Run(Goal::Instructions(count))),
            Command::Next(count) => return Ok(Response::Run(Goal::Lines(count))),
            Command::Continue => return Ok(Response::Run(Goal::EndOfRun)),
            Command::Finish => return Ok(Response::Run(Goal::EndOfLaunch)),
            Command::Quit => return Ok(Response::Quit),
            Command::Break(None) => self.points.list(),
            Command::Break(Some(line)) => self.add_breakpoint(view, &line)?,
            Command::Watch(selection) => self.add_watch(view, selection)?,
            Command::Delete(number) => self.points.delete(number).map(|()| String::new())?,
            Command::Print(None) => view.variables(),
            Command::Print(Some(selection)) => view.value(&selection)?,
            Command::Registers(pes) => view.registers(pes)?,
            Command::Pes => view.pes(),
            Command::List(line) => view.source(line.as_ref())?,
            Command::Assembly(position) => view.assembly(position)?,
            Command::Help => command::help(),
        }))
    }

    fn add_breakpoint(&mut self, view: &View, line: &Line) -> Reply<String> {
        let place = view.resolve(line)?;
        let later =
            view.code.places.iter().filter(|it| it.file == place.file && it.line >= place.line);
        let problem = match later.min() {
            Some(found) if *found == place => None,
            Some(next) => {
                Some(format!("{place} has no code here; the next line with some is {}", next.line))
            }
            None if view.listing.text(&place).is_none() => {
                return Err(format!("there is no line {place}"));
            }
            None => Some(format!("{place} has no code here")),
        };
        self.add(view, Point::Break(place), problem)
    }

    fn add_watch(&mut self, view: &View, selection: Selection) -> Reply<String> {
        let problem = view.locate(&selection).err();
        self.add(view, Point::Watch(selection, Vec::new()), problem)
    }

    /// A stop that means nothing in this launch may yet mean something in a later one.
    fn add(&mut self, view: &View, point: Point, problem: Option<String>) -> Reply<String> {
        match (problem, self.scope) {
            (Some(problem), Scope::Routine) => return Err(problem),
            (Some(problem), Scope::Program) => {
                eprintln!("warning: kept for later launches, but {problem}")
            }
            (None, _) => {}
        }
        Ok(self.points.add(point, view))
    }
}

impl Goal {
    /// Counts one more event, and says whether that meets the goal.
    fn advance(&mut self, is_new_line: bool, has_ended: bool) -> bool {
        match self {
            Goal::Instructions(left) => *left -= 1,
            Goal::Lines(left) => *left -= u64::from(is_new_line),
            Goal::EndOfLaunch => {}
            Goal::EndOfRun => return false,
        }
        has_ended || matches!(self, Goal::Instructions(0) | Goal::Lines(0))
    }
}

/// Input that cannot be read has ended.
fn read_line(stdin: &mut impl BufRead) -> Option<String> {
    if io::stdin().is_terminal() {
        eprint!("(jubic) ");
    }
    let mut line = Vec::new();
    let length = stdin.by_ref().take(LONGEST_COMMAND).read_until(b'\n', &mut line).ok()?;
    if length as u64 == LONGEST_COMMAND && !line.ends_with(b"\n") {
        complain(&format!("a command has fewer than {LONGEST_COMMAND} bytes"));
        return stdin.skip_until(b'\n').ok().map(|_| String::new());
    }
    (length > 0).then(|| String::from_utf8_lossy(&line).into_owned())
}

pub fn say(text: &str) {
    if print(text).is_err() {
        complain("standard output cannot be written");
        std::process::exit(1);
    }
}

fn complain(message: &str) {
    eprintln!("error: {message}");
}
