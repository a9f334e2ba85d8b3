//! Data files: NumPy's, and CSV as spreadsheets save it.

use std::env;
use std::process::Command;

use crate::harness::{Outcome, Scratch, expected_output, result, root, say_skipped};

fn fixture(name: &str) -> String {
    root().join("tests/data").join(name).display().to_string()
}

/// NumPy writes files, a program reads them and writes its own, and NumPy checks those.
fn exchange_with_numpy(topic: &str, expected: &str) {
    let python = || Command::new(env::var_os("JUBIC_PYTHON").unwrap_or("python3".into()));
    if !python().args(["-c", "import numpy"]).output().is_ok_and(|it| it.status.success()) {
        return say_skipped("there is no NumPy");
    }
    let scratch = Scratch::new();
    let numpy = |step: &str| {
        let args = [fixture("numpy_peer.py"), format!("{step}_{topic}")];
        Outcome::of(python().args(args).current_dir(scratch.path(""))).expect_status(0);
    };
    numpy("write");
    let program = fixture(&format!("numpy_{topic}.jubi"));
    assert_eq!(scratch.jubic(&["run", &program, "--out", "out"]).printed(), expected);
    numpy("check");
}

#[test]
fn arrays_of_every_type_and_order_go_to_and_from_numpy() {
    exchange_with_numpy("arrays", "12 4 1\n");
}

#[test]
fn synapses_spikes_agents_and_fields_go_to_and_from_numpy() {
    exchange_with_numpy("models", "4.0 1.0\n4.0 1.0\n");
}

#[test]
fn what_a_model_saves_reads_back_and_its_text_is_no_formula() {
    let scratch = Scratch::new();
    for format in ["npy", "csv"] {
        let settings = [format!("--set=format={format}"), format!("--set=out={format}")];
        let run = ["run", &fixture("models.jubi"), "--out", format, &settings[0], &settings[1]];
        assert_eq!(scratch.jubic(&run).printed(), expected_output("tests/data/models.jubi"));
    }
    let notes = ["'=note", "'=1+1", "-5", "''@x", " two, \"\"µ\"\"\nlines", "", "'-x"];
    assert_eq!(scratch.read("csv/notes.csv"), notes.map(|it| format!("\"{it}\"\n")).concat());
    assert_eq!(scratch.read("csv/log.csv"), "day,mean,ok,state\n0,0.0,0,SICK\n-1,0.25,1,SICK\n");
    assert_eq!(scratch.read("csv/split.csv"), "\"n\",\"note\"\n-1,\"a;=1+1\"\n");
    assert_eq!(scratch.read("csv/steps.txt"), "step,neuron\n0,0\n3,1\n6,2\n");
    assert_eq!(scratch.read("csv/spikes.gdf"), "0\t0.0\n1\t0.3\n2\t0.6\n");
}

/// What `show.jubi` prints for each file must have the text beside it.
#[track_caller]
fn assert_shown(cases: &[(impl AsRef<[u8]>, &str)]) {
    let scratch = Scratch::new();
    let names = Vec::from_iter((0..cases.len()).map(|number| format!("{number}.csv")));
    names.iter().zip(cases).for_each(|(name, (bytes, _))| scratch.write(name, bytes));
    let files = format!("--set=files={}", names.join(" "));
    let printed = scratch.jubic(&["run", &fixture("show.jubi"), &files]).printed();
    assert_eq!(printed.lines().count(), cases.len(), "{printed}");
    for (line, (bytes, expected)) in printed.lines().zip(cases) {
        assert!(line.contains(expected), "{}\n{line}", String::from_utf8_lossy(bytes.as_ref()));
    }
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    const PLAIN: &str = "id,weight,name\n1,0.5,Zoë\n-2,1250,b\n";
    let semicolons = PLAIN.replace(',', ";");
    let texts = [
        PLAIN,
        &semicolons,
        &semicolons.replace('.', ","),
        &format!("\u{feff}{}", PLAIN.trim_end().replace('\n', "\r\n")),
        &PLAIN.replace('\n', "\r"),
        &PLAIN.replacen('\n', "\r", 2),
        &PLAIN.replace(',', "\t"),
        &PLAIN.replace(',', ", "),
        &PLAIN.replace('\n', "\n\n,,\n"),
        &PLAIN.replace('\n', ",,\n"),
        &format!("sep=;\n{semicolons}"),
        &format!("Synapses, second run\n\n{PLAIN}"),
        &format!("Synapses;;\n;;\n{semicolons}"),
        &format!("# exported 2024-01-02\n{PLAIN}"),
        "Name,ID, Weight \nZoë,1,0.5\nb,-2,1250\n",
        "\"id\",\"weight\",\"name\"\n\"1\",\"0,5\",\"Zoë\"\n\"−2\",\"1,25E+03\",\"b\"\n",
        ",id,weight,name\n0,1.0,0.5,Zoë\n1,-2.0,1250.0,b\n",
    ];
    let utf16 = "\u{feff}".encode_utf16().chain(PLAIN.encode_utf16()).flat_map(u16::to_le_bytes);
    let files = texts.iter().map(|text| text.as_bytes().to_vec()).chain([utf16.collect()]);
    assert_shown(&Vec::from_iter(files.map(|bytes| (bytes, "[1, -2] [0.5, 1250.0] [Zoë, b]"))));
}

#[test]
fn a_cell_or_a_file_that_cannot_be_read_is_named_with_its_cause() {
    let table =
        |row: &str| format!("Title\r\nid;weight;name\r\n\r\n1;2;a\r\n{row}\r\n").into_bytes();
    assert_shown(&[
        (table("32768;2;b"), "line 5, column `id`: `32768` does not fit `short`"),
        (table("1,5;2;b"), "line 5, column `id`: `1,5` is not a whole number"),
        (table("1;;b"), "line 5, column `weight`: the cell is empty"),
        (table("1;#N/A;b"), "line 5, column `weight`: `#N/A` is not a number"),
        (table("1;1e999;b"), "line 5, column `weight`: `1e999` is too large"),
        (table("1;1.250;b"), "line 5, column `weight`: the mark in `1.250` could be"),
        (table("1;1.250,5;b"), "line 5, column `weight`: `1.250,5` is not a plain number"),
        (table("1;2"), "line 5 has only 2 of the 3 cells"),
        (table("1;2;b;c"), "line 5 has a cell outside"),
        (table("1;2;\"b\r\n3;4;c"), "quotation mark on line 5 is never closed"),
        (b"id,weight,name\n1,2,Zo\xeb\n".into(), "line 2 is not UTF-8"),
        (b"id,mass,name\n1,2,a\n".into(), "no column `weight`, only `id`, `mass`, `name`"),
        (b"1,2,a\n".into(), "has no header"),
        (b"PK\x03\x04".into(), "save a workbook as CSV"),
        (b"\x93NUMPY\x01\x00\x76\x00{".into(), "cut short"),
        (Vec::new(), "it has no rows"),
    ]);
}

#[test]
fn a_first_row_is_not_lost_for_a_failed_formula() {
    let source = r#"class Sum {
        public static void main(String[] args) throws Exception {
            for (String name : new String[] {"wide", "narrow", "comment"}) {
                try { System.out.println(Data.file(name).doubles().length); }
                catch (IllegalArgumentException misfit) { System.out.println(misfit.getMessage()); }
            }
        }
    }"#;
    let scratch = Scratch::with("sum.jubi", source);
    scratch.write("wide", "#DIV/0!,2\n3,4\n");
    scratch.write("narrow", "#N/A\n3\n");
    scratch.write("comment", "#NOTE 1,2\n3,4\n");
    assert_eq!(
        scratch.jubic(&["run", "sum.jubi"]).printed(),
        "`wide`, line 1, cell 1: `#DIV/0!` is not a number\n`narrow`, line 1, cell 1: `#N/A` is not a number\n2\n"
    );
}

/// At a cost for each column that grew with their number, this would take minutes.
#[test]
fn every_column_of_a_wide_table_can_be_taken_in_turn() {
    const COLUMNS: usize = 10_000;
    let source = r#"class Wide {
        public static void main(String[] args) throws Exception {
            Data wide = Data.file("wide.csv");
            long sum = 0;
            for (int k = 0; k < wide.columns(); k++) sum += wide.column(k).ints()[0] + wide.column("c" + k).ints()[0];
            System.err.println("sum = " + sum);
        }
    }"#;
    let scratch = Scratch::with("wide.jubi", source);
    let row =
        |prefix| Vec::from_iter((0..COLUMNS).map(|k| format!("{prefix}{k}"))).join(",") + "\n";
    scratch.write("wide.csv", row("c") + &row(""));
    let outcome = scratch.jubic_capped(60, &["run", "wide.jubi"]).expect_status(0);
    assert_eq!(result(&outcome.stderr, "sum"), (COLUMNS * (COLUMNS - 1)) as f64);
}

#[test]
fn an_array_that_holds_itself_is_refused_without_filling_memory() {
    let source = r#"class Ring {
        public static void main(String[] args) throws Exception {
            Object[] ring = new Object[2];
            ring[0] = ring[1] = ring;
            Data.file("a.csv").into(ring);
        }
    }"#;
    let scratch = Scratch::with("ring.jubi", source);
    scratch.write("a.csv", "1\n");
    let refusal = scratch.jubic_capped(60, &["run", "ring.jubi"]).refusal();
    assert!(refusal.contains("needs an array or a table of primitives"), "{refusal}");
}
