//! Class initialisation (JLS 12.4): on first use, which the user of a class checks for.

use jubi_ir::host::HostOp;

use super::code::Code;
use crate::typed::{ClassId, MethodId, Type};

impl Code<'_, '_> {
    /// Does the initialisation that no caller of the method has done, and notes what callers have.
    pub(super) fn enter(&mut self, id: MethodId) {
        let typed = self.lowering.typed();
        let (method, function) = (&typed.methods[id], self.lowering.functions[&id]);
        let (owner, class) = (method.owner, &typed.classes[method.owner]);
        let is_exported = self.lowering.program.exports.get(&method.name) == Some(&function);
        // An object's interfaces are not initialised with it.
        let may_travel = self.lowering.may_have_ubidules && !class.in_library;
        let is_initialised = method.is_static || !(class.is_interface || may_travel);
        let parent = class.parent;
        if self.lowering.checker.initialiser(owner) == Some(id) {
            parent.into_iter().for_each(|parent| self.initialise_always(parent));
        } else if is_exported {
            self.initialise(owner);
        }
        self.initialised.extend(is_initialised.then_some(owner));
    }

    /// Initialises a class that code is about to use, unless that has surely begun.
    pub(super) fn initialise(&mut self, class: ClassId) {
        let Some((class, _)) = self.nearest_initialiser(class) else { return };
        let typed = self.lowering.typed();
        let mut begun = self.initialised.iter().chain(&self.lowering.first_class);
        let may_have_left = self.lowering.may_resume_elsewhere && !typed.classes[class].in_library;
        if may_have_left || !begun.any(|&begun| typed.lineage(begun).any(|it| it == class)) {
            self.initialise_always(class);
            self.initialised.push(class);
        }
    }

    pub(super) fn initialise_always(&mut self, class: ClassId) {
        let Some((class, initialiser)) = self.nearest_initialiser(class) else { return };
        let class = self.lowering.class(&Type::Class(class));
        self.lowering.program.classes[class].initialiser =
            Some(self.lowering.function(initialiser));
        self.builder.effect(HostOp::Initialise(class));
    }

    /// To initialise a class that has no initialiser is to initialise its parent.
    fn nearest_initialiser(&mut self, class: ClassId) -> Option<(ClassId, MethodId)> {
        let lineage: Vec<_> = self.lowering.typed().lineage(class).collect();
        lineage
            .into_iter()
            .find_map(|class| Some((class, self.lowering.checker.initialiser(class)?)))
    }
}
