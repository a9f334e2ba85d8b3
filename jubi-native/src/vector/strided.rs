//! Runs with a short stride, such as `a[2 * i + 1]` or `a[n - i]`. Whole registers are loaded or
//! stored, and their lanes rearranged.

use super::emitter::*;
use super::group::Vectoriser;
use super::simd::Pack;

/// The memory that one register of a run's elements lies in.
struct Stretch {
    stride: i32,
    lanes: i32,
    lane: Lane,
}

impl Stretch {
    /// Where a lane's element is, counting from the lowest.
    fn place(&self, k: usize) -> i32 {
        k as i32 * self.stride - ((self.lanes - 1) * self.stride).min(0)
    }

    fn parts(&self) -> std::ops::Range<i32> {
        0..self.stride.abs()
    }

    /// The address of one register's worth of the memory of a pack's register.
    fn address(&self, first: Reg, register: usize, part: i32) -> Address {
        let element = (register as i32 * self.stride + part) * self.lanes - self.place(0);
        Address(first, element * self.lane.bytes() as i32)
    }
}

impl Vectoriser<'_> {
    fn stretch(&self, lane: Lane, stride: i32) -> Option<Stretch> {
        let fits = self.can_pick(lane) && (1..=WINDOW as u32).contains(&stride.unsigned_abs());
        fits.then(|| Stretch { stride, lanes: self.simd.per_register(lane) as i32, lane })
    }

    /// It may read a few elements beyond the highest.
    pub fn load_strided(
        &self,
        lane: Lane,
        first: Reg,
        stride: i32,
        memory: Memory,
    ) -> Option<Pack> {
        let (emitter, stretch) = (self.emitter, self.stretch(lane, stride)?);
        let (wide, bytes) = (emitter.wide()?, emitter.register_bytes());
        let places = emitter.vector(lane, &|k| stretch.place(k).into());
        let pick = |register| {
            let load = |part| {
                emitter.load_vector(lane, stretch.address(first, register, part), bytes, memory)
            };
            let mut table: Vec<Reg> = stretch.parts().map(load).collect();
            table.resize(table.len().next_power_of_two(), table[table.len() - 1]);
            wide.pick(lane, &table, places)
        };
        Some(Pack::new(lane, (0..self.simd.registers(lane)).map(pick).collect()))
    }

    pub fn can_store_strided(&self, lane: Lane, stride: i32) -> bool {
        self.stretch(lane, stride).is_some()
            && (stride == -1 || self.plan.width.has_mask_registers())
    }

    /// Stores every lane.
    pub fn store_strided(&self, first: Reg, stride: i32, pack: &Pack) {
        let (emitter, lane) = (self.emitter, pack.lane.integer());
        let (Some(wide), Some(stretch)) = (emitter.wide(), self.stretch(lane, stride)) else {
            unreachable!("it has been asked whether it can")
        };
        for part in stretch.parts() {
            let source = |element: usize| {
                let place = part * stretch.lanes + element as i32;
                (0..stretch.lanes as usize).find(|&k| stretch.place(k) == place)
            };
            let sources = emitter.vector(lane, &|element| source(element).unwrap_or(0) as i64);
            let mask = emitter.vector(lane, &|element| -i64::from(source(element).is_some()));
            for (register, &reg) in pack.regs.iter().enumerate() {
                let (address, bytes) =
                    (stretch.address(first, register, part), emitter.register_bytes());
                match (stride, wide.pick(lane, &[reg], sources)) {
                    (-1, reversed) => emitter.store_vector(address, bytes, reversed),
                    (_, spread) => wide.store_lanes(lane, address, bytes, mask, spread),
                }
            }
        }
    }
}
