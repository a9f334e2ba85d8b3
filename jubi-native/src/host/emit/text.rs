//! The library's `String.copy` and `String.four`, which are compiled in place.
//!
//! Most strings are short and of any length, so a loop over their characters mispredicts its end.
//! These work on words of four, and copy up to 16 without a branch.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use jubi_ir::{Operand, Scalar, Storage};

use super::Emitter;
use super::memory::Region;
use crate::host::Access;
use crate::host::requests::{Failure, Request};

pub(super) const COPY: &str = "String.copy";
pub(super) const FOUR: &str = "String.four";

const CHARS: Storage = Storage::Scalar(Scalar::Char);
const PER_WORD: i64 = 4;
const PER_ROUND: i64 = 4 * PER_WORD;

impl Emitter<'_, '_> {
    /// Only the first element is checked. The library answers for the rest.
    pub(super) fn four_chars(&mut self, arguments: &[Operand]) -> Value {
        let &[array, start] = arguments else { unreachable!("it has two arguments") };
        if self.machine.hooks.is_some() {
            self.check_range(array, start, Operand::int(PER_WORD as i32), 1);
        }
        let first = self.element(array, CHARS, &[start], Access::Read);
        self.load(I64, first)
    }

    /// Only the first elements are checked. The library answers for the rest, and for the room
    /// that the last word needs.
    pub(super) fn copy_chars(&mut self, arguments: &[Operand]) {
        let &[from, start, to, at, count] = arguments else {
            unreachable!("it has five arguments")
        };
        // A machine that can pause runs a program from a file, whose library may be anything.
        if self.machine.hooks.is_some() {
            self.check_range(from, start, count, 1);
            self.check_range(to, at, count, PER_WORD);
        }
        let [from, to] =
            [(from, start, Access::Read), (to, at, Access::Write)].map(|(array, index, access)| {
                let first = self.element(array, CHARS, &[index], access);
                self.pointer(first)
            });
        let count = self.operand(count);
        let last = self.code.ins().iadd_imm_s(count, -1);
        let last = self.code.ins().band_imm_s(last, -PER_WORD);
        let [round, after] = [(); 2].map(|()| self.new_block());
        let (zero, done) =
            (self.operand(Operand::int(0)), self.code.append_block_param(round, I32));
        self.code.ins().jump(round, &[zero.into()]);

        self.code.switch_to_block(round);
        for ahead in (0..PER_ROUND).step_by(PER_WORD as usize) {
            let wanted = self.code.ins().iadd_imm_u(done, ahead);
            let index = self.code.ins().umin(wanted, last);
            let [from, to] = [from, to].map(|base| self.indexed(base, index, Scalar::Char.bytes()));
            let word = self.load(I64, Region::Elements(CHARS).at(from, 0));
            self.store(Region::Elements(CHARS).at(to, 0), word);
        }
        let next = self.code.ins().iadd_imm_u(done, PER_ROUND);
        let more = self.code.ins().icmp(IntCC::UnsignedLessThanOrEqual, next, last);
        self.code.ins().brif(more, round, &[next.into()], after, []);
        self.code.switch_to_block(after);
    }

    /// Throws unless there are `count` elements from `start`, and some. The count and the length
    /// are both rounded up to a multiple of `unit`.
    fn check_range(&mut self, array: Operand, start: Operand, count: Operand, unit: i64) {
        let (length, start, count) =
            (self.extent(array, 0), self.operand(start), self.operand(count));
        let [room, taken] = [length, count].map(|number| {
            let number = self.widen(number);
            let beyond = self.code.ins().iadd_imm_u(number, unit - 1);
            self.code.ins().band_imm_s(beyond, -unit)
        });
        let first = self.widen(start);
        let end = self.code.ins().iadd(first, taken);
        let fits = self.code.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, room);
        let is_some = self.code.ins().icmp_imm_s(IntCC::SignedGreaterThan, count, 0);
        let holds = self.code.ins().band(fits, is_some);
        self.require(holds, Request::Raise(Failure::OutOfBounds), &[start, length]);
    }
}
