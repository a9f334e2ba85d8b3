//! Plain Java against the JVM: array loops, calls, allocation and strings. Also the time to "hello".

use std::path::Path;

use crate::{Measurement, REPEATS, Target, jubic, jvm, median, run};

pub fn programs(scratch: &Path) -> Vec<Measurement> {
    let row = |(name, value)| Measurement {
        what: format!("host code: {name}"),
        value,
        unit: "of the JVM's time",
        target: Some(Target::AtMost(1.5)),
    };
    jvm::compare("bench/host", &[], scratch).into_iter().map(row).collect()
}

pub fn hello(_: &Path) -> Vec<Measurement> {
    let times = (0..REPEATS).map(|_| run(&mut jubic(&["run", "bench/hello.jubi"])).0 * 1e3);
    let (what, target) = ("hello, from the command to its end".into(), Some(Target::AtMost(50.0)));
    vec![Measurement { what, value: median(times), unit: "ms", target }]
}
