//! Processes that jubic starts of itself, and that never outlive it.

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::thread;

/// This process's own command line, with one more option after the word `subcommand`.
pub fn command(subcommand: &str, option: OsString) -> io::Result<Command> {
    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let position = arguments.iter().position(|argument| argument == subcommand);
    arguments.insert(position.map_or(0, |at| at + 1), option);
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).stdin(Stdio::piped());
    Ok(command)
}

/// In a process that [`command`] has started.
pub fn end_with_parent(tidy: impl FnOnce() + Send + 'static) {
    thread::spawn(|| {
        // Nothing is written to this pipe, which closes when the parent ends.
        _ = io::stdin().read(&mut [0]);
        tidy();
        quit(0);
    });
}

/// Ends the process under its other threads, which `exit`'s handlers could upset.
pub fn quit(status: u8) -> ! {
    // SAFETY: it takes any status, and does not return.
    unsafe { libc::_exit(status.into()) }
}
