//! Guesses that a uniform will keep its value, since a constant gives ranges, and ranges give
//! narrow lanes and spare bounds checks.

use jubi_ir::{Const, Kernel};

/// After this many wrong guesses only sizes stay pinned, and after one more nothing does.
const MOST_WRONG_GUESSES: u32 = 3;

#[derive(Default)]
pub struct Pins {
    /// `None` before the first launch.
    known: Option<Vec<Option<Const>>>,
    wrong_guesses: u32,
}

impl Pins {
    /// For [`Kernel::pinned`].
    pub fn known(&self) -> &[Option<Const>] {
        self.known.as_deref().unwrap_or_default()
    }

    /// Takes note of a launch's uniforms, and returns whether a pin has had to go.
    pub fn observe(&mut self, kernel: &Kernel, uniforms: &[Const]) -> bool {
        // A constant float makes code no faster.
        let pin = |uniform: &Const| Some(*uniform).filter(|uniform| !uniform.ty().is_float());
        let known = self.known.get_or_insert_with(|| uniforms.iter().map(pin).collect());
        if known.iter().zip(uniforms).all(|(pin, &value)| pin.is_none_or(|pin| pin == value)) {
            return false;
        }
        self.wrong_guesses += 1;
        for ((pin, &value), uniform) in known.iter_mut().zip(uniforms).zip(&kernel.uniforms) {
            let allowed = MOST_WRONG_GUESSES + u32::from(kernel.is_size(uniform));
            pin.take_if(|pin| *pin != value || self.wrong_guesses >= allowed);
        }
        true
    }
}
