//! Executable memory.

use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Linkage, Module};

use crate::jit;

/// A function in executable memory.
pub struct Code {
    module: Option<JITModule>,
    pub entry: *const u8,
}

// SAFETY: once compiled, the module is touched only to free it, and the code is never written.
unsafe impl Send for Code {}
// SAFETY: as above.
unsafe impl Sync for Code {}

impl Code {
    /// Takes over a module in which one function has been defined.
    pub fn of_module(mut module: JITModule, function: FuncId) -> Code {
        module.finalize_definitions().expect("memory can be made executable");
        Code { entry: module.get_finalized_function(function), module: Some(module) }
    }

    /// Copies position-independent machine code to the start of a cache line. Profilers show the name.
    pub fn of_bytes(name: &str, bytes: &[u8], entry: usize) -> Code {
        let mut module = jit::module();
        let function = module.declare_function(name, Linkage::Local, &module.make_signature());
        let function = function.expect("the module is empty");
        module.define_function_bytes(function, 64, bytes, &[]).expect("there is memory for code");
        let mut code = Code::of_module(module, function);
        code.entry = code.entry.wrapping_add(entry);
        code
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: whoever runs the code borrows `self`.
            unsafe { module.free_memory() };
        }
    }
}
