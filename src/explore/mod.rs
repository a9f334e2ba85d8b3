//! `jubic explore`: runs one program on a grid of chips, and compares their results and times.

mod grid;
mod plot;
mod report;
mod trial;

use crate::batch::in_parallel;
use crate::cli::Explore;
use crate::files::{Files, print};
use crate::results::Claims;
use crate::routine::{Form, Routine};
use crate::subject::{Subject, refuse_several_chips};
use crate::{Failure, Result, artefacts};
use grid::Grid;
use report::Report;
use trial::Trial;

pub fn explore(files: &mut Files, args: &Explore) -> Result<()> {
    let chip = artefacts::chip(files, &args.subject.target.chip)?;
    let grid = Grid::new(chip, args.subject.execution.chips().count, &args.vary)?;
    let subject = Subject::read(files, &args.subject)?;
    if let Subject::Routine(Routine { name, form }) = &subject {
        grid.designs.iter().try_for_each(|design| refuse_several_chips(design.chips))?;
        if let Form::Binary { .. } = form {
            return Err(Failure::Usage(format!(
                "`{name}` was built for one chip; explore its `.ubi` or `.asm` source"
            )));
        }
    }
    let paths = ["explore.csv", "explore.svg"].map(|name| args.out.join(name));
    let _claims = Claims::new(&args.overwrite).files(files, &paths)?;
    let trials = in_parallel(&grid.designs, args.subject.execution.threads(), |design| {
        Trial::of(files, args, &subject, design)
    });
    let Some(first) = trials.iter().position(|trial| trial.run().is_some()) else {
        eprintln!("no chip could run it; with {}:", grid.name(&grid.designs[0]));
        return conclude(trials.into_iter().next());
    };

    let report = Report::new(&grid, &trials, first);
    print(&report.table())?;
    eprintln!("{}", report.area_caveat());
    let title = args.subject.program.files[0].file_name().unwrap_or_default().to_string_lossy();
    for (path, text) in paths.iter().zip([report.csv(), plot::svg(&title, &report).into()]) {
        files.write(path, text)?;
        eprintln!("wrote {}", path.display());
    }
    report.check_agreement()?;
    conclude(trials.into_iter().nth(first))
}

/// Ends as a trial that speaks for all of them did.
fn conclude(trial: Option<Trial>) -> Result<()> {
    match trial.expect("a grid has a chip") {
        Trial::Ran(run) => run.ending.inspect_err(|_| eprint!("{}", run.stderr)),
        Trial::Unfit { reasons, .. } => Err(Failure::Invalid(reasons)),
    }
}
