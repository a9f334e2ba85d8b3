//! Legal and distinct names for what a kernel declares.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::{BufferId, Kernel, TotalId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ubi::{NPE, PE};

#[derive(Clone)]
pub struct Names {
    pub uniforms: Vec<String>,
    pub totals: PrimaryMap<TotalId, String>,
    pub buffers: PrimaryMap<BufferId, String>,
    /// Whether a buffer is declared per PE, so that its first index goes unwritten.
    pub is_own: SecondaryMap<BufferId, bool>,
    taken: FxHashSet<String>,
    last_number: FxHashMap<String, usize>,
}

impl Names {
    /// Every buffer is `shared`, which suits any sizes.
    pub fn of(kernel: &Kernel) -> Names {
        let mut names = Names {
            uniforms: Vec::new(),
            totals: PrimaryMap::new(),
            buffers: PrimaryMap::new(),
            is_own: SecondaryMap::new(),
            taken: [NPE, PE, "Math", "Float", "Double"].map(String::from).into_iter().collect(),
            last_number: FxHashMap::default(),
        };
        names.buffers = kernel.buffers.values().map(|buffer| names.fresh(&buffer.name)).collect();
        names.totals = kernel.totals.values().map(|total| names.fresh(&total.name)).collect();
        names.uniforms = kernel.uniforms.iter().map(|uniform| names.fresh(&uniform.name)).collect();
        names
    }

    pub fn with_own_elements(kernel: &Kernel) -> Names {
        let mut names = Names::of(kernel);
        for (id, buffer) in &kernel.buffers {
            names.is_own[id] = buffer.extents[0] == kernel.count;
        }
        kernel.body.root.walk_ops(&mut |op| {
            if let Some(element) = op.element() {
                names.is_own[element.buffer] &= element.indices[0] == kernel.iteration.into();
            }
        });
        names
    }

    /// The hint as an identifier, with a number if that is taken.
    pub fn fresh(&mut self, hint: &str) -> String {
        let words: Vec<&str> = hint
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect();
        let stem = words.join("_");
        let is_legal = stem.starts_with(|c: char| !c.is_numeric());
        let stem = if is_legal { stem } else { format!("v{stem}") };
        if self.taken.insert(stem.clone()) { stem } else { self.numbered(&stem) }
    }

    pub fn numbered(&mut self, stem: &str) -> String {
        let separator = if stem.ends_with(|c: char| c.is_numeric()) { "_" } else { "" };
        let number = self.last_number.entry(stem.to_owned()).or_default();
        loop {
            *number += 1;
            let name = format!("{stem}{separator}{number}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    /// `i`, `j`, `k` and so on, by the depth of the loop. It is free again after [`Names::release`].
    pub fn counter(&mut self) -> String {
        let free = ["i", "j", "k"].into_iter().find(|name| !self.taken.contains(*name));
        self.fresh(free.unwrap_or("i"))
    }

    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
    }
}
