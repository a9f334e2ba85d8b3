//! The `.hw` file.

use ubi_asm::{HwError, Image};

use crate::{SAMPLE, assert_round_trips, build, repair, sample_chip};

/// Stored files must open for ever, so this one is never rebuilt.
const VERSION_1: &[u8] = include_bytes!("version1.hw");

#[test]
fn a_version_1_file_opens() {
    let image = Image::from_bytes(VERSION_1).unwrap();
    assert_eq!(image, build(&sample_chip(), SAMPLE));
    assert_round_trips(&image);
    insta::assert_snapshot!(image.disassemble());
}

#[test]
fn damage_is_refused_with_its_cause() {
    let refusal = |bytes: &[u8]| Image::from_bytes(bytes).unwrap_err();
    assert_eq!(refusal(SAMPLE.as_bytes()), HwError::NotHw);
    assert_eq!(refusal(&[VERSION_1, b"\n"].concat()), HwError::TooLong);
    assert_eq!(refusal(&[&VERSION_1[..8], &[2], &VERSION_1[9..]].concat()), HwError::Version(2));
    for length in 8..VERSION_1.len() {
        assert_eq!(refusal(&VERSION_1[..length]), HwError::Truncated);
    }
    for position in 20..VERSION_1.len() {
        let mut bytes = VERSION_1.to_vec();
        bytes[position] ^= 4;
        assert_eq!(refusal(&bytes), HwError::Checksum);
    }
}

#[test]
fn code_must_fit_the_stored_chip() {
    let mut bytes = VERSION_1.to_vec();
    let position = bytes.windows(17).position(|window| window == b"multiplier = true").unwrap();
    bytes[position] = b'#';
    repair(&mut bytes);
    let cause = "in instruction 2, this chip has no multiplier";
    assert_eq!(Image::from_bytes(&bytes), Err(HwError::Invalid(cause.into())));
}

#[test]
fn a_claim_of_endless_variables_allocates_nothing() {
    let body = [&[0, 1][..], &[0xff; 8], &[0x7f]].concat();
    let mut bytes = [&VERSION_1[..12], &(body.len() as u64).to_le_bytes(), &body, &[0; 4]].concat();
    repair(&mut bytes);
    assert!(matches!(Image::from_bytes(&bytes), Err(HwError::Invalid(_))));
}
