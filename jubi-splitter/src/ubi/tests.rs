use jubi_ir::{Data, Diagnostic, Kernel, Sources, Type, interpret, random};

use super::{read, write};
use crate::check::tests::LIBRARY;

fn library() -> Vec<(&'static str, &'static str)> {
    LIBRARY.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
}

fn try_read(text: &str, npe: Option<u32>) -> Result<(Kernel, Data), Vec<Diagnostic>> {
    let mut sources = Sources::new();
    let file = sources.add("test.ubi".into(), text.into());
    read(&mut sources, file, &library(), npe)
}

fn read_text(text: &str) -> (Kernel, Data) {
    try_read(text, Some(4)).unwrap_or_else(|diagnostics| panic!("{text}\n{diagnostics:#?}"))
}

/// Each variable after a run, as `name = values`.
fn results(text: &str) -> String {
    let (kernel, mut data) = read_text(text);
    interpret(&kernel, &mut data).unwrap();
    let arrays = kernel
        .buffers
        .iter()
        .map(|(id, buffer)| format!("{} = {:?}", buffer.name, data.buffers[id]));
    let totals =
        kernel.totals.iter().map(|(id, total)| format!("{} = {}", total.name, data.totals[id]));
    let uniforms = kernel
        .uniforms
        .iter()
        .zip(&data.uniforms)
        .map(|(uniform, value)| format!("{} = {value}", uniform.name));
    arrays.chain(totals).chain(uniforms).collect::<Vec<_>>().join("; ")
}

/// The IR, but for the names.
fn code(kernel: &Kernel) -> String {
    let mut kernel = Kernel { name: String::new(), ..kernel.clone() };
    kernel.buffers.iter_mut().for_each(|(id, buffer)| buffer.name = id.to_string());
    kernel.totals.iter_mut().for_each(|(id, total)| total.name = id.to_string());
    kernel.uniforms.iter_mut().for_each(|uniform| uniform.name.clear());
    kernel.to_string()
}

fn assert_round_trip(kernel: &Kernel, data: &Data) -> String {
    let text = write(kernel, data);
    let (again, data_again) = read_text(&text);
    assert!(code(&again) == code(kernel), "{text}\n{kernel}\n{again}");
    assert_eq!(data_again, *data, "{text}");
    text
}

#[test]
fn the_papers_sum_has_known_ranges() {
    let text = include_str!("../../../tests/cases/paper/add.ubi");
    assert_eq!(results(text), "a = [4, 3, 1, 2]; b = [1, 2, 3, 4]; c = [5, 5, 4, 6]");
    let (kernel, _) = read_text(&format!("{text} in int x[NPE]; out int y[NPE];"));
    let ranges = kernel
        .buffers
        .values()
        .map(|buffer| buffer.initial_range.map(|range| (range.min, range.max)));
    assert_eq!(ranges.collect::<Vec<_>>(), [Some((1, 4)), Some((1, 4)), Some((0, 0)), None, None]);
}

#[test]
fn every_declaration_has_its_meaning() {
    let text = "
        final int S = 2;
        uniform int unused = 7, most = -1, sum = 100, scale = 10;
        shared byte map[2][3] = {{1, 2, 3}, {4, 5, 6}}, counts[] = {0, 0};
        short w[NPE][S], idle;
        int a = {5, 6, 7, 8};
        int twice = f(a) + pe;
        static int f(int a) { return a * S; }
        void fill(int twice) { for (int s = 0; s < w.length; s++) w[s] = (short) (twice + s + pe); }
        var t = map[pe & 1][pe % 3];
        fill(t * scale);
        sum += a[NPE];
        most = Math.max(most, a[pe]);
        counts[a & 1]++;
        if (pe == 3) return;
        { int idle = 1; a = idle; }
        return a;";
    let expected = "map = [1, 2, 3, 4, 5, 6]; counts = [2, 2]; w = [10, 11, 51, 52, 32, 33, 43, 44]; \
        idle = [0, 0, 0, 0]; a = [1, 1, 1, 8]; twice = [10, 13, 16, 19]; most = 8; sum = 126; \
        unused = 7; scale = 10";
    assert_eq!(results(text), expected);
}

#[test]
fn the_count_may_stand_anywhere_or_come_from_outside() {
    assert_eq!(results("int a; a = pe;"), "a = [0, 1, 2, 3]");
    assert_eq!(
        results(&format!("{}final int NPE = 2; int a = NPE;", " ".repeat(999))),
        "a = [2, 2]"
    );
}

#[test]
fn faulty_files_are_explained() {
    let files = [
        "int a; a = 1;",
        "int NPE = 4;",
        "final int NPE = -1;",
        "final int NPE = 2; String s; int w[3], pe; shared int x, y[]; uniform int u[2];",
        "final int NPE = 2; uniform int u = 1; int a[NPE] = {u, 2};",
        "final int NPE = 2; uniform int u = 1 / 0;",
        "final int NPE = 2; int a[NPE][0];",
        "final int NPE = 2; int a[NPE] = {1, 2, 3};",
        "final int NPE = 2; int a, b; a = b[pe + 1];",
        "final int NPE = 2; int a; return a + 1; a = 2;",
        "final int NPE = 2; in int a; a = 1;",
        "final int NPE = 2; int a; a = b;",
        "final int NPE = 2; uniform int u; u = pe;",
        "final int NPE = 2; System.out.println(pe);",
        "final int NPE = 2; class C {}",
    ];
    let reports = files.map(|text| {
        let lines = try_read(text, None).err().unwrap_or_else(|| panic!("{text}")).into_iter().map(
            |diagnostic| {
                let label = &diagnostic.labels[0];
                assert_eq!(label.file_id, 0, "{diagnostic:?}");
                format!(
                    "  {} at `{}`: {}\n",
                    diagnostic.code.unwrap(),
                    &text[label.range.clone()],
                    diagnostic.message
                )
            },
        );
        format!("{text}\n{}", lines.collect::<String>())
    });
    insta::assert_snapshot!(reports.concat());
}

#[test]
fn the_cases_kernels_read_back_the_same() {
    let mut texts = String::new();
    for folder in ["paper", "kernels"] {
        let folder =
            std::fs::read_dir(format!("{}/../tests/cases/{folder}", env!("CARGO_MANIFEST_DIR")));
        for path in folder.unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|extension| extension == "jubi") {
                let printed = round_trips(&std::fs::read_to_string(&path).unwrap());
                if path.ends_with("distance.jubi") {
                    texts += &printed;
                }
            }
        }
    }
    round_trips(include_str!("../../../examples/pruning.jubi"));
    texts += &round_trips(include_str!("../../../tests/cases/kernels/tables.jubi"));
    texts += &round_trips(include_str!("../../../tests/cases/kernels/divergent_loop.jubi"));
    insta::assert_snapshot!(texts);
}

fn round_trips(source: &str) -> String {
    let mut sources = Sources::new();
    let file = sources.add("test.jubi".into(), source.into());
    let Ok(program) = crate::compile(&mut sources, &[file], &library(), &Default::default()) else {
        panic!("{source}")
    };
    let forecast = jubi_ir::Forecast::of(&program);
    let previews = program.sites.keys().map(|site| forecast.preview(site, 5).unwrap());
    previews.map(|preview| assert_round_trip(&preview.kernel, &preview.data) + "\n").collect()
}

/// Without the declarations, and with `extra` more values before the first statement's.
fn statements(kernel: &Kernel, extra: usize) -> String {
    let mut kernel = Kernel { uniforms: Vec::new(), ..kernel.clone() };
    kernel.body.params.extend((0..extra).map(|_| kernel.body.types.push(Type::I32)));
    let text = kernel.to_string();
    text.lines().skip(1).filter(|line| !line.starts_with("  total ")).collect()
}

/// The generator makes some updates that no source can, such as one by zero. Those kernels keep
/// their meaning, and their code from then on.
#[test]
fn random_kernels_read_back_the_same() {
    let options = random::Options {
        floats: true,
        counts: vec![1, 3, 5],
        statements: 24,
        ..Default::default()
    };
    let (seeds, mut identical) =
        (std::env::var("JUBIC_KERNELS").map_or(60, |count| count.parse().unwrap()), 0);
    for seed in 0..seeds {
        let (kernel, mut data) = random::kernel(seed, &options);
        let text = write(&kernel, &data);
        let (again, initial) = read_text(&text);
        let mut data_again = initial.clone();
        let fault =
            |kernel, data| interpret(kernel, data).err().map(|fault| (fault.iteration, fault.kind));
        assert_eq!(
            fault(&kernel, &mut data),
            fault(&again, &mut data_again),
            "seed {seed}:\n{text}"
        );
        assert_eq!(data.buffers, data_again.buffers, "seed {seed}:\n{text}");
        for (id, total) in &again.totals {
            let (original, _) =
                kernel.totals.iter().find(|(_, other)| other.name == total.name).unwrap();
            assert_eq!(data.totals[original], data_again.totals[id], "seed {seed}:\n{text}");
        }
        // An unused total reads back as a uniform.
        let unused = kernel.totals.len() - again.totals.len();
        identical += u64::from(statements(&kernel, unused) == statements(&again, 0));
        assert_round_trip(&again, &initial);
    }
    println!("{identical} of {seeds} kernels kept their code the first time");
    assert!(identical * 100 >= seeds * 90);
}
