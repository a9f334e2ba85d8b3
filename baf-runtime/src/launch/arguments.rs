//! A kernel's arguments, kept from launch to launch for as long as its objects stay the same.
//!
//! Finding them means following references, telling objects apart and decoding fields. Seeing that
//! nothing has changed means only comparing a few words with what they held.

use cranelift_entity::EntityRef;
use jubi_ir::{Binding, Cell, Const, Input, Origin, Scalar};
use jubi_native::host::{ALIGNMENT, Object};

use super::world::{LiveWorld, Objects};
use crate::array::{self, Array};

/// How many sets of objects a site remembers, such as the two of a double buffer.
const REMEMBERED: usize = 16;

/// A site's recent arguments.
#[derive(Default)]
pub(super) struct Recent<'a> {
    sets: Vec<Arguments<'a>>,
    /// How many sets have been found since the last collection. Only those are valid.
    found: usize,
}

pub(super) struct Arguments<'a> {
    /// The position of the kernel among its site's.
    pub kernel: usize,
    pub objects: Objects<'a>,
    /// The count, and the longest rows among members, are left to the launch.
    pub uniforms: Vec<Const>,
    /// The buffers that are arrays of the heap.
    pub arrays: Vec<Array>,
    references: Vec<Watch>,
    /// With the position and type of the uniform that each gives.
    scalars: Vec<(Watch, usize, Scalar)>,
}

/// A field or a static, and what the word around it held.
struct Watch {
    /// All ones for a field of the envelope, which is a new object at each launch, and else zero.
    in_envelope: usize,
    /// An address, or an offset in the envelope.
    offset: usize,
    word: u64,
}

impl<'a> Recent<'a> {
    /// The position of the set that has this launch's objects.
    #[inline]
    pub fn position(&self, envelope: Object) -> Option<usize> {
        let sets = &self.sets[..self.found.min(REMEMBERED)];
        // Each holder has been seen to be the same before its fields are read.
        sets.iter().position(|set| set.references.iter().all(|it| it.read(envelope) == it.word))
    }

    /// Remembers the objects that a binding has just found, and returns their set's position.
    pub fn add(&mut self, kernel: usize, binding: &Binding, objects: &Objects<'a>) -> usize {
        let position = self.found % REMEMBERED;
        self.found += 1;
        if position == self.sets.len() {
            self.sets.push(Arguments::new(objects.world));
        }
        self.sets[position].find(kernel, binding, objects);
        position
    }

    /// A set, with its scalars as they are at this launch.
    #[inline]
    pub fn refreshed(&mut self, position: usize, envelope: Object) -> &mut Arguments<'a> {
        let set = &mut self.sets[position];
        set.objects.found[0] = envelope;
        for (watch, uniform, scalar) in &mut set.scalars {
            let word = watch.read(envelope);
            if word != watch.word {
                watch.word = word;
                // SAFETY: the cell holds this scalar.
                set.uniforms[*uniform] = unsafe { array::load(*scalar, watch.address(envelope)) };
            }
        }
        set
    }

    /// After a collection, an address that is the same may be another object's.
    pub fn forget(&mut self) {
        self.found = 0;
    }
}

impl<'a> Arguments<'a> {
    fn new(world: LiveWorld<'a>) -> Self {
        Arguments {
            kernel: 0,
            objects: Objects::new(world.0),
            uniforms: Vec::new(),
            arrays: Vec::new(),
            references: Vec::new(),
            scalars: Vec::new(),
        }
    }

    fn find(&mut self, kernel: usize, binding: &Binding, objects: &Objects) {
        self.kernel = kernel;
        self.objects.found.clone_from(&objects.found);
        self.references.clear();
        self.references.extend(binding.reads.iter().map(|read| Watch::on(read.cell, objects)));
        self.scalars.clear();
        self.uniforms.clear();
        for (position, input) in binding.uniforms.iter().enumerate() {
            self.uniforms.push(match *input {
                Input::Cell(cell) => {
                    self.scalars.push((Watch::on(cell, objects), position, objects.scalar(cell)));
                    objects.read(cell)
                }
                Input::Extent(array, dimension) => Const::I32(objects.extent(array, dimension)),
                Input::Count | Input::Longest(_) => Const::I32(0),
            });
        }
        self.arrays.clear();
        self.arrays.extend(binding.buffers.values().filter_map(|origin| match origin {
            Origin::Array(array) => objects.world.array(objects.found[array.index()]),
            Origin::Column(..) => None,
        }));
    }
}

impl Watch {
    fn on(cell: Cell, objects: &Objects) -> Watch {
        let envelope = objects.found[0];
        let is_in_envelope = matches!(cell, Cell::Field(holder, _) if holder.index() == 0);
        let in_envelope = if is_in_envelope { usize::MAX } else { 0 };
        let offset = objects.address(cell) as usize - (envelope.word() as usize & in_envelope);
        let watch = Watch { in_envelope, offset, word: 0 };
        Watch { word: watch.read(envelope), ..watch }
    }

    #[inline]
    fn address(&self, envelope: Object) -> *const u8 {
        ((envelope.word() as usize & self.in_envelope) + self.offset) as *const u8
    }

    #[inline]
    fn read(&self, envelope: Object) -> u64 {
        let word = self.address(envelope).map_addr(|address| address & !(ALIGNMENT - 1));
        // SAFETY: the holder is alive, and objects and statics are made of whole, aligned words.
        unsafe { word.cast::<u64>().read() }
    }
}
