//! `Parallel.sum` against exact arithmetic.

use crate::harness::Scratch;

/// What a program prints for the sum of each list.
fn sums(lists: &[Vec<f64>]) -> Vec<f64> {
    let literal = |term: &f64| format!("{}L", term.to_bits() as i64);
    let calls = lists.iter().map(|terms| {
        format!(
            "show(new long[] {{{}}});\n",
            terms.iter().map(literal).collect::<Vec<_>>().join(",")
        )
    });
    let source = format!(
        "class Sums {{
            static void show(long[] bits) {{
                System.out.println(Parallel.sum(bits.length, i -> Double.longBitsToDouble(bits[i])));
            }}
            public static void main(String[] args) {{ {} }}
        }}",
        calls.collect::<String>()
    );
    let printed = Scratch::with("sums.jubi", source).jubic(&["run", "sums.jubi"]).printed();
    printed.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn a_sum_is_within_an_ulp_of_the_exact_one_in_any_order() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut lists, mut exact) = (Vec::new(), Vec::new());
    for exponent in [-1022, -300, 0, 7, 900] {
        let unit = 2f64.powi(exponent);
        let mut whole: Vec<i128> =
            (0..100).map(|_| random.i128(-1 << 53..1 << 53) << random.u32(0..37)).collect();
        if exponent % 2 == 0 {
            // All but the first few cancel, which defeats a sum from left to right.
            whole.extend(whole.clone()[3..].iter().map(|term| -term));
        }
        exact.push(whole.iter().sum::<i128>() as f64 * unit);
        for _ in 0..2 {
            random.shuffle(&mut whole);
            lists.push(whole.iter().map(|&term| term as f64 * unit).collect());
        }
    }
    let found = sums(&lists);
    assert_eq!(found.len(), lists.len());
    for (pair, exact) in found.chunks(2).zip(exact) {
        assert_eq!(pair[0], pair[1]);
        assert!((exact.next_down()..=exact.next_up()).contains(&pair[0]), "{pair:?} for {exact}");
    }
}

#[test]
fn the_ends_of_the_range_add_as_in_java() {
    let (infinity, tiny) = (f64::INFINITY, 5e-324);
    let cases: [(&[f64], f64); 8] = [
        (&[], 0.0),
        (&[tiny, tiny, tiny], 1.5e-323),
        (&[f64::MAX, -f64::MAX, f64::MAX], f64::MAX),
        (&[f64::MAX, f64::MAX], infinity),
        (&[1.0, infinity], infinity),
        (&[-infinity, 1.0], -infinity),
        (&[infinity, -infinity], f64::NAN),
        (&[1.0, f64::NAN], f64::NAN),
    ];
    let found = sums(&cases.map(|(terms, _)| terms.to_vec()));
    assert_eq!(format!("{found:?}"), format!("{:?}", cases.map(|(_, sum)| sum)));
}
