//! Makes Cranelift's IR into executable code, or finds that another run has.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::function::FunctionStencil;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, FuncRef, InstBuilder, Signature};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_entity::EntityRef;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Linkage, Module, ModuleReloc, ModuleRelocTarget};

use super::stack::{CodeMap, FrameMap};
use crate::{SharedCode, jit};

/// The module's functions and data have the namespaces before this.
const ADDRESSES: u32 = 2;

/// All that a function's code depends on: its IR, and what its source locations count from.
#[derive(PartialEq, Hash)]
pub(crate) struct Stencil(FunctionStencil, u32);

/// The IR holds floats as bits.
impl Eq for Stencil {}

/// The addresses in one function. They differ from run to run, so shared code has symbols for them.
pub(super) struct Addresses {
    named: Option<Vec<u64>>,
}

impl Addresses {
    pub fn word(&mut self, code: &mut FunctionBuilder, address: u64) -> ir::Value {
        let Some(named) = &mut self.named else { return code.ins().iconst(I64, address as i64) };
        let index = named.iter().position(|&other| other == address).unwrap_or_else(|| {
            let name = ir::UserExternalName::new(ADDRESSES, named.len() as u32);
            let name = ir::ExternalName::user(code.func.declare_imported_user_function(name));
            let (offset, colocated, tls) = (0.into(), false, false);
            named.push(address);
            code.create_global_value(ir::GlobalValueData::Symbol { name, offset, colocated, tls })
                .index()
        });
        // A function has no other global values.
        code.ins().symbol_value(I64, ir::GlobalValue::new(index))
    }
}

/// Cranelift, with its working memory kept from one function to the next.
pub(super) struct Backend {
    module: ManuallyDrop<JITModule>,
    context: Context,
    scratch: FunctionBuilderContext,
    stubs: usize,
    shared: Option<SharedCode>,
}

impl Backend {
    pub fn new(shared: Option<SharedCode>) -> Backend {
        let module = ManuallyDrop::new(jit::module());
        Backend {
            module,
            context: Context::new(),
            scratch: FunctionBuilderContext::new(),
            stubs: 0,
            shared,
        }
    }

    pub fn stub(
        &mut self,
        map: &mut CodeMap,
        signature: Signature,
        emit: impl FnOnce(&mut FunctionBuilder, &mut Addresses),
    ) -> usize {
        self.stubs += 1;
        self.define(map, &format!("stub {}", self.stubs), signature, |code, _, addresses| {
            emit(code, addresses);
            FrameMap::default()
        })
    }

    /// Returns the address of the code. A profiler shows the name.
    pub fn define(
        &mut self,
        map: &mut CodeMap,
        name: &str,
        signature: Signature,
        emit: impl FnOnce(&mut FunctionBuilder, FuncRef, &mut Addresses) -> FrameMap,
    ) -> usize {
        let id = self.module.declare_function(name, Linkage::Local, &signature).expect("it is new");
        self.context.clear();
        self.context.func.signature = signature;
        let itself = self.module.declare_func_in_func(id, &mut self.context.func);
        let mut code = FunctionBuilder::new(&mut self.context.func, &mut self.scratch);
        let mut addresses = Addresses { named: self.shared.is_some().then(Vec::new) };
        let frame = emit(&mut code, itself, &mut addresses);
        code.seal_all_blocks();
        code.finalize(self.module.target_config());
        let compiled = self.compile(name);
        let address = self.install(id, &compiled, &addresses.named.unwrap_or_default());
        map.add(address, &compiled, frame);
        address
    }

    fn compile(&mut self, name: &str) -> Arc<CompiledCode> {
        let Backend { module, context, shared, .. } = self;
        let compile = |context: &mut Context| {
            if let Err(error) = context.compile(module.isa(), &mut Default::default()) {
                let error = error.inner;
                panic!("Cranelift refused {name}: {error:?}\n{}", context.func);
            }
            context.take_compiled_code().expect("it has just been compiled")
        };
        let Some(SharedCode { functions, .. }) = shared else { return compile(context).into() };
        let stencil =
            Stencil(context.func.stencil.clone(), context.func.params.base_srcloc().bits());
        functions.find(&stencil).unwrap_or_else(|| functions.keep(stencil, compile(context)))
    }

    /// Copies code to executable memory, with this run's addresses in it.
    fn install(&mut self, id: FuncId, compiled: &CompiledCode, addresses: &[u64]) -> usize {
        let (mut bytes, mut others) = (compiled.code_buffer().to_vec(), Vec::new());
        for place in compiled.buffer.relocs() {
            let place = ModuleReloc::from_mach_reloc(place, &self.context.func, id);
            let ModuleRelocTarget::User { namespace: ADDRESSES, index } = place.name else {
                others.push(place);
                continue;
            };
            assert_eq!(place.kind, Reloc::Abs8, "a far symbol takes a whole word");
            let word = addresses[index as usize].wrapping_add_signed(place.addend).to_ne_bytes();
            bytes[place.offset as usize..][..word.len()].copy_from_slice(&word);
        }
        let alignment = compiled.buffer.alignment.into();
        let defined = self.module.define_function_bytes(id, alignment, &bytes, &others);
        defined.expect("there is memory for code");
        self.module.finalize_definitions().expect("memory can be made executable");
        self.module.get_finalized_function(id) as usize
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and code runs only while its machine is borrowed.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}
