//! Each way to an element is taken where it should be, and finds the right one.

use jubi_compiler::{Route, compile};
use jubi_ir::{Const, OptLevel};
use ubi_asm::Chip;

use crate::{LEVELS, check, read};

const DECLARATIONS: &str = "final int NPE = 21;
    in shared int t[64], cube[4][3][5];
    in shared boolean on[37], off[NPE];
    in char from[NPE][4], at[NPE];
    uniform int n;
    int c[NPE], grid[NPE][3][5];
    shared long flat[105];";

/// The gathers over the link and over the spike bus, and whether the sequencer serves anything.
/// Loops are not unrolled at `-O0`, so there each access counts once.
fn routes(statements: &str) -> (usize, usize, bool) {
    routes_at(OptLevel::O0, statements)
}

fn routes_at(level: OptLevel, statements: &str) -> (usize, usize, bool) {
    let (kernel, mut data) = read(&format!("{DECLARATIONS} {{ {statements} }}"));
    let mut rng = fastrand::Rng::with_seed(1);
    for (buffer, values) in kernel.buffers.values().zip(data.buffers.values_mut()) {
        let is_index = ["from", "at"].contains(&buffer.name.as_str());
        let mut draw = || if is_index { rng.i64(0..21) } else { rng.i64(..) };
        if buffer.initial_range.is_none() {
            values.fill_with(|| Const::from_element(buffer.element, draw()).bits());
        }
    }
    data.uniforms.fill(Const::I32(3));
    for (pes, level) in [(8, LEVELS[0]), (8, LEVELS[1]), (100, LEVELS[1])] {
        check(&kernel, &data, &Chip { pes, ..Chip::default() }, level);
    }
    assert_eq!(jubi_ir::interpret(&kernel, &mut data), Ok(()));

    let compiled = compile(&kernel, &Chip::default(), level).unwrap();
    let gathers = &compiled.envelope.gathers;
    let linked = gathers.iter().filter(|gather| matches!(gather.route, Route::Link(_))).count();
    let serves = compiled.assembly(None, None).to_string().contains("rfirst");
    (linked, gathers.len() - linked, serves)
}

#[test]
fn own_and_uniform_elements_need_no_help() {
    let nested = "for (int j = 0; j < n; j++) for (int k = 4; k >= j; k -= 2)
        grid[j][k] += cube[n][j][k] + t[8 * j - k + 4];";
    assert_eq!(routes(nested), (0, 0, false));
    assert_eq!(routes("flat[pe + n] = t[pe + 5];"), (0, 0, false));
}

#[test]
fn indices_that_are_known_before_the_launch_are_gathered() {
    assert_eq!(routes("c = t[pe] + t[at] + t[at];"), (1, 0, false));
    assert_eq!(
        routes("for (int k = -2; k < 3; k++) if (pe + k >= 0) c += t[pe + k];"),
        (1, 0, false)
    );
    assert_eq!(routes("c = t[at == 0 ? n : 60 / at];"), (1, 0, false));
    let nested = "for (int j = 0; j < n; j++) for (int k = 1; k < 5; k++) c ^= cube[at & 3][j][k];";
    assert_eq!(routes(nested), (1, 0, false));
    // Here the counter goes beyond the table that one arm indexes.
    assert_eq!(
        routes("for (int k = 0; k < 7; k++) c += t[k < 4 ? from[k] : k + pe];"),
        (1, 0, false)
    );
}

#[test]
fn flags_behind_fixed_tables_share_the_spike_bus() {
    let both = "for (int s = 0; s < 4; s++) c = 4 * c + (on[from[s] + 9] ? 2 : 0) + (off[from[s]] ? 1 : 0);
        if (on[at]) c = -c;";
    assert_eq!(routes(both), (0, 3, false));
    assert_eq!(routes("if (on[at + n]) c++;"), (1, 0, false));
}

#[test]
fn the_sequencer_serves_the_rest() {
    assert_eq!(routes("c += t[c & 63] + at; c = t[c & 63];"), (0, 0, true));
    assert_eq!(routes("grid[at % 3][at % 5] = t[pe];"), (0, 0, true));
    assert_eq!(routes("flat[3 * pe + 1] -= t[pe];"), (0, 0, true));
    assert_eq!(routes("flat[at] = Math.max(flat[at], (long) t[pe] << 20);"), (0, 0, true));
}

#[test]
fn optimising_finds_rows_and_scans_short_arrays() {
    for statements in [
        "c = t[pe] + t[pe + 1] - (pe > 0 ? t[pe - 1] : 0);",
        "for (int k = -20; k < 20; k++) if (pe + k >= 0) c += t[pe + k];",
        "c = t[(pe + 1) % NPE] - t[Math.max(pe - 2, 0)] + t[pe == 0 ? NPE - 1 : pe - 1];",
        "for (int s = 0; s < 5; s++) flat[5 * pe + s] += t[s];",
        "flat[3 * pe + 1] -= flat[3 * pe];",
        "c = t[c & 15];",
    ] {
        assert_eq!(routes_at(OptLevel::O2, statements), (0, 0, false), "{statements}");
    }
}
