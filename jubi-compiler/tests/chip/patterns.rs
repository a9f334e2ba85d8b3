//! The shapes of code that `-O2` treats specially, with random constants and on random chips.
//! Random kernels seldom have them.

use fastrand::Rng;
use jubi_compiler::compile;
use jubi_ir::{Const, Data, Kernel, OptLevel};
use ubi_asm::Chip;

use crate::random::{chip, seeds};
use crate::{check, read};

const DECLARATIONS: &str = "final int NPE = 21;
    in shared int t[40]; in shared short g[23][40];
    in short a[NPE], b[NPE]; in char u[NPE]; in byte y[NPE]; in int n[NPE]; in long wide[NPE];
    in boolean on[NPE];
    short w[NPE][40], r[NPE]; int c[NPE], d[NPE]; long l[NPE]; shared byte flat[126];";

/// `$` and a letter stand for a random constant: see [`constant`].
const PATTERNS: &[&str] = &[
    "c = a * $F + $I >> $S; d = u * $F + $F >> $S; r = (short) (y * $F >> $S); l = a + $F >> $S;",
    "r = Fixed.multiply(a, b); c = Fixed.decay(a, $F >> 1); d = Fixed.round(a * $B, $S);",
    "r = Fixed.add(a, b); c = Fixed.subtract(y, a); d = Fixed.multiplyRandomly(a, b, n);",
    "c = n / $D; d = n % $D; l = wide / $D + wide % $D; r = (short) (a / $D + u % $D);",
    "c = n / $B + (n >>> $S) % $B; l = (wide >> $S) / $B; if (n > 0 && n < 3 * $F) d = n % $F;",
    "c = a * b; d = u * y + u * a; r = (short) (n * y + a * (b & $B)); l = (long) u * (n & $F);",
    "if (a != 0) { c = n / a; d = n % a; l = wide / ((y & 255) + $B); r = (short) (b / a); }",
    "if (a < -$F || a > $F) c++; if (n >= $I & n < $I) d++; if (u > $B & u <= $F) r++;",
    "c = n; for (int k = 0; k < 3; k++) { if ((c & 1) != 0) c = c >>> 1 ^ $I; else c >>>= 1; }",
    "r = a; for (int k = 0; k < 3; k++) r = (short) ((r & 0x8000) == 0 ? r << 1 : r << 1 ^ $F);",
    "for (int x = 2; x < 22 + $S; x++) w[x] = (short) (g[pe][x - 2] - g[pe + 2][x + 1] + g[pe][x]);",
    "for (int x = 1; x <= 20; x++) { if (w[x] > $I) break; c += g[pe][x - 1] ^ g[pe][x + 1]; }",
    "for (int x = 39; x >= $S; x -= 1 + $S % 3) { int v = w[x]; if (v > a) v = b; w[x] = (short) v; }",
    "for (int e = 20; e > $S - 9; e--) for (int k = 2; k < e; k++) c += w[k] + t[e & 31];",
    "for (int e = 4; e > 0; e--) for (int k = 0; k < e; k++)
        if (w[k] > w[k + 1]) { short s = w[k]; w[k] = w[k + 1]; w[k + 1] = s; }",
    "for (int k = 0; k < 5; k++) { if (a > k) flat[pe * 6 + k + 1] += y; else flat[6 * pe + k]--; }",
    "int m = u & $F; c = m - (m * $B + $F >> $S); d = a - (byte) (a * $B >> $S); l = n - (n >> $S);",
    "int s = y; for (int k = 0; k < 17 + $S; k++) { if (w[k] > a) s += w[k] % $F; else s -= $B; } c = s;",
    "int s = 0; for (int k = 0; k < 20; k++) { if (w[k] < b) s = w[k] - s; s = (w[k] & $F) + s; } c = s;",
    "boolean f = on; for (int k = 0; k < 20; k++) { int v = w[k]; if (f && v >= $B) c += v; if (f && v < -$B) d++; }",
    "boolean f = on; for (int k = 0; k < 20; k++) { int v = w[k], e = 1; if (f) { e = 2; if (v <= $B) e = v; } c += e; }",
    "int s = n; for (int k = 0; k < 20; k++) { int v = w[k]; if (v > a) s += v < b ? $I : v * $I; } c = s;",
    "int s = 0; for (int k = 0; k < 20; k++) { s += w[k] * $F; if (w[k] > a) break; if (w[k] < b) s = y; s += k * $B; } c = s;",
    "int s = 1, p = 0; for (int k = 0; k < 20; k++) { p = s; s += w[k] * $B; } c = s; d = p;",
    "int s = 0; for (int j = 0; j < (y & 3); j++) for (int k = 0; k < 18; k++) { if (w[k] < a) continue; s += w[k + j] * $F; } c = s;",
    "boolean f = on; int s = n; for (int k = 0; k < 20; k++) { int v = w[k] & $F; if (f) s -= v >> 2; s ^= k; } c = s;",
    "boolean f = on; int s = n; for (int k = 0; k < 20; k++) { short v = w[k]; int m = v & 4095; if (f) v += m + $B >> 3; if (f) s = (short) (s + (m ^ 5)); d += v; } c = s;",
    "int p = a, q = y, s; if (p <= q) { s = p; p = q; q = s; } c = p; d = q; l = a;",
    "int p = u, q = n & $F, s; if (q < p) { s = p; p = q; q = s; } if (p == a) { s = p; p = a; q += s; } c = p; d = q;",
    "int p = u, q = a, s; if (p >= q) { s = p; p = q; q = s; } c = p; d = q;",
    "int m = u & 16383, s = a >> 2; c = m - (m * $B + $F >> $S); r = Fixed.decay(s, $F >> 1); d = s * $F + $I >> $S;",
    "c = Fixed.round(a, $S) + b; r = (short) (b - Fixed.round(u, $S)); d = Fixed.round(y, 1) - n;",
    "boolean f = on; c = f ? $B : -$B; d = f ? 0 : $F; r = (short) (a > b ? 2 : 0); l = f ? -1 : 0;",
    "c = a * $B - b * $B + (n + y) * $I + u - $F * (y * 3); r = (short) (a * $F + u * $F >> $S);",
    "int s = y; for (int k = 0; k < 20; k++) { int v = w[k] & 7; if (v > 1) s += v == 3 ? -$B : v * $B; } c = s;",
    "int p = a, q = b, s = y, v; for (int k = 0; k < 3; k++) { if (p > q) { v = p; p = q; q = v; } l += p;
        if (s <= q) { v = s; s = q; q = v; } if (k == $S % 3) s = -s >> 1; } c = p; d = q; r = (short) s;",
    "int v = a; for (int k = 0; k < 20; k++) c += (w[k] ^ v + $B) + (w[k] & v - $B) + (w[k] | b ^ $B) + (w[k] ^ pe + $B) + (k ^ u >> 3);",
    "c = t[(pe + $S) % NPE] + t[c & 15] + t[(d & 7) + $S] + g[Math.max(pe - 1, 0)][$S];",
];

fn constant(rng: &mut Rng, kind: char) -> i32 {
    match kind {
        'S' => rng.i32(1..=16),
        'B' => rng.i32(1..=100),
        'F' => rng.i32(2..=65_535) >> rng.u32(..2),
        'D' => (rng.i32(..) >> rng.u32(..31) | 1) << rng.u32(..3),
        _ => rng.i32(..) >> rng.u32(..31),
    }
}

fn with_data(rng: &mut Rng, statements: &str) -> (Kernel, Data) {
    let (mut kernel, mut data) = read(&format!("{DECLARATIONS} {{ {statements} }}"));
    for (buffer, values) in kernel.buffers.values_mut().zip(data.buffers.values_mut()) {
        let top = 8 * buffer.element.bytes() as u32 - 1;
        let mut draw = || match rng.u8(..4) {
            0 => (1i64 << top).wrapping_sub(rng.i64(0..2)),
            1 => rng.i64(..) >> rng.u32(..64),
            _ => rng.i64(..),
        };
        values.fill_with(|| Const::from_element(buffer.element, draw()).bits());
        buffer.initial_range = None;
    }
    (kernel, data)
}

#[test]
fn each_pattern_agrees_with_the_interpreter() {
    for seed in seeds().filter(|seed| seed % 8 == 0) {
        let rng = &mut Rng::with_seed(seed);
        let mut parts = PATTERNS[seed as usize / 8 % PATTERNS.len()].split('$');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            text += &format!("({}){}", constant(rng, part.as_bytes()[0].into()), &part[1..]);
        }
        let (kernel, data) = with_data(rng, &text);
        check(&kernel, &data, &chip(seed), OptLevel::O2);
    }
}

fn compiled(statements: &str, chip: &Chip) -> jubi_compiler::Compiled {
    compile(&with_data(&mut Rng::with_seed(0), statements).0, chip, OptLevel::O2).unwrap()
}

#[test]
fn counts_of_instructions_show_each_saving() {
    let plain = Chip::default();
    let rich = Chip { multiplier: true, saturating_add: true, local_words: 99, ..Chip::default() };
    for (statements, chip, mnemonic, count) in [
        ("r = Fixed.multiply(a, b);", &rich, "mulr", 1),
        ("r = (short) Fixed.round(a * 100, 8);", &rich, "mulr", 1),
        ("r = Fixed.add(a, b);", &rich, "addsat", 1),
        ("r = Fixed.subtract(a, b);", &rich, "subsat", 1),
        ("c = t[c & 31];", &rich, "loadx", 2),
        ("c = n / 10;", &plain, "loop", 0),
        ("r = (short) (a * 129 + b * 130);", &plain, "shl", 7),
        ("r = (short) (b + Fixed.round(a, 3));", &plain, "add", 1),
        ("r = (short) (on ? 3 : 9);", &plain, "freeze", 0),
        ("if (a > 0) { r = a; if (b > 0) c = b; }", &plain, "unfreeze", 1),
        // Scheduling: each chain of operations stays in the accumulator to its end.
        (
            "int p = a + 1, q = b + 2; p ^= 5; q ^= 6; r = (short) p; w[0] = (short) q;",
            &plain,
            "mov",
            0,
        ),
        ("if (a > 0) w[3] = b; else w[3] = a;", &plain, "store", 1),
        (
            "for (int x = 1; x < 39; x++) c += g[pe][x - 1] + g[pe][x] + g[pe][x + 1];",
            &plain,
            "[s",
            1,
        ),
        ("for (int x = 0; x < 40; x++) w[x] ^= a;", &plain, "[s", 2),
        ("int s = 0; for (int x = 0; x < 40; x++) s += w[x] & 255; c = s;", &plain, "addc", 0),
        ("r = Fixed.decay(Fixed.decay(u & 4095, 809), 809);", &plain, "-32768", 0),
        (
            "boolean f = on; for (int x = 0; x < 40; x++) { int v = w[x]; if (f && v > 0) r++; }",
            &plain,
            "cmps r",
            1,
        ),
    ] {
        let listing = compiled(statements, chip).assembly(None, None).to_string();
        assert_eq!(listing.matches(mnemonic).count(), count, "{statements}\n{listing}");
    }
}

#[test]
fn words_that_do_not_fit_the_registers_are_remade_instead_of_spilled() {
    let cramped = Chip { registers: 6, shadow_registers: 0, ..Chip::default() };
    let terms: String = (1..9).map(|n| format!("s ^= v & first + {n};")).collect();
    let text = format!(
        "int first = r, s = 0; for (int k = 0; k < 40; k++) {{ int v = w[k]; {terms} }} r = (short) s;"
    );
    let listing = compiled(&text, &cramped).assembly(None, None).to_string();
    assert_eq!(
        (listing.matches("load").count(), listing.matches("store").count()),
        (2, 1),
        "{listing}"
    );
}

#[test]
fn only_what_is_still_costly_gets_a_warning() {
    for (statements, multiplier, codes) in [
        ("if (n != 0) c /= n;", false, &["J0411"][..]),
        ("c = n / 1000;", false, &[]),
        ("l *= wide;", false, &["J0412"]),
        ("l *= wide;", true, &[]),
        ("var unused = l * wide; c = a * b;", false, &[]),
        ("c = g[c & 15][d & 31];", false, &["J0410"]),
    ] {
        let chip = Chip { multiplier, pes: 21, ..Chip::default() };
        let warnings = compiled(statements, &chip).warnings;
        let found: Vec<_> = warnings.iter().filter_map(|it| it.code.as_deref()).collect();
        assert_eq!(found, codes, "{statements}");
    }
}
