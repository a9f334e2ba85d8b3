//! Makes a file's cells into values of the type that a program asks for.

use jubi_ir::Scalar;

use super::csv::Decimals;
use super::element::Element;
use super::number::Misfit;

/// A column, or all of a plain array.
pub(super) enum Run<'a> {
    Binary { element: Element, bytes: &'a [u8], stride: usize },
    Text(&'a str, Decimals),
}

impl Run<'_> {
    /// Puts a value at every `step` bytes. Fails with the number of the first cell that does not
    /// fit, and why.
    pub fn convert(
        &self,
        scalar: Scalar,
        slots: &mut [u8],
        step: usize,
    ) -> Result<(), (usize, String)> {
        match *self {
            Run::Text(cells, decimals) => {
                let mut rest = cells;
                slots.chunks_mut(step).enumerate().try_for_each(|(at, slot)| {
                    // Cells are too short for a search by words to pay.
                    let end = rest.bytes().position(|byte| byte == 0).unwrap_or(rest.len());
                    let cell = &rest[..end];
                    rest = rest.get(end + 1..).unwrap_or_default();
                    let bits = decimals.parse(cell, scalar).and_then(|number| number.fit(scalar));
                    bits.map(|bits| store(bits, &mut slot[..scalar.bytes()]))
                        .map_err(|misfit| (at, misfit.explain(cell, scalar)))
                })
            }
            Run::Binary { element, bytes, stride } => {
                let pairs = Pairs { cells: bytes, stride, slots, step };
                pairs.convert(element, scalar).map_err(|(at, misfit)| {
                    let cell = &bytes[at * stride..][..element.size];
                    (at, misfit.explain(&element.text(cell), scalar))
                })
            }
        }
    }
}

/// Binary cells, and the places for their values.
struct Pairs<'a> {
    cells: &'a [u8],
    stride: usize,
    slots: &'a mut [u8],
    step: usize,
}

type Converted = Result<(), (usize, Misfit)>;

impl Pairs<'_> {
    /// The usual types each get a copy of the loop in which they are constants.
    fn convert(self, element: Element, scalar: Scalar) -> Converted {
        match scalar {
            Scalar::Int => self.by_element(element, Scalar::Int),
            Scalar::Long => self.by_element(element, Scalar::Long),
            Scalar::Float => self.by_element(element, Scalar::Float),
            Scalar::Double => self.by_element(element, Scalar::Double),
            Scalar::Boolean | Scalar::Byte | Scalar::Short | Scalar::Char => {
                self.each(element, scalar)
            }
        }
    }

    #[inline(always)]
    fn by_element(self, element: Element, scalar: Scalar) -> Converted {
        let of = Element::holding;
        match element {
            _ if element == of(Scalar::Int) => self.each(of(Scalar::Int), scalar),
            _ if element == of(Scalar::Long) => self.each(of(Scalar::Long), scalar),
            _ if element == of(Scalar::Float) => self.each(of(Scalar::Float), scalar),
            _ if element == of(Scalar::Double) => self.each(of(Scalar::Double), scalar),
            _ => self.each(element, scalar),
        }
    }

    #[inline(always)]
    fn each(self, element: Element, scalar: Scalar) -> Converted {
        let Pairs { cells, stride, slots, step } = self;
        for at in 0..slots.len().div_ceil(step) {
            let Some(cell) =
                cells.get(at.saturating_mul(stride)..).and_then(|it| it.get(..element.size))
            else {
                break;
            };
            let Some(number) = element.number(cell) else { return Err((at, Misfit::NotANumber)) };
            let bits = number.fit(scalar).map_err(|misfit| (at, misfit))?;
            store(bits, &mut slots[at * step..][..scalar.bytes()]);
        }
        Ok(())
    }
}

/// Each size is a store of its own, and not a call to copy.
#[inline(always)]
fn store(bits: u64, slot: &mut [u8]) {
    let bytes = bits.to_le_bytes();
    match slot.len() {
        1 => slot.copy_from_slice(&bytes[..1]),
        2 => slot.copy_from_slice(&bytes[..2]),
        4 => slot.copy_from_slice(&bytes[..4]),
        _ => slot.copy_from_slice(&bytes),
    }
}
