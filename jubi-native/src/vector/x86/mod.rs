//! The 256-bit and 512-bit emitter, for x86-64.
//!
//! Instructions are selected as the vectoriser asks for operations ([`scalars`], [`lanes`],
//! [`masks`] and others), by mnemonic, so that one table serves both widths. They go into a
//! [`graph`] that shares equal ones. Then [`place`] gives those that are used a block each,
//! [`operands`] decides what is read from memory, [`allocate`] finds registers, and [`encode`]
//! writes the bytes.

mod allocate;
mod assembler;
mod control;
mod encode;
mod floats;
mod graph;
mod instruction;
mod lanes;
mod masks;
mod nesting;
mod operands;
mod place;
mod resize;
mod scalars;
mod value;
mod vectors;
mod wide;

use std::cell::RefCell;

use super::Width;
use super::code::Code;
use super::emitter::Emitter;
use control::Variables;
use graph::Graph;
use nesting::Nesting;
use value::Values;

struct X86 {
    width: Width,
    /// The bytes in a vector register.
    full: u8,
    graph: RefCell<Graph>,
    values: RefCell<Values>,
    variables: RefCell<Variables>,
}

/// Compiles a C function that takes up to six `long`s and returns an `int`.
pub fn compile(name: &str, width: Width, emit: impl FnOnce(&dyn Emitter)) -> Code {
    let emitter = X86 {
        width,
        full: width.bytes() as u8,
        graph: RefCell::new(Graph::new(width)),
        values: RefCell::default(),
        variables: RefCell::default(),
    };
    emit(&emitter);
    emitter.connect_phis();

    let mut graph = emitter.graph.into_inner();
    graph.drop_trivial_phis();
    let nesting = Nesting::of(&graph);
    place::place(&mut graph, &nesting);
    operands::fold_blends(&mut graph);
    operands::fold_loads(&mut graph);
    operands::relieve_loops(&mut graph, &nesting);
    let (bytes, entry) = encode::function(&graph, &allocate::allocate(&graph));
    Code::of_bytes(name, &bytes, entry)
}
