//! The page in a browser.

use serde_json::json;

use super::browser::Browser;
use crate::harness::{Scratch, read, root};

const MARKUP: &str = r#"</script><img src=x onerror="broken=1"><!--"#;
const BLUE: [u8; 3] = [0x00, 0x72, 0xb2];
const ORANGE: [u8; 3] = [0xd5, 0x5e, 0x00];

#[test]
fn a_browser_draws_it() {
    let Some(mut browser) = Browser::start() else { return };
    let scratch = Scratch::with("<u>.jubi", read("tests/report/everything.jubi"));
    let text = format!("text={MARKUP}");
    let seed = i64::MAX.to_string();
    scratch.jubic(&["run", "<u>.jubi", "--set", &text, "--seed", &seed, "--out", "out"]).refusal();
    browser.open(&scratch.path("out/report.html"));
    text_stays_text(&mut browser);
    figures_are_drawn(&mut browser);
    controls_work(&mut browser);
    it_suits_a_narrow_dark_window(&mut browser);
    browser.assert_no_complaint();
    let fetch = "fetch('data:,').then(() => 'allowed', () => 'refused')";
    assert_eq!(browser.evaluate(fetch), "refused");
    the_profile_is_beside_the_source(&mut browser, &scratch);
    arrows_join_the_agents(&mut browser, &scratch);
}

fn text_stays_text(browser: &mut Browser) {
    browser.evaluate("document.querySelector('details').open = true");
    browser.wait_until("document.querySelector('.line')");
    assert_eq!(
        browser.texts("header h1, header b"),
        ["<u>.jubi", "software", &i64::MAX.to_string(), env!("CARGO_PKG_VERSION")]
    );
    assert_eq!(browser.texts(".results dt, .results dd"), ["<i>answer</i>", MARKUP]);
    assert_eq!(browser.texts(".parameters dd"), [&format!("{MARKUP:?}default \"unset\""), "10"]);
    assert!(browser.texts(".failure pre")[0].ends_with(MARKUP));
    assert_eq!(browser.texts("h2").iter().filter(|title| *title == MARKUP).count(), 3);
    assert_eq!(browser.texts(".lane title")[1], MARKUP);
    assert_eq!(browser.hover(".message")[2..4], ["content", MARKUP]);
    assert_eq!(browser.texts(".listing"), [read("tests/report/everything.jubi")]);
    assert_eq!(browser.texts("figcaption"), ["<b>.png"]);
    let made =
        "[typeof broken, document.scripts.length, [...document.images].map(it => it.naturalWidth)]";
    assert_eq!(browser.evaluate(made), json!(["undefined", 2, [7]]));
}

fn have(browser: &mut Browser, cards: &str, colour: [u8; 3]) -> Vec<bool> {
    find(browser, cards, colour).iter().map(Option::is_some).collect()
}

/// For each canvas in some cards, how far across and down its first pixel of about this colour is.
fn find(browser: &mut Browser, cards: &str, colour: [u8; 3]) -> Vec<Option<[f64; 2]>> {
    let found = browser.evaluate(&format!(
        "[...document.querySelectorAll('{cards} canvas')].map(it => {{
            const copy = new OffscreenCanvas(it.width, it.height).getContext('2d');
            copy.drawImage(it, 0, 0);
            const pixels = copy.getImageData(0, 0, it.width, it.height).data;
            const isNear = at => {colour:?}.every((part, k) => Math.abs(pixels[at + k] - part) < 8);
            for (let k = 0; 4 * k < pixels.length; k++)
                if (pixels[4 * k + 3] > 100 && isNear(4 * k)) return [k / it.width % 1, k / it.width / it.height];
            return null;
        }})"
    ));
    serde_json::from_value(found).unwrap()
}

fn figures_are_drawn(browser: &mut Browser) {
    let titles = [MARKUP, "constant", "no number", "far", "one point", "State"];
    assert_eq!(browser.texts(".series h2"), titles);
    assert_eq!(have(browser, ".series", BLUE), [true, true, false, true, true, true]);
    assert_eq!(have(browser, ".raster", BLUE), [true, false, false, false]);
    assert_eq!(have(browser, ".map", BLUE), [false, true, false, false]);
    assert_eq!(have(browser, ".map", [0x99; 3])[2..], [true, false]);
    assert_eq!(browser.texts(".raster .note")[0], "100 spikes of 20 neurons, at 100 Hz.");
    assert_eq!(browser.hover(".raster .plot + .plot canvas")[2..], ["rate (Hz)", "100"]);
    assert_eq!(browser.texts(".series .note").last().unwrap(), "8 of the 20 recorded neurons.");
    assert_eq!(browser.hover(".series canvas"), ["step", "4", MARKUP, "16"]);
}

fn controls_work(browser: &mut Browser) {
    let (first, last) = ([0x10, 0x10, 0x4a], [0xff, 0xfb, 0xd0]);
    assert!(have(browser, ".map", last)[0]);
    assert_eq!(browser.hover(".map canvas"), ["Ground at (0, 0)", "109"]);
    browser.press(".map [type=range]", "Home", 36);
    assert!(have(browser, ".map", first)[0]);
    browser.press(".map [type=range]", "ArrowRight", 39);
    assert_eq!(browser.texts(".map output")[0], "step 1");
    assert_eq!(browser.hover(".map canvas"), ["Ground at (0, 0)", "101"]);
    browser.press(".map [type=range]", "PageUp", 33);
    browser.evaluate("document.querySelector('.play').click()");
    browser.wait_until("document.querySelector('.map output').textContent === 'step 9'");

    // The odd walker moves by one in each step.
    let walkers = ".map:nth-child(2 of .map)";
    for (key, code, place) in [("Home", 36, 1), ("ArrowRight", 39, 2), ("End", 35, 10)] {
        browser.press(&format!("{walkers} [type=range]"), key, code);
        let spot = find(browser, walkers, ORANGE)[0].unwrap();
        let tip = browser.hover_at(&format!("{walkers} canvas"), spot);
        assert!(tip[0].ends_with(&format!(" at ({place}, 0)")) && tip[1] == "odd", "{tip:?}");
    }

    for (key, code) in [("+", 187), ("ArrowRight", 39), ("ArrowRight", 39)] {
        browser.press(".series .plot", key, code);
    }
    assert_eq!(browser.hover(".series canvas"), ["step", "6", MARKUP, "36"]);
}

fn it_suits_a_narrow_dark_window(browser: &mut Browser) {
    let dark = json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] });
    browser.call("Emulation.setEmulatedMedia", dark);
    browser.resize(360);
    browser.wait_until("[...document.querySelectorAll('canvas')].every(it => it.width < 360)");
    assert!(have(browser, ".series", [0x4a, 0xa8, 0xe8])[0]);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= 360"), true);
}

fn the_profile_is_beside_the_source(browser: &mut Browser, scratch: &Scratch) {
    let program = root().join("tests/cases/kernels/spikes.jubi");
    let options = ["--out", "profile", "--stats", "profile.json"];
    scratch.jubic(&[&["profile", program.to_str().unwrap()], &options[..]].concat()).printed();
    browser.open(&scratch.path("profile/report.html"));
    let rows = browser.texts(".profile h3 + div tbody td");
    let lines = scratch.json("profile.json")["profile"]["kernels"][0]["lines"].take();
    for line in lines.as_array().unwrap() {
        let row = rows
            .chunks(5)
            .find(|row| row[3].parse() == Ok(line["line"].as_u64().unwrap()))
            .unwrap();
        let cycles = line["cycles"].as_u64().unwrap() + line["link_cycles"].as_u64().unwrap();
        assert_eq!(
            (row[0].replace(',', "").parse(), row[4].trim()),
            (Ok(cycles), line["text"].as_str().unwrap())
        );
    }
    browser.assert_no_complaint();
}

fn arrows_join_the_agents(browser: &mut Browser, scratch: &Scratch) {
    scratch.write("relay.jubi", read("tests/report/relay.jubi"));
    scratch.jubic(&["run", "relay.jubi", "--out", "relay"]).printed();
    browser.open(&scratch.path("relay/report.html"));
    let arrows = "[...document.querySelectorAll('.message path:first-of-type')].map(arrow =>
        [0, arrow.getTotalLength()].map(along => [...document.querySelectorAll('.lane line')]
            .find(line => Math.abs(line.x1.baseVal.value - arrow.getPointAtLength(along).x) < 1)
            .previousSibling.textContent))";
    let hop = |k: usize| [k, k + 1].map(|agent| format!("a{}", agent % 3));
    assert_eq!(browser.evaluate(arrows), json!(Vec::from_iter((0..20).map(hop))));
    browser.press(".messages [type=range]", "ArrowRight", 39);
    assert_eq!(browser.texts(".said")[..5], ["20", "21", "22", "23", "(no-receiver) 24"]);
    assert_eq!(browser.evaluate(arrows)[4], json!(["a0", "nobody"]));
    (0..2).for_each(|_| browser.press(".messages select", "ArrowDown", 40));
    assert_eq!(browser.texts(".said")[..4], ["0", "1", "3", "4"], "only those of a1");
    browser.assert_no_complaint();
}
