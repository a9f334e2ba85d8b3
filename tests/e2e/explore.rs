//! `jubic explore`: its rows, its files and what it refuses.

use indicatif::HumanCount;
use ubi_asm::Chip;
use ubichip_rtl::AreaModel;

use crate::harness::{Scratch, read};

fn add(name: &str) -> Scratch {
    Scratch::with(name, read("tests/cases/paper/add.asm"))
}

fn area(chip: &Chip) -> u64 {
    AreaModel::fit().area(chip).round() as u64
}

#[test]
fn each_chip_has_its_row_in_order_with_the_manuals_cycles() {
    let scratch = add("add.asm");
    scratch.write("slow.toml", "clock_mhz = 1.0\nlaunch_cycles = 10");
    let grid = ["--chip", "slow.toml", "--vary", "pes=2,4", "--vary", "bus_bits=16, 0x40"];
    let outcome = scratch.jubic(&[&["explore", "add.asm"], &grid[..]].concat()).expect_status(0);
    // Three rows of four PEs take 1 + 64 / `bus_bits` cycles each, and three instructions one.
    let [narrow, wide] =
        [16, 64].map(|bus_bits| area(&Chip { pes: 4, bus_bits, ..Chip::default() }));
    let expected = format!("\
pes  bus_bits  cycles  memory  link      time  speed-up    area  front  result
  2        16                                                           does not fit: this needs 4 PEs, and the chip has 2
  2        64                                                           does not fit: this needs 4 PEs, and the chip has 2
  4        16      18      15    10  28.00 µs      1.00  {}      *  same
  4        64       9       6    10  19.00 µs      1.47  {}      *  same
", HumanCount(narrow), HumanCount(wide));
    assert_eq!(outcome.stdout, expected);
    assert!(outcome.stderr.contains("wrote out/explore.csv\nwrote out/explore.svg"));
    assert!(outcome.stderr.contains("area is a model's estimate: on 8 chips outside its fit"));
    let expected = format!(
        r#"pes,bus_bits,cycles,memory_cycles,link_cycles,seconds,speedup,area_luts,pareto_front,result
2,16,,,,,,,,"does not fit: this needs 4 PEs, and the chip has 2"
2,64,,,,,,,,"does not fit: this needs 4 PEs, and the chip has 2"
4,16,18,15,10,0.000028,1.0000,{narrow},true,same
4,64,9,6,10,0.000019,1.4737,{wide},true,same
"#
    );
    assert_eq!(scratch.read("out/explore.csv"), expected);
    // The axis is 420 wide for 30 µs, so the memory's 15 and 6 µs are 210 and 84 wide.
    let plot = scratch.read("out/explore.svg");
    assert!(plot.contains(r#"width="210.00""#) && plot.contains(r#"width="84.00""#), "{plot}");
}

#[test]
fn a_programs_row_is_what_run_reports_for_that_chip() {
    let scratch = Scratch::with("p.jubi", read("examples/pruning.jubi"));
    let program = ["p.jubi", "--set", "steps=20", "--seed", "7"];
    let grid = ["--vary", "sram_kib=1,512", "--vary", "chips=1,2", "--vary", "multiplier=true"];
    scratch.jubic(&[&["explore", "--out", "there"], &program[..], &grid].concat()).expect_status(0);
    let csv = scratch.read("there/explore.csv");
    let rows: Vec<&str> = csv.lines().collect();
    assert!(rows[1].starts_with("1,1,true,,,,,,,,\"does not fit: this kernel needs"), "{csv}");

    scratch.write("chip.toml", "sram_kib = 512\nmultiplier = true");
    for (row, chips) in rows[3..].iter().zip(["1", "2"]) {
        let run =
            ["run", "--mode", "hybrid", "--chip", "chip.toml", "--stats=s.json", "--overwrite"];
        scratch.jubic(&[&run[..], &program, &["--chips", chips]].concat()).expect_status(0);
        let chip = &scratch.json("s.json")["chip"];
        let cells = ["cycles", "memory_cycles", "link_cycles"].map(|key| chip[key].to_string());
        assert!(row.starts_with(&format!("512,{chips},true,{},", cells.join(","))), "{csv}");
        let each = area(&Chip { multiplier: true, ..Chip::default() });
        assert!(row.contains(&format!(",{},", each * chips.parse::<u64>().unwrap())), "{csv}");
    }
}

#[test]
fn the_front_has_the_chips_that_no_other_beats_in_both_area_and_time() {
    // Four values gain nothing from more PEs, and a faster clock takes no area.
    let scratch = add("add.asm");
    let grid = ["--vary", "pes=4,9", "--vary", "bus_bits=16,64", "--vary", "clock_mhz=50,51"];
    scratch.jubic(&[&["explore", "add.asm"], &grid[..]].concat()).expect_status(0);
    let csv = scratch.read("out/explore.csv");
    let front = csv.lines().filter(|row| row.ends_with("true,same")).map(|row| &row[..7]);
    assert_eq!(Vec::from_iter(front), ["4,16,51", "4,64,51"]);
    assert!(scratch.read("out/explore.svg").contains(">4, 16, 51</text>"));
}

#[test]
fn a_result_that_depends_on_the_chip_is_named() {
    let text = ".data\nv: i16\nn: i16\n.code\nsused s1\nsstore s1,n\n";
    let outcome = Scratch::with("k.asm", text)
        .jubic(&["explore", "k.asm", "--vary", "pes=64,65"])
        .expect_status(1);
    let difference = "line 2, column 6 of its output has `n = 65`, not `n = 64`";
    assert!(outcome.stdout.ends_with(&format!("differs: {difference}\n")), "{}", outcome.stdout);
    let message = format!("the chip with pes=65 differs from that with pes=64: {difference}");
    assert!(outcome.stderr.contains(&message), "{}", outcome.stderr);
}

#[test]
fn it_fails_if_no_chip_fits_or_the_program_fails_on_all() {
    let refusal = add("add.asm").jubic(&["explore", "add.asm", "--vary", "pes=1,2"]).refusal();
    assert!(refusal.contains("no chip could run it") && refusal.contains("A0117"), "{refusal}");
    let scratch = Scratch::with("k.ubi", "final int NPE = 4;\nint a[NPE] = {1,1,1,0};\na = 6 / a;");
    let refusal = scratch.jubic(&["explore", "k.ubi", "--vary", "pes=2,4"]).refusal();
    assert!(refusal.contains("division by zero in iteration 3"), "{refusal}");
    assert!(!refusal.contains("differs"), "{refusal}");
}

#[test]
fn a_bad_grid_is_refused_with_its_cause_before_anything_is_read() {
    let many = format!("pes={}", (1..=129).map(|n| n.to_string()).collect::<Vec<_>>().join(","));
    let cases: [(&[&str], &str); 11] = [
        (&["pe=4"], "a chip has no `pe`; the keys are"),
        (&["pes=4,0"], "`pes` must be from 1 to 4096, not `0`"),
        (&["pes=4,"], "`pes` must be a whole number"),
        (&["pes=s"], "`pes` must be a whole number"),
        (&["pes==1+1"], "`pes` must be a whole number"),
        (&["pes=4\nmultiplier=true"], "`pes` must be a whole number"),
        (&["multiplier=yes"], "`multiplier` must be `true` or `false`, not `yes`"),
        (&["chips=0"], "`chips` must be from 1 to 1024, not `0`"),
        (&["clock_mhz=50,50.0"], "`50.0` is listed twice"),
        (&["pes=4", "pes=8"], "`pes` is varied twice"),
        (&[&many, "multiplier=false,true"], "258 chips, and the limit is 256"),
    ];
    let scratch = Scratch::new();
    for (lists, cause) in cases {
        let options = lists.iter().flat_map(|&list| ["--vary", list]);
        let args: Vec<&str> = ["explore", "missing.jubi"].into_iter().chain(options).collect();
        let refusal = scratch.jubic(&args).expect_status(2).stderr;
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_files_name_is_neither_markup_nor_a_formula() {
    let name = "=<b>&.asm";
    let scratch = add(name);
    let args = ["explore", name, "--vary", "bus_bits=+16,64", "--max-cycles", "12"];
    scratch.jubic(&args).expect_status(0);
    assert!(scratch.read("out/explore.svg").contains(">=&lt;b&gt;&amp;.asm</text>"));
    let csv = scratch.read("out/explore.csv");
    assert!(csv.contains("\n16,,,,,,,,\"stopped: =<b>&.asm:"), "{csv}");
}
