//! Code that is large enough to be compiled in another way means what small code does.

use crate::harness::{MODES, Scratch, expected_output, read};

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn main_of(statements: &str) -> Scratch {
    let source =
        format!("class A {{ public static void main(String[] args) {{\n{statements}\n}} }}");
    Scratch::with("a.jubi", source)
}

#[test]
fn a_method_in_parts_prints_and_throws_as_a_whole_one_does() {
    let case = "tests/cases/host/ballast.jubi";
    let light = read(case);
    let heavy = light
        .replace("ballast++;", &"ballast++;".repeat(200))
        .replace("WEIGHT = 1", "WEIGHT = 200");
    let trace = |source: &str| {
        let outcome = Scratch::with("a.jubi", source).jubic(&["run", "a.jubi"]).expect_status(0);
        assert_eq!(outcome.stdout, expected_output(case));
        Vec::from_iter(outcome.stderr.lines().filter(|it| it.starts_with("\tat")).map(String::from))
    };
    let calls = trace(&light);
    assert_eq!((calls.len(), trace(&heavy)), (2, calls));
}

#[test]
fn a_method_in_parts_keeps_its_locals_while_it_waits() {
    let waits = each(80, |n| format!("int v{n} = sum + {n}; doWait(1); sum += v{n} % 7;\n"));
    let source = format!(
        "class A extends jade.core.Agent {{ protected void setup() {{ int sum = 0;\n{waits}\
         System.out.println(sum + \" \" + v3); }} }}"
    );
    let sum_after = |waits| (0..waits).fold(0, |sum, n| sum + (sum + n) % 7);
    let scratch = Scratch::with("a.jubi", source);
    let expected = format!("{} {}\n", sum_after(80), sum_after(3) + 3);
    assert_eq!(scratch.jubic(&["run", "a.jubi", "--checkpoint", "ck"]).printed(), expected);
    assert_eq!(scratch.jubic(&["run", "--resume", "ck"]).printed(), expected);
}

#[test]
fn long_chains_take_their_first_true_arm() {
    const ARMS: usize = 70;
    let forms = [
        each(ARMS, |n| format!("if (i <= {n}) v = {}; else ", n * n)) + "v = -1;",
        format!("v = {} -1;", each(ARMS, |n| format!("i <= {n} ? {} : ", n * n))),
        each(ARMS, |n| format!("if (i <= {n}) {{ a[i] = {}; continue; }}", n * n)) + "v = -1;",
        format!(
            "v = (int) (0 + switch (i) {{ {} default -> -1L; }});",
            each(ARMS, |n| format!("case {n} -> {};", ["i * i", "(short) (i * i)"][n % 2]))
        ),
    ];
    let squares = (0..ARMS as i32).map(|n| n * n).chain([-1]);
    let expected = format!("{:?}\n", Vec::from_iter(squares));
    for form in forms {
        let loops = ["for", "#jubi parallelfor"].map(|keyword| {
            format!(
                "{{ int[] a = new int[{ARMS} + 1];
                {keyword} (int i = 0; i < a.length; i++) {{ int v; {form} a[i] = v; }}
                System.out.println(java.util.Arrays.toString(a)); }}"
            )
        });
        for mode in [MODES[0], MODES[2]] {
            let printed = main_of(&loops.concat()).jubic(&[&["run", "a.jubi"], mode].concat());
            assert_eq!(printed.printed(), expected.repeat(2), "{form}");
        }
    }
}

#[test]
fn loops_that_follow_each_other_are_not_nested() {
    let loops = "while (x < 9) { x++; } do x++; while (x < 0); while (x < 0) x++;".repeat(600);
    let arms = "if (x < 0) while (x < 0) x++; else ".repeat(600);
    main_of(&format!("int x = 0; {loops} {arms} x++;")).jubic(&["check", "a.jubi"]).printed();
}

#[test]
fn a_kernel_may_have_more_live_words_than_the_chip_can_allocate_together() {
    const LOCALS: i32 = 300;
    let declared = each(LOCALS as usize, |n| format!("int v{n} = v = v * 5 + {n};"));
    let used =
        each(LOCALS as usize, |n| format!("if (v > k) v = (v >> 1) + v{n}; else v ^= v{n};"));
    let scratch = main_of(&format!(
        "int[] a = {{7, -90000, 123456789}};
        #jubi parallelfor (int i = 0; i < 3; i++) {{
            int v = a[i]; {declared} for (int k = 0; k < (i + 1); k++) {{ {used} }} a[i] = v;
        }}
        System.out.println(java.util.Arrays.toString(a));"
    ));
    let expected = [(7, 1), (-90_000, 2), (123_456_789, 3)].map(|(mut v, rounds): (i32, i32)| {
        let locals = Vec::from_iter((0..LOCALS).map(|n| {
            v = v.wrapping_mul(5).wrapping_add(n);
            v
        }));
        let step = |k| {
            move |v: i32, &local: &i32| if v > k { (v >> 1).wrapping_add(local) } else { v ^ local }
        };
        (0..rounds).fold(v, |v, k| locals.iter().fold(v, step(k)))
    });
    for mode in MODES {
        let printed = scratch.jubic(&[&["run", "a.jubi"], mode].concat()).printed();
        assert_eq!(printed, format!("{expected:?}\n"), "{mode:?}");
    }
}
