//! Each `.ubi` file that the splitter writes compiles by itself to its kernel's code.

use crate::generator;
use crate::harness::{Scratch, cases, files_in, jubic, read, root};
use crate::random_kernels::{KERNELS_A_PROGRAM, seeds};

#[test]
fn the_ubi_file_of_figure_8_compiles_for_any_inputs() {
    let body = "if (a > b) c = a - b; else c = b - a;\nreturn c;\n";
    let compiled = ["int a, b, c;", "in int a, b; out int c;"].map(|declarations| {
        let scratch = Scratch::with("distance.ubi", format!("{declarations}\n{body}"));
        scratch.jubic(&["compile", "distance.ubi", "--npe", "4"]).printed()
    });
    assert_eq!(compiled[0], compiled[1]);
}

#[test]
fn each_ubi_file_compiles_by_itself_to_the_same_code() {
    let programs =
        [cases("paper"), cases("kernels"), vec!["examples/pruning.jubi".to_owned()]].concat();
    for program in programs.into_iter().filter(|program| read(program).contains("#jubi ")) {
        let scratch = Scratch::new();
        let program = root().join(program);
        let program = program.to_str().unwrap();
        scratch.jubic(&["split", program, "-o", "."]).expect_status(0);
        let whole = jubic(&["compile", program]).printed();
        for kernel in files_in(&scratch.path("."), "ubi") {
            let alone = jubic(&["compile", kernel.to_str().unwrap()]).printed();
            assert!(whole.contains(&alone), "{}:\n{alone}\nis not in\n{whole}", kernel.display());
        }
    }
}

#[test]
fn random_kernels_compile_alike_from_their_ubi_files() {
    for seed in seeds(0..1) {
        let scratch = Scratch::with("random.jubi", generator::program(seed, KERNELS_A_PROGRAM));
        scratch.jubic(&["split", "random.jubi", "-o", "."]).printed();
        let whole = scratch.jubic(&["compile", "random.jubi", "--emit", "ir"]).printed();
        let kernels: Vec<&str> = whole.split("kernel ").skip(1).collect();
        assert!(!kernels.is_empty());
        for kernel in kernels {
            let file = format!("{}.ubi", kernel.split('(').next().unwrap());
            let alone = scratch.jubic(&["compile", &file, "--emit", "ir"]).printed();
            let source = scratch.read(&file);
            assert_eq!(
                alone.trim_end(),
                format!("kernel {}", kernel.trim_end()),
                "seed {seed}:\n{source}"
            );
        }
    }
}
