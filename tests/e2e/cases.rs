//! The programs under `tests/cases` behave as its README says.

use insta::assert_snapshot;

use crate::harness::{MODES, cases, expected_output, jubic, read};

fn name_of(case: &str) -> &str {
    case.rsplit(['/', '\\']).next().unwrap().trim_end_matches(".jubi")
}

#[test]
fn the_papers_kernel_compiles_to_the_papers_listing() {
    let listing = jubic(&["compile", "tests/cases/paper/add.ubi", "-O0"]).printed();
    assert_eq!(listing, read("tests/cases/paper/add.asm"));
}

#[test]
fn the_papers_listing_leaves_the_sums_in_v03() {
    for file in ["tests/cases/paper/add.asm", "tests/cases/paper/add.ubi"] {
        assert_eq!(
            jubic(&["sim", file]).printed(),
            "v01 = 4 3 1 2\nv02 = 1 2 3 4\nv03 = 5 5 4 6\n"
        );
    }
}

#[test]
fn kernels_print_what_java_prints_in_every_mode() {
    for case in [cases("paper"), cases("kernels")].concat() {
        for mode in MODES {
            assert_eq!(
                jubic(&[&["run", &case], mode].concat()).printed(),
                expected_output(&case),
                "{case} {mode:?}"
            );
        }
    }
}

#[test]
fn kernels_agree_with_the_interpreter_on_several_chips() {
    for case in [cases("paper"), cases("kernels")].concat() {
        for chips in ["2", "3", "7"] {
            let printed = jubic(&["run", &case, "--mode", "hybrid", "--chips", chips]).printed();
            assert_eq!(printed, expected_output(&case), "{case} on {chips} chips");
            jubic(&["verify", &case, "--chips", chips]).expect_status(0);
        }
    }
}

#[test]
fn there_may_be_more_chips_than_iterations_but_not_any_number() {
    let case = "tests/cases/kernels/spikes.jubi";
    let on = |chips| jubic(&["run", case, "--mode", "hybrid", "--chips", chips]);
    assert_eq!(on("1024").printed(), expected_output(case));
    for chips in ["0", "1025", "99999999999"] {
        on(chips).expect_status(2);
    }
}

#[test]
fn host_programs_print_what_java_prints() {
    for case in cases("host") {
        assert_eq!(jubic(&["run", &case]).printed(), expected_output(&case), "{case}");
    }
}

#[test]
fn packages_in_java_files_print_what_java_prints() {
    let files = ["app/Main", "model/Animal", "model/kinds/Fox", "util/Tally"]
        .map(|name| format!("tests/cases/packages/{name}.java"));
    let args: Vec<_> = ["run"].into_iter().chain(files.iter().map(String::as_str)).collect();
    let outcome = jubic(&args).expect_status(1);
    assert_eq!(outcome.stdout, read("tests/cases/packages/main.expected"));
    let trace = "Exception in thread \"main\" model.Animal$Starved: fox 1\n\tat model.Animal.live(tests/cases/packages/model/Animal.java:";
    assert!(outcome.stderr.contains(trace), "{}", outcome.stderr);
}

#[test]
fn rejected_programs_are_refused_on_the_line_that_they_name() {
    for case in cases("rejected") {
        let source = read(&case);
        let line = source.split_once("line ").unwrap().1.split(' ').next().unwrap();
        let diagnostic = jubic(&["check", &case]).refusal();
        assert!(diagnostic.contains(&format!("{case}:{line}:")), "{diagnostic}");
        for mode in MODES {
            assert_eq!(jubic(&[&["run", &case], mode].concat()).refusal(), diagnostic);
        }
        assert_snapshot!(name_of(&case), diagnostic);
    }
}

#[test]
fn generated_assembly_is_as_reviewed() {
    for case in [
        "paper/distance",
        "kernels/resident",
        "kernels/spikes",
        "kernels/tables",
        "kernels/whole_array",
    ] {
        for level in ["-O0", "-O2"] {
            let assembly =
                jubic(&["compile", &format!("tests/cases/{case}.jubi"), level]).printed();
            assert_snapshot!(format!("{}{level}", name_of(case)), assembly);
        }
    }
}
