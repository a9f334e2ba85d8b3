//! Launches, against an accelerator that shows every move and puts all work off for as long as it may.

use std::collections::HashMap;
use std::ops::Range;

use baf_runtime::*;
use jubi_ir::{Const, Data, Diagnostic, Kernel, interpret};

use crate::{Run, Setup, program, run};

#[derive(Default)]
struct Remote {
    kernels: Vec<Kernel>,
    copies: HashMap<ArrayId, Vec<i64>>,
    queue: Vec<(KernelId, Vec<ArrayId>, Data)>,
    log: Vec<&'static str>,
}

impl Accelerator for Remote {
    fn memory(&self) -> Memory {
        Memory::Separate
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        self.log.push("load");
        self.kernels.push(kernel.clone());
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        for array in launch.arrays {
            self.copies.entry(array.id()).or_insert_with(|| {
                self.log.push("in");
                array.read()
            });
        }
        let (uniforms, totals) =
            (launch.uniforms.to_vec(), launch.totals.iter().copied().collect());
        let arrays = launch.arrays.iter().map(Array::id).collect();
        self.queue.push((launch.kernel, arrays, Data { uniforms, totals, ..Data::default() }));
        self.log.push("send");
        Ok(())
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        self.log.push("receive");
        for (kernel, arrays, mut data) in std::mem::take(&mut self.queue) {
            data.buffers = arrays.iter().map(|array| self.copies[array].clone()).collect();
            interpret(&self.kernels[kernel.0], &mut data)?;
            totals.iter_mut().zip(data.totals.values()).for_each(|(total, value)| *total = *value);
            self.copies.extend(arrays.into_iter().zip(data.buffers.values().cloned()));
        }
        Ok(())
    }

    fn fetch(&mut self, array: &Array) -> Result<(), LaunchError> {
        assert!(self.queue.is_empty());
        self.log.push("fetch");
        array.write(&self.copies[&array.id()]);
        Ok(())
    }

    fn forget(&mut self, array: ArrayId) {
        assert!(self.queue.is_empty());
        self.log.push("forget");
        self.copies.remove(&array);
    }

    fn resident(&mut self) -> Option<&mut dyn Resident> {
        Some(self)
    }

    fn statistics(&self) -> Statistics {
        Statistics::new()
    }
}

impl Remote {
    /// Does what it has put off, without the host's knowing.
    fn catch_up(&mut self) -> Result<(), LaunchError> {
        self.receive(&mut [])?;
        self.log.pop();
        Ok(())
    }
}

impl Resident for Remote {
    fn send_counted(
        &mut self,
        launch: Launch<'_>,
        counts: &Array,
        index: usize,
    ) -> Result<(), LaunchError> {
        self.catch_up()?;
        self.log.push("counted");
        let count = Const::I32(self.copies[&counts.id()][index].max(0) as i32);
        let given = |&uniform| if uniform == Const::I32(i32::MAX) { count } else { uniform };
        self.send(Launch { uniforms: &Vec::from_iter(launch.uniforms.iter().map(given)), ..launch })
    }

    fn copy(
        &mut self,
        from: &Array,
        elements: Range<usize>,
        to: &Array,
        start: usize,
    ) -> Result<(), LaunchError> {
        self.catch_up()?;
        self.log.push("copy");
        let values = self.copies.entry(from.id()).or_insert_with(|| from.read())[elements].to_vec();
        self.copies.get_mut(&to.id()).unwrap()[start..][..values.len()].copy_from_slice(&values);
        Ok(())
    }
}

/// Checks that the cores give the same result, and returns the remote run and its log.
fn remotely(setup: Setup, members: &str, main: &str) -> (Run, String) {
    let (source, mut remote) = (program(members, main), Remote::default());
    let there = Setup { accelerator: Some(&mut remote), ..Setup::with(setup.options) }.run(&source);
    let here = run(&source);
    assert_eq!((&there.stdout, &there.report.outcome), (&here.stdout, &here.report.outcome));
    (there, remote.log.join(" "))
}

fn code(run: &Run) -> &str {
    match &run.report.outcome {
        Err(Failure::Invalid(diagnostics)) => diagnostics[0].code.as_deref().unwrap(),
        other => panic!("{other:?}"),
    }
}

const ADD: &str = "static void add(int[] to, int[] from) {
    #jubi parallelfor (int i = 0; i < to.length; i++) to[i] += from[i];
}";

#[test]
fn an_array_moves_only_when_the_other_side_touches_it() {
    let main = "int[] a = new int[2], b = {1, 2};
        add(a, b); add(a, b);
        int seen = b[0] + a.length;
        seen += a[1] + a[0];
        add(a, b);
        b[1] = 10;
        add(a, b);
        System.out.println(seen + \" \" + a.clone()[1]);";
    let (run, log) = remotely(Setup::default(), ADD, main);
    assert_eq!(run.output(), "9 16\n");
    assert_eq!(log, "load in in send send receive fetch send receive forget in send receive fetch");
}

#[test]
fn a_bound_that_a_kernel_wrote_is_read_on_the_accelerator() {
    let main = "int[] size = {9, 0}, a = new int[4], by = {0, 3}, back = {0, -5};
        for (int[] change : new int[][] {by, back}) {
            add(size, change);
            #jubi parallelfor (int i = 0; i < size[1]; i++) a[i] += 5;
        }
        System.out.println(java.util.Arrays.toString(a));";
    let (run, log) = remotely(Setup::default(), ADD, main);
    assert_eq!(run.output(), "[5, 5, 5, 0]\n");
    assert!(log.ends_with("counted in send in send counted send receive fetch"), "{log}");
}

#[test]
fn a_bound_on_which_independence_rests_is_read_by_the_host() {
    let main = "int[] size = {0}, a = new int[8];
        int width = a.length / (args.length + 2);
        for (int round = 0; round < 2; round++) {
            add(size, new int[] {4});
            #jubi parallelfor (int i = 0; i < size[0]; i++) for (int y = 0; y < 2; y++) a[y * width + i] = y;
            System.out.println(a[7]);
        }";
    let (run, log) = remotely(Setup::default(), ADD, main);
    assert_eq!((run.stdout.as_str(), code(&run)), ("1\n", "J0312"));
    assert!(!log.contains("counted"), "{log}");
}

#[test]
fn a_bound_in_an_array_is_checked_as_java_does_and_may_be_inside_a_kernel() {
    let members = "static void mark(int[] size, int at, int[,] w, int row) {
        #jubi parallelfor (int i = 0; i < size[at]; i++) w[row][i] = 7;
    }";
    let main = "int size[2] = {1, 2}, w[2][2];
        try { mark(size, 2, w, 0); } catch (RuntimeException e) { System.out.println(e.getMessage()); }
        try { mark(null, 0, w, 0); } catch (NullPointerException e) { System.out.println(\"null\"); }
        #jubi parallelfor (int row = 0; row < 2; row++) mark(size, row, w, row);
        System.out.println(w[0][1] + \" \" + w[1][1]);";
    let (run, _) = remotely(Setup::default(), members, main);
    assert_eq!(run.output(), "Index 2 out of bounds for length 2\nnull\n0 7\n");
}

#[test]
fn a_copy_between_arrays_on_the_accelerator_is_made_there() {
    let main = "int[] a = {1, 2, 3}, b = {10, 20, 30}, seen = new int[3];
        add(a, b);
        System.arraycopy(a, 1, b, 0, 2);
        System.arraycopy(b, 0, seen, 0, 3);
        System.out.println(java.util.Arrays.toString(seen));";
    let (run, log) = remotely(Setup::default(), ADD, main);
    assert_eq!(run.output(), "[22, 33, 30]\n");
    assert_eq!(log, "load in in send copy receive fetch");
}

#[test]
fn a_counted_loop_claims_its_arrays_before_it_drops_their_checks() {
    let main = "int[] a = new int[100], b = new int[100];
        for (int i = 0; i < b.length; i++) b[i] = i;
        add(a, b);
        for (int i = 0; i < b.length; i++) b[i] *= 2;
        add(a, b);
        int sum = 0;
        for (int i = 0; i < a.length; i++) sum += a[i];
        System.out.println(sum);";
    assert_eq!(remotely(Setup::default(), ADD, main).0.output(), "14850\n");
}

#[test]
fn a_kernel_without_the_mark_runs_on_the_cores_and_sees_the_accelerators_work() {
    let main = "int[] a = new int[2], b = {1, 2};
        add(a, b);
        parallelfor (int i = 0; i < 2; i++) b[i] = a[i] * 10;
        add(a, b);
        System.out.println(a[1]);";
    let (run, log) = remotely(Setup::default(), ADD, main);
    assert_eq!(run.output(), "22\n");
    assert_eq!(log.matches("load").count(), 1);
}

#[test]
fn a_kernel_is_made_once_for_each_way_that_its_arrays_alias() {
    let main = "int[] a = {1}, b = {2};
        for (int i = 0; i < 3; i++) { add(a, b); add(a, a); add(b, a); }
        System.out.println(a[0] + \" \" + b[0]);";
    let (run, log) = remotely(Setup::default(), ADD, main);
    assert_eq!(run.output(), "128 164\n");
    assert_eq!(log.matches("load").count(), 2);
}

#[test]
fn the_accelerator_is_told_when_an_array_is_freed() {
    let main = "for (int i = 0; i < 3; i++) { int[] a = {i}; add(a, a); System.out.print(a[0]); }";
    let (run, log) = remotely(Setup::stressed(), ADD, main);
    assert_eq!((run.output().as_str(), log.matches("forget").count()), ("024", 3));
}

#[test]
fn totals_go_in_and_come_out() {
    let main = "int sum = 5; Test t = new Test();
        #jubi parallelfor (int i = 0; i < 10; i++) { sum += i; most = Math.max(most, i); t.count++; }
        System.out.println(sum + \" \" + most + \" \" + t.count);";
    let (run, _) = remotely(Setup::default(), "static int most = 3; byte count = 120;", main);
    assert_eq!(run.output(), "50 9 -126\n");
}

#[test]
fn a_fault_cannot_be_caught_and_comes_before_anything_later() {
    for later in ["System.out.println(2);", "System.exit(0);", "throw new Error();", ""] {
        let main = format!(
            "System.out.println(1);
            try {{ add(new int[3], new int[2]); }} catch (Throwable e) {{ System.out.println(e); }}
            {later}"
        );
        let (run, _) = remotely(Setup::stressed(), ADD, &main);
        assert_eq!((run.stdout.as_str(), run.stderr.as_str(), code(&run)), ("1\n", "", "J0501"));
    }
}

const BODY: &str = "static class Body { int x; short v; }
    static void step(Body[] bodies) {
        #jubi parallelfor (int i = 0; i < bodies.length; i++)
            if (bodies[i] != null) bodies[i].x += bodies[i].v;
    }";

#[test]
fn fields_of_an_arrays_objects_are_staged_and_put_back() {
    let main = "Body[] b = {new Body(), null, new Body()};
        b[0].v = -2; b[2].v = 3;
        step(b); b[2].v = 4; step(b);
        System.out.println(b[0].x + \" \" + b[2].x);
        b[1] = b[0];
        step(b);";
    let (run, _) = remotely(Setup::default(), BODY, main);
    assert_eq!((run.stdout.as_str(), code(&run)), ("-4 7\n", "J0510"));
}

#[test]
fn jagged_rows_are_staged_wherever_they_are() {
    let members = format!(
        "{ADD} static void twice(int[][] g) {{
            #jubi parallelfor (int i = 0; i < g.length; i++)
                for (int j = 0; j < g[i].length; j++) g[i][j] *= 2;
        }}"
    );
    let main = "int[][] g = new int[20][];
        for (int i = 0; i < 20; i++) java.util.Arrays.fill(g[i] = new int[i % 4], i);
        add(g[19], g[19]); twice(g); add(g[19], g[3]);
        System.out.println(g[1][0] + \" \" + g[18][1] + \" \" + g[19][2]);
        g[1] = g[2];
        twice(g);";
    let (run, _) = remotely(Setup::default(), &members, main);
    assert_eq!((run.stdout.as_str(), code(&run)), ("2 36 82\n", "J0510"));
}

#[test]
fn a_launch_sees_what_has_changed_since_the_last() {
    let members = "interface Term { int at(int i); }
        static class Sums { byte near, far; int[] from = {1, 2}, to = {0, 0}; Term term; }
        static int weight;
        static void add(Sums s, int local) {
            parallelfor (int i = 0; i < s.to.length; i++)
                s.to[i] = s.from[i] + s.far * weight + local + s.term.at(i);
        }";
    let main = "Sums s = new Sums();
        int[] expected = {1, 2};
        int wrong = 0;
        for (int t = 0; t < 200; t++) {
            int[] table = new int[2 + t % 3];
            int level = table[1] = t;
            if (t % 5 == 0) s.term = t % 10 == 0 ? i -> table[i] : i -> level;
            s.near++;
            s.far = (byte) (t / 7);
            weight = t / 11;
            for (int i = 0; i < 2; i++) expected[i] += s.far * weight + t / 3 + s.term.at(i);
            add(s, t / 3);
            int[] spare = s.from;
            s.from = s.to;
            s.to = t % 13 == 0 ? new int[2] : spare;
            if (s.from[0] != expected[0] || s.from[1] != expected[1]) wrong++;
        }
        System.out.println(wrong);";
    for setup in [Setup::default(), Setup::stressed()] {
        assert_eq!(setup.run(&program(members, main)).output(), "0\n");
    }
}
