//! Mangled input is refused or understood, and never panics. `JUBIC_FUZZ` multiplies the rounds.

use fastrand::Rng;
use ubi_asm::{Chip, Image, assemble};

use crate::diagnostics::render;
use crate::{SAMPLE, assert_round_trips, build, repair, sample_chip};

const ROUNDS: u64 = 2000;
const PIECES: &str = "\n , : = [ ] ( ) \" \\ - * << / 0 4294967295 18446744073709551615 é \0 r255 s1 .lo .pes .const .data total last";

fn mangle(rng: &mut Rng, text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let pieces: Vec<_> = PIECES.split(' ').collect();
    for _ in 0..rng.u8(1..4) {
        let start = rng.usize(..bytes.len());
        let end = bytes.len().min(start + rng.usize(..4));
        bytes.splice(start..end, pieces[rng.usize(..pieces.len())].bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Both outcomes must occur, or the mutations are testing little.
fn try_seeds(mut accepts: impl FnMut(&mut Rng) -> bool) {
    let times = std::env::var("JUBIC_FUZZ").map_or(1, |it| it.parse().expect("it is a number"));
    let rounds = times * ROUNDS;
    let accepted = (0..rounds).filter(|&seed| accepts(&mut Rng::with_seed(seed))).count() as u64;
    assert!((10..rounds / 2).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn assembly() {
    try_seeds(|rng| {
        let text = mangle(rng, SAMPLE);
        let outcome = assemble(0, "input", &text, &sample_chip());
        outcome.inspect(assert_round_trips).inspect_err(|errors| _ = render(&text, errors)).is_ok()
    });
}

#[test]
fn chip_descriptions() {
    let description = "# The default chip has more PEs than this one, and no multiplier.\n\
                       pes = 16\nclock_mhz = 12.5\nmultiplier = true\nsram_kib = 100\n";
    try_seeds(|rng| {
        let text = mangle(rng, description);
        let outcome = Chip::from_toml(0, &text).inspect_err(|errors| _ = render(&text, errors));
        outcome.inspect(|chip| assert_round_trips(&build(chip, "halt"))).is_ok()
    });
}

#[test]
fn binaries_whose_checksum_is_repaired() {
    let original = build(&sample_chip(), SAMPLE).to_bytes();
    try_seeds(|rng| {
        let mut bytes = original.clone();
        for _ in 0..rng.u8(1..4) {
            bytes[rng.usize(..original.len())] = if rng.bool() { rng.u8(..) } else { rng.u8(..8) };
        }
        repair(&mut bytes);
        Image::from_bytes(&bytes).inspect(assert_round_trips).is_ok()
    });
}
