//! The memory that a run takes, as Linux counts it.

use std::process::Stdio;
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

/// Each fills 8 MB, and is asked for it only when all have.
const HOARDERS: &str = "import baf.octopus.*;
class Hoarders extends Requester {
    protected void setup() {
        Node node = Topology.of(\"node\").node(0);
        node.setMemory(20_000_000);
        for (int i = 0; i < 64; i++) submit(\"hoarder\" + i, new Hoarder(), node);
        int whole = 0;
        while (collect() instanceof Hoarder hoarder) if (hoarder.hasFinished()) whole++;
        if (whole != 64) throw new AssertionError();
    }
}

class Hoarder extends ComputationAgent {
    long[] hoard;

    protected boolean stage(int number) {
        setMemory(8_000_000);
        hoard = new long[1_000_000];
        java.util.Arrays.fill(hoard, getLocalName().hashCode());
        doWait(10_000);
        if (hoard[999_999] != getLocalName().hashCode()) throw new AssertionError();
        hoard = null;
        return false;
    }
}";

fn peak_kib(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

pub fn peaks_below_300_megabytes(source: &str, options: &[&str]) -> Scratch {
    let scratch = Scratch::with("a.jubi", source);
    let mut command = scratch.command(&["run", "a.jubi"]);
    command.args(options).stdout(Stdio::null()).stderr(Stdio::null());
    let (mut child, mut peak) = (command.spawn().unwrap(), None);
    while child.try_wait().unwrap().is_none() {
        peak = peak.max(peak_kib(child.id()));
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().unwrap().success());
    assert!(peak.is_some_and(|peak| peak < 300_000), "{peak:?} KiB");
    scratch
}

#[test]
fn each_node_holds_only_its_part_of_a_field() {
    let source = "class Wide { public static void main(String[] args) {
        Field field = new Field(Grid.torus(8000, 8000));
        field.fill((x, y) -> x + y);
        for (int step = 0; step < 2; step++) field.diffuse(0.5, 0);
        System.out.println(field.total());
    } }";
    // Two copies of the field are 512 MB.
    peaks_below_300_megabytes(source, &["--nodes", "4"]);
}

#[test]
fn four_gigabytes_of_cycles_in_one_method_peak_below_300_megabytes() {
    peaks_below_300_megabytes(GARBAGE, &[]);
}

#[test]
fn half_a_gigabyte_of_parked_agents_peaks_below_300_megabytes() {
    peaks_below_300_megabytes(HOARDERS, &[]);
}
