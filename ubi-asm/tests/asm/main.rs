//! The assembler, the chip description and the `.hw` format, as their users meet them.

mod binary;
mod diagnostics;
mod manual;
mod mutations;
mod syntax;
mod table;

use ubi_asm::{Chip, Image, assemble};

const PAPER: &str = include_str!("../../../tests/cases/paper/add.asm");
const SAMPLE: &str = include_str!("version1.asm");

fn sample_chip() -> Chip {
    Chip { pes: 3, multiplier: true, ..Chip::default() }
}

fn build(chip: &Chip, text: &str) -> Image {
    assemble(0, "test.asm", text, chip).unwrap_or_else(|errors| panic!("{text}\n{errors:#?}"))
}

fn assert_round_trips(image: &Image) {
    let text = image.disassemble();
    assert_eq!(&assemble(0, "other.asm", &text, image.chip()).unwrap(), image, "{text}");
    assert_eq!(&Image::from_bytes(&image.to_bytes()).unwrap(), image);
}

/// Makes the checksum at the end of a `.hw` file match again.
fn repair(bytes: &mut [u8]) {
    if let Some((rest, checksum)) = bytes.split_last_chunk_mut() {
        *checksum = crc32fast::hash(rest).to_le_bytes();
    }
}
