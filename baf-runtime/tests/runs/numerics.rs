//! The library's `Math` against the platform's, and the statistics of its random numbers.

use baf_runtime::Options;

use crate::{Setup, program, run};

/// A function of `x` or of `x, y`, the platform's version, and how far apart two results may be
/// when each is within its own bound.
type Function = (&'static str, fn(f64, f64) -> f64, u64);

const FUNCTIONS: [Function; 18] = [
    ("exp(x)", |x, _| x.exp(), 1),
    ("expm1(x)", |x, _| x.exp_m1(), 1),
    ("log(x)", |x, _| x.ln(), 1),
    ("log10(x)", |x, _| x.log10(), 2),
    ("log1p(x)", |x, _| x.ln_1p(), 1),
    ("pow(x, y)", f64::powf, 1),
    ("cbrt(x)", |x, _| x.cbrt(), 3),
    ("sin(x)", |x, _| x.sin(), 1),
    ("cos(x)", |x, _| x.cos(), 1),
    ("tan(x)", |x, _| x.tan(), 1),
    ("asin(x)", |x, _| x.asin(), 1),
    ("acos(x)", |x, _| x.acos(), 1),
    ("atan(x)", |x, _| x.atan(), 1),
    ("atan2(x, y)", f64::atan2, 1),
    ("hypot(x, y)", f64::hypot, 1),
    ("sinh(x)", |x, _| x.sinh(), 2),
    ("cosh(x)", |x, _| x.cosh(), 2),
    ("tanh(x)", |x, _| x.tanh(), 2),
];

/// Small, moderate, close to one, and of any size.
const ARGUMENTS: &str = "
    static final int N = 1000;
    static double argument(int i, int draw) {
        double unit = 2 * jubi.Random.uniform(i, 0, draw) - 1;
        int power = jubi.Random.below(2100, i, 1, draw);
        switch (jubi.Random.below(5, i, 2, draw)) {
            case 0: return unit / 0.999;
            case 1: return unit * 7.1;
            case 2: return unit * 751;
            case 3: return 1 + Math.scalb(unit, -power / 40);
            default: return Math.scalb(unit / 0.999, power - 1075);
        }
    }";

/// Rows of `x`, `y`, the result on the host, and the result in a kernel.
fn evaluate(ty: &str, call: &str) -> Vec<[f64; 4]> {
    let main = format!(
        "{ty} xs[N], ys[N], results[N];
        for (int i = 0; i < N; i++) {{ xs[i] = ({ty}) argument(i, 0); ys[i] = ({ty}) argument(i, 1); }}
        #jubi parallelfor (int i = 0; i < N; i++) {{ {ty} x = xs[i], y = ys[i]; results[i] = Math.{call}; }}
        for (int i = 0; i < N; i++) {{
            {ty} x = xs[i], y = ys[i];
            for (double value : new double[] {{x, y, Math.{call}, results[i]}}) System.out.println(value);
        }}"
    );
    let output = run(&program(ARGUMENTS, &main)).output();
    let numbers: Vec<f64> = output.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(numbers.len(), 4000);
    numbers.as_chunks().0.to_vec()
}

#[test]
fn double_functions_are_accurate_and_the_same_in_kernels() {
    for (call, reference, ulps) in FUNCTIONS {
        for [x, y, host, kernel] in evaluate("double", call) {
            let expected = reference(x, y);
            let close = host.to_bits().abs_diff(expected.to_bits()) <= ulps;
            assert!(close || host.is_nan() && expected.is_nan(), "{call} {x:e} {y:e}: {host:e}");
            assert_eq!(host.to_bits(), kernel.to_bits(), "{call} {x:e} {y:e}");
        }
    }
}

#[test]
fn float_functions_are_within_an_ulp_and_the_same_in_kernels() {
    for (call, reference, _) in FUNCTIONS {
        for [x, y, host, kernel] in evaluate("float", &call.replace('(', "f(")) {
            let (exact, result) = (reference(x, y), host as f32);
            let between = f64::from(result.next_down()) <= exact
                && exact <= result.next_up().into()
                && exact.is_sign_negative() == result.is_sign_negative();
            // Here Java departs from C, which gives 1.
            let is_undefined = exact.is_nan() || x.abs() == 1.0 && y.is_infinite();
            assert!(between || host.is_nan() && is_undefined, "{call} {x:e} {y:e}: {host:e}");
            assert_eq!(host.to_bits(), kernel.to_bits(), "{call} {x:e} {y:e}");
        }
    }
}

#[test]
fn float_functions_agree_with_the_double_ones_at_the_edges() {
    let checks = FUNCTIONS.map(|(call, ..)| {
        let float = call.replace('(', "f(");
        format!(
            "if (differ(Math.{float}, (float) Math.{call})) System.out.println(\"{call} \" + x + \" \" + y);"
        )
    });
    let members = "
        static final float[] EDGES = {0, -0f, 1, -1, 0.5f, -0.5f, 2, -2, 3, -3, 1e-45f, -1e-45f, 3.4e38f, -3.4e38f,
            1 / 0f, -1 / 0f, 0 / 0f, 4.712389f, 252.89821f, 2048, 2048.0002f, 7.729179e28f};
        static boolean differ(float a, float b) {
            return Float.compare(a, b) != 0 && (b == 0 || !(Math.abs(a - b) <= Math.ulp(b)) || Float.isInfinite(b));
        }";
    let main = format!("for (float x : EDGES) for (float y : EDGES) {{ {} }}", checks.concat());
    assert_eq!(run(&program(members, &main)).output(), "");
}

fn numbers(main: &str) -> Vec<f64> {
    let output = run(&format!("import jubi.Random; {}", program("", main))).output();
    output.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn neighbouring_keys_give_independent_bits() {
    // Pearson's statistic for pairs of bytes, in standard deviations from its mean.
    let scores = numbers(
        "for (int key = 0; key < 3; key++) for (int shift = 0; shift < 32; shift += 8) {
            int[] seen = new int[65536];
            int before = 0;
            for (int i = 0; i <= 8 * 65536; i++) {
                int bits = Random.bits(key == 0 ? i : 3, key == 1 ? i : 5, key == 2 ? i : 0) >>> shift & 255;
                if (i > 0) seen[before << 8 | bits]++;
                before = bits;
            }
            double sum = 0;
            for (int count : seen) sum += (count - 8) * (count - 8) / 8.0;
            System.out.println((sum - 65535) / Math.sqrt(2 * 65535));
        }",
    );
    assert!(scores.len() == 12 && scores.iter().all(|score| score.abs() < 4.5), "{scores:?}");
}

#[test]
fn distributions_have_their_moments() {
    let means = numbers(
        "double[] sums = new double[10];
        for (int i = 0; i < 250000; i++) {
            double u = Random.uniform(i % 500, i / 500, 0), g = Random.gaussian(i % 500, i / 500, 1);
            float f = Random.gaussianf(i, 0, 4);
            double[] terms = {u, u * u, g, g * g, g * g * g * g, u * g, Random.uniformf(i, 0, 2),
                Random.chance(0.005, i, 0, 3) ? 1 : 0, f, f * f};
            for (int k = 0; k < 10; k++) sums[k] += terms[k];
        }
        for (double sum : sums) System.out.println(sum / 250000);",
    );
    let expected = [0.5, 1.0 / 3.0, 0.0, 1.0, 3.0, 0.0, 0.5, 0.005, 0.0, 1.0];
    let deviations = [0.29, 0.3, 1.0, 1.42, 9.8, 0.58, 0.29, 0.071, 1.0, 1.42];
    for (k, mean) in means.iter().enumerate() {
        assert!((mean - expected[k]).abs() < 4.5 * deviations[k] / 500.0, "moment {k}: {mean}");
    }
}

#[test]
fn below_is_the_high_word_of_the_product() {
    let wrong = numbers(
        "int wrong = 0;
        for (int bound : new int[] {1, 6, 65535, 65536, 1000000007, Integer.MAX_VALUE})
            for (int i = 0; i < 2000; i++)
                if (Random.below(bound, i, 1, 2) != (Random.bits(i, 1, 2) & 0xffffffffL) * bound >> 32) wrong++;
        System.out.println(wrong);",
    );
    assert_eq!(wrong, [0.0]);
}

#[test]
fn every_generator_follows_the_whole_seed() {
    let source = program(
        "",
        "System.out.println(jubi.Random.bits(0, 0, 0));
        System.out.println(Math.random());
        System.out.println(new java.util.Random().nextInt());",
    );
    let output = |seed| Setup::with(Options { seed, ..Options::default() }).run(&source).output();
    assert_eq!(output(1), output(1));
    for other in [2, 1 + (1 << 40)] {
        assert!(output(1).lines().zip(output(other).lines()).all(|(a, b)| a != b));
    }
}
