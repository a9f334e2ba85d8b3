//! `examples/robots.jubi`: its world, its evolution, its pictures and its maps.

use std::fs;

use crate::harness::{MODES, Outcome, Scratch, read, result, root};

const EXAMPLE: &str = "examples/robots.jubi";
const TRACK: &str = "examples/robots.track";
const SHORT: [&str; 2] = ["robots=3", "generations=2"];

/// Its inner walls meet only at their corners, which a robot must not slip between.
const DIAMOND: &str = "\
#########
#...>...#
#...#...#
#..#.#..#
#...#...#
#.......#
#########
";

/// Runs the example from a scratch folder, far from its own map.
fn run(scratch: &Scratch, settings: &[&str], options: &[&str]) -> Outcome {
    let example = root().join(EXAMPLE);
    let mut args = vec!["run", example.to_str().unwrap()];
    args.extend(settings.iter().flat_map(|setting| ["--set", setting]));
    scratch.jubic(&[&args, options].concat())
}

fn run_on(map: &str) -> Outcome {
    run(&Scratch::with("my.track", map), &[&SHORT[..], &["track=my.track"]].concat(), &[])
}

/// Races 100 genomes, each made by an expression, in the example's world, with no agents.
/// Each robot has its laps, and its position after each tick.
fn race(map: &str, genome: &str) -> Vec<(f64, Vec<(f64, f64)>)> {
    let source = format!(
        r#"class Film {{
            public static void main(String[] args) throws Exception {{
                java.util.Random random = new java.util.Random();
                Controller[] field = new Controller[100];
                for (int i = 0; i < field.length; i++) field[i] = new Controller({genome});
                for (Outcome outcome : new World(new Track(Input.file("map")), Robots.ticks).race(field, true)) {{
                    System.out.print(outcome.laps);
                    for (int t = 0; t < outcome.x.length; t++) System.out.print(" " + outcome.x[t] + " " + outcome.y[t]);
                    System.out.println();
                }}
            }}
        }}"#
    );
    let scratch = Scratch::with("film.jubi", source);
    scratch.write("map", map);
    let output =
        scratch.jubic(&["run", "film.jubi", root().join(EXAMPLE).to_str().unwrap()]).printed();
    let robot = |line: &str| {
        let numbers: Vec<f64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        (numbers[0], numbers[1..].chunks(2).map(|pair| (pair[0], pair[1])).collect())
    };
    let robots: Vec<_> = output.lines().map(robot).collect();
    assert_eq!(robots.len(), 100);
    robots
}

#[test]
fn evolution_beats_the_table_and_random_search() {
    let output = run(&Scratch::new(), &[], &[]).printed();
    assert!(result(&output, "best") > result(&output, "table_genome"), "{output}");
    assert!(result(&output, "best") > result(&output, "random_best"), "{output}");
}

#[test]
fn every_mode_gives_the_same_results_and_pictures() {
    let runs = MODES.map(|mode| {
        let scratch = Scratch::new();
        let settings = ["robots=9", "generations=3", "heats=2"];
        let printed =
            run(&scratch, &settings, &[mode, &["--out", ".", "--overwrite"]].concat()).printed();
        let pictures =
            ["track.png", "fitness.png"].map(|name| fs::read(scratch.path(name)).unwrap());
        assert!(pictures.iter().all(|picture| picture.starts_with(b"\x89PNG")));
        (printed, pictures)
    });
    assert!(runs.iter().all(|other| *other == runs[0]));
}

#[test]
fn the_result_does_not_depend_on_where_the_robots_are() {
    let on = |ubidules| {
        run(&Scratch::new(), &["robots=9", "generations=4", "heats=2", ubidules], &[]).printed()
    };
    assert_eq!(on("ubidules=4"), on("ubidules=0"));
}

#[test]
fn the_tables_genome_completes_a_lap() {
    // A point of the infield, which a lap goes round once.
    let bearing = |&(x, y): &(f64, f64)| f64::atan2(y - 11.0, x - 25.0) / std::f64::consts::TAU;
    let laps = race(&read(TRACK), "Genome.TABLE_I").into_iter().filter(|(laps, path)| {
        let turns = path.windows(2).map(|pair| bearing(&pair[1]) - bearing(&pair[0]));
        let turned: f64 = turns.map(|turn| turn - turn.round()).sum();
        assert_eq!(turned > 1.0, *laps > 1.0, "{turned} turns, {laps} laps");
        turned > 1.0
    });
    assert!(laps.count() >= 95);
}

#[test]
fn no_robot_is_ever_inside_a_wall() {
    let sealed_off = (4, 3);
    for map in [&read(TRACK), DIAMOND] {
        let lines: Vec<&[u8]> = map.lines().map(str::as_bytes).collect();
        for (x, y) in race(map, "Genome.any(random)").into_iter().flat_map(|(_, path)| path) {
            let (column, line) = (x as usize, y as usize);
            assert!(b".>".contains(&lines[line][column]), "{x} {y}");
            assert!(map != DIAMOND || (column, line) != sealed_off);
        }
    }
}

#[test]
fn circling_across_the_line_earns_nothing() {
    let circle = format!("new Genome({})", ["1, 7"; 8].join(", "));
    for (laps, path) in race(&read(TRACK), &circle) {
        let line = path[0].0.floor();
        assert!(path.windows(2).filter(|pair| pair[0].0 < line && pair[1].0 >= line).count() > 10);
        assert!(laps.abs() < 0.03, "{laps}");
    }
}

#[test]
fn a_lone_robot_improves() {
    let best = |generations| {
        result(&run(&Scratch::new(), &["robots=1", generations], &[]).printed(), "best")
    };
    assert!(best("generations=300") > best("generations=1") + 0.5);
}

#[test]
fn a_map_gives_the_same_results_however_it_was_saved() {
    let expected = run(&Scratch::new(), &SHORT, &[]).printed();
    let padded: String = read(TRACK).lines().map(|line| format!("{line:200}\t\r\n")).collect();
    assert_eq!(run_on(&format!("\u{feff}{padded}\r\n")).printed(), expected);
}

#[test]
fn a_bad_map_is_refused_with_its_line_and_cause() {
    let faults = [
        ("#.......#", "#........", ", line 6, column 9: the track is open"),
        ("#.......#", "#.......", ", line 6, column 8: the track is open"),
        ("#########", "####.####", ", line 1, column 5: the track is open"),
        (">", ".", ": there is no start"),
        ("#..#.#", "#<.#.#", ", line 4, column 2: a second start; the first is on line 2"),
        ("#..#.#", "#.x#.#", ", line 4, column 3: unknown character `x`"),
        ("#..#.#", "\t..#.#", ", line 4, column 1: unknown character U+0009"),
        ("#.......#", "#...#...#", ", line 2, column 5: the road from this start does not lead"),
        ("#########", &"#".repeat(129), ", line 1, column 129: a map has at most 128"),
    ];
    for (good, bad, message) in faults {
        let refusal = run_on(&DIAMOND.replacen(good, bad, 1)).refusal();
        assert!(refusal.starts_with(&format!("error: my.track{message}")), "{refusal}");
    }
}

#[test]
fn a_named_map_is_looked_for_in_the_working_directory_alone() {
    let refusal = run(&Scratch::new(), &["track=robots.track"], &[]).refusal();
    assert!(refusal.starts_with("error: cannot read `robots.track`"), "{refusal}");
}

#[test]
fn a_bad_parameter_is_refused_with_its_range() {
    let refusal = run(&Scratch::new(), &["robots=0"], &[]).refusal();
    assert_eq!(refusal, "error: `robots` must be from 1 to 1000, not 0\n");
}
