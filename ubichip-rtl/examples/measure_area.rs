//! Synthesises the chips of `area.csv`, and writes the results back as they come.
//!
//! With `--new`, only those whose rows have just a role and a chip.

use std::{env, fs};

use ubichip_rtl::{AreaRun, Capacity, Design, Synthesis};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let only_new = env::args().any(|arg| arg == "--new");
    let mut runs = Vec::from_iter(AreaRun::all());
    for at in 0..runs.len() {
        if only_new && runs[at].cells.luts > 0 {
            continue;
        }
        let chip = runs[at].chip();
        runs[at].cells = Synthesis::of(&Design::new(&chip, Capacity::of(&chip)))?.cells;
        println!("{}", runs[at]);
        let rows: String = runs.iter().map(|run| format!("{run}\n")).collect();
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/area.csv");
        fs::write(path, format!("{}\n{rows}", AreaRun::HEADINGS))?;
    }
    Ok(())
}
