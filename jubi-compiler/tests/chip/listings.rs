//! Small kernels whose assembly is kept as snapshots, each with its cycles on the default chip.

use jubi_compiler::compile;
use jubi_ir::OptLevel;
use ubi_asm::Chip;

use crate::{check, read};

fn listing(source: &str, chip: &Chip, level: OptLevel) -> String {
    let (kernel, data) = read(source);
    let cycles = check(&kernel, &data, chip, level);
    let assembly = compile(&kernel, chip, level).unwrap().assembly(None, None);
    format!("{}\n\n; {level:?}, {cycles} cycles\n{assembly}", source.trim())
}

macro_rules! listings {
    ($($name:ident $(on { $($key:ident: $value:expr),* })? = $source:literal;)+) => {$(
        #[test]
        fn $name() {
            let chip = Chip { $($($key: $value,)*)? ..Chip::default() };
            insta::assert_snapshot!(listing($source, &chip, OptLevel::O2));
        }
    )+};
}

#[test]
fn the_papers_example_gives_the_papers_listing() {
    let (kernel, data) = read(include_str!("../../../tests/cases/paper/add.ubi"));
    let compiled = compile(&kernel, &Chip::default(), OptLevel::O0).unwrap();
    let listing = compiled.assembly(Some(&data), None).to_string();
    assert_eq!(listing, include_str!("../../../tests/cases/paper/add.asm"));
    let names: Vec<_> = compiled.source_names().map(|(v, name)| format!("{v} {name}")).collect();
    assert_eq!(names, ["v01 a", "v02 b", "v03 c"]);
}

#[test]
fn each_statement_loads_and_stores_at_o0_only() {
    let source = "
final int NPE = 100;
in short a[NPE], b[NPE];
short c[NPE];
c = (short) (a + b);
c ^= a;";
    let listings = crate::LEVELS.map(|level| listing(source, &Chip::default(), level));
    insta::assert_snapshot!(listings.join("\n"));
}

listings! {
    a_condition_freezes = "
final int NPE = 4;
in short a[NPE] = {4,3,1,2}, b[NPE] = {1,2,3,4};
out short c[NPE];
if (a > b) c = (short) (a - b); else c = (short) (b - a);";

    a_divergent_loop_runs_in_passes = "
final int NPE = 250;
out short steps[NPE];
for (int n = pe + 1; n != 1; steps++) n = (n & 1) == 0 ? n >> 1 : 3 * n + 1;";

    a_table_is_walked_by_a_pointer_and_summed_once = "
final int NPE = 100;
in short gain[NPE];
short w[NPE][30];
uniform int total;
for (int s = 0; s < 30; s++) {
    w[s] += gain - (w[s] >> 3);
    total += w[s];
}";

    spikes_travel_on_the_bus = "
final int NPE = 4;
shared boolean fired[NPE] = {true, false, false, true};
byte source[NPE][2] = {{1,2}, {0,3}, {3,3}, {0,1}};
short charge[NPE];
for (int s = 0; s < 2; s++)
    if (fired[source[s]]) charge += 40;";

    a_neighbour_is_loaded_from_further_along = "
final int NPE = 4;
shared short a[NPE] = {5,7,11,13};
out short slope[NPE];
slope = (short) (a[pe] - a[pe == 0 ? NPE - 1 : pe - 1]);";

    a_histogram_is_served_by_the_sequencer = "
final int NPE = 6;
in byte level[NPE] = {1,3,3,0,1,3};
shared short bins[4];
bins[level]++;";

    optional_units_are_used on { multiplier: true, barrel_shifter: true } = "
final int NPE = 2;
in short a[NPE] = {30000,-7}, b[NPE] = {-20000,9};
out short c[NPE];
c = (short) (a * b >> 10);";

    levels_beyond_the_stack_use_a_register on { freeze_depth: 1 } = "
final int NPE = 4;
short a[NPE] = {1,2,3,4};
out short b[NPE], c[NPE];
if (a > 1) {
    if (a < 4) c = a;
    b = a;
}";
}
