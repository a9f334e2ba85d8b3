//! Guesses that a uniform will keep its value, since a constant gives ranges, and ranges give
//! narrow lanes and spare bounds checks.

use jubi_ir::{Const, Kernel};

/// After this many wrong guesses only sizes stay pinned, and after one more nothing does.
const MOST_WRONG_GUESSES: u32 = 5;

#[derive(Default)]
pub struct Pins {
    /// The position and the bits of each pinned uniform. `None` before the first launch.
    pinned: Option<Vec<(usize, i64)>>,
    wrong_guesses: u32,
}

impl Pins {
    pub fn apply(&self, kernel: &Kernel) -> Kernel {
        let mut known = vec![None; kernel.uniforms.len()];
        for &(position, bits) in self.pinned.iter().flatten() {
            known[position] = Some(Const::from_element(kernel.uniforms[position].scalar, bits));
        }
        kernel.pinned(&known)
    }

    /// Takes note of the bits of a launch's uniforms, and returns whether a pin has had to go.
    pub fn observe(&mut self, kernel: &Kernel, uniforms: &[i64]) -> bool {
        let pinned = self.pinned.get_or_insert_with(|| {
            // A constant float makes code no faster.
            let is_pinned = |&k: &usize| !kernel.uniforms[k].scalar.value_type().is_float();
            (0..kernel.uniforms.len()).filter(is_pinned).map(|k| (k, uniforms[k])).collect()
        });
        if pinned.iter().all(|&(k, bits)| uniforms[k] == bits) {
            return false;
        }
        self.wrong_guesses += 1;
        pinned.retain(|&(k, bits)| {
            let allowed = MOST_WRONG_GUESSES + u32::from(kernel.is_size(&kernel.uniforms[k]));
            uniforms[k] == bits && self.wrong_guesses < allowed
        });
        true
    }
}
