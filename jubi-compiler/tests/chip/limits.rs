//! Kernels at and beyond the limits of the default chip, and the order of faults.

use jubi_compiler::{Route, compile};
use jubi_ir::{FaultKind, OptLevel, interpret};
use ubi_asm::Chip;

use crate::{LEVELS, check, read};

fn check_everywhere(source: &str) {
    let (kernel, data) = read(source);
    for level in LEVELS {
        check(&kernel, &data, &Chip::default(), level);
        check(&kernel, &data, &Chip { registers: 4, freeze_depth: 2, ..Chip::default() }, level);
    }
}

fn refusal(source: &str) -> String {
    let errors = compile(&read(source).0, &Chip::default(), OptLevel::O2).unwrap_err();
    let lines =
        errors.iter().map(|error| format!("{}: {}", error.code.as_ref().unwrap(), error.message));
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn floats_are_refused_by_name() {
    assert_eq!(
        refusal("final int NPE = 4; float x[NPE]; x += 1;"),
        "J0401: the UbiChip has no floating point, and `x` holds `float`s"
    );
    assert_eq!(
        refusal("final int NPE = 4; int x[NPE]; x = (int) (x * 0.5);"),
        "J0401: the UbiChip has no floating point, and this kernel computes with a `double`"
    );
}

#[test]
fn data_may_fill_the_sram_but_not_pass_it() {
    let source = |columns| {
        format!("final int NPE = 1024; short w[NPE][{columns}]; in short x[NPE]; w[0] = x;")
    };
    assert!(compile(&read(&source(2047)).0, &Chip::default(), OptLevel::O2).is_ok());
    assert_eq!(
        refusal(&source(2048)),
        "J0402: this kernel needs 4098 KiB of SRAM, and the chip has 4096 KiB"
    );
}

#[test]
fn flags_are_gathered_once_their_listeners_do_not_fit() {
    let (kernel, mut data) = read(
        "final int NPE = 130; in shared boolean on[NPE]; in short from[NPE][3]; short sum[NPE];
        for (int s = 0; s < 3; s++) if (on[from[s]]) sum += s + 1;",
    );
    for (values, modulus) in data.buffers.values_mut().zip([2, 130]) {
        values.iter_mut().zip(0..).for_each(|(value, n)| *value = n * n / 3 % modulus);
    }
    for (listeners, on_bus) in [(390, true), (389, false)] {
        let chip = Chip { listeners, ..Chip::default() };
        let gathers = compile(&kernel, &chip, OptLevel::O2).unwrap().envelope.gathers;
        assert_eq!(gathers.iter().all(|it| matches!(it.route, Route::Spikes { .. })), on_bus);
        check(&kernel, &data, &chip, OptLevel::O2);
    }
}

#[test]
fn conditions_and_loops_nest_deeper_than_the_stack_and_the_counters() {
    let mut body = "a += 7;".to_owned();
    for depth in 0..12 {
        body = format!(
            "loop{depth}: for (int k{depth} = 0; k{depth} < 1 + {depth} % 2; k{depth}++) {{
                if ((pe + a) % 29 != {depth}) {{ {body} a ^= k{depth}; }} else a -= {depth};
                if (a % 64 == {depth}) continue loop11;
                if (a % 51 == 50 - {depth}) break loop{};
            }}",
            (depth + 2).min(11)
        );
    }
    check_everywhere(&format!("final int NPE = 60; short a[NPE]; {body}"));
}

#[test]
fn more_values_may_be_live_than_there_are_registers() {
    let each = |line: fn(usize) -> String| (0..30).map(line).collect::<String>();
    let start = each(|n| format!("long x{n} = a * {n} + pe;"));
    let mix = each(|n| format!("x{n} += x{} >> 3;", (n + 7) % 30));
    let end = each(|n| format!("a ^= x{n};"));
    check_everywhere(&format!(
        "final int NPE = 3; long a[NPE] = {{-5, 1L << 50, 77}};
        {start} for (int k = 0; k <= pe; k++) {{ {mix} }} {end}"
    ));
}

#[test]
fn the_lowest_iteration_faults_although_a_higher_one_fails_first() {
    let source = "final int NPE = 300; in shared short t[5]; int a[NPE];
        if (pe == 170 || pe == 250) a = t[a + pe];
        if (pe == 160) a = 1 / a;
        if (pe == 120) a = t[a - 70000];
        if (pe == 220) a = 1 / a;";
    let (kernel, mut data) = read(source);
    let fault = interpret(&kernel, &mut data).unwrap_err();
    assert_eq!(fault.iteration, 120);
    assert_eq!(fault.kind, FaultKind::OutOfBounds { index: -70000, extent: 5 });
    check_everywhere(source);
}

#[test]
fn indices_and_counts_may_need_two_words() {
    check_everywhere(
        "final int NPE = 66000; shared int t[70000]; uniform long sum; in int a[NPE];
        if (pe % 997 == 0 || pe > 65990) t[a + pe + 3999] += pe;
        sum += pe;",
    );
}
