//! Populations: their searches against brute force, their rules, and the examples against the
//! figures of independent implementations.

use insta::assert_snapshot;

use crate::harness::{Scratch, expected_output, jubic, result};

fn example(name: &str, settings: &str, options: &[&str]) -> String {
    let path = format!("examples/{name}.jubi");
    let settings = settings.split_whitespace().flat_map(|setting| ["--set", setting]);
    jubic(&[&["run", &path], &settings.collect::<Vec<_>>()[..], options].concat()).printed()
}

/// Each figure is a mean and a deviation over single runs.
#[track_caller]
fn expect(output: &str, figures: &[(&str, f64, f64)]) {
    for (name, mean, deviation) in figures {
        let error = (result(output, name) - mean).abs();
        assert!(error <= 4.0 * deviation, "`{name}` is not {mean} ± {deviation}:\n{output}");
    }
}

#[test]
fn every_search_finds_what_brute_force_finds() {
    let printed = jubic(&["run", "tests/cases/populations/searches.jubi"]).printed();
    assert!(result(&printed, "pairs") > 1e6, "{printed}");
}

#[test]
fn agents_live_breed_talk_and_die_as_the_manual_says() {
    let case = "tests/cases/populations/lives.jubi";
    assert_eq!(jubic(&["run", case]).printed(), expected_output(case));
}

#[test]
fn lists_and_queries_read_as_in_java() {
    let case = "tests/cases/populations/idioms.jubi";
    assert_eq!(jubic(&["run", case]).printed(), expected_output(case));
}

#[test]
fn a_record_is_a_column_for_each_component() {
    let case = "tests/cases/populations/records.jubi";
    assert_eq!(jubic(&["run", case]).printed(), expected_output(case));
}

#[test]
fn circles_drift_as_in_the_reference_on_any_number_of_threads() {
    for threads in ["1", "3"] {
        assert_eq!(example("circles", "steps=10", &["--threads", threads]), "drift = 0.0078127\n");
    }
    assert_eq!(example("circles", "steps=1 dimensions=3 agents=97336", &[]), "drift = 0.0063109\n");
}

#[test]
fn flocking_has_the_synchronous_figures() {
    let figures =
        [("neighbours", 49.2, 8.9), ("alignment", 0.097, 0.035), ("polarisation", 0.11, 0.06)];
    expect(&example("flocking", "", &[]), &figures);
}

#[test]
fn schelling_has_the_figures_of_deciding_first() {
    expect(&example("schelling", "steps=1", &[]), &[("content", 0.843, 0.004)]);
    let figures = [("content", 0.9987, 0.0008), ("like_share", 0.815, 0.011)];
    expect(&example("schelling", "", &[]), &figures);
}

#[test]
fn wolves_and_sheep_have_the_reference_numbers_on_any_number_of_threads() {
    let [one, three] = ["1", "3"].map(|threads| example("wolf_sheep", "", &["--threads", threads]));
    assert_eq!(one, three);
    expect(&one, &[("sheep", 1350.0, 120.0), ("wolves", 2397.0, 130.0), ("grass", 0.597, 0.024)]);
}

const WORLD: &str = "    static class Ant extends Particle { int food; void eat() { food++; } }
    static class Nest extends Occupant { int stock; final IntList guests = new IntList(1); }
    static Population<Ant> ants = new Population<>(Ant::new);
    static Population<Nest> nests = new Population<>(Nest::new);
    static Space<Ant> seen = new Space<>(Ant::new, Region.torus(9, 9), 1);
    static Births<Ant> young = ants.births();
";

/// The source, and what a command that must fail says of it.
#[track_caller]
fn refusal(command: &str, members: &str, main: &str) -> String {
    let main: String = main.lines().map(|line| format!("        {}\n", line.trim())).collect();
    let source = format!(
        "class Rules {{\n{members}    public static void main(String[] args) {{\n{main}    }}\n}}\n"
    );
    let said = Scratch::with("rules.jubi", &source).jubic(&[command, "rules.jubi"]).refusal();
    format!("{source}\n{said}")
}

#[test]
fn a_field_that_is_no_column_is_refused() {
    let members = "    static int made;
    static class Ant extends Particle {
        String name;
        int trail[4];
        final int legs = 6;
        int serial = made++;
        IntList open = new IntList(3);
        { x = 1; }
    }
";
    assert_snapshot!(refusal("check", members, ""));
}

#[test]
fn loops_that_would_lose_a_write_or_see_half_a_step_are_refused() {
    assert_snapshot!(refusal(
        "check",
        WORLD,
        "for (Ant a : ants) a.food = 1;
         parallelfor (Ant a : ants) for (Ant other : seen.near(a)) other.food--;
         parallelfor (Ant a : ants) for (Ant other : ants) a.food++;
         parallelfor (Ant a : java.util.List.of(new Ant())) a.food++;"
    ));
}

#[test]
fn kernels_that_misuse_agents_are_refused() {
    assert_snapshot!(refusal(
        "check",
        WORLD,
        "Claims crumbs = new Claims(4);
         parallelfor (Ant a : ants) for (Ant other : seen.near(a)) other.eat();
         parallelfor (Nest n : nests.where(it -> it.stock > 0)) for (Ant a : seen.near(n.x, n.y)) a.die();
         parallelfor (Ant a : ants) { Ant child = new Ant(); young.add(a, child); child.food = 1; }
         parallelfor (Ant a : ants) a.x = new Ant().uniform();
         parallelfor (Ant a : ants) { crumbs.bid(0, a); if (crumbs.won(0, a)) a.eat(); }
         parallelfor (Ant a : ants) ants.add(new Ant());
         parallelfor (Ant a : ants) seen.publish(ants);
         parallelfor (Ant a : ants) a.food = ants.count(other -> other.food > 0);
         parallelfor (Nest n : nests) young.add(n, new Ant());
         parallelfor (Nest n : nests) new Nest().guests.add(1);"
    ));
}

#[test]
fn what_only_a_run_shows_ends_it() {
    for (main, said) in [
        ("Ant a = new Ant(); ants.add(a); a.food++;", "this is a read-only copy"),
        ("ants.add(new Ant()); for (Ant a : ants) a.eat();", "this is a read-only copy"),
        ("ants.add(2, new Ant()); for (Ant a : ants) seen.publish(ants);", "was rearranged"),
        ("ants.add(new Ant() {});", "this agent is of a subclass"),
        ("parallelfor (Ant a : ants) young.add(a, new Ant() {});", "this agent is of a subclass"),
        (
            "ants.add(new Ant()); parallelfor (Ant a : ants) for (int k = 0; k < 2; k++) young.add(a, a);",
            "more children in one loop than its litter allows",
        ),
        (
            "ants.limit(3); ants.add(2, new Ant()); parallelfor (Ant a : ants) young.add(a, a);",
            "births take a population past its limit",
        ),
        (
            "nests.add(new Nest()); parallelfor (Nest n : nests) { n.guests.add(1); n.guests.add(2); }",
            "index 1 out of bounds for length 1",
        ),
    ] {
        let refusal = refusal("run", WORLD, main);
        assert!(refusal.contains(said), "{refusal}");
    }
}

#[test]
fn a_programs_own_particle_class_is_left_alone() {
    let source = r#"class Particle { String name = "own"; }
        class Ion extends Particle { int[] charges = {1}; }
        class Ant extends jubi.Particle { int food = 3; }
        class Main {
            public static void main(String[] args) {
                Population<Ant> ants = new Population<>(Ant::new);
                ants.add(2, new Ant());
                System.out.println(new Ion().name + " " + ants.sum(a -> a.food));
            }
        }"#;
    let printed = Scratch::with("own.jubi", source).jubic(&["run", "own.jubi"]).printed();
    assert_eq!(printed, "own 6.0\n");
}

#[test]
fn verify_runs_a_program_that_sorts() {
    let settings = ["--set", "birds=20", "--set", "steps=2"];
    let verdicts =
        jubic(&[&["verify", "examples/flocking.jubi"][..], &settings].concat()).printed();
    assert!(verdicts.contains("software: "), "{verdicts}");
}
