//! `jubic profile`: where the chip's cycles go, and how few the memory would allow.

mod floor;
mod meter;
mod report;
mod tally;

use std::collections::BTreeMap;
use std::io;
use std::time::Instant;

use baf_runtime::{Options, Software, Statistics, chip_statistics};
use jubi_ir::host::Program;
use jubi_ir::{OptLevel, Span};
use ubi_asm::Chip;
use ubichip_sim::{Executable, Executed, Machine};

use crate::commands::run::execute;
use crate::files::{Files, print};
use crate::listing::{Listing, Place, read_sources_of};
use crate::results::Claims;
use crate::routine::{Form, Routine};
use crate::statistics::{Measurements, count, save_json};
use crate::subject::{QuietRun, Subject};
use crate::{Failure, Result, artefacts, cli};
use floor::{Floor, Sampler};
use meter::Meter;
use tally::Tally;

struct Profile {
    chip: Chip,
    chips: u32,
    /// The most at any time, on one chip of each Ubidule.
    sram_words: u64,
    kernels: Vec<KernelProfile>,
    figures: Statistics,
    compile_s: f64,
    run_s: f64,
    ending: Result<()>,
}

struct KernelProfile {
    name: String,
    launches: u64,
    /// Those that cost anything.
    lines: BTreeMap<Place, Line>,
    sram_words: u64,
    /// Assembly has no meaning apart from its code, and so no floor.
    floor: Option<Floor>,
}

struct Line {
    text: String,
    tally: Tally,
}

pub fn profile(files: &mut Files, args: &cli::Profile) -> Result<()> {
    let start = Instant::now();
    let chip = artefacts::chip(files, &args.subject.target.chip)?;
    let subject = Subject::read(files, &args.subject)?;
    let claims = Claims::new(&args.measure.overwrite).files(files, &args.measure.stats)?;
    let _claims = claims.folder(args.out.as_deref())?;
    let front_end_s = start.elapsed().as_secs_f64();
    let options = Options { out: args.out.clone(), ..args.subject.options(files) };
    crate::report::begin(files, &args.subject.program, &options)?;
    let mut profile = match &subject {
        Subject::Program(program) => of_program(files, args, program, chip, &options)?,
        Subject::Routine(routine) => of_routine(files, args, routine, &chip)?,
    };
    let compile_s = front_end_s + profile.compile_s;
    let (run_s, figures, chip) = (profile.run_s, &profile.figures, &profile.chip);
    let mut all = Measurements { compile_s, run_s, figures, chip }.to_json();
    profile.kernels.retain(|kernel| !kernel.lines.is_empty());
    all["profile"] = profile.to_json();
    save_json(files, args.measure.stats.as_deref(), &all)?;
    if !profile.kernels.is_empty() {
        print(&profile.to_text())?;
    } else if profile.ending.is_ok() {
        eprintln!("nothing ran on the chip; only a `#jubi` kernel does");
    }
    let (mode, figures) = (cli::Mode::Hybrid, &profile.figures);
    crate::report::Subject { options: &options, mode, figures, profile: Some(&all["profile"]) }
        .end(files, profile.ending)
}

fn of_program(
    files: &Files,
    args: &cli::Profile,
    program: &Program,
    chip: Chip,
    options: &Options,
) -> Result<Profile> {
    let (level, chips) = (args.subject.target.level, args.subject.execution.chips());
    let mut meter = Meter::new(|watcher| {
        args.subject.fleet(chip.clone(), chips, &args.measure.limit, Some(watcher))
    });
    let cores = &mut Software::new(chips.threads, level);
    let report = execute(files, program, options, Some(&mut meter), cores, io::stderr())?;
    files.warn(meter.warnings());

    let listing = Listing::new(files);
    let kernels = meter.into_accounts().into_iter().map(|(site, account)| {
        let tallies =
            account.tallies(site).map(|(span, tally)| (listing.place(span), tally, String::new()));
        let lines = by_line(&listing, tallies);
        let meter::Account { name, launches, sram_words, .. } = account;
        (site, KernelProfile { name, launches, lines, sram_words, floor: None })
    });
    let mut kernels: BTreeMap<Span, KernelProfile> = kernels.collect();
    // What ended the run on the chip, such as `--max-cycles`, might not end it in software.
    if !matches!(report.outcome, Err(baf_runtime::Failure::Invalid(_))) && !kernels.is_empty() {
        add_floors(files, &args.subject, program, &mut kernels);
    }
    Ok(Profile {
        chip,
        chips: chips.count,
        sram_words: count(&report.statistics, "chip.sram_words").unwrap_or(0),
        kernels: kernels.into_values().collect(),
        figures: report.statistics,
        compile_s: report.compile_s,
        run_s: report.run_s,
        ending: report.outcome.map_err(Failure::from),
    })
}

/// Runs the program again, in software, with no output and no result files.
fn add_floors(
    files: &Files,
    args: &cli::SubjectArgs,
    program: &Program,

    kernels: &mut BTreeMap<Span, KernelProfile>,
) {
    let threads = args.execution.threads();
    let floors = kernels
        .iter()
        .map(|(&site, kernel)| (site, Floor::new(kernel.launches, kernel.tally().active)));
    let mut sampler = Sampler::new(Software::new(threads, OptLevel::O2), floors.collect());
    let (options, stdout, stderr) = (args.options(files), &mut io::sink(), &mut io::sink());
    QuietRun { options, threads, stdout, stderr }.of(files, program, &mut sampler);
    for (kernel, floor) in kernels.values_mut().zip(sampler.floors.into_values()) {
        kernel.floor = floor.is_complete().then_some(floor);
    }
}

fn of_routine(
    files: &mut Files,
    args: &cli::Profile,
    routine: &Routine,
    chip: &Chip,
) -> Result<Profile> {
    let start = Instant::now();
    let built = routine.build(files, chip, args.subject.target.level)?;
    let (executable, image) = (&built.executable, built.executable.image());
    files.warn(built.compiled.iter().flat_map(|compiled| &compiled.warnings));
    read_sources_of(files, image);
    let mut machine = built.machine(&args.measure.limit);
    let code = image.named_code();
    let mut tallies = vec![Tally::default(); code.len()];
    let compile_s = start.elapsed().as_secs_f64();
    let mut count = |_: &Machine, executed: Option<&Executed>| {
        if let Some(executed) = executed {
            tallies[executed.position].count(executed);
        }
    };
    let outcome = built.run(&mut machine, Some(&mut count));
    let run_s = start.elapsed().as_secs_f64() - compile_s;

    let mut launch = Tally::default();
    launch.cycles.link = machine.counters().link_cycles;
    let instructions = Place::all_in(image).zip(tallies).zip(&code);
    let tallies =
        instructions.map(|((place, tally), instruction)| (place, tally, instruction.to_string()));
    let heading = Place { file: String::new(), line: 0 };
    let lines = by_line(
        &Listing::new(files),
        tallies.chain([(heading, launch, "(the launch)".to_owned())]),
    );
    let floor = match &routine.form {
        Form::Kernel(standalone) if outcome.is_ok() => {
            let mut floor = Floor::new(1, 0);
            floor.observe(&standalone.kernel, || standalone.data.clone());
            Some(floor)
        }
        Form::Kernel(_) | Form::Assembly(_) | Form::Binary { .. } => None,
    };
    let (name, sram_words) = (routine.name.clone(), sram_words(executable));
    Ok(Profile {
        chip: image.chip().clone(),
        chips: 1,
        sram_words,
        kernels: vec![KernelProfile { name, launches: 1, lines, sram_words, floor }],
        figures: chip_statistics(image.chip(), machine.counters()),
        compile_s,
        run_s,
        ending: outcome.map_err(Failure::from),
    })
}

/// Each tally comes with what to show if its source is not at hand.
fn by_line(
    listing: &Listing,
    tallies: impl Iterator<Item = (Place, Tally, String)>,
) -> BTreeMap<Place, Line> {
    let mut lines = BTreeMap::new();
    // What only the quicker chips have run took no time, but counts among the instructions.
    let has_run = |tally: &Tally| tally.cycles.total() > 0 || tally.instructions > 0;
    for (place, tally, stand_in) in tallies.filter(|(_, tally, _)| has_run(tally)) {
        let line = lines.entry(place).or_insert_with_key(|place| Line {
            text: listing.text(place).map_or(stand_in, |text| text.trim().to_owned()),
            tally: Tally::default(),
        });
        line.tally += tally;
    }
    lines
}

impl KernelProfile {
    fn tally(&self) -> Tally {
        self.lines.values().map(|line| line.tally).sum()
    }
}

/// What a launch's variables take, on each chip.
fn sram_words(executable: &Executable) -> u64 {
    executable.image().variables().iter().map(|variable| variable.shape.words()).sum()
}
