//! `jubi.Picture` and `jubi.Chart`.

use std::fs::File;
use std::io::BufReader;

use baf_runtime::Options;

use crate::{Setup, program, run};

/// The picture `p`, with `#` for black, `.` for white and `+` for what is between.
fn drawn(width: u32, height: u32, drawing: &str) -> Vec<String> {
    let main = format!(
        "Picture p = new Picture({width}, {height}); {drawing}
        for (int y = 0; y < p.height; y++, System.out.println())
            for (int x = 0; x < p.width; x++)
                System.out.print(p.colourAt(x, y) == 0 ? '#' : p.colourAt(x, y) == Picture.WHITE ? '.' : '+');"
    );
    run(&program("", &main)).output().lines().map(str::to_owned).collect()
}

#[test]
fn shapes_are_cut_off_at_the_edges() {
    let shapes =
        "p.line(-1e6, 0.5, 1e6, 0.5, 1, 0); p.box(1e12, 9, 4, 2, 0); p.dot(1.5, 2.5, 0.7, 0);
        p.line(0, 0, Double.NaN, 3, 1, 0); p.text(-500, -500, \"é\", 0);";
    assert_eq!(drawn(6, 4, shapes), ["######", ".+....", "+#+.##", ".+..##"]);
}

#[test]
fn upward_text_is_the_same_text_turned() {
    let across = drawn(24, 18, r#"p.text(0, 14, "Lg", 0);"#);
    let upwards = drawn(18, 24, r#"p.textUpwards(14, 24, "Lg", 0);"#);
    assert!(across[0].starts_with("##..") && across[13].starts_with("##########.."));
    for (y, row) in across.iter().enumerate() {
        let column: String = upwards.iter().rev().map(|row| &row[y..=y]).collect();
        assert_eq!(&column, row);
    }
}

/// The width of the `c.png` that a program saves, and where each of two colours is in it.
fn places(main: &str, colours: [u32; 2]) -> (usize, [Vec<usize>; 2]) {
    let out = tempfile::tempdir().unwrap();
    let options = Options { out: Some(out.path().to_owned()), ..Options::default() };
    Setup::with(options).run(&program("", main)).output();
    let file = BufReader::new(File::open(out.path().join("c.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    let find = |colour: u32| {
        let pixels = bytes.chunks(3).enumerate();
        let matching = pixels.filter(|(_, pixel)| **pixel == colour.to_be_bytes()[1..]);
        matching.map(|(place, _)| place).collect()
    };
    (width, colours.map(find))
}

#[test]
fn a_chart_scales_each_axis_in_its_own_direction() {
    let main = r#"Chart c = new Chart("t", new Chart.Axis("x", -1, 1, 200), new Chart.Axis("y", 50, 0, 100));
        c.box(-1, 0, 0, 10, 0xff0000); c.box(0.5, 25, 1, 50, 0x0000ff); c.save("c.png");"#;
    let (width, [red, blue]) = places(main, [0xff0000, 0x0000ff]);
    assert_eq!((red.len(), blue.len()), (100 * 20, 50 * 50));
    assert_eq!(blue[0] - red[0], 50 * width + 150);
}

#[test]
fn a_heat_map_runs_from_its_least_value_to_its_greatest_with_y_upwards() {
    let main = r#"Draw.heatMap("c.png", "t", 4, 2, (x, y) -> 7 + x + 4 * y);"#;
    let (width, [least, greatest]) = places(main, [0x10104a, 0xfffbd0]);
    assert_eq!((least.len(), greatest.len()), (180 * 180, 180 * 180));
    assert_eq!(least[0] + 3 * 180 - greatest[0], 180 * width);
}

#[test]
fn a_spike_fills_its_neurons_row() {
    let main = r#"Draw.raster("c.png", "t", 100, 10, chart -> {
        chart.spike(20, 9, 0xff0000); chart.spike(50, 0, 0x0000ff); chart.spike(50, 10, 0x0000ff);
    });"#;
    let (width, [red, blue]) = places(main, [0xff0000, 0x0000ff]);
    assert_eq!((red.len(), blue.len(), blue[0] - red[0]), (50, 50, 450 * width + 300));
}

#[test]
fn nothing_is_drawn_without_an_output_folder() {
    let main = r#"Draw.map("c.png", "t", 1, 1, chart -> System.out.println("drawn"));"#;
    assert_eq!(run(&program("", main)).output(), "");
}
