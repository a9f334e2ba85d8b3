//! `jubi.Fixed`, against values that were worked out by hand.

use crate::harness::{MODES, Scratch};

const PROGRAM: &str = "class Sums {
    public static void main(String[] args) {
        short a[3] = {30000, -30000, 3}, b[3] = {16384, 16384, -16384}, out[3][5];
        #jubi parallelfor (int i = 0; i < 3; i++) {
            out[i][0] = Fixed.add(a[i], b[i]);
            out[i][1] = Fixed.subtract(a[i], b[i]);
            out[i][2] = Fixed.multiply(a[i], b[i]);
            out[i][3] = Fixed.decay(a[i], Fixed.of(0.25));
            for (int random = 0; random < 8; random++) out[i][4] += Fixed.roundRandomly(a[i], 3, random);
        }
        for (int i = 0; i < 3; i++) {
            for (int k = 0; k < 5; k++) System.out.print(out[i][k] + \" \");
        }
    }
}";

#[test]
fn every_target_rounds_and_saturates_alike() {
    let expected = "32767 13616 15000 22500 30000 -13616 -32768 -15000 -22500 -30000 \
                    -16381 16387 -1 2 3 ";
    let scratch = Scratch::with("sums.jubi", PROGRAM);
    scratch.write("rich.toml", "multiplier = true\nsaturating_add = true");
    let rich: &[&str] = &["--mode", "hybrid", "--chip", "rich.toml"];
    for mode in MODES.into_iter().chain([rich]) {
        assert_eq!(scratch.jubic(&[&["run", "sums.jubi"], mode].concat()).printed(), expected);
    }
}

#[test]
fn a_square_root_is_rounded_down_on_every_target() {
    let source = "class Roots { public static void main(String[] args) {
        int a[8] = {-5, 0, 3, 4, 65535, 2147395599, 2147395600, 2147483647};
        #jubi parallelfor (int i = 0; i < 8; i++) a[i] = Fixed.sqrt(a[i]);
        System.out.print(java.util.Arrays.toString(a)); } }";
    let scratch = Scratch::with("roots.jubi", source);
    for mode in MODES {
        let printed = scratch.jubic(&[&["run", "roots.jubi"], mode].concat()).printed();
        assert_eq!(printed, "[0, 0, 1, 2, 255, 46339, 46340, 46340]");
    }
}

#[test]
fn a_number_that_rounds_to_zero_is_an_error() {
    let source = |number: &str| {
        format!(
            "class Tiny {{ static double tau = 11000; public static void main(String[] args) {{
                tau *= args.length + 10;
                System.out.println(Fixed.of({number})); }} }}"
        )
    };
    let jubic =
        |command, number| Scratch::with("t.jubi", source(number)).jubic(&[command, "t.jubi"]);
    let refusal = jubic("check", "1.0 / 110000").refusal();
    for part in ["error[J0330]: this number rounds to zero", "t.jubi:3:", "more fraction bits"] {
        assert!(refusal.contains(part), "{refusal}");
    }
    assert!(jubic("check", "1.0").refusal().contains("does not fit"));
    assert!(jubic("run", "1 / tau").refusal().contains("Unrepresentable: this number rounds"));
    assert_eq!(jubic("run", "1.0 / 11000").printed(), "3\n");
}
