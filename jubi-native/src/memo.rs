//! Machine code that is kept for other runs in the same process, as a sweep's are.

use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use cranelift_codegen::CompiledCode;
use jubi_ir::{Kernel, OptLevel};
use rustc_hash::FxHashMap;

use crate::host::Stencil;
use crate::vector::{Vectorised, Width};

/// Code is found by all that it was compiled from, so the runs need not be of one program.
#[derive(Clone, Default)]
pub struct SharedCode {
    pub(crate) functions: Arc<Memo<Stencil, CompiledCode>>,
    kernels: Arc<Memo<(Kernel, OptLevel, Width), Vectorised>>,
}

impl SharedCode {
    pub fn vectorised(&self, kernel: Kernel, level: OptLevel, width: Width) -> Arc<Vectorised> {
        let key = (kernel, level, width);
        self.kernels.find(&key).unwrap_or_else(|| {
            let code = Vectorised::new(&key.0, level, width);
            self.kernels.keep(key, code)
        })
    }
}

impl fmt::Debug for SharedCode {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.debug_struct("SharedCode").finish_non_exhaustive()
    }
}

/// The newer entries, and the older. What is not asked for while the newer fill up is dropped.
pub(crate) struct Memo<K, V>(Mutex<[FxHashMap<K, Arc<V>>; 2]>);

/// Several times the functions that a large program runs.
const GENERATION: usize = 1024;

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<K: Hash + Eq, V> Memo<K, V> {
    pub fn find(&self, key: &K) -> Option<Arc<V>> {
        let [newer, older] = &mut *self.0.lock().expect("it does not panic");
        newer.get(key).cloned().or_else(|| {
            let (key, value) = older.remove_entry(key)?;
            Some(newer.entry(key).or_insert(value).clone())
        })
    }

    pub fn keep(&self, key: K, value: V) -> Arc<V> {
        let [newer, older] = &mut *self.0.lock().expect("it does not panic");
        if newer.len() >= GENERATION {
            *older = std::mem::take(newer);
        }
        newer.entry(key).or_insert_with(|| value.into()).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_asked_for_outlasts_two_generations() {
        let memo = Memo::default();
        for key in 0..=2 * GENERATION {
            memo.keep(key, key);
            assert_eq!(memo.find(&0).as_deref(), Some(&0));
        }
        assert_eq!(memo.find(&1), None);
    }
}
