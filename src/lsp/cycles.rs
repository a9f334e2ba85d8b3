//! A kernel's cycles, for its hover: it is compiled by itself, as `jubic build` does, and simulated.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use baf_runtime::LIBRARY;
use indicatif::HumanCount;
use jubi_ir::{Diagnostic, Kernel, OptLevel, Span};
use ubi_asm::Chip;
use ubichip_sim::FaultKind;

use super::program::Program;
use crate::artefacts::Standalone;
use crate::cli::LimitArg;
use crate::files::Files;
use crate::routine::{Form, Routine};
use crate::statistics::duration;
use crate::{Failure, Result};

/// The longest that a hover waits.
const PATIENCE: Duration = Duration::from_secs(5);

/// The simulation stops here, which takes a fraction of a second on any chip.
const MAX_PE_CYCLES: u64 = 1_000_000_000;

const ASSUMED: &str = "This is one launch, on the values that declarations give, and zeros \
    elsewhere. A length that only a run would show is the trip count. The host link is left out; \
    `jubic profile` measures a real run.";

/// What the command line says about the chip.
pub struct Target {
    pub chip: Chip,
    /// The file that describes it.
    pub description: Option<PathBuf>,
    pub level: OptLevel,
    pub npe: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Subject {
    /// The kernel whose `#jubi` is here.
    Site(Span),
    /// A `.ubi` file.
    File,
}

pub struct Estimator {
    target: Arc<Target>,
    /// One that took too long. It cannot be stopped, so no other starts until it ends.
    overdue: Option<JoinHandle<()>>,
}

impl Estimator {
    pub fn new(target: Arc<Target>) -> Estimator {
        Estimator { target, overdue: None }
    }

    pub fn chip(&self) -> &Chip {
        &self.target.chip
    }

    /// In Markdown.
    pub fn describe(&mut self, program: &Program, subject: Subject) -> String {
        if self.overdue.as_ref().is_none_or(JoinHandle::is_finished) {
            let (sender, estimate) = mpsc::channel();
            let (target, program) = (self.target.clone(), program.clone());
            let worker = super::spawn(move || _ = sender.send(target.describe(&program, subject)));
            match estimate.recv_timeout(PATIENCE) {
                Ok(text) => return text,
                Err(_) => self.overdue = Some(worker),
            }
        }
        "The cycles could not be counted in time. `jubic profile` counts them.".into()
    }
}

impl Target {
    /// The trip count of a kernel whose source does not show one.
    pub fn count(&self) -> u32 {
        self.npe.unwrap_or(self.chip.pes)
    }

    fn describe(&self, program: &Program, subject: Subject) -> String {
        let mut files = program.load();
        let found = match subject {
            Subject::Site(mark) => self.site(&mut files, &program.numbers(), mark),
            Subject::File => self.file(&mut files),
        };
        let (standalone, is_assumed) = match found {
            Ok(found) => found,
            Err(failure) => return format!("**No cycles to show**: {}", explain(failure)),
        };
        let setting = self.setting(trip_count(&standalone.kernel), is_assumed);
        match self.simulate(&files, standalone) {
            Ok(outcome) => format!("{outcome}\n\n{setting}\n\n{ASSUMED}"),
            Err(failure) => {
                format!("**The chip cannot run this**: {}\n\n{setting}", explain(failure))
            }
        }
    }

    fn site(&self, files: &mut Files, numbers: &[usize], mark: Span) -> Result<(Standalone, bool)> {
        let program =
            jubi_splitter::compile(&mut files.sources, numbers, LIBRARY, &Default::default())?;
        let is_marked = |span: Span| span.opening() == mark.opening();
        let (site, _) = (program.sites.iter().find(|(_, site)| is_marked(site.span)))
            .ok_or_else(|| Failure::plain("this loop is no kernel of its own, or it never runs"))?;
        self.sized(|count| {
            let preview = jubi_ir::Forecast::of(&program).preview(site, count as usize)?;
            Ok(Standalone { kernel: preview.kernel, data: preview.data })
        })
    }

    fn file(&self, files: &mut Files) -> Result<(Standalone, bool)> {
        self.sized(|count| {
            let (kernel, data) =
                jubi_splitter::ubi::read(&mut files.sources, 0, LIBRARY, Some(count))?;
            Ok(Standalone { kernel, data })
        })
    }

    /// Also says whether the trip count was assumed, which it was if it follows the assumption.
    fn sized(
        &self,
        mut kernel: impl FnMut(u32) -> Result<Standalone>,
    ) -> Result<(Standalone, bool)> {
        let (count, standalone) = (self.count(), kernel(self.count())?);
        let is_assumed = trip_count(&standalone.kernel) == count
            && kernel(count % 2 + 1).is_ok_and(|other| trip_count(&other.kernel) != count);
        Ok((standalone, is_assumed))
    }

    fn simulate(&self, files: &Files, standalone: Standalone) -> Result<String> {
        let routine =
            Routine { name: standalone.kernel.name.clone(), form: Form::Kernel(standalone.into()) };
        let built = routine.build(files, &self.chip, self.level)?;
        let limit = MAX_PE_CYCLES / u64::from(self.chip.pes.max(100));
        let mut machine = built.machine(&LimitArg { max_cycles: Some(limit) });
        let (outcome, counters) = (built.run(&mut machine, None), machine.counters());
        Ok(match outcome {
            Ok(()) => format!(
                "**{} cycles** on the chip ({}), of which {} on memory",
                HumanCount(counters.cycles),
                duration(self.chip.seconds(counters.cycles)),
                HumanCount(counters.memory_cycles),
            ),
            Err(stop) if matches!(stop.fault.kind, FaultKind::CycleLimit) => {
                format!("**Over {} cycles** on the chip, where counting stops", HumanCount(limit))
            }
            Err(stop) => format!(
                "**It fits the chip**, but on the data assumed it ends in a fault: {}",
                stop.to_diagnostic().message
            ),
        })
    }

    fn setting(&self, count: u32, is_assumed: bool) -> String {
        let Chip { pes, clock_mhz, .. } = self.chip;
        let chip = self.description.as_ref().map(|path| format!("`{}`", path.display()));
        let chip = chip.unwrap_or_else(|| "the default".into());
        let origin = match is_assumed {
            true => "assumed, since only a run would show it",
            false => "from the source",
        };
        format!(
            "- Chip: {chip}, with {pes} PEs at {clock_mhz} MHz; compiled with `-{:?}`\n- Trip count: {}, {origin}",
            self.level,
            HumanCount(count.into()),
        )
    }
}

fn trip_count(kernel: &Kernel) -> u32 {
    kernel.size(kernel.count, &[]) as u32
}

/// Its first diagnostic, with the remedy.
fn explain(failure: Failure) -> String {
    let Failure::Invalid(diagnostics) = failure else { return "it does not compile".into() };
    let spell = |Diagnostic { code, message, notes, .. }: Diagnostic| {
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        [vec![format!("{message}{code}")], notes].concat().join("\n\n")
    };
    diagnostics.into_iter().next().map(spell).unwrap_or_default()
}
