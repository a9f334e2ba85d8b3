//! Reads the stack of compiled frames, for roots, stack traces and handlers.
//!
//! Frames are chained by their frame pointers, and a return address says all else about its frame.
//! So neither a `try` nor a call costs anything until something is thrown or collected.

use std::ops::Range;
use std::rc::Rc;

use cranelift_codegen::{CompiledCode, FinalizedMachExceptionHandler, ir};
use cranelift_entity::entity_impl;
use jubi_ir::Span;
use jubi_ir::host::FuncId;
use rustc_hash::FxHashMap;

pub(super) use super::passes::Callee;
use super::requests::Exchange;

/// A place in compiled code, which inlining may have put in several functions at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Origin(u32);
entity_impl!(Origin, "origin");

pub(super) struct Position {
    pub function: FuncId,
    pub span: Span,
    /// The call that was inlined to bring it here.
    pub caller: Option<Origin>,
}

impl Origin {
    /// Optimised code has no room for a chain of calls, so its spans stand for origins.
    pub(super) fn span(self) -> Span {
        Span { file: u32::MAX, start: self.0, end: self.0 }
    }

    pub(super) fn of(span: Span) -> Origin {
        Origin(span.start)
    }
}

/// What the emitter knows of a call. The call's source location is its index.
#[derive(Clone, Copy)]
pub(super) struct Point {
    /// As [liveness](super::liveness) numbers them. `None` before the first.
    pub statement: Option<u32>,
    pub origin: Origin,
    pub callee: Option<Callee>,
}

/// A word of a frame that holds a reference during some statements.
pub(super) struct Root {
    pub statements: Range<u32>,
    pub offset: u32,
}

/// What the emitter knows of a function.
#[derive(Default)]
pub(super) struct FrameMap {
    pub points: Vec<Point>,
    pub roots: Vec<Root>,
    /// What the roots' offsets are in.
    pub area: Option<ir::StackSlot>,
}

struct CallSite {
    point: Option<Point>,
    roots: Rc<[Root]>,
    /// How far below the frame pointer the roots begin.
    roots_depth: usize,
    /// Its address, and how far below the frame pointer it needs the stack pointer.
    handler: Option<(usize, usize)>,
}

/// Every call in compiled code, by its return address.
#[derive(Default)]
pub(super) struct CodeMap(FxHashMap<usize, CallSite>);

pub(super) struct Frame<'a> {
    pointer: usize,
    site: &'a CallSite,
}

#[derive(Clone, Copy)]
pub(super) enum Catch {
    Innermost,
    Outermost,
}

#[derive(Clone, Copy)]
pub(super) struct Landing {
    code: usize,
    frame_pointer: usize,
    stack_pointer: usize,
}

impl CodeMap {
    pub fn add(&mut self, address: usize, code: &CompiledCode, map: FrameMap) {
        let roots: Rc<[Root]> = map.roots.into();
        let roots_depth = map.area.map_or(0, |area| {
            let frame =
                code.buffer.frame_layout().expect("a function with a stack slot has a frame");
            (frame.frame_to_fp_offset - frame.stackslots[area].offset) as usize
        });
        let locations = code.buffer.get_srclocs_sorted();
        for call in code.buffer.call_sites() {
            let after = locations.partition_point(|location| location.end < call.ret_addr);
            let location = locations.get(after).filter(|location| location.start < call.ret_addr);
            let point = location.and_then(|at| map.points.get(at.loc.bits() as usize)).copied();
            let handler = call.exception_handlers.iter().find_map(|handler| match handler {
                FinalizedMachExceptionHandler::Default(offset) => {
                    Some((address + *offset as usize, call.frame_offset? as usize))
                }
                _ => None,
            });
            let site = CallSite { point, roots: roots.clone(), roots_depth, handler };
            self.0.insert(address + call.ret_addr as usize, site);
        }
    }

    pub fn callee(&self, return_address: usize) -> Callee {
        let point = self.0[&return_address].point;
        point.and_then(|point| point.callee).expect("only a call reaches a stub")
    }

    /// From the frame that made the current request out to the one that Rust called.
    pub fn frames(&self, exchange: &Exchange) -> impl Iterator<Item = Frame<'_>> {
        let mut callee = exchange.frame.get();
        std::iter::from_fn(move || {
            // SAFETY: compiled code keeps its caller's frame pointer and its return address here.
            let [pointer, return_address] = unsafe { (callee as *const [usize; 2]).read() };
            let site = self.0.get(&return_address)?;
            callee = pointer;
            Some(Frame { pointer, site })
        })
    }

    pub fn landing(&self, exchange: &Exchange, catch: Catch) -> Landing {
        let mut landings = self.frames(exchange).filter_map(|Frame { pointer, site }| {
            let (code, depth) = site.handler?;
            Some(Landing { code, frame_pointer: pointer, stack_pointer: pointer - depth })
        });
        let landing = match catch {
            Catch::Innermost => landings.next(),
            Catch::Outermost => landings.last(),
        };
        landing.expect("the outermost frame catches everything")
    }
}

impl<'a> Frame<'a> {
    pub fn origin(&self) -> Option<Origin> {
        Some(self.site.point?.origin)
    }

    pub fn roots(self) -> impl Iterator<Item = u64> + 'a {
        let statement = self.site.point.and_then(|point| point.statement);
        let is_live = move |root: &&Root| statement.is_some_and(|at| root.statements.contains(&at));
        let area = self.pointer - self.site.roots_depth;
        // SAFETY: a root is a word of this frame, stored before its first statement.
        let read =
            move |root: &Root| unsafe { ((area + root.offset as usize) as *const u64).read() };
        self.site.roots.iter().filter(is_live).map(read)
    }
}

/// Jumps to a handler. Cranelift's handlers expect no register but these to be restored.
///
/// # Safety
/// The landing is in a frame of this stack, and no Rust frame inside it has anything to drop.
pub(super) unsafe fn land(landing: Landing, thrown: u64) -> ! {
    let Landing { code, frame_pointer, stack_pointer } = landing;
    // SAFETY: as the caller promises.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "mov rsp, rsi", "mov rbp, rdi", "jmp rcx",
            in("rsi") stack_pointer, in("rdi") frame_pointer, in("rcx") code, in("rax") thrown,
            options(noreturn),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "mov sp, x2", "mov x29, x3", "br x4",
            in("x2") stack_pointer, in("x3") frame_pointer, in("x4") code, in("x0") thrown,
            options(noreturn),
        );
    }
}
