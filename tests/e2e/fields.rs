//! Fields against arithmetic and against plain loops, and `examples/diffusion.jubi`.

use std::fs;

use crate::harness::{MODES, Outcome, Scratch, jubic, result};

fn run(main: &str, options: &[&str]) -> Outcome {
    let source = format!(
        "class Test {{
            static void show(Object... values) {{ System.out.println(java.util.Arrays.toString(values)); }}
            public static void main(String[] args) {{ {main} }}
        }}"
    );
    Scratch::with("test.jubi", source).jubic(&[&["run", "test.jubi"], options].concat())
}

fn printed(main: &str) -> String {
    run(main, &[]).printed()
}

#[test]
fn an_impulse_spreads_exactly_even_from_a_corner() {
    let main = "Field f = new Field(Grid.torus(40, 11)).withDeposits(1);
        f.deposit(0, 0, 1);
        show(f.get(0, 0));
        f.diffuse(0.5, 0.5);
        Direction.each(k -> {
            int x = Direction.dx(k), y = Direction.dy(k);
            show(x, y, f.get(x, y), f.maxDirection(x, y));
        });
        show(f.get(0, 0), f.get(2, 0), f.total(), f.maxDirection(20, 5), f.minDirection(20, 5));
        f.diffuse(0.5, 0.5);
        show(f.get(0, 0), f.max(), f.min());";
    let expected = "[0.0]
        [1, 0, 0.03125, 4]\n[1, 1, 0.03125, 5]\n[0, 1, 0.03125, 6]\n[-1, 1, 0.03125, 7]
        [-1, 0, 0.03125, 0]\n[-1, -1, 0.03125, 1]\n[0, -1, 0.03125, 2]\n[1, -1, 0.03125, 3]
        [0.25, 0.0, 0.5, 0, 0]\n[0.0703125, 0.0703125, 0.0]\n";
    assert_eq!(printed(main), expected.replace("\n        ", "\n"));
}

#[test]
fn the_variance_grows_linearly_and_walls_keep_the_total() {
    let output = printed(
        r#"Field f = new Field(Grid.torus(81, 81)), walled = new Field(Grid.box(7, 5));
        f.set(40, 40, 1);
        walled.set(0, 0, 1);
        for (int step = 0; step < 30; step++) { f.diffuse(0.6, 0); walled.diffuse(0.6, 0); }
        f.update(cell -> cell.value() * (cell.x() - 40) * (cell.x() - 40));
        System.out.println("variance = " + f.total() + "\ntotal = " + walled.total());"#,
    );
    assert!((result(&output, "variance") - 0.75 * 0.6 * 30.0).abs() < 1e-4, "{output}");
    assert!((result(&output, "total") - 1.0).abs() < 1e-5, "{output}");
}

#[test]
fn a_fading_field_goes_to_zero_at_its_floor() {
    let main = "Grid grid = Grid.torus(3, 3);
        for (Field f : new Field[] {new Field(grid), new Field(grid).withFloor(0.125)}) {
            f.fill((x, y) -> -1);
            int steps = 0;
            for (; f.get(1, 1) != 0; steps++) f.diffuse(0, 0.5);
            show(steps);
        }";
    // 2^-100 is the first power of two below 1e-30.
    assert_eq!(printed(main), "[100]\n[4]\n");
}

/// Prints the cells at which a stencil or a direction differs from a plain loop's.
fn against_plain_loops(field: &str, sizes: &str) -> String {
    format!(
        "int checked = 0;
        for (int[] size : new int[][] {{{sizes}}}) for (boolean wraps : new boolean[] {{true, false}}) {{
            int w = size[0], h = size[1];
            Grid grid = wraps ? Grid.torus(w, h) : Grid.box(w, h);
            java.util.function.IntBinaryOperator start = (x, y) -> jubi.Random.below(5,
                wraps ? Math.floorMod(x, w) : Math.max(0, Math.min(x, w - 1)),
                wraps ? Math.floorMod(y, h) : Math.max(0, Math.min(y, h - 1)), 0) - 2;
            {field} asked = new {field}(grid), kept = new {field}(grid), next = new {field}(grid);
            kept.keepMaxDirections();
            kept.keepMinDirections();
            asked.fill((x, y) -> jubi.Random.below(5, x, y, 0) - 2);
            kept.update(cell -> asked.get(cell));
            next.update(asked, cell -> cell.sumAround() + 40 * cell.at(-1, 1) + 200 * cell.at(3, -2) + 1000 * cell.value());
            for (int y = 0; y < h; y++) for (int x = 0; x < w; x++, checked++) {{
                int sum = 0, max = 0, min = 0, most = -9, least = 9;
                for (int k = 0; k < 8; k++) {{
                    int toX = x + (int) Math.round(Math.cos(k * Math.PI / 4)), toY = y + (int) Math.round(Math.sin(k * Math.PI / 4));
                    int value = start.applyAsInt(toX, toY);
                    sum += value;
                    if (!wraps && (toX < 0 || toX >= w || toY < 0 || toY >= h)) continue;
                    if (value > most) {{ most = value; max = k; }}
                    if (value < least) {{ least = value; min = k; }}
                }}
                sum += 40 * start.applyAsInt(x - 1, y + 1) + 200 * start.applyAsInt(x + 3, y - 2) + 1000 * start.applyAsInt(x, y);
                if (next.get(x, y) != sum || asked.maxDirection(x, y) != max || kept.maxDirection(x, y) != max
                    || asked.minDirection(x, y) != min || kept.minDirection(x, y) != min) show(w, h, wraps, x, y);
            }}
        }}
        show(checked);"
    )
}

#[test]
fn stencils_and_directions_match_plain_loops_at_every_edge() {
    for field in ["Field", "IntField"] {
        let main = against_plain_loops(field, "{70, 19}, {1, 1}, {2, 3}, {64, 8}, {33, 1}");
        assert_eq!(printed(&main), "[3764]\n", "{field}");
    }
    let main = against_plain_loops("IntField", "{13, 9}");
    assert_eq!(run(&main, &["--mode", "hybrid"]).printed(), "[234]\n");
}

#[test]
fn kept_directions_follow_every_change() {
    let main = "Field f = new Field(Grid.torus(5, 5)).withDeposits(1), other = new Field(f.grid);
        f.keepMaxDirections();
        f.set(2, 3, 1);
        int afterSet = f.maxDirection(2, 2);
        f.deposit(1, 2, 2);
        f.settle();
        int afterSettle = f.maxDirection(2.9, 2.1);
        other.set(2, 1, 1);
        other.swap(f);
        show(afterSet, afterSettle, f.maxDirection(2, 2));";
    assert_eq!(printed(main), "[2, 4, 6]\n");
}

#[test]
fn deposits_are_exact_at_any_scale_and_beyond_32_bits() {
    let main = "for (float unit : new float[] {0x1p-100f, 0x1p80f}) {
            Field f = new Field(Grid.torus(4, 4)).withDeposits(unit);
            #jubi parallelfor (int i = 0; i < 1 << 16; i++) {
                f.deposit(1.5f, -0.5f, 0x1p30f * unit);
                f.deposit(i % 2, 0, (i % 2 == 0 ? 3 : -5) * unit);
            }
            f.settle();
            f.settle();
            show(f.get(1, 3) / unit == 0x1p46f, f.get(0, 0) / unit, f.get(1, 0) / unit);
        }";
    assert_eq!(printed(main), "[true, 98304.0, -163840.0]\n".repeat(2));
}

#[test]
fn a_kernel_chooses_among_fields() {
    let main = |count: u32| {
        format!(
            "Field[] f = new Field[3];
            for (int k = 0; k < 3; k++) f[k] = new Field(Grid.torus(4, 4)).withDeposits(1);
            for (int k = 0; k < 3; k++) f[k].set(Direction.dx(k), Direction.dy(k), 10 * k + 10);
            Choice<Field> choice = new Choice<>(f);
            #jubi parallelfor (int i = 0; i < {count}; i++) {{
                int way = choice.intOf(i / 2, it -> it.maxDirection(0, 0));
                float peak = choice.floatOf(i / 2, it -> it.get(Direction.dx(way), Direction.dy(way)));
                choice.with(2 - i / 2, it -> it.deposit(2, 2, peak + way));
            }}
            for (Field field : f) field.settle();
            show(f[0].get(2, 2), f[1].get(2, 2), f[2].get(2, 2));"
        )
    };
    assert_eq!(printed(&main(6)), "[64.0, 42.0, 20.0]\n");
    assert!(run(&main(7), &[]).refusal().contains("no object of this number (in iteration 6"));
}

#[test]
fn a_rule_may_compute_in_doubles() {
    let main = "Field field = new Field(Grid.torus(4, 4));
        field.set(1, 1, 0.1);
        field.update(cell -> cell.value() * 1e300 / 1e299);
        System.out.println(field.get(1, 1));";
    assert_eq!(printed(main), "1.0\n");
}

#[test]
fn a_deposit_that_would_be_lost_ends_the_run() {
    for amount in ["0.4f", "3e9f", "0f / 0"] {
        let main = format!(
            "Field f = new Field(Grid.box(4, 4)).withDeposits(1);
            parallelfor (int i = 0; i < 99; i++) f.deposit(0, 0, i == 77 ? {amount} : 0);"
        );
        let refusal = run(&main, &[]).refusal();
        assert!(refusal.contains("J0504") && refusal.contains("iteration 77"), "{refusal}");
    }
    let on_the_host = "new Field(Grid.box(4, 4)).withDeposits(1).deposit(0, 0, 1e-9f);";
    assert!(run(on_the_host, &[]).refusal().contains("`withDeposits`"));
    let overflow = "IntField f = new IntField(Grid.box(2, 2)).withDeposits();
        #jubi parallelfor (int i = 0; i < 4; i++) f.deposit(1, 1, 1 << 29);
        f.settle();";
    for mode in MODES {
        assert!(run(overflow, mode).refusal().contains("deposits overflow a cell"));
    }
}

#[test]
fn integer_diffusion_keeps_its_total_and_is_the_same_on_the_chip() {
    let main = "IntField f = new IntField(Grid.box(12, 10)).withDeposits();
        f.set(5, 5, -1600);
        f.diffuse(0.5, 0.5);
        show(f.get(5, 5), f.get(6, 6), f.min(), f.max());
        #jubi parallelfor (int i = 0; i < 100; i++) f.deposit(i % 3, 0, 10000019);
        for (int step = 0; step < 5; step++) f.diffuse(0.3, 0);
        show(f.total());
        for (int step = 0; step < 31; step++) f.diffuse(0.3, 0.5);
        show(f.total());";
    for mode in MODES {
        assert_eq!(
            run(main, mode).printed(),
            "[-400, -50, -400, 0]\n[1000001100]\n[0]\n",
            "{mode:?}"
        );
    }
}

#[test]
fn the_example_loses_what_evaporates_on_any_number_of_threads() {
    let scratch = Scratch::new();
    let out = scratch.path("out").display().to_string();
    let [one, three] = ["1", "3"].map(|threads| {
        let example = ["run", "examples/diffusion.jubi", "--set", "side=300"];
        jubic(&[&example[..], &["--threads", threads, "--out", &out, "--overwrite"]].concat())
            .printed()
    });
    assert_eq!(one, three);
    assert!((result(&one, "total_over_expected") - 1.0).abs() < 2e-6, "{one}");
    assert!(fs::read(scratch.path("out/diffusion.png")).unwrap().starts_with(b"\x89PNG"));
}
