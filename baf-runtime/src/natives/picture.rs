//! Reads a PNG file for `Picture`.

use std::io::{self, Cursor};

use jubi_native::host::Stop;
use png::{ColorType, Decoder, Transformations};

use super::{Arguments, answer};
use crate::input::MAX_BYTES;
use crate::vm::Vm;

const MAX_PIXELS: u64 = 1 << 25;

/// `(path, beside_source)`: a character for each byte of the width, the height and each pixel's
/// `0xAARRGGBB`, from the highest.
pub(super) fn read(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let words = vm.read_input(arguments, MAX_BYTES, |_, bytes| decode(bytes))?;
    answer(vm, words.map(|bytes| bytes.into_iter().map(char::from).collect()))
}

fn decode(bytes: &[u8]) -> io::Result<Vec<u8>> {
    if !bytes.starts_with(b"\x89PNG") {
        return Err(io::Error::other("it is not a PNG file; convert it to one"));
    }
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::normalize_to_color8() | Transformations::ALPHA);
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    let is_small = u64::from(width) * u64::from(height) <= MAX_PIXELS;
    let size = reader.output_buffer_size().filter(|_| is_small);
    let too_large = || io::Error::other(format!("it has more than {MAX_PIXELS} pixels"));
    let mut samples = vec![0; size.ok_or_else(too_large)?];
    let frame = reader.next_frame(&mut samples)?;
    let order = if frame.color_type == ColorType::Rgba { [3, 0, 1, 2] } else { [1, 0, 0, 0] };
    let pixels = samples.chunks_exact(frame.color_type.samples());
    let pixels = pixels.map(|pixel| order.map(|sample| pixel[sample]));
    Ok([width, height].map(u32::to_be_bytes).into_iter().chain(pixels).flatten().collect())
}
