//! The memory that a run takes, as Linux counts it.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::harness::Scratch;

const GARBAGE: &str = "class Garbage {
    Garbage other;
    long[] load = new long[500];

    public static void main(String[] args) {
        Garbage[] recent = new Garbage[64];
        long bytes = 0;
        for (int i = 0; bytes < 4L << 30; i++) {
            Garbage a = recent[i & 63] = new Garbage();
            (a.other = new Garbage()).other = a;
            bytes += 8 * (a.load.length + a.other.load.length);
        }
    }
}";

fn peak_kib(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

#[test]
fn four_gigabytes_of_cycles_in_one_method_peak_below_300_megabytes() {
    let scratch = Scratch::with("garbage.jubi", GARBAGE);
    let mut command = Command::new(env!("CARGO_BIN_EXE_jubic"));
    command.arg("run").arg(scratch.path("garbage.jubi")).stderr(Stdio::null());
    let (mut child, mut peak) = (command.spawn().unwrap(), None);
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(peak_kib(child.id()));
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().unwrap().success());
    assert!(peak.is_some_and(|peak| peak < 300_000), "{peak:?} KiB");
}
