//! Calls of functions, and requests to Rust.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, SourceLoc};
use jubi_ir::Operand;
use jubi_ir::host::{ClassId, FuncId, HostOp, NativeId, Selector};

use super::memory::Region;
use super::{Emitter, text};
use crate::host::requests::{Failure, Request};
use crate::host::stack::{Callee, Point};
use crate::host::stubs;
use crate::scalar;

impl Emitter<'_, '_> {
    /// Only a function that calls another can be part of an endless recursion.
    pub(super) fn check_stack(&mut self) {
        let mut calls = false;
        self.function.body.root.walk_ops(&mut |op| {
            calls |=
                matches!(op, HostOp::Call(..) | HostOp::CallVirtual(..) | HostOp::Initialise(_));
        });
        if calls {
            let limit = self.shared(&self.machine.exchange.stack_limit);
            let limit = self.load(I64, limit);
            let pointer = self.code.ins().get_stack_pointer(I64);
            let has_room = self.code.ins().icmp(IntCC::UnsignedGreaterThan, pointer, limit);
            self.require(has_room, Request::Raise(Failure::StackOverflow), &[]);
        }
    }

    pub(super) fn call_function(&mut self, id: FuncId, arguments: &[Operand]) -> Option<ir::Value> {
        let arguments = self.operands(arguments);
        if id == self.links.id && self.handlers.is_empty() {
            self.mark_call(None);
            let call = self.code.ins().call(self.links.itself, &arguments);
            return self.code.inst_results(call).first().copied();
        }
        let entry = &self.links.tables.entries[id];
        let address = if self.links.compiled.contains(id) {
            self.word(entry.get() as u64)
        } else {
            let entry = self.absolute(Region::Headers, entry.as_ptr());
            self.load(I64, entry)
        };
        let signature = stubs::function_signature(&self.machine.program.functions[id].signature);
        self.call(Some(Callee::Function(id)), signature, address, &arguments)
    }

    pub(super) fn call_virtual(
        &mut self,
        selector: Selector,
        arguments: &[Operand],
    ) -> Option<ir::Value> {
        let program = &self.machine.program;
        let receiver = self.not_null(arguments[0]);
        let class = self.class_of(receiver);
        let table = self.links.tables.dispatch(program, selector).as_ptr();
        let table = self.word(table as u64);
        let address = self.look_up(I64, table, class);
        let signature = stubs::function_signature(&program.selectors[selector]);
        let arguments = self.operands(arguments);
        self.call(Some(Callee::Virtual(selector)), signature, address, &arguments)
    }

    pub(super) fn call_native(
        &mut self,
        native: NativeId,
        arguments: &[Operand],
    ) -> Option<ir::Value> {
        match self.machine.program.natives[native].name.as_str() {
            text::COPY => {
                self.copy_chars(arguments);
                return None;
            }
            text::FOUR => return Some(self.four_chars(arguments)),
            _ => {}
        }
        let arguments = self.operands(arguments);
        let result = self.machine.program.natives[native].result.map(scalar::value_type);
        let answer = self.ask(Request::Native(native), &arguments, result.unwrap_or(I64));
        result.map(|_| answer)
    }

    pub(super) fn initialise(&mut self, class: ClassId) {
        let begun = self.absolute(Region::Statics, self.machine.begun[class].as_ptr());
        let begun = self.load(I8, begun);
        self.ensure(begun, Request::Initialise(class), &[]);
    }

    /// Makes a request that has an answer.
    pub(super) fn ask(
        &mut self,
        request: Request,
        arguments: &[ir::Value],
        ty: ir::Type,
    ) -> ir::Value {
        self.request(request, arguments);
        let answer = self.shared(&self.machine.exchange.answer);
        self.load(ty, answer)
    }

    /// Arguments go through memory, since fixed registers would cost moves on the usual path too.
    pub(super) fn request(&mut self, request: Request, arguments: &[ir::Value]) {
        for (cell, &argument) in self.machine.exchange.arguments.iter().zip(arguments) {
            let cell = self.shared(cell);
            self.store(cell, argument);
        }
        let number = self.links.tables.request_number(request);
        let number = self.code.ins().iconst(I32, i64::from(number));
        let address = self.word(self.links.request as u64);
        self.call(None, stubs::request_signature(), address, &[number]);
    }

    fn call(
        &mut self,
        callee: Option<Callee>,
        signature: ir::Signature,
        address: ir::Value,
        arguments: &[ir::Value],
    ) -> Option<ir::Value> {
        let result = signature.returns.first().map(|result| result.value_type);
        let imported = self.signatures.entry(signature);
        let signature = *imported.or_insert_with_key(|key| self.code.import_signature(key.clone()));
        self.mark_call(callee);
        let Some(&handler) = self.handlers.last() else {
            let call = self.code.ins().call_indirect(signature, address, arguments);
            return self.code.inst_results(call).first().copied();
        };
        let next = self.new_block();
        if self.code.current_block().is_some_and(|block| self.code.func.layout.is_cold(block)) {
            self.code.set_cold_block(next);
        }
        let result = result.map(|ty| self.code.append_block_param(next, ty));
        stubs::try_call(self.code, signature, address, arguments, [next, handler]);
        self.code.switch_to_block(next);
        result
    }

    /// Ties the next call's return address to the current statement.
    fn mark_call(&mut self, callee: Option<Callee>) {
        self.code.set_srcloc(SourceLoc::new(self.points.len() as u32));
        self.points.push(Point { callee, ..self.here });
    }
}
