//! Sets Cranelift up to compile for the processor that we are running on.

use std::sync::LazyLock;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};

/// The host's instruction set, with every extension that it has.
pub fn isa() -> OwnedTargetIsa {
    static ISA: LazyLock<OwnedTargetIsa> = LazyLock::new(detect);
    ISA.clone()
}

fn detect() -> OwnedTargetIsa {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "speed"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        // Code is placed anywhere in memory, and so may be far from what it calls.
        ("use_colocated_libcalls", "false"),
        // A large frame must touch the guard page rather than jump over it.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
        // The collector and exceptions walk the stack by them.
        ("preserve_frame_pointers", "true"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let native = cranelift_native::builder().expect("Cranelift supports the host");
    native.finish(settings::Flags::new(flags)).expect("the settings suit every host")
}

/// An empty module. Its code lives until `JITModule::free_memory`, even if the module is dropped.
pub fn module() -> JITModule {
    JITModule::new(JITBuilder::with_isa(isa(), cranelift_module::default_libcall_names()))
}
