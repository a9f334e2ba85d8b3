//! The data that compiled code points at. It is made as it is needed, and never moves.

use std::cell::Cell;

use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::host::{ClassId, ClassKind, FuncId, Program, Selector};
use rustc_hash::FxHashMap;

use super::requests::Request;
use super::summary::Summary;

/// Code to call: zero until a call of it is compiled, then a stub, then the function itself.
pub(super) type Entry = Cell<usize>;

pub(super) struct Tables {
    pub requests: Vec<Request>,
    request_numbers: FxHashMap<Request, u32>,
    pub entries: PrimaryMap<FuncId, Entry>,
    /// A selector's entry for each class, so that interfaces cost no more than classes.
    dispatch: FxHashMap<Selector, Box<[Entry]>>,
    /// Whether each class is a subtype of this one.
    subtypes: FxHashMap<ClassId, Box<[bool]>>,
    /// For each class of arrays of references, the subtypes of its element.
    storable: Box<[*const bool]>,
    literals: Vec<Box<[u8]>>,
}

impl Tables {
    pub fn new(program: &Program, summary: &Summary) -> Tables {
        let mut tables = Tables {
            requests: Vec::new(),
            request_numbers: FxHashMap::default(),
            entries: program.functions.keys().map(|_| Entry::default()).collect(),
            dispatch: FxHashMap::default(),
            subtypes: FxHashMap::default(),
            storable: vec![std::ptr::null(); program.classes.len()].into(),
            literals: Vec::new(),
        };
        for class in summary.instantiated.iter() {
            if let ClassKind::Refs { element } = program.classes[class].kind {
                tables.storable[class.index()] = tables.subtypes(program, element);
            }
        }
        tables
    }

    pub fn request_number(&mut self, request: Request) -> u32 {
        *self.request_numbers.entry(request).or_insert_with(|| {
            self.requests.push(request);
            self.requests.len() as u32 - 1
        })
    }

    pub fn dispatch(&mut self, program: &Program, selector: Selector) -> &[Entry] {
        let empty = || program.classes.keys().map(|_| Entry::default()).collect();
        self.dispatch.entry(selector).or_insert_with(empty)
    }

    pub fn subtypes(&mut self, program: &Program, of: ClassId) -> *const bool {
        let table = || program.classes.keys().map(|class| program.is_instance(class, of)).collect();
        self.subtypes.entry(of).or_insert_with(table).as_ptr()
    }

    pub fn storable(&self) -> *const *const bool {
        self.storable.as_ptr()
    }

    pub fn literal(&mut self, bytes: Box<[u8]>) -> *const u8 {
        self.literals.push_mut(bytes).as_ptr()
    }
}
