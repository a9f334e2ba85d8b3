//! Compiles functions as they are first called, and links their callers to them.

use std::time::{Duration, Instant};

use cranelift_codegen::ir::Signature;
use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use jubi_ir::host::{self, FuncId, Program};
use rustc_hash::FxHashMap;

use super::backend::Backend;
use super::requests::{Enter, Exchange, Request};
use super::stack::{Callee, CodeMap, Origin, Position};
use super::stubs::{self, Stubs};
use super::summary::Summary;
use super::tables::Tables;
use super::{Machine, Object, Runtime, emit, passes};
use crate::SharedCode;

pub(super) struct Compiler {
    backend: Backend,
    pub stubs: Stubs,
    pub tables: Tables,
    pub map: CodeMap,
    pub origins: PrimaryMap<Origin, Position>,
    compiled: EntitySet<FuncId>,
    resolvers: FxHashMap<Signature, usize>,
    pub time: Duration,
}

impl Compiler {
    pub fn new(
        program: &Program,
        summary: &Summary,
        exchange: &Exchange,
        shared: Option<SharedCode>,
    ) -> Compiler {
        let (mut backend, mut map) = (Backend::new(shared), CodeMap::default());
        let enter = backend.stub(&mut map, stubs::enter_signature(), |code, _| stubs::enter(code));
        // SAFETY: the stub was compiled with this signature.
        let enter = unsafe { std::mem::transmute::<usize, Enter>(enter) };
        let request = backend.stub(&mut map, stubs::request_signature(), |code, addresses| {
            stubs::request(code, addresses, exchange)
        });
        Compiler {
            backend,
            stubs: Stubs { enter, request },
            tables: Tables::new(program, summary),
            map,
            origins: PrimaryMap::new(),
            compiled: EntitySet::new(),
            resolvers: FxHashMap::default(),
            time: Duration::ZERO,
        }
    }

    /// The address of a function's code.
    pub fn code(&mut self, machine: &Machine, id: FuncId, runtime: &mut dyn Runtime) -> usize {
        if !self.compiled.contains(id) {
            let start = Instant::now();
            self.compile(machine, id, runtime);
            self.compiled.insert(id);
            self.time += start.elapsed();
        }
        self.tables.entries[id].get()
    }

    /// The code for a call that has reached a stub, which the next such call will not.
    pub fn resolve(
        &mut self,
        machine: &Machine,
        return_address: usize,
        receiver: u64,
        runtime: &mut dyn Runtime,
    ) -> usize {
        match self.map.callee(return_address) {
            Callee::Function(function) => self.code(machine, function, runtime),
            Callee::Virtual(selector) => {
                // SAFETY: a virtual call's first argument is a reference.
                let class = unsafe { Object::from_word(receiver) }.expect("it is checked").class();
                let method = machine.program.classes[class].methods[&selector];
                let code = self.code(machine, method, runtime);
                self.tables.dispatch(&machine.program, selector)[class.index()].set(code);
                code
            }
        }
    }

    fn compile(&mut self, machine: &Machine, id: FuncId, runtime: &mut dyn Runtime) {
        let function = passes::optimise(machine, id, &mut self.origins);
        let name = format!("{} {id}", function.signature.name);
        let signature = stubs::function_signature(&function.signature);
        let mut callees = Vec::new();
        let code =
            self.backend.define(&mut self.map, &name, signature, |code, itself, addresses| {
                let (tables, compiled, request) =
                    (&mut self.tables, &self.compiled, self.stubs.request);
                let links = emit::Links {
                    machine,
                    runtime,
                    tables,
                    compiled,
                    request,
                    id,
                    itself,
                    addresses,
                };
                let map = emit::function(code, &function, links);
                callees.extend(map.points.iter().filter_map(|point| point.callee));
                map
            });
        self.tables.entries[id].set(code);
        callees.into_iter().for_each(|callee| self.give_stub(machine, callee));
    }

    fn give_stub(&mut self, machine: &Machine, callee: Callee) {
        let program = &machine.program;
        match callee {
            Callee::Function(id) if self.tables.entries[id].get() == 0 => {
                let stub = self.resolver(machine, &program.functions[id].signature);
                self.tables.entries[id].set(stub);
            }
            Callee::Virtual(selector) if self.tables.dispatch(program, selector)[0].get() == 0 => {
                let stub = self.resolver(machine, &program.selectors[selector]);
                self.tables.dispatch(program, selector).iter().for_each(|entry| entry.set(stub));
            }
            Callee::Function(_) | Callee::Virtual(_) => {}
        }
    }

    fn resolver(&mut self, machine: &Machine, signature: &host::Signature) -> usize {
        let number = self.tables.request_number(Request::Resolve);
        let entry = self.resolvers.entry(stubs::function_signature(signature));
        *entry.or_insert_with_key(|signature| {
            self.backend.stub(&mut self.map, signature.clone(), |code, addresses| {
                stubs::resolver(code, addresses, &machine.exchange, self.stubs.request, number);
            })
        })
    }
}
