use std::time::Instant;

use ubi_asm::Image;
use ubichip_sim::{Executable, Machine};

use crate::cli::Sim;
use crate::files::{Files, Kind, print};
use crate::statistics::Measurements;
use crate::{Failure, Result, artefacts};

pub fn sim(files: &mut Files, args: &Sim) -> Result<()> {
    let start = Instant::now();
    let image = load(files, args)?;
    let mut machine = Machine::new(image.chip());
    let executable = Executable::new(image);
    machine.initialise(&executable);
    machine.set_cycle_limit(args.measure.max_cycles.unwrap_or(u64::MAX));
    let compile_s = start.elapsed().as_secs_f64();
    let outcome = machine.launch_to_lowest_fault(&executable);
    let run_s = start.elapsed().as_secs_f64() - compile_s;

    let figures = &baf_runtime::chip_statistics(machine.chip(), machine.counters());
    let measured = Measurements { compile_s, run_s, figures, chip: machine.chip() };
    measured.save(files, args.measure.stats.as_deref())?;
    outcome.map_err(Failure::plain)?;
    print(&machine.show(&executable))?;
    eprintln!("{}", measured.summary());
    Ok(())
}

fn load(files: &mut Files, args: &Sim) -> Result<Image> {
    let chip = artefacts::chip(files, &args.target.chip)?;
    let name = args.file.display();
    match Kind::of(&args.file) {
        Kind::Jubi => Err(Failure::Usage(format!(
            "`{name}` is not a `.ubi`, `.asm` or `.hw` file; `jubic run --mode hybrid` runs a whole program on the chip"
        ))),
        Kind::Assembly => artefacts::assemble(files, &args.file, &chip),
        Kind::Binary => {
            let image = artefacts::binary(files, &args.file)?;
            if args.target.chip.chip.is_some() && *image.chip() != chip {
                return Err(Failure::plain(format!(
                    "`{name}` was built for another chip; build it again with this `--chip`"
                )));
            }
            Ok(image)
        }
        Kind::Ubi => {
            let standalone = artefacts::ubi(files, &args.file, &args.npe)?;
            let compiled = standalone.compile(&chip, args.target.level)?;
            let legend: Vec<String> = compiled
                .source_names()
                .map(|(symbol, name)| format!("{symbol} is {name}"))
                .collect();
            eprintln!("{}", legend.join(", "));
            Ok(compiled
                .assembly(Some(&standalone.data), Some(&files.sources))
                .assemble(&name.to_string(), &chip)?)
        }
    }
}
