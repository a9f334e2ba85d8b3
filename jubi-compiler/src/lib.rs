//! Compiles kernel IR to UbiChip assembly, and says what the host must do around a launch.
//!
//! ```text
//! kernel ─ leeway ─ share ─ survey ─ layout ─ lower ─ passes ─ emit ─ assembly
//!                                       └─────────────────────────── envelope
//! ```
//!
//! | Stage | Its job |
//! | --- | --- |
//! | `leeway` | folds and packs the arrays that the host lets it, and takes known elements for constants |
//! | `share` | gives each of several chips a range of iterations, and the rows that they own |
//! | `survey` | finds the values that the sequencer can hold |
//! | `layout` | gives the data its variables, and each load its way to them |
//! | `lower`, `words` | turn constructs into freezes, and values into words in virtual registers |
//! | `passes` | remove idle code, levels and counters, schedule, allocate registers, and fit the freeze stack |
//! | `emit` | routes operands through the accumulator |

mod code;
mod emit;
mod envelope;
mod layout;
mod leeway;
mod limits;
mod listing;
mod lower;
mod passes;
mod share;
mod survey;
mod warnings;
mod words;

use jubi_ir::{Const, Diagnostic, Kernel, Operand, OptLevel, prepare_for_slow_memory};
use ubi_asm::Chip;

pub use envelope::{Envelope, Gather, Location, Route, VariableId};
use layout::Layout;
pub use leeway::Leeway;
pub use limits::check_integers_only;
pub use listing::Compiled;
use share::Part;
pub use share::{Holding, Sharing, Window};
pub use survey::Slice;
use survey::Survey;

/// Compiles a kernel whose count and extents are constants.
pub fn compile(kernel: &Kernel, chip: &Chip, level: OptLevel) -> Result<Compiled, Vec<Diagnostic>> {
    compile_with(kernel, &[], &Leeway::default(), chip, 1, level)
}

/// Compiles a kernel whose count and first extents may be uniforms, for all the launches in which
/// they are at most their entries in `bounds`, which has one for each uniform. Each of `chips`
/// runs the code on a share of the iterations. The envelope says how much of the leeway is taken.
pub fn compile_with(
    kernel: &Kernel,
    bounds: &[Const],
    leeway: &Leeway,
    chip: &Chip,
    chips: u32,
    level: OptLevel,
) -> Result<Compiled, Vec<Diagnostic>> {
    check_integers_only(kernel)?;
    // What holds for the longest launch holds for a shorter one, which runs only some iterations.
    let iterations = kernel.size(kernel.count, bounds) as u32;
    let longest = Kernel { count: Operand::int(iterations as i32), ..kernel.clone() };
    let mut whole = prepare_for_slow_memory(&longest, level);
    let may_block = chips == 1 && kernel.count == longest.count;
    let (packing, taken) = match level {
        OptLevel::O0 => Default::default(),
        OptLevel::O2 => leeway.arrange(&longest, &mut whole, chip, may_block),
    };
    let count = if may_block { whole.kernel.count } else { kernel.count };
    let Part { prepared, count, bounds, sharing } = share::share(whole, count, bounds, chips);
    let kernel = &prepared.kernel;

    let survey = Survey::new(&prepared, &bounds);
    let envelope = Envelope { sharing, packing, taken, ..Envelope::default() };
    let mut layout = Layout::new(&survey, chip, count, envelope, leeway, level);
    let (mut code, sites, costly) = lower::lower(&survey, &layout, count, chip, level);
    layout.envelope.sites = sites;
    let allocation = passes::run(&mut code, chip, &layout, level);
    let items = emit::emit(&code, &allocation, &mut layout, level);
    limits::check_fit(kernel, &layout, chip)?;
    let warnings = match level {
        OptLevel::O0 => Vec::new(),
        OptLevel::O2 => warnings::warnings(&costly, &code, chip),
    };
    Ok(Compiled::new(kernel, layout, items, warnings))
}
