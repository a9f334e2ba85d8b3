//! `report.html`: what it holds, and what a browser makes of it.

mod browser;
mod page;

use serde_json::{Value, json};

use crate::harness::{Scratch, read};
use crate::memory::peaks_below_300_megabytes;

/// What a folder's page draws from.
fn data(scratch: &Scratch, folder: &str) -> Value {
    let page = scratch.read(&format!("{folder}/report.html"));
    let start = page.split_once(r#"application/json">"#).unwrap().1;
    serde_json::from_str(start.split_once("</script>").unwrap().0).unwrap()
}

const COUNTING: &str = r#"class Counting {
    public static void main(String[] args) {
        int calls[2], v[4];
        System.out.println("early = yes");
        for (int step = 0; step < 5000; step++) {
            #jubi parallelfor (int i = 0; i < 4; i++) v[i] += i;
            Report.time("time (s)", step / 3.0);
            Report.series("v", () -> v[1] + 0 * calls[0]++);
            Report.grid("grid", 1, 1, (x, y) -> v[3] / 7.0 + 0 * calls[1]++);
        }
        System.out.println("points = " + calls[0] + "\nframes = " + calls[1]);
    }
}"#;

#[test]
fn only_what_is_kept_is_computed() {
    let scratch = Scratch::with("c.jubi", COUNTING);
    let printed =
        |options: &[&str]| scratch.jubic(&[&["run", "c.jubi"], options].concat()).printed();
    assert_eq!(printed(&[]), "early = yes\npoints = 0\nframes = 0\n");
    // 257 frames, 128 for each of four more halvings, and those from step 4,128 on in steps of 32.
    assert_eq!(printed(&["--out", "out"]), "early = yes\npoints = 5000\nframes = 797\n");
}

#[test]
fn a_resumed_run_has_the_report_of_an_unbroken_one() {
    let scratch = Scratch::with("c.jubi", COUNTING);
    scratch.jubic(&["run", "c.jubi", "--out", "whole"]).printed();
    // The chip's limit ends the run part of the way through, after many checkpoints.
    let first = ["run", "c.jubi", "--out", "out", "--mode", "hybrid", "--max-cycles", "5000"];
    let keep = ["--checkpoint", "ck", "--checkpoint-every", "1ms"];
    scratch.jubic(&[&first[..], &keep].concat()).refusal();
    let broken = data(&scratch, "out");
    assert!(broken["run"]["error"].as_str().unwrap().contains("cycles"), "{}", broken["run"]);
    assert!(broken["recording"]["series"]["tracks"][0]["data"]["calls"].as_u64() > Some(100));

    let resume = ["run", "--resume", "ck", "--mode", "software", "--checkpoint-every", "1h"];
    assert!(!scratch.jubic(&resume).printed().contains("early"));
    assert!(scratch.read("out/report.html") == scratch.read("whole/report.html"));
}

#[test]
fn agents_with_no_place_are_refused_even_without_a_report() {
    let program = r#"class A extends Individual {
        public static void main(String[] args) { new Population<A>(A::new).report("a"); }
    }"#;
    let refusal = Scratch::with("a.jubi", program).jubic(&["run", "a.jubi"]).refusal();
    assert!(refusal.contains("no place; give `reportAt`"), "{refusal}");
}

#[test]
fn a_programs_own_page_is_left_alone() {
    let program = r#"class A { public static void main(String[] a) { Output.text("report.html", "mine"); } }"#;
    let scratch = Scratch::with("a.jubi", program);
    assert!(scratch.jubic(&["run", "a.jubi", "--out", "out"]).stderr.contains("no report"));
    assert_eq!(scratch.read("out/report.html"), "mine");
}

#[test]
fn a_flood_is_sampled_to_under_twenty_megabytes() {
    let program = read("tests/report/flood.jubi") + &"// <<<<<<<<\n".repeat(10_000);
    // Its frames alone have 40 billion cells.
    let scratch = peaks_below_300_megabytes(&program, &["--out", "out"]);
    let size = scratch.path("out/report.html").metadata().unwrap().len();
    assert!((19_000_000..20_000_000).contains(&size), "{size}");
    let Value::Object(data) = data(&scratch, "out") else { panic!() };
    for kind in ["series", "films", "rasters"] {
        assert_eq!(data["recording"][kind]["is_incomplete"], true);
    }
    assert_eq!(data["recording"]["messages"]["sample"]["calls"], 3000);
    assert_eq!(
        [&data["run"]["results"]["left_out"], &data["pictures"]["drawn"]],
        [&json!(100), &json!(12)]
    );
}
