//! `Picture.file` reads every kind of PNG file.

use png::BitDepth::{Eight, One, Sixteen};
use png::ColorType::{Grayscale, GrayscaleAlpha, Indexed, Rgb, Rgba};
use png::{BitDepth, ColorType, Encoder};

use crate::harness::{Scratch, jubic};

pub const READER: &str = "tests/java/programs/pictures.jubi";

/// Two pixels in each form, and their colours over white.
const FORMS: [(ColorType, BitDepth, &[u8], &str); 8] = [
    (Grayscale, One, &[0b0100_0000], "000000 ffffff"),
    (Grayscale, Eight, &[0x12, 0x80], "121212 808080"),
    (Grayscale, Sixteen, &[0x12, 0xff, 0x80, 0], "121212 808080"),
    (GrayscaleAlpha, Eight, &[0x12, 0xff, 0, 0x33], "121212 cccccc"),
    (Indexed, Eight, &[1, 0], "040506 ffffff"),
    (Rgb, Eight, &[1, 2, 3, 0xf4, 0xf5, 0xf6], "010203 f4f5f6"),
    (Rgb, Sixteen, &[1, 0xff, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0], "010203 040506"),
    (Rgba, Eight, &[1, 2, 3, 0xff, 0xff, 0, 0, 0x33], "010203 ffcccc"),
];

fn png(width: u32, height: u32, colour: ColorType, depth: BitDepth, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width, height);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    if colour == Indexed {
        encoder.set_palette(&[1, 2, 3, 4, 5, 6][..]);
        encoder.set_trns(&[0][..]);
    }
    let mut writer = encoder.write_header().unwrap();
    match samples {
        [] => writer.write_chunk(png::chunk::IDAT, &[]).unwrap(),
        _ => writer.write_image_data(samples).unwrap(),
    }
    drop(writer);
    file
}

/// Writes a file of each form. Gives [`READER`]'s parameter for them, and what it should print.
pub fn every_form(scratch: &Scratch) -> (String, String) {
    let files = FORMS.map(|(colour, depth, samples, _)| png(2, 1, colour, depth, samples));
    (setting(scratch, &files), FORMS.map(|form| format!("2 by 1: {}\n", form.3)).concat())
}

fn setting(scratch: &Scratch, files: &[Vec<u8>]) -> String {
    let paths = files.iter().enumerate().map(|(number, file)| {
        scratch.write(&format!("{number}.png"), file);
        scratch.path(&format!("{number}.png")).display().to_string()
    });
    format!("paths={}", Vec::from_iter(paths).join(","))
}

#[test]
fn every_form_gives_its_colours_over_white() {
    let scratch = Scratch::new();
    let (paths, colours) = every_form(&scratch);
    assert_eq!(jubic(&["run", READER, "--set", &paths]).printed(), colours);
}

#[test]
fn a_file_that_is_no_usable_picture_throws_with_its_name() {
    let whole = png(2, 1, Grayscale, Eight, &[1, 2]);
    let files = [b"GIF89a".to_vec(), png(8192, 8192, Grayscale, Eight, &[]), whole[..45].to_vec()];
    let scratch = Scratch::new();
    let printed = jubic(&["run", READER, "--set", &setting(&scratch, &files)]).printed();
    let causes = ["0.png`: it is not a PNG file", "1.png`: it has more than 33554432", "2.png`: "];
    assert!(causes.iter().all(|cause| printed.contains(cause)), "{printed}");
}
