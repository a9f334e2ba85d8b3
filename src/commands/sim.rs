use std::time::Instant;

use crate::cli::Sim;
use crate::files::{Files, print};
use crate::results::Claims;
use crate::routine::{Built, Routine};
use crate::statistics::Measurements;
use crate::waveform::Waveform;
use crate::{Result, artefacts};

pub fn sim(files: &mut Files, args: &Sim) -> Result<()> {
    let start = Instant::now();
    let chip = artefacts::chip(files, &args.target.chip)?;
    let routine = Routine::read(files, &args.file, &args.npe, args.target.chip.chip.is_some())?;
    let built = routine.build(files, &chip, args.target.level)?;
    let Built { executable, compiled } = &built;
    if let Some(compiled) = compiled {
        let legend: Vec<String> =
            compiled.source_names().map(|(symbol, name)| format!("{symbol} is {name}")).collect();
        eprintln!("{}", legend.join(", "));
    }
    let paths = args.vcd.iter().chain(&args.measure.stats);
    let _claims = Claims::new(&args.measure.overwrite).files(files, paths)?;
    let mut machine = built.machine(&args.measure.limit);
    let compile_s = start.elapsed().as_secs_f64();
    let outcome = match &args.vcd {
        None => built.run(&mut machine, None),
        Some(path) => {
            let mut waveform = Waveform::new(executable);
            let outcome = built.run(&mut machine, Some(&mut |machine, _| waveform.sample(machine)));
            waveform.save(files, path)?;
            outcome
        }
    };
    let run_s = start.elapsed().as_secs_f64() - compile_s;

    let figures = &baf_runtime::chip_statistics(machine.chip(), machine.counters());
    let measured = Measurements { compile_s, run_s, figures, chip: machine.chip() };
    measured.save(files, args.measure.stats.as_deref())?;
    outcome?;
    print(&machine.show(executable))?;
    eprintln!("{}", measured.summary());
    Ok(())
}
