//! The area model against Yosys.

use ubichip_rtl::{AreaError, AreaModel, AreaRun, Synthesis, Tool};

use crate::{design, has, is_full_run};

#[test]
fn the_model_predicts_the_chips_that_it_was_not_fitted_to() {
    let AreaError { chips, mean, worst } = AreaModel::fit().error();
    assert!(chips >= 8 && mean < 0.04 && worst < 0.1, "{chips} chips: {mean}, at worst {worst}");
    let (fitted, others): (Vec<_>, Vec<_>) = AreaRun::all().partition(|run| run.is_fitted);
    assert!(others.iter().all(|other| fitted.iter().all(|run| run.chip() != other.chip())));
}

/// Otherwise the Verilog has changed since the runs were made, and they should be made again.
#[test]
fn the_recorded_runs_are_of_this_verilog() {
    if !has(Tool::Yosys) {
        return;
    }
    for run in AreaRun::all().filter(|run| !run.is_fitted).take(if is_full_run() { 2 } else { 1 }) {
        let cells = Synthesis::of(&design(&run.chip())).unwrap().cells;
        assert!((cells.area() / run.cells.area() - 1.0).abs() < 0.05, "{cells:?}, not {run}");
    }
}
