//! What a kernel may and may not do, at compile time and at its launch.

use insta::assert_snapshot;

use crate::harness::{MODES, Scratch};

fn program(members: &str, main: &str) -> String {
    let indented = |text: &str, by: &str| {
        text.lines().map(|line| format!("{by}{}\n", line.trim())).collect::<String>()
    };
    let (members, main) = (indented(members, "    "), indented(main, "        "));
    format!(
        "class Rules {{\n{members}    public static void main(String[] args) {{\n{main}    }}\n}}\n"
    )
}

/// The source and the diagnostics of `jubic check`.
#[track_caller]
fn rejected(members: &str, main: &str) -> String {
    let source = program(members, main);
    format!(
        "{source}\n{}",
        Scratch::with("rules.jubi", &source).jubic(&["check", "rules.jubi"]).refusal()
    )
}

/// The source, output and diagnostics of a program that compiles, and then ends alike in every mode.
#[track_caller]
fn fails_at_launch(members: &str, main: &str) -> String {
    let source = program(members, main);
    let scratch = Scratch::with("rules.jubi", &source);
    scratch.jubic(&["check", "rules.jubi"]).expect_status(0);
    let endings = MODES.map(|mode| {
        let outcome = scratch.jubic(&[&["run", "rules.jubi"], mode].concat()).expect_status(1);
        outcome.stdout + &outcome.stderr
    });
    endings.iter().for_each(|ending| assert_eq!(ending, &endings[0]));
    format!("{source}\n{}", endings[0])
}

#[test]
fn stores_that_could_meet_are_races() {
    assert_snapshot!(rejected(
        "",
        "int a[16], b[16], order[16], last = 0;
         parallelfor (int i = 0; i < 16; i++) a[i / 2] = i;
         parallelfor (int i = 0; i < 16; i++) a[order[i]] = i;
         parallelfor (int i = 0; i < 8; i++) { a[i] = 1; a[i + 1] = 2; }
         parallelfor (int i = 0; i < 16; i++) b[i] = b[15 - i];
         parallelfor (int i = 0; i < 4; i++) for (int x = 0; x <= 4; x++) a[i * 4 + x] = i;
         parallelfor (int i = 0; i < 16; i++) last = a[i];"
    ));
}

#[test]
fn updates_whose_order_shows_are_races() {
    assert_snapshot!(rejected(
        "static int count;
         static int counted() { return ++count; }",
        "int a[16], total = 0; short best = 0; float x[16], sum = 0;
         parallelfor (int i = 0; i < 16; i++) sum += x[i];
         parallelfor (int i = 0; i < 16; i++) { total += a[i]; a[i] = total; }
         parallelfor (int i = 0; i < 16; i++) a[i] = counted();
         parallelfor (int i = 0; i < 16; i++) total = a[i] - total;
         parallelfor (int i = 0; i < 16; i++) { total += a[i]; total ^= i; }
         parallelfor (int i = 0; i < 16; i++) best = (short) Math.max(best, a[i]);
         parallelfor (int i = 0; i < 16; i++) total += x[i];
         parallelfor (int i = 0; i < 16; i++) if (a[i] > total) total = a[i] + 1;
         parallelfor (int i = 0; i < 16; i++) if (a[i] > total) { total = a[i]; a[i] = 0; }"
    ));
}

#[test]
fn a_fault_in_a_callee_is_shown_with_its_kernel() {
    assert_snapshot!(rejected(
        "static int fact(int n) { return n < 2 ? 1 : n * fact(n - 1); }
         static void clear(int[] row, int at) { row[at] = 0; }
         static int checked(int n) { if (n > 3) throw new IllegalStateException(\"large\"); return n; }",
        "in int a[8]; int b[8];
         parallelfor (int i = 0; i < 8; i++) b[i] = fact(i);
         parallelfor (int i = 0; i < 8; i++) clear(a, i);
         parallelfor (int i = 0; i < 8; i++) b[i] = checked(a[i]);"
    ));
}

#[test]
fn kernels_neither_allocate_nor_choose_references() {
    assert_snapshot!(rejected(
        "static int[] kept;",
        "int a[8], b[8], c[8];
         parallelfor (int i = 0; i < 8; i++) { int[] scratch = new int[i]; a[i] = scratch[0]; }
         parallelfor (int i = 0; i < 8; i++) c[i] = (i > 3 ? a : new int[8])[i];
         parallelfor (int i = 0; i < 8; i++) kept = a;
         parallelfor (int i = 0; i < 8; i++) System.out.println(\"at \" + i);"
    ));
}

#[test]
fn a_chosen_object_cannot_be_told_from_a_copy() {
    assert_snapshot!(rejected(
        "static class Box { int v; int[] all; }",
        "int a[8];
         parallelfor (int i = 0; i < 8; i++) { Box p = new Box(), q = i > 3 ? p : new Box(); q.v = 1; a[i] = p.v; }
         parallelfor (int i = 0; i < 8; i++) { Box p = new Box(), q = i > 3 ? p : new Box(); p.v = 1; a[i] = q.v; }
         parallelfor (int i = 0; i < 8; i++) { Box p = new Box(), q = i > 3 ? p : new Box(); a[i] = p == q ? 1 : 0; }
         parallelfor (int i = 0; i < 8; i++) { Box p = new Box(); p.all = a; a[i] = (i > 3 ? p : new Box()).all.length; }
         parallelfor (int i = 0; i < 8; i++) { Box p = new Box(), q = null; while (p.v++ < i) if (p.v == 2) q = p; a[i] = q.v; }"
    ));
}

#[test]
fn kernels_neither_share_a_generator_nor_compare_messages() {
    assert_snapshot!(rejected(
        "static class Ant extends Individual { int seen; }",
        "double a[8];
         java.util.Random random = new java.util.Random(1);
         Population<Ant> ants = new Population<>(Ant::new);
         Broadcast<Ant> heard = new Broadcast<>(Ant::new);
         parallelfor (int i = 0; i < 8; i++) a[i] = Math.random();
         parallelfor (int i = 0; i < 8; i++) a[i] = random.nextDouble();
         parallelfor (Ant ant : ants) for (Ant other : heard.all()) if (other != ant) ant.seen++;"
    ));
}

#[test]
fn an_element_is_checked_when_it_is_cast() {
    assert_snapshot!(fails_at_launch(
        "record Rock(int size) {}",
        "Object[] things = {new Rock(1), null, \"tree\"};
         int a[3];
         #jubi parallelfor (int i = 0; i < 3; i++) a[i] = (Rock) things[i] == null ? 0 : 1;"
    ));
}

#[test]
fn two_names_for_one_array_may_race_only_at_the_launch() {
    assert_snapshot!(fails_at_launch(
        "static void shift(int[] from, int[] to) {
         #jubi parallelfor (int i = 1; i < 8; i++) to[i] = from[i - 1] + 1;
         }",
        "int a[8], b[8];
         shift(a, b);
         System.out.println(b[7]);
         shift(a, a);"
    ));
}

#[test]
fn a_stride_is_checked_at_each_launch() {
    assert_snapshot!(fails_at_launch(
        "static void fill(int[] a, int stride, int width) {
         #jubi parallelfor (int y = 0; y < 4; y++) for (int x = 0; x < width; x++) a[y * stride + x] = y;
         }",
        "int a[32];
         fill(a, 8, 8);
         fill(a, 8, 5);
         System.out.println(a[31]);
         fill(a, 4, 5);"
    ));
}

#[test]
fn the_lowest_iteration_faults_even_if_a_higher_one_does_so_sooner() {
    assert_snapshot!(fails_at_launch(
        "",
        "int a[250], b[250];
         for (int i = 0; i < 250; i++) a[i] = i;
         System.out.println(\"before\");
         #jubi parallelfor (int i = 0; i < 250; i++) {
         b[i] = 1000 / (a[i] - 133);
         if (i >= 131) b[i] = a[i * 2];
         }
         System.out.println(\"after\");"
    ));
}

#[test]
fn a_kernels_fault_cannot_be_caught() {
    assert_snapshot!(fails_at_launch(
        "",
        "int a[8];
         try {
         #jubi parallelfor (int i = 0; i < 8; i++) a[i] = 7 % (a[i] + i - 5);
         } catch (ArithmeticException e) { System.out.println(\"caught\"); }"
    ));
}

#[test]
fn a_null_array_faults_only_where_it_is_used() {
    assert_snapshot!(fails_at_launch(
        "static int[] missing;
         static void copy(int[] a, int from) {
         #jubi parallelfor (int i = 0; i < 8; i++) a[i] = i < from ? i : missing[i];
         }",
        "int a[8];
         copy(a, 8);
         System.out.println(a[7]);
         copy(a, 6);"
    ));
}

#[test]
fn the_chip_refuses_floats_and_data_beyond_its_memory() {
    let refusals = [
        "float x[8];\n#jubi parallelfor (int i = 0; i < 8; i++) x[i] += 0.5f;",
        "int x[3000000];\n#jubi parallelfor (int i = 0; i < x.length; i++) x[i] += i;",
    ]
    .map(|main| {
        let scratch = Scratch::with("rules.jubi", program("", main));
        scratch.jubic(&["run", "rules.jubi"]).expect_status(0);
        scratch.jubic(&["run", "rules.jubi", "--mode", "hybrid"]).refusal()
    });
    assert_snapshot!(refusals.concat());
}

#[test]
fn a_bound_or_step_that_could_change_is_refused() {
    assert_snapshot!(rejected(
        "static int n = 4;
         static int next() { return n++; }
         static class Shape { int size = 4; int size() { return 4; } void grow() {} }
         static class Blob extends Shape { int size() { return size; } void grow() { size++; } }",
        "int a[8], m = 4, NPE = 2; Shape shape = new Blob();
         parallelfor (int i = 0; i < m--; i++) a[i] = 0;
         parallelfor (int i = 0; i < next(); i++) a[i] = 0;
         parallelfor (int i = 0; i < 8; i += m) m++;
         parallelfor (int i = 0; i < Math.max(a[0], 1); i++) a[i] = 0;
         parallelfor (int i = 0; i < shape.size(); i++) shape.grow();
         #jubi { NPE++; }"
    ));
}

#[test]
fn a_bound_may_be_changed_under_another_name_only_at_the_launch() {
    assert_snapshot!(fails_at_launch(
        "static void clear(int[] a, int[] size) { #jubi parallelfor (int i = 0; i < size[0]; i++) a[i] = 0; }",
        "int a[2] = {2, 2}, size[1] = {1};
         clear(a, size);
         System.out.println(a[0] + \" \" + a[1]);
         clear(size, size);"
    ));
}

#[test]
fn a_bound_may_read_what_a_kernel_could_not() {
    let source = program(
        "static int sum(int[] a, int n) { int s = 0; parallelfor (int i = 0; i < n; i++) s += a[i]; return s; }",
        "int a[4], b[4]; int[][][] cube = new int[1][1][2]; var list = new java.util.ArrayList<>(java.util.List.of(1));
         #jubi parallelfor (int i = 0; i < cube[0][0].length + \"x\".length(); i += list.size()) a[i] = i + 1;
         #jubi parallelfor (int i = 0; i < a[2]; i++) b[i] = sum(a, i);
         System.out.println(java.util.Arrays.toString(b));",
    );
    let scratch = Scratch::with("rules.jubi", &source);
    for mode in MODES {
        assert_eq!(
            scratch.jubic(&[&["run", "rules.jubi"], mode].concat()).printed(),
            "[0, 1, 3, 0]\n"
        );
    }
}

#[test]
fn the_length_of_a_missing_row_is_out_of_bounds() {
    assert_snapshot!(fails_at_launch(
        "",
        "int w[2][3], a[3], row = 2;
         try { a[0] = w[row].length; } catch (RuntimeException e) { System.out.println(e); }
         #jubi parallelfor (int i = 0; i < 3; i++) a[i] = w[i].length;"
    ));
}

const LIST: &str = "static class Link {
        int value; Link next;
        Link(int value, Link next) { this.value = value; this.next = next; }
        int sum(int i) { return value * i + (next == null ? 0 : next.sum(i)); }
    }";

#[test]
fn a_kernel_walks_a_list_but_not_a_ring() {
    let source = program(
        LIST,
        "int a[3]; Link last = new Link(1, null), list = new Link(100, new Link(10, last));
         for (int round = 0; round < 2; round++) {
             parallelfor (int i = 0; i < 3; i++) a[i] = list.sum(i);
             System.out.println(a[2]);
             last.next = list;
         }",
    );
    let outcome = Scratch::with("rules.jubi", &source).jubic(&["run", "rules.jubi"]);
    assert_eq!(outcome.stdout, "222\n");
    assert!(outcome.refusal().contains("J0303"));
}

#[test]
fn what_the_library_lacks_is_named_once_with_what_to_use() {
    assert_snapshot!(rejected(
        "",
        "Scanner in = new Scanner(System.in);
         java.math.BigInteger big = java.math.BigInteger.ONE;
         int sum = java.util.List.of(1).stream().count() + IntStream.range(0, 3).sum();
         new Thread(() -> {}).start();
         Random random = new Random(1);"
    ));
}
