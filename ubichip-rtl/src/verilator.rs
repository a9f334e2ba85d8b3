//! Builds a design into a program with Verilator, once.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use ubi_asm::Chip;

use crate::{Capacity, Design, Error, File, Result, Tool};

const PROGRAM: &str = "Vubichip_probe";

/// Verilator's own library, which is the same for every chip and takes as long as a small one.
const LIBRARY: [&str; 2] = ["verilated.o", "verilated_threads.o"];

/// Lint is off because the probe widens and narrows what it shows.
const VERILATE: &str = "--cc --exe --Mdir . --top-module ubichip_probe --prefix Vubichip_probe \
    -O3 --x-assign fast --x-initial fast --noassert -Wno-fatal -Wno-lint -Wno-style \
    ubichip_probe.v driver.cpp";

#[derive(Clone, Copy, Debug, Hash)]
pub enum Effort {
    /// For a build that is soon ready.
    Quick,
    /// For the fastest simulation.
    Optimised,
}

/// A design that Verilator has built.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) program: PathBuf,
    pub(crate) chip: Chip,
    pub(crate) capacity: Capacity,
}

impl Model {
    /// Calls `announce` first, unless the cache has this build.
    pub fn build(design: &Design, effort: Effort, announce: impl FnOnce()) -> Result<Model> {
        let harness = [
            File::new("ubichip_probe.v", include_str!("../harness/ubichip_probe.v")),
            File::new("driver.cpp", include_str!("../harness/driver.cpp")),
        ];
        let version = Tool::Verilator.run(Path::new("."), ["--version"])?;
        let cache = cache_folder()?.join(digest((version, VERILATE)));
        let program = cache.join(digest((&design.files, &harness, effort)));
        if !program.is_file() {
            fs::create_dir_all(&cache).map_err(Error::file(&cache))?;
            announce();
            let folder = design.unpack(&harness)?;
            compile(design, effort, folder.path(), &cache)?;
            publish(&folder.path().join(PROGRAM), &program)?;
        }
        Ok(Model { program, chip: design.chip.clone(), capacity: design.capacity })
    }
}

fn compile(design: &Design, effort: Effort, folder: &Path, cache: &Path) -> Result<()> {
    // The default of 64 is too little for the `generate` loops of the largest chips.
    let unroll = (design.chip.pes / 4).max(64).to_string();
    let options = VERILATE.split_whitespace().chain(["--unroll-count", &unroll]);
    Tool::Verilator.run(folder, options.chain(design.modules()))?;
    let missing =
        LIBRARY.iter().filter(|name| fs::copy(cache.join(name), folder.join(name)).is_err());
    let missing = Vec::from_iter(missing);
    let optimise = match effort {
        Effort::Quick => "OPT_FAST=-O1",
        Effort::Optimised => "OPT_FAST=-O3 -march=native",
    };
    Tool::Make.run(folder, ["-f", "Vubichip_probe.mk", "VM_PARALLEL_BUILDS=0", optimise])?;
    missing.into_iter().try_for_each(|name| publish(&folder.join(name), &cache.join(name)))
}

/// Copies a file in one step, since another process may be building or running the same.
fn publish(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let draft = NamedTempFile::new_in(to.parent().unwrap_or(to))?.into_temp_path();
        fs::copy(from, &draft)?;
        Ok(draft.persist(to)?)
    };
    copy().map_err(Error::file(to))
}

fn cache_folder() -> Result<PathBuf> {
    let nowhere = || std::io::Error::other("set `XDG_CACHE_HOME` to a folder for the builds");
    let base = dirs::cache_dir().ok_or_else(nowhere).map_err(Error::file(Path::new("~/.cache")))?;
    Ok(base.join("jubic").join("verilator"))
}

fn digest(contents: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
