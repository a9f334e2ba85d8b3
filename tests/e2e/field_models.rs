//! `mle`, `keratinocyte`, `pedestrians` and `evacuation` against their reference figures, which are
//! the mean and the deviation of runs of other implementations.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::harness::{Scratch, jubic, read, result};

fn run(example: &str, settings: &[&str], options: &[&str]) -> String {
    let path = format!("examples/{example}.jubi");
    let sets: Vec<&str> = settings.iter().flat_map(|setting| ["--set", setting]).collect();
    jubic(&[&["run", &path], &sets[..], options].concat()).printed()
}

#[track_caller]
fn assert_typical(output: &str, figures: &[(&str, f64, f64)]) {
    for (name, mean, deviation) in figures {
        assert!((result(output, name) - mean).abs() <= 4.0 * deviation, "{name}:\n{output}");
    }
}

#[test]
fn mle_levels_emerge_alike_with_and_without_direction_fields() {
    let delegated = run("mle", &["steps=100"], &["--threads", "1"]);
    assert_typical(
        &delegated,
        &[("level_1", 129.0, 10.4), ("level_2", 0.0, 0.0), ("orbiting", 0.747, 0.038)],
    );
    assert_eq!(result(&delegated, "level_0") + result(&delegated, "level_1"), 7500.0);
    assert_eq!(run("mle", &["steps=100", "delegate=false"], &["--threads", "3"]), delegated);
}

#[test]
fn the_colony_grows_as_the_reference_does_and_heals_a_scratch() {
    let output = run("keratinocyte", &["steps=600", "scratch=60"], &[]);
    let figures = [
        ("cells", 1346.0, 79.0),
        ("stem", 85.0, 9.0),
        ("amplifying", 845.0, 76.0),
        ("committed", 416.0, 37.0),
        ("corneocytes", 0.0, 0.0),
        ("off_floor", 0.52, 0.03),
        ("rounds_a_step", 12.8, 0.7),
    ];
    assert_typical(&output, &figures);
    assert!(result(&output, "healing_steps") > 0.0, "{output}");
    assert!(result(&output, "wound_covered") >= 0.95, "{output}");
}

/// Runs some statements beside an example's classes.
fn beside(example: &str, main: &str) -> String {
    let source = format!("class Test {{ public static void main(String[] args) {{ {main} }} }}");
    let example = read(&format!("examples/{example}.jubi")).replace("void main(", "void whole(");
    Scratch::with("test.jubi", source + &example).jubic(&["run", "test.jubi"]).printed()
}

#[test]
fn two_stem_cells_part_by_the_force_law_and_divide_at_step_121() {
    let output = beside(
        "keratinocyte",
        r#"Keratinocyte.side = 150;
        var dish = new Keratinocyte.Dish();
        dish.cells.inTurn(c -> { c.x = 60 + 10 * c.id(); c.y = 60; c.clock = 0; });
        dish.publish();
        dish.cells.inTurn(c -> c.relax(dish.seen));
        System.out.println("apart = " + dish.cells.sum(c -> c.id() == 0 ? -c.x : c.x));
        int steps = 0;
        for (; dish.cells.size() == 2; steps++) dish.step();
        System.out.println("steps = " + steps);"#,
    );
    assert!((result(&output, "apart") - (10.0 + 0.04 * 10.0)).abs() < 1e-4, "{output}");
    assert_eq!(result(&output, "steps"), 121.0);
}

#[test]
fn a_lone_walker_comes_up_to_speed_exponentially() {
    let output = beside(
        "evacuation",
        r#"var nobody = new Spacef<>(Evacuation.Person::new, Region.box(15, 15), 1.5);
        var walker = new Evacuation.Person();
        walker.x = walker.y = 7.5f;
        for (int step = 0; step < 250; step++) walker.move(nobody);
        System.out.println("speed = " + walker.vx);"#,
    );
    assert!((result(&output, "speed") - 1.5 * (1.0 - (-1.0_f64).exp())).abs() < 2e-3, "{output}");
}

/// Dijkstra's distances from the cells at 0 through those that are not negative, cutting no corners.
fn shortest_paths(map: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let is_open = |x: usize, y: usize| map.get(y).and_then(|row| row.get(x)) >= Some(&0.0);
    let mut found = vec![vec![-1.0; map.len()]; map.len()];
    let cells = (0..map.len()).flat_map(|y| (0..map.len()).map(move |x| (x, y)));
    // Floats that are not negative have the order of their bits.
    let mut queue: BinaryHeap<_> =
        cells.filter(|&(x, y)| map[y][x] == 0.0).map(|cell| (Reverse(0), cell)).collect();
    while let Some((Reverse(bits), (x, y))) = queue.pop() {
        if found[y][x] >= 0.0 {
            continue;
        }
        found[y][x] = f32::from_bits(bits);
        for (dx, dy) in (0..9).map(|k| (k % 3 - 1, k / 3 - 1)) {
            let (to_x, to_y) = (x.wrapping_add_signed(dx), y.wrapping_add_signed(dy));
            if is_open(to_x, to_y) && is_open(to_x, y) && is_open(x, to_y) {
                let length = found[y][x] + ((dx * dx + dy * dy) as f32).sqrt();
                queue.push((Reverse(length.to_bits()), (to_x, to_y)));
            }
        }
    }
    found
}

#[test]
fn pedestrians_follow_shortest_paths_and_are_all_accounted_for() {
    let scratch = Scratch::new();
    let out = scratch.path("out").display().to_string();
    let output = run("pedestrians", &["steps=1500", "closed=7"], &["--out", &out]);
    let rows = scratch.read("out/distances.csv");
    let distances: Vec<Vec<f32>> =
        rows.lines().map(|row| row.split(',').map(|it| it.parse().unwrap()).collect()).collect();
    assert_eq!(distances.iter().flatten().filter(|&&distance| distance == 0.0).count(), 16);
    assert!(distances == shortest_paths(&distances));

    let arrivals: f64 = 0.909 * 1500.0;
    assert_typical(&output, &[("admitted", arrivals, arrivals.sqrt()), ("in_walls", 0.0, 0.0)]);
    let left: f64 = (1..=6).map(|exit| result(&output, &format!("left_by_{exit}"))).sum();
    assert!(left > 0.0 && result(&output, "left_by_7") == 0.0, "{output}");
    assert_eq!(result(&output, "admitted") - left, result(&output, "present"));
    assert_eq!(result(&output, "most_of_top_speed"), 1.0);
}

#[test]
fn the_room_empties_in_the_reference_time() {
    let output = run("evacuation", &["speed=1.5"], &[]);
    assert!(result(&output, "out") >= 180.0, "{output}");
    assert_typical(&output, &[("simulated_s", 122.0, 7.0)]);
}
