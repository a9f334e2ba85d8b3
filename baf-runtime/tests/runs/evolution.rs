//! The P, O and E base classes, on a problem with no robots: finding a word of 24 ones.

use crate::run;

/// Each individual prints the best fitness that it has heard of.
fn evolve(size: u32, generations: u32, setting: &str) -> Vec<u32> {
    let source = format!(
        r#"import baf.*;
        class Ones {{
            public static void main(String[] args) {{
                Population population = new Population("word", {size}, {generations});
                {setting}
                for (int i = 0; i < population.size; i++)
                    population.start(i, Network.add("u" + i, i, 0), new P(), new O(), new E());
            }}
        }}
        class P extends PhylogeneticAgent<Integer, Integer> {{
            protected Integer create() {{ return individual(); }}
            protected double fitness(Integer ones) {{ return ones; }}
            protected Integer cross(Integer mother, Integer father) {{ return mother & 0xfff | father & 0xfff000; }}
            protected Integer mutate(Integer word) {{ return word ^ 1 << random.nextInt(24); }}
            protected void finish() {{ System.out.println((int) best().fitness); }}
        }}
        class O extends OntogeneticAgent<Integer, String> {{
            protected String develop(Integer word) {{ return Integer.toBinaryString(word); }}
        }}
        class E extends EpigeneticAgent<String, Integer> {{
            protected Integer live(String digits) {{
                doWait(1 + random.nextInt(20));
                return digits.replace("0", "").length();
            }}
        }}"#
    );
    run(&source).output().lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn everyone_hears_every_score_over_several_hops() {
    // Only individual 7 starts with three ones.
    assert_eq!(evolve(8, 1, "Network.setRange(1.5);"), [3; 8]);
    assert_eq!(evolve(8, 100, "Network.setRange(1.5); Network.setDelay(10);"), [24; 8]);
}

#[test]
fn one_individual_climbs_alone() {
    assert_eq!(evolve(1, 400, ""), [24]);
}

#[test]
fn with_patience_evolution_outlasts_a_bad_network() {
    assert_eq!(evolve(8, 200, "Network.setLoss(0.3); population.setPatience(15);"), [24; 8]);
    let out_of_range = "Network.setRange(0.5); population.setPatience(15);";
    let mut alone = evolve(4, 1, out_of_range);
    alone.sort();
    assert_eq!(alone, [0, 1, 1, 2]);
}
