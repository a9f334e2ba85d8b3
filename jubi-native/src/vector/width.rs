//! The sizes of vector register that kernels can be compiled for.

/// Results are the same at every width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    /// Through Cranelift, on any processor.
    Bits128,
    /// AVX2.
    Bits256,
    /// AVX-512, which also has twice as many registers, and registers for masks.
    Bits512,
}

impl Width {
    /// Those that this processor has, narrowest first.
    pub fn available() -> impl Iterator<Item = Width> {
        [Width::Bits128, Width::Bits256, Width::Bits512].into_iter().filter(|w| w.is_available())
    }

    /// The widest that this processor has, of no more than `bits` if there is one.
    pub fn at_most(bits: usize) -> Width {
        Width::available().filter(|width| width.bits() <= bits).max().unwrap_or(Width::Bits128)
    }

    pub fn bits(self) -> usize {
        128 << self as usize
    }

    pub(super) fn bytes(self) -> usize {
        self.bits() / 8
    }

    /// How many vector registers x86-64 has.
    pub(super) fn registers(self) -> usize {
        if self == Width::Bits512 { 32 } else { 16 }
    }

    pub(super) fn has_mask_registers(self) -> bool {
        self == Width::Bits512
    }

    #[cfg(all(target_arch = "x86_64", unix))]
    pub(super) fn is_available(self) -> bool {
        use std::arch::is_x86_feature_detected as has;
        match self {
            Width::Bits128 => true,
            Width::Bits256 => has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2"),
            Width::Bits512 => {
                Width::Bits256.is_available()
                    && has!("avx512bw")
                    && has!("avx512dq")
                    && has!("avx512vl")
            }
        }
    }

    #[cfg(not(all(target_arch = "x86_64", unix)))]
    pub(super) fn is_available(self) -> bool {
        self == Width::Bits128
    }
}
