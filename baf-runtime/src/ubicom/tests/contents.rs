//! Code that is compiled for what the arrays hold, and layouts that follow from it.

use fastrand::Rng;
use jubi_compiler::Envelope;
use jubi_ir::{Const, Range};
use ubi_asm::Chip;

use super::{Chips, Client, Ubicom, count, read, ubicom};

fn envelope(ubicom: &Ubicom) -> &Envelope {
    &ubicom.last.as_ref().unwrap().1.compiled.envelope
}

fn fields(ubicom: &Ubicom) -> Vec<u32> {
    envelope(ubicom).packing.values().flatten().map(|fields| fields.count).collect()
}

#[test]
fn a_table_is_packed_as_tightly_as_its_range_allows_until_that_grows() {
    let ubicom = &mut ubicom(Chip::default());
    let text = "final int NPE = 30; int t[NPE][40]; int sum[NPE];
        for (int s = 0; s < 40; s++) {
            int a = t[s];
            if (a >= 0) { if ((sum + s & 7) == 0) t[s] = Math.min(a + 1, 5) - (s & 1); }
            sum += a;
        }";
    let mut client = Client::new(ubicom, read(text));
    for (largest, packed) in [(1, &[5][..]), (100, &[2]), (1 << 20, &[]), (i32::MAX.into(), &[])] {
        client.edit(ubicom, 0, |t| t[..2].copy_from_slice(&[-1, largest]));
        for _ in 0..4 {
            client.launch(ubicom).unwrap();
        }
        assert_eq!(fields(ubicom), packed);
        client.check_arrays(ubicom);
    }
}

#[test]
fn contents_that_keep_changing_are_compiled_for_only_a_few_times() {
    let ubicom = &mut ubicom(Chip::default());
    let text = "final int NPE = 9; in shared int k[4]; in int a[NPE]; out short c[NPE];
        c = (short) (a * k[1] + k[a + pe & 3]);";
    let mut client = Client::new(ubicom, read(text));
    for bit in 0..31 {
        client.edit(ubicom, 0, |k| k[1] = 1 << bit);
        client.edit(ubicom, 1, |a| a[4] = -1 << bit);
        client.launch(ubicom).unwrap();
        client.check_arrays(ubicom);
        assert_eq!(envelope(ubicom).taken.elements.len(), usize::from(bit == 0));
    }
    assert!(count(ubicom, "chip.compilations") <= 7);
}

/// `$` stands for a type, `#` for a small number and `N` for the count. `a` and `b` may be swapped.
const STENCILS: &[&str] = &[
    "$ v = ($) (a[pe + #] + a[pe] * 3 - a[pe + #]); b[pe + #] = v; total += v;",
    "b[pe] = ($) (a[(pe + N - #) % N] ^ a[(pe + #) % N] + a[pe]);",
    "if (pe > 2 && a[pe - 3] > a[pe + 1]) b[pe] = ($) (a[pe + #] & 7); else c[pe] += a[pe];",
    "for (int s = 0; s < 3; s++) c[pe] += k[s] * a[pe + s]; b[pe] = ($) (b[pe] + pe & 3);",
    "g[pe] = f[(pe + N - 1) % N] ^ (f[pe] | f[(pe + #) % N]);",
    "if (f[pe + #]) g[pe + #] = !f[pe]; else total++;",
    "if (f[pe]) { g[pe] = a[pe] > 0; b[pe] = ($) (a[pe] >> 1); } else if (b[pe] > 0) b[pe]--;",
    "t[1] = ($) (t[0] + t[2] & 3); if (t[3] > a[pe]) t[5] = t[1]; c[pe] = t[# + 1];",
];

#[test]
fn folded_and_packed_arrays_agree_with_the_interpreter() {
    let seeds = std::env::var("JUBIC_KERNELS").map_or(32, |text| text.parse().unwrap());
    let (mut folded, mut packed) = (0, 0);
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let (n, ty) = (rng.usize(8..70), ["byte", "short", "char", "int"][rng.usize(..4)]);
        let mut text = format!(
            "final int NPE = N, M = N + {}; shared $ a[M], b[M]; shared boolean f[M], g[M];
            shared int c[M]; shared short k[3]; $ t[NPE][6]; uniform int total; {{ {} }}",
            rng.usize(4..9),
            STENCILS[seed as usize % STENCILS.len()]
        );
        text = text.replace("NPE", "@").replace('N', &n.to_string()).replace('@', "NPE");
        while text.contains('#') {
            text = text.replacen('#', &rng.u8(..5).to_string(), 1);
        }
        let (kernel, mut data) = read(&text.replace('$', ty));
        for (buffer, values) in kernel.buffers.values().zip(data.buffers.values_mut()) {
            let Range { min, max } = [(0, 3), (-2, 5), (-100, 100), (-1 << 31, 1 << 31)]
                .map(|(min, max)| Range { min, max })[rng.usize(..4)];
            values.fill_with(|| Const::from_element(buffer.element, rng.i64(min..max)).bits());
        }
        let place = |name| kernel.buffers.values().position(|buffer| buffer.name == name);
        let pairs = [("a", "b"), ("f", "g")].map(|(x, y)| place(x).zip(place(y)));
        let chips = Chips { count: [1, 1, 1, 3][rng.usize(..4)], threads: 1 };
        let chip = Chip { pes: rng.u32(1..12), registers: rng.u32(4..9), ..Chip::default() };
        let ubicom = &mut ubicom(chip).on_chips(chips);
        let (mut client, swaps) = (Client::new(ubicom, (kernel, data)), rng.bool());
        for round in 0..7 {
            client.launch(ubicom).unwrap();
            pairs.iter().flatten().filter(|_| swaps).for_each(|&(x, y)| client.swap(x, y));
            if round % 3 == 0 {
                client.check_arrays(ubicom);
            }
        }
        folded += u64::from(!envelope(ubicom).taken.unshared.is_empty());
        packed += u64::from(!fields(ubicom).is_empty());
    }
    assert!(folded > seeds / 4 && packed > seeds / 6, "{folded} are folded and {packed} packed");
}

#[test]
fn folded_arrays_that_swap_roles_stay_on_the_chip() {
    for (ty, statement) in [
        ("boolean", "b[pe] = a[(pe + 1) % NPE] ^ a[pe];"),
        ("boolean", "b[pe + 1] = a[pe + 2] ^ a[pe];"),
        ("int", "b[pe + 1] = a[pe + 2] + a[pe] & 7;"),
    ] {
        let ubicom = &mut ubicom(Chip::default());
        let text = format!("final int NPE = 400; shared {ty} a[402], b[402]; {statement}");
        let mut client = Client::new(ubicom, read(&text));
        let traffic = [(); 6].map(|()| {
            client.swap(0, 1);
            client.traffic(ubicom)
        });
        assert_eq!((envelope(ubicom).iterations, &traffic[3..]), (100, &[0; 3][..]), "{text}");
        client.check_arrays(ubicom);
    }
}
