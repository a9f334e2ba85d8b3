//! A progress bar for long runs, which shares the terminal with what the program prints.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A run that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Progress(Mutex<State>);

#[derive(Default)]
struct State {
    /// Done and total, if the program reports them.
    reported: Option<(u64, u64)>,
    bar: Option<ProgressBar>,
    /// The bar would draw over a line that the program has not finished.
    mid_line: bool,
}

/// One of the program's output streams.
pub struct Stream<'a, W>(&'a Progress, W);

impl Progress {
    /// Shows the bar while `work` runs, if standard error is a terminal.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        if !io::stderr().is_terminal() {
            return work();
        }
        let (running, finished) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let start = Instant::now();
                while finished.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
                    if start.elapsed() > PATIENCE {
                        self.state().draw(start.elapsed());
                    }
                }
                self.state().bar = None;
            });
            let _running = running;
            work()
        })
    }

    pub fn report(&self, done: u64, total: u64) {
        self.state().reported = Some((done, total));
    }

    pub fn beside<W: Write>(&self, stream: W) -> Stream<'_, W> {
        Stream(self, stream)
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().expect("drawing does not panic")
    }
}

impl State {
    fn draw(&mut self, elapsed: Duration) {
        if self.mid_line {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            ProgressBar::no_length().with_elapsed(elapsed).with_finish(ProgressFinish::AndClear)
        });
        let template = match self.reported {
            Some(_) => "{elapsed} [{bar:40}] {human_pos}/{human_len}, {eta} left",
            None => "{spinner} running for {elapsed}",
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        bar.set_style(style.progress_chars("=> "));
        let (done, total) = self.reported.unwrap_or_default();
        bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
    }
}

impl<W: Write> Write for Stream<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.0.state();
        state.bar = None;
        state.mid_line = bytes.last().map_or(state.mid_line, |&last| last != b'\n');
        self.1.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}
