//! The few small functions that join Rust and compiled code.

use cranelift_codegen::ir::{self, AbiParam, BlockArg, InstBuilder, MemFlagsData, Signature};
use cranelift_codegen::ir::{
    BlockCall, ExceptionTableData, ExceptionTableItem, types::I32, types::I64,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;
use jubi_ir::host;

use super::backend::Addresses;
use super::requests::{self, Enter, Exchange};
use crate::{jit, scalar};

/// The calling convention of Jubi functions: it has exceptions, and lets a stub jump to its target.
const JUBI: CallConv = CallConv::Tail;

#[derive(Clone, Copy)]
pub(super) struct Stubs {
    pub enter: Enter,
    pub request: usize,
}

fn signature(call_conv: CallConv, params: &[ir::Type], result: Option<ir::Type>) -> Signature {
    let params = params.iter().copied().map(AbiParam::new).collect();
    Signature { params, returns: result.map(AbiParam::new).into_iter().collect(), call_conv }
}

pub(super) fn function_signature(of: &host::Signature) -> Signature {
    let params: Vec<ir::Type> = of.params.iter().copied().map(scalar::value_type).collect();
    signature(JUBI, &params, of.result.map(scalar::value_type))
}

pub(super) fn enter_signature() -> Signature {
    signature(jit::isa().default_call_conv(), &[I64, I64], Some(I64))
}

/// A request sits on the slow side of a branch, and must not cost the fast side its registers.
pub(super) fn request_signature() -> Signature {
    signature(CallConv::PreserveAll, &[I32], None)
}

/// Starts a function, and returns its parameters.
pub(super) fn begin(code: &mut FunctionBuilder) -> Vec<ir::Value> {
    let entry = code.create_block();
    code.append_block_params_for_function_params(entry);
    code.switch_to_block(entry);
    code.block_params(entry).to_vec()
}

/// Calls an address, and goes on in `next` with the results, or in `handler` with what it throws.
pub(super) fn try_call(
    code: &mut FunctionBuilder,
    signature: ir::SigRef,
    address: ir::Value,
    arguments: &[ir::Value],
    [next, handler]: [ir::Block; 2],
) {
    let graph = &mut code.func.dfg;
    let results = (0..graph.signatures[signature].returns.len() as u32).map(BlockArg::TryCallRet);
    let returned = BlockCall::new(next, results, &mut graph.value_lists);
    let thrown = BlockCall::new(handler, [BlockArg::TryCallExn(0)], &mut graph.value_lists);
    let table = ExceptionTableData::new(signature, returned, [ExceptionTableItem::Default(thrown)]);
    let table = graph.exception_tables.push(table);
    code.ins().try_call_indirect(address, arguments, table);
}

/// See [`Enter`]. An argument in a register does no harm to a function that takes none.
pub(super) fn enter(code: &mut FunctionBuilder) {
    let params = begin(code);
    let callee = code.import_signature(signature(JUBI, &[I64], None));
    let [returned, threw] = [(); 2].map(|()| code.create_block());
    let thrown = code.append_block_param(threw, I64);
    try_call(code, callee, params[0], &params[1..], [returned, threw]);
    code.switch_to_block(returned);
    let nothing = code.ins().iconst(I64, 0);
    code.ins().return_(&[nothing]);
    code.switch_to_block(threw);
    code.ins().return_(&[thrown]);
}

/// Notes where the stack ends, lets Rust [serve](requests::serve), and makes any call that it asks.
pub(super) fn request(code: &mut FunctionBuilder, addresses: &mut Addresses, exchange: &Exchange) {
    let params = begin(code);
    let frame = code.ins().get_frame_pointer(I64);
    store(code, addresses, frame, exchange.frame.as_ptr());
    let session = load(code, addresses, I64, exchange.session.as_ptr());
    let rust = signature(jit::isa().default_call_conv(), &[I64, I32], Some(I64));
    let serve = requests::serve as *const () as usize;
    let call = call_address(code, addresses, rust, serve, &[session, params[0]]);
    let callee = code.inst_results(call)[0];

    let [calling, done] = [(); 2].map(|()| code.create_block());
    code.ins().brif(callee, calling, [], done, []);
    code.switch_to_block(calling);
    let arguments = [0, 1].map(|at| load(code, addresses, I32, exchange.arguments[at].as_ptr()));
    let raiser = code.import_signature(signature(JUBI, &[I32, I32], None));
    code.ins().call_indirect(raiser, callee, &arguments);
    code.ins().jump(done, []);
    code.switch_to_block(done);
    code.ins().return_(&[]);
}

/// Stands in for every function of its signature that has not been compiled yet.
pub(super) fn resolver(
    code: &mut FunctionBuilder,
    addresses: &mut Addresses,
    exchange: &Exchange,
    request: usize,
    number: u32,
) {
    let params = begin(code);
    let number = code.ins().iconst(I32, i64::from(number));
    let caller = code.ins().get_return_address(I64);
    for (word, cell) in [caller].iter().chain(params.first()).zip(&exchange.arguments) {
        store(code, addresses, *word, cell.as_ptr());
    }
    call_address(code, addresses, request_signature(), request, &[number]);
    let target = load(code, addresses, I64, exchange.answer.as_ptr());
    let same = code.import_signature(code.func.signature.clone());
    code.ins().return_call_indirect(same, target, &params);
}

fn load<T>(
    code: &mut FunctionBuilder,
    addresses: &mut Addresses,
    ty: ir::Type,
    address: *mut T,
) -> ir::Value {
    let address = addresses.word(code, address as u64);
    code.ins().load(ty, MemFlagsData::trusted(), address, 0)
}

fn store<T>(
    code: &mut FunctionBuilder,
    addresses: &mut Addresses,
    value: ir::Value,
    address: *mut T,
) {
    let address = addresses.word(code, address as u64);
    code.ins().store(MemFlagsData::trusted(), value, address, 0);
}

fn call_address(
    code: &mut FunctionBuilder,
    addresses: &mut Addresses,
    signature: Signature,
    address: usize,
    arguments: &[ir::Value],
) -> ir::Inst {
    let signature = code.import_signature(signature);
    let address = addresses.word(code, address as u64);
    code.ins().call_indirect(signature, address, arguments)
}
