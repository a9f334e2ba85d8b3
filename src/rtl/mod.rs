//! `jubic rtl`: writes the chip as Verilog, and synthesises it.

mod verify;

use indicatif::HumanCount;
use ubichip_rtl::{Capacity, Cells, Design, Fpga, Synthesis, Tool, test_bench};

use crate::cli::Rtl;
use crate::files::{Files, Kind, print};
use crate::products::{self, Product};
use crate::routine::{Built, Routine};
use crate::{Failure, Result, artefacts};
pub use verify::verify;

impl From<ubichip_rtl::Error> for Failure {
    fn from(error: ubichip_rtl::Error) -> Failure {
        Failure::plain(error)
    }
}

pub fn write(files: &mut Files, args: &Rtl) -> Result<()> {
    let chip = artefacts::chip(files, &args.target.chip)?;
    let built = program(files, args, &chip)?;
    let design = match &built {
        None => Design::new(&chip, Capacity::of(&chip)),
        Some(Built { executable, .. }) => {
            let chip = executable.image().chip();
            Design::new(chip, Capacity::of(chip).grown_for(executable)?)
        }
    };
    if let Some(folder) = &args.output {
        let bench = built.map(|built| test_bench(&built.executable, built.machine(&args.limit)));
        let bench = bench.transpose().map_err(Failure::plain)?.unwrap_or_default();
        let all = design.files.iter().chain(&bench);
        let all = Vec::from_iter(all.map(|file| Product::new(file.name, file.text.as_bytes())));
        products::write(files, folder, &all, &args.overwrite)?;
        eprintln!("wrote {} files to {}", all.len(), folder.display());
        if !bench.is_empty() {
            eprintln!("in that folder, `iverilog -o bench *.v && vvp bench` runs the test bench");
        }
    }
    if args.synth { synthesise(&design) } else { Ok(()) }
}

fn program(files: &mut Files, args: &Rtl, chip: &ubi_asm::Chip) -> Result<Option<Built>> {
    let Some(path) = &args.file else { return Ok(None) };
    if Kind::of(path) == Kind::Jubi {
        return Err(Failure::Usage(format!(
            "`{}` is not a `.ubi`, `.asm` or `.hw` file; `jubic build` makes those of a program, and `--chip` takes a chip description",
            path.display()
        )));
    }
    let routine = Routine::read(files, path, &args.npe, args.target.chip.chip.is_some())?;
    routine.build(files, chip, args.target.level).map(Some)
}

fn synthesise(design: &Design) -> Result<()> {
    Tool::Yosys.command()?;
    eprintln!("synthesising for the Lattice ECP5");
    let synthesis = Synthesis::of(design)?;
    let Cells { luts, flip_flops, block_rams, multipliers } = synthesis.cells;
    let [luts, flip_flops, area] =
        [luts, flip_flops, synthesis.cells.area().round() as u64].map(HumanCount);
    let sram = if synthesis.has_sram { "with" } else { "without" };
    print(&format!(
        "LUTs: {luts}\nflip-flops: {flip_flops}\nblock RAMs of 18 kbit: {block_rams}, {sram} the SRAM\n\
         multipliers: {multipliers}\narea: {area}\n"
    ))?;
    match (Fpga::holding(synthesis.cells), Tool::Nextpnr.command()) {
        (None, _) => eprintln!("no clock rate: the {} is too small", Fpga::LARGEST.name),
        (_, Err(missing)) => eprintln!("no clock rate: {missing}"),
        (Some(fpga), Ok(_)) => {
            eprintln!("placing and routing");
            let placed = synthesis.place(fpga, design.chip.clock_mhz)?;
            let [used, all] = [placed.luts, fpga.cells.luts].map(HumanCount);
            let (name, clock) = (fpga.name, placed.clock_mhz);
            print(&format!("placed: {used} of the {name}'s {all} LUTs\nclock: {clock:.1} MHz\n"))?;
        }
    }
    Ok(())
}
