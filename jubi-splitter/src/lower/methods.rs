//! Methods become functions, natives and selectors, as calls and objects make them reachable.

use std::collections::BTreeSet;

use cranelift_entity::PrimaryMap;
use jubi_ir::host::{self, Signature};
use jubi_ir::{Body, Operand};

use super::code::Code;
use super::platform::Generated;
use super::{Lowering, unqualified, value_type};
use crate::Failure;
use crate::typed::{self, Dispatch, MethodId, MethodKind, Type};

impl Lowering<'_> {
    /// The method's function, whose body follows when the queue reaches it.
    pub(super) fn function(&mut self, id: MethodId) -> host::FuncId {
        *self.functions.entry(id).or_insert_with(|| {
            let typed = self.checker.program();
            let method = &typed.methods[id];
            let owner = &typed.classes[method.owner];
            self.queue.push_back(id);
            self.program.functions.push(host::Function {
                signature: signature(typed, id),
                span: method.span,
                // What an agent's class implies has a file of its own.
                in_library: owner.in_library || method.span.file != owner.span.file,
                slots: PrimaryMap::new(),
                body: Body::default(),
            })
        })
    }

    pub(super) fn native(&mut self, method: MethodId) -> host::NativeId {
        *self.natives.entry(method).or_insert_with(|| {
            let typed = self.checker.program();
            let (signature, method) = (signature(typed, method), &typed.methods[method]);
            let name =
                format!("{}.{}", unqualified(&typed.classes[method.owner].name), method.name);
            self.program.natives.push(Signature { name, ..signature })
        })
    }

    pub(super) fn selector(&mut self, method: MethodId) -> host::Selector {
        if let Some(&selector) = self.selectors.get(&method) {
            return selector;
        }
        let selector = self.program.selectors.push(signature(self.checker.program(), method));
        self.selectors.insert(method, selector);
        let (classes, methods) =
            self.dispatch.entry(self.typed().methods[method].owner).or_default();
        methods.push(method);
        for class in classes.clone() {
            self.implement(class, method);
        }
        selector
    }

    /// The class of a type that has objects.
    pub(super) fn instantiate(&mut self, ty: &Type) -> host::ClassId {
        let class = self.class(ty);
        if !self.instantiated.contains_key(&class) {
            let provider =
                if let Type::Class(provider) = *ty { provider } else { self.object_class() };
            self.instantiated.insert(class, provider);
            let typed = self.typed();
            let owners: BTreeSet<_> =
                typed.lineage(provider).chain(typed.supertypes(provider)).collect();
            for owner in owners {
                let (classes, methods) = self.dispatch.entry(owner).or_default();
                classes.push(class);
                methods.clone().into_iter().for_each(|method| self.implement(class, method));
            }
        }
        class
    }

    fn implement(&mut self, class: host::ClassId, method: MethodId) {
        let implementation = self.checker.implementation(self.instantiated[&class], method);
        let function = self.function(implementation);
        self.program.classes[class].methods.insert(self.selectors[&method], function);
    }

    pub(super) fn lower_method(&mut self, method: MethodId) -> Result<(), Failure> {
        let id = self.functions[&method];
        let has_code = self.typed().methods[method].kind == MethodKind::Code;
        let body = has_code.then(|| self.checker.body(method)).transpose()?;
        let no_locals = PrimaryMap::new();
        let locals = body.as_ref().map_or(&no_locals, |body| &body.locals);
        let head = self.program.functions[id].clone();
        let (mut code, params) = Code::begin(self, head, locals);
        code.enter(method);
        match (&body, code.lowering.generated(method)) {
            (Some(body), _) => code.run(method, body, params),
            (None, Some(Generated::ConstructByName)) => code.construct_by_name(params[0]),
            (None, Some(Generated::KnowsName)) => code.knows_name(params[0]),
            (None, Some(Generated::InitialiseOwner)) => code.initialise_owner_of(params[0]),
            (None, None) => code.forward(method, params),
        }
        self.program.functions[id] = code.finish();
        Ok(())
    }
}

impl Code<'_, '_> {
    fn run(&mut self, method: MethodId, body: &typed::Body, params: Vec<Operand>) {
        if !self.lowering.typed().methods[method].is_static {
            self.this = body.params.first().copied();
        }
        for (&local, value) in body.params.iter().zip(params) {
            self.declare(local, Some(value));
        }
        self.body(&body.stmts);
    }

    /// The body of a native's function, which a virtual call needs.
    fn forward(&mut self, method: MethodId, params: Vec<Operand>) {
        let result = self.call(Dispatch::Direct, method, params);
        self.builder.ret(result);
    }
}

fn signature(typed: &typed::Program, method: MethodId) -> Signature {
    let method = &typed.methods[method];
    let receiver = (!method.is_static).then_some(jubi_ir::Type::Ref);
    Signature {
        name: format!("{}.{}", typed.classes[method.owner].name, method.name),
        params: receiver.into_iter().chain(method.params.iter().map(value_type)).collect(),
        result: method.result.storage().map(|result| result.value_type()),
    }
}
