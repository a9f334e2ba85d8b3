//! The statics of the Ubidules that are not running. Compiled code knows only the running one's.

use jubi_ir::Storage;

use super::Machine;

#[derive(Default)]
pub(super) struct Banks {
    running: usize,
    /// By Ubidule. That of the running one is out of date.
    banks: Vec<Bank>,
}

/// In the order of the program's [`jubi_ir::host::PerUbidule`].
#[derive(Clone)]
struct Bank {
    words: Vec<u64>,
    begun: Vec<bool>,
}

impl Machine {
    /// Puts a Ubidule's statics in place. A new Ubidule has initialised no class.
    pub fn switch_statics(&self, ubidule: usize) {
        let (own, Banks { running, banks }) =
            (&self.program.per_ubidule, &mut *self.banks.borrow_mut());
        let initial = |&id| self.program.statics[id].initial.bits() as u64;
        while banks.len() <= ubidule.max(*running) {
            let words = own.statics.iter().map(initial).collect();
            banks.push(Bank { words, begun: vec![false; own.classes.len()] });
        }
        for (at, &id) in own.statics.iter().enumerate() {
            banks[*running].words[at] = self.statics[id].get();
            self.statics[id].set(banks[ubidule].words[at]);
        }
        for (at, &class) in own.classes.iter().enumerate() {
            banks[*running].begun[at] = self.begun[class].get();
            self.begun[class].set(banks[ubidule].begun[at]);
        }
        *running = ubidule;
    }

    /// The Ubidule whose statics are in place, and how many have any. None has until a switch.
    pub fn ubidules(&self) -> (usize, usize) {
        let banks = self.banks.borrow();
        (banks.running, banks.banks.len())
    }

    pub(super) fn visit_banked_references(&self, mut visit: impl FnMut(u64)) {
        let Banks { running, banks } = &*self.banks.borrow();
        for (_, bank) in banks.iter().enumerate().filter(|(ubidule, _)| ubidule != running) {
            for (&id, &word) in self.program.per_ubidule.statics.iter().zip(&bank.words) {
                if self.program.statics[id].field.storage == Storage::Ref {
                    visit(word);
                }
            }
        }
    }
}
