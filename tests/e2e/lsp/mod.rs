//! `jubic lsp`, through the protocol and through Neovim.

mod client;
mod editors;

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Scratch, read, root};
use client::{Client, position};

const SUM: &str = "class Sum {
    public static void main(String[] args) {
        int n = (int) (Math.random() * 100);
        short a[100], b[100], c[100];
        #jubi parallelfor (int i = 0; i < 100; i++) c[i] = (short) (a[i] + b[i]);
        #jubi parallelfor (int j = 0; j < n; j++) c[j] = a[j];
        float f[8];
        #jubi parallelfor (int k = 0; k < 8; k++) f[k] *= 1.5f;
        #jubi parallelfor (int m = 0; m < 8; m++) while (a[m] == b[m]) c[m]++;
        #jubi parallelfor (int q = 0; q < 8; q++) c[q] = (short) (100 / a[q]);
        System.out.println(c[0]);
    }
}";

fn started() -> Client {
    Client::start(Scratch::new(), &[])
}

fn codes(diagnostics: Vec<Value>) -> Vec<String> {
    diagnostics.iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn diagnostics_have_codes_remedies_and_related_places_in_utf16() {
    let text = "\u{feff}class A { /* 𝛼é */ int x;\r\n  String s = \"😀\"; long x; }";
    let mut client = started();
    client.open("a.jubi", text);
    let [duplicate] = &client.diagnostics("a.jubi", Some(1))[..] else { panic!() };
    let at = |line, character| json!({ "line": line, "character": character });
    assert_eq!(duplicate["code"], "J0205");
    assert_eq!(duplicate["range"], json!({ "start": at(1, 24), "end": at(1, 25) }));
    assert!(duplicate["message"].as_str().unwrap().ends_with("help: rename or remove one of them"));
    assert_eq!(duplicate["relatedInformation"][0]["location"]["range"]["start"], at(0, 25));

    client.change("a.jubi", 2, json!({ "range": duplicate["range"], "text": "y" }));
    assert_eq!(client.diagnostics("a.jubi", Some(2)), [Value::Null; 0]);
}

#[test]
fn kernels_and_assembly_are_checked_too() {
    let mut client = started();
    client.open("race.jubi", &SUM.replace("c[j] = a[j]", "c[j] = c[j + 1]"));
    client.open("k.ubi", "int a[NPE];\na = b;");
    client.open("k.asm", "load r1,nowhere\n");
    assert!(codes(client.diagnostics("race.jubi", Some(1)))[0].starts_with("J03"));
    assert_eq!(codes(client.diagnostics("k.ubi", Some(1))), ["J0201"]);
    assert!(codes(client.diagnostics("k.asm", Some(1)))[0].starts_with("A01"));
    assert!(client.hover("k.asm", "load", "load").contains("Cycles: 51"));
}

#[test]
fn a_burst_of_edits_is_not_compiled_edit_by_edit() {
    let mut client = started();
    client.open("a.jubi", "");
    for version in 2..=300 {
        client.change("a.jubi", version, json!({ "text": format!("class A {{ B{version} b; }}") }));
    }
    assert!(client.diagnostics("a.jubi", Some(300))[0].to_string().contains("B300"));
    // A loaded machine may put pauses in the burst.
    assert!(client.notifications.len() < 30, "{}", client.notifications.len());
}

#[test]
fn a_kernel_shows_its_cycles_or_why_it_has_none() {
    let mut client = started();
    client.open("sum.jubi", SUM);
    let mut hover = |counter| client.hover("sum.jubi", SUM, &format!("parallelfor (int {counter}"));
    // Two loads and a store take 51 cycles each, and the addition one.
    let sum = hover("i");
    assert!(
        sum.contains("of which 153 on memory") && sum.contains("100, from the source"),
        "{sum}"
    );
    assert!(hover("j").contains("Trip count: 100, assumed"));
    assert!(hover("k").contains("The chip cannot run this") && hover("k").contains("J0401"));
    assert!(hover("q").contains("by zero"));
    // On a loaded machine, time may run out before the cycles do.
    let endless = hover("m");
    assert!(endless.contains("Over 10,000,000 cycles") || endless.contains("in time"), "{endless}");
}

#[test]
fn the_cycles_are_the_simulators_for_the_chip_that_is_named() {
    let (scratch, kernel) = (Scratch::with("wide.toml", "bus_bits = 64"), "short a[NPE];\na *= a;");
    scratch.write("k.ubi", kernel);
    let options = ["--chip", "wide.toml", "--npe", "40"];
    scratch.jubic(&[&["sim", "k.ubi", "--stats", "stats.json"], &options[..]].concat()).printed();
    let cycles = scratch.json("stats.json")["chip"]["cycles"].take();
    let hover = Client::start(scratch, &options).hover("k.ubi", kernel, "NPE");
    assert!(hover.starts_with(&format!("**{cycles} cycles**")), "{hover}");
    assert!(hover.contains("`wide.toml`") && hover.contains("40, assumed"), "{hover}");
}

#[test]
fn definitions_lead_into_the_library_and_on_from_there() {
    let text = "class A { double x = Math.hypot(3, 4); }";
    let mut client = started();
    client.open("a.jubi", text);
    assert!(client.hover("a.jubi", text, "hypot").contains("static double hypot(double"));
    let target = client.ask("definition", "a.jubi", text, "hypot");
    let path = target["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
    let library = fs::read_to_string(path).unwrap();
    assert_eq!(library, read("baf-runtime/library/java/lang/Math.jubi"));
    let line = library.lines().nth(target["range"]["start"]["line"].as_u64().unwrap() as usize);
    assert!(line.unwrap().contains("static double hypot("));
    client.open(path, &library);
    assert!(client.hover(path, &library, "hypot(double").contains("In `java.lang.Math`"));
}

#[test]
fn a_program_is_made_of_the_files_that_it_uses() {
    let main = "class Main { public static void main(String[] args) { new Cell().grow(); } }";
    let cell = "\u{feff}class Cell { void grow() { Soil.feed(); } }";
    let scratch = Scratch::with("Cell.jubi", cell);
    scratch.write("Soil.jubi", "class Soil { static void feed() { int x = true; } }");
    scratch.write("other.jubi", "class Cell { public static void main(String[] args) { oops } }");
    let mut client = Client::start(scratch, &[]);
    client.open("main.jubi", main);
    assert!(client.diagnostics("main.jubi", Some(1)).is_empty());
    assert_eq!(codes(client.diagnostics("Soil.jubi", None)), ["J0220"]);
    let grow = client.ask("definition", "main.jubi", main, "grow");
    assert_eq!(grow["uri"], client.uri("Cell.jubi"));
    assert_eq!(grow["range"]["start"], position(&cell[3..], "grow"));

    // What is being typed in one file counts in the others.
    client.open("Cell.jubi", "class Cell {}");
    assert_eq!(codes(client.diagnostics("main.jubi", Some(1))), ["J0202"]);
    assert!(client.diagnostics("Soil.jubi", None).is_empty());
}

#[test]
fn packages_and_neighbouring_programs_cause_no_errors() {
    let mut client = started();
    let packages =
        ["app/Main.java", "model/Animal.java"].map(|it| format!("tests/cases/packages/{it}"));
    let examples = ["messaging", "radio", "starter"].map(|it| format!("examples/{it}.jubi"));
    for name in packages.iter().chain(&examples) {
        client.open(root().join(name).to_str().unwrap(), &read(name));
        assert_eq!(client.diagnostics(name, Some(1)), [Value::Null; 0], "{name}");
    }
}

#[test]
fn every_spelling_of_a_uri_means_the_file() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("é [1] 100%")).unwrap();
    scratch.write("é [1] 100%/B.jubi", "class B {}");
    let (mut client, text) = (Client::start(scratch, &[]), "class A extends B { int x = x; }");
    client.open("é [1] 100%/a.jubi", text);
    let target = client.ask("definition", "%c3%a9%20%5b1%5d%20100%25/%61.jubi", text, "B");
    assert_eq!(target["uri"], client.uri("%C3%A9%20%5B1%5D%20100%25/B.jubi"));
    client.open_uri("untitled:Untitled-1", text);
    assert_eq!(client.diagnostics("untitled:Untitled-1", Some(1))[0]["code"], "J0201");
}

#[test]
fn malformed_messages_get_errors_and_the_server_lives() {
    let mut client = Client::uninitialised(Scratch::new(), &["--stdio"]);
    let code = |response: Value| response["error"]["code"].as_i64();
    assert_eq!(code(client.request("textDocument/hover", json!({}))), Some(-32002));
    client.request("initialize", json!({}));
    for (body, wanted) in [
        (&b"{\"id\": 1, "[..], -32700),
        (b"\"\xff\"", -32700),
        (b"[]", -32600),
        (b"{\"id\": 1, \"method\": 2}", -32600),
        (b"{\"id\": 1.5, \"method\": \"shutdown\"}", -32600),
        (b"{\"id\": 1, \"method\": \"dance\"}", -32601),
        (b"{\"id\": 1, \"method\": \"textDocument/hover\", \"params\": 3}", -32602),
    ] {
        client.send_bytes(body);
        assert_eq!(code(client.response()), Some(wanted), "{}", body.escape_ascii());
    }
    client.notify("textDocument/didOpen", json!({ "textDocument": 1 }));
    client.change("never-opened.jubi", 1, json!({ "text": "" }));
    client.open("a.jubi", "class A { /* 😀 */ }");
    for (line, character) in [(0, 14), (0, 999), (999, 0)] {
        let position = json!({ "line": line, "character": character });
        let params =
            json!({ "textDocument": { "uri": client.uri("a.jubi") }, "position": position });
        assert_eq!(code(client.request("textDocument/completion", params)), None);
    }
    assert_eq!(code(client.request("shutdown", Value::Null)), None);
    assert_eq!(client.exit_status(), Some(0));
    assert_eq!(started().exit_status(), Some(1));
}
