//! Rewrites a kernel so that each of several chips runs the same code on its share of it.
//!
//! ```text
//! for i in 0..n: b[i] = a[i + 1] + t[i / 2]
//! for j in 0..count: b0[j] = a1[j] + t[(first + j) / 2]
//! ```
//!
//! `first` and `count` are new uniforms, which differ from chip to chip. `b0` and `a1` are windows:
//! buffers of just the rows that a chip's iterations own. Every chip has all of `t`. The kernel has
//! been prepared, so its checks are already there and still speak of the whole arrays.

mod rows;

use std::ops;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::{Arith, Binary, Buffer, BufferId, Check, Const, Kernel, KernelOp, Operand};
use jubi_ir::{Prepared, Scalar, Stmt, StmtKind, Type, Uniform, Value};

use rows::Rows;

/// How a launch is shared among chips. One chip is a case of it, with nothing rewritten.
#[derive(Clone, Debug, Default)]
pub struct Sharing {
    pub chips: u32,
    /// The most iterations that a chip runs.
    pub share: u32,
    /// What each buffer of the compiled kernel stands for.
    pub holdings: PrimaryMap<BufferId, Holding>,
    /// The window from which a chip sends a buffer of flags as spikes, where that is another buffer.
    senders: SecondaryMap<BufferId, Option<BufferId>>,
    /// How many uniforms the kernel had of its own.
    given_uniforms: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holding {
    /// The buffer of the kernel as it was given, and so the position of the launch's array.
    pub buffer: BufferId,
    /// `None` if each of several chips has all of it.
    pub window: Option<Window>,
}

/// Each chip has so many rows of an array, one chip after another, from row `start` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: i32,
    pub rows: u32,
}

impl Window {
    /// A chip's rows that an array of this length has, and how far into its window they start.
    pub fn on(self, chip: usize, length: usize) -> (ops::Range<usize>, usize) {
        let start = i64::from(self.start) + chip as i64 * i64::from(self.rows);
        let clip = |row: i64| row.clamp(0, length as i64) as usize;
        (
            clip(start)..clip(start + i64::from(self.rows)),
            (-start).clamp(0, self.rows.into()) as usize,
        )
    }
}

impl Sharing {
    /// What a chip takes in place of a launch's uniforms, when that has `count` iterations.
    pub fn uniforms(&self, chip: usize, count: u32, given: &[Const]) -> Vec<Const> {
        let (rows, _) = Window { start: 0, rows: self.share }.on(chip, count as usize);
        let own = [rows.start, rows.len()].map(|value| Const::I32(value as i32));
        [given, if self.chips > 1 { &own } else { &[] }].concat()
    }

    /// Whether a uniform's value may be another at the next launch.
    pub(crate) fn may_change(&self, uniform: usize) -> bool {
        uniform < self.given_uniforms
    }

    pub(crate) fn sender(&self, flags: BufferId) -> BufferId {
        self.senders[flags].unwrap_or(flags)
    }

    /// What the bus calls the event of one of the flags, whose sender's events start at `first`.
    pub(crate) fn event(&self, flags: BufferId, first: u32, position: u32) -> u32 {
        let rows = self.holdings[self.sender(flags)].window.map_or(u32::MAX, |window| window.rows);
        ubi_asm::Listener::source_on(position / rows, self.chips, first + position % rows)
    }

    fn hold(&mut self, holding: Holding) -> BufferId {
        let known = self.holdings.iter().find(|(_, known)| **known == holding).map(|(id, _)| id);
        known.unwrap_or_else(|| self.holdings.push(holding))
    }
}

/// The kernel that each chip runs.
pub struct Part {
    /// Its count is the most that `count` may be.
    pub prepared: Prepared,
    pub count: Operand,
    pub bounds: Vec<Const>,
    pub sharing: Sharing,
}

/// `count` is the kernel's own, and the prepared kernel's the most that it may be.
pub fn share(whole: Prepared, count: Operand, bounds: &[Const], chips: u32) -> Part {
    let iterations = whole.kernel.size(whole.kernel.count, bounds) as u32;
    let (share, given_uniforms) = (iterations.div_ceil(chips), whole.kernel.uniforms.len());
    let mut sharing = Sharing { chips, share, given_uniforms, ..Sharing::default() };
    let length = |buffer: &Buffer| whole.kernel.size(buffer.extents[0], bounds) as u32;
    let lengths: PrimaryMap<BufferId, u32> = whole.kernel.buffers.values().map(length).collect();
    if chips == 1 {
        for (buffer, &rows) in &lengths {
            sharing.holdings.push(Holding { buffer, window: Some(Window { start: 0, rows }) });
        }
        return Part { prepared: whole, count, bounds: bounds.to_vec(), sharing };
    }

    let mut kernel = whole.kernel.clone();
    let [first, own_count] = split_iterations(&mut kernel, share, iterations);
    move_into_windows(&mut kernel, &Rows::of(&whole, share, &lengths), first, &mut sharing);
    let usage = whole.kernel.usage();
    for (id, Holding { buffer, window }) in sharing.holdings.clone() {
        let Buffer { element, extents, .. } = &whole.kernel.buffers[buffer];
        if (*element, extents.len(), window) == (Scalar::Boolean, 1, None)
            && !usage[buffer].writes()
        {
            let window = Some(Window { start: 0, rows: lengths[buffer].div_ceil(chips) });
            sharing.senders[id] = Some(sharing.hold(Holding { buffer, window }));
        }
    }
    let buffers = sharing.holdings.values().map(|holding| {
        let mut buffer = whole.kernel.buffers[holding.buffer].clone();
        if let Some(window) = holding.window {
            let is_exact = buffer.extents[0] == count && window == Window { start: 0, rows: share };
            buffer.extents[0] =
                if is_exact { own_count.into() } else { Operand::int(window.rows as i32) };
        }
        buffer
    });
    kernel.buffers = buffers.collect();
    debug_assert_eq!(kernel.verify(), Ok(()), "after sharing:\n{kernel}");

    let mut bounds = bounds.to_vec();
    bounds.resize(given_uniforms, Const::I32(i32::MAX));
    bounds.extend([iterations, share].map(|most| Const::I32(most as i32)));
    let prepared = Prepared { facts: whole.facts.again(&kernel), kernel };
    Part { prepared, count: own_count.into(), bounds, sharing }
}

/// Makes the old iteration `first` plus a new one. Returns the uniforms `first` and `count`.
fn split_iterations(kernel: &mut Kernel, share: u32, iterations: u32) -> [Value; 2] {
    let [own, first, count] = [(); 3].map(|()| kernel.body.types.push(Type::I32));
    let old = std::mem::replace(&mut kernel.iteration, own);
    kernel.count = Operand::int(share as i32);
    kernel.body.params[0] = own;
    for (name, value) in [("chip.first", first), ("chip.count", count)] {
        kernel.uniforms.push(Uniform { name: name.into(), scalar: Scalar::Int, value });
        kernel.body.params.push(value);
    }
    // This holds wherever an iteration runs, and tells the range analysis how few words it takes.
    let last = iterations.saturating_sub(1) / share.max(1) * share;
    let bounded = Check::InBounds { index: first.into(), extent: Operand::int(last as i32 + 1) };
    let sum = Arith::Binary(Binary::Add, first.into(), own.into());
    let kinds = [StmtKind::Op(None, KernelOp::Check(bounded)), StmtKind::Arith(old, sum)];
    kernel.body.root.stmts.splice(..0, kinds.map(|kind| Stmt { kind, span: kernel.span }));
    [first, count]
}

/// Points each access at the buffer that a chip holds for it.
fn move_into_windows(kernel: &mut Kernel, rows: &Rows, first: Value, sharing: &mut Sharing) {
    let Kernel { body, iteration, .. } = kernel;
    body.root.walk_blocks_mut(&mut |block| {
        for mut stmt in std::mem::take(&mut block.stmts) {
            let span = stmt.span;
            let mut compute = |op, a: Operand, b: Operand| {
                let result = body.types.push(Type::I32);
                block
                    .stmts
                    .push(Stmt { kind: StmtKind::Arith(result, Arith::Binary(op, a, b)), span });
                Operand::Value(result)
            };
            if let StmtKind::Op(_, op) = &mut stmt.kind
                && let Some(element) = op.element_mut()
            {
                let (buffer, row) = (element.buffer, &mut element.indices[0]);
                let stride = rows.stride(*row);
                let window = rows.window(buffer, stride);
                match window {
                    Some(window) if stride.offset() == Some(window.start) => {
                        *row = (*iteration).into()
                    }
                    Some(window) => {
                        let passed = compute(Binary::Mul, first.into(), Operand::int(stride.step));
                        let start = compute(Binary::Add, passed, Operand::int(window.start));
                        *row = compute(Binary::Sub, *row, start);
                    }
                    None => {}
                }
                element.buffer = sharing.hold(Holding { buffer, window });
            }
            block.stmts.push(stmt);
        }
    });
}
