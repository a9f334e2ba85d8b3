//! What can be checked of GPU mode without a GPU. `bench/gpu.py` checks the rest on one.

use std::process::Command;

use insta::assert_snapshot;
use jubi_gpu::Nvrtc;

use crate::harness::{Outcome, cases, files_in, jubic, root, say_skipped};

fn cuda_of(program: &str) -> String {
    jubic(&["compile", program, "--emit", "cuda"]).printed()
}

fn without_gpu(args: &[&str]) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jubic"));
    Outcome::of(command.current_dir(root()).args(args).env("CUDA_VISIBLE_DEVICES", ""))
}

#[test]
fn without_a_gpu_its_mode_is_an_error_and_verify_skips_it() {
    let case = "tests/cases/paper/distance.jubi";
    let run = without_gpu(&["run", case, "--mode", "gpu"]).expect_status(1);
    assert!(run.stdout.is_empty() && run.stderr.contains("error[J0530]"), "{run:?}");
    assert!(without_gpu(&["verify", case]).printed().contains("\ngpu: skipped\n"));
    jubic(&["run", case, "--kernel-times"]).expect_status(2);
}

#[test]
fn generated_cuda_is_as_reviewed() {
    for case in [
        "paper/add.ubi",
        "kernels/spikes.jubi",
        "gpu/guarded_loop.jubi",
        "gpu/shapes.jubi",
        "gpu/grids.jubi",
    ] {
        let text = cuda_of(&format!("tests/cases/{case}"));
        let kernels = text.strip_prefix(&jubi_gpu::cuda::prelude()).expect("the prelude is first");
        assert_snapshot!(case.split(['/', '.']).nth(1).unwrap(), kernels.trim_start());
    }
}

#[test]
fn nvrtc_compiles_the_kernels_of_every_case_and_example() {
    let Ok(nvrtc) = Nvrtc::find(i32::MAX) else { return say_skipped("there is no NVRTC") };
    let examples = files_in(&root().join("examples"), "jubi");
    let mut programs: Vec<String> = examples.iter().map(|it| it.display().to_string()).collect();
    programs.extend(["paper", "kernels", "gpu"].map(cases).concat());
    for program in programs {
        if let Err(error) = nvrtc.compile(&cuda_of(&program), 90) {
            panic!("{program}: {}", error.to_diagnostic().message);
        }
    }
}
