use std::time::Instant;

use crate::cli::Sim;
use crate::files::{Files, print};
use crate::routine::{Built, Routine};
use crate::statistics::Measurements;
use crate::waveform::Waveform;
use crate::{Failure, Result, artefacts};

pub fn sim(files: &mut Files, args: &Sim) -> Result<()> {
    let start = Instant::now();
    let chip = artefacts::chip(files, &args.target.chip)?;
    let routine = Routine::read(files, &args.file, &args.npe, args.target.chip.chip.is_some())?;
    let built = routine.build(files, &chip, args.target.level)?;
    let Built { executable, source_names } = &built;
    if !source_names.is_empty() {
        let legend: Vec<String> =
            source_names.iter().map(|(symbol, name)| format!("{symbol} is {name}")).collect();
        eprintln!("{}", legend.join(", "));
    }
    let mut machine = built.machine(&args.measure.limit);
    let compile_s = start.elapsed().as_secs_f64();
    let outcome = match &args.vcd {
        None => machine.launch_to_lowest_fault(executable),
        Some(path) => {
            let mut waveform = Waveform::new(executable);
            let outcome =
                built.run_observed(&mut machine, &mut |machine, _| waveform.sample(machine));
            waveform.save(files, path)?;
            outcome
        }
    };
    let run_s = start.elapsed().as_secs_f64() - compile_s;

    let figures = &baf_runtime::chip_statistics(machine.chip(), machine.counters());
    let measured = Measurements { compile_s, run_s, figures, chip: machine.chip() };
    measured.save(files, args.measure.stats.as_deref())?;
    outcome.map_err(Failure::plain)?;
    print(&machine.show(executable))?;
    eprintln!("{}", measured.summary());
    Ok(())
}
