//! What the agent platform needs of the compiler: agents by class name, and each Ubidule's statics.

use jubi_ir::host::PerUbidule;
use jubi_ir::{Compare, Const, Operand};

use super::Lowering;
use super::code::Code;
use crate::typed::{ClassId, Dispatch, MethodId, Type};

const REGISTRY: &str = "jade.core.Registry";
const COMMONS: &str = "baf.sites.Commons";
const SWITCH: &str = "Radio.switchState";

/// The natives whose bodies are written here.
pub(super) enum Generated {
    ConstructByName,
    KnowsName,
    InitialiseOwner,
}

impl Lowering<'_> {
    pub(super) fn generated(&self, method: MethodId) -> Option<Generated> {
        let method = &self.typed().methods[method];
        match (&*self.typed().classes[method.owner].name, &*method.name) {
            (REGISTRY, "constructOrNull") => Some(Generated::ConstructByName),
            (REGISTRY, "isAgentClass") => Some(Generated::KnowsName),
            (COMMONS, "initialiseOwnerOf") => Some(Generated::InitialiseOwner),
            _ => None,
        }
    }

    /// Whether all Ubidules have the same statics of this class. Enums do, so that a constant is
    /// itself wherever a message takes it.
    fn is_common(&self, class: ClassId) -> bool {
        let typed = self.typed();
        let is_enum = typed.lineage(class).any(|it| typed.classes[it].name == "java.lang.Enum");
        is_enum || typed.classes[class].in_library
    }

    /// Once the user's code is checked, whether it names a class of this package or one below it.
    /// The Spy does not count, since every program with messages reaches it.
    pub(super) fn names_library(&self, prefix: &str) -> bool {
        let mut classes = self.typed().classes.values();
        classes.any(|class| {
            class.in_library && class.name.starts_with(prefix) && class.name != "baf.Spy"
        })
    }

    /// Parameters are left out, since no initialiser sets them.
    pub(super) fn per_ubidule(&self) -> PerUbidule {
        if !self.program.natives.values().any(|native| native.name == SWITCH) {
            return PerUbidule::default();
        }
        let (typed, is_own) = (self.typed(), |class: ClassId| !self.is_common(class));
        let statics = self.statics.iter().filter_map(|(&field, &id)| {
            let field = &typed.fields[field];
            let is_text_param = field.param.is_some() && matches!(field.ty, Type::Class(_));
            (is_own(field.owner) && !is_text_param).then_some(id)
        });
        let classes = self.classes.iter().filter_map(|(ty, &id)| {
            let has_initialiser = self.program.classes[id].initialiser.is_some();
            matches!(*ty, Type::Class(class) if has_initialiser && is_own(class)).then_some(id)
        });
        PerUbidule { statics: statics.collect(), classes: classes.collect() }
    }
}

impl Code<'_, '_> {
    /// `if (names(wanted, "A")) return new A();` for each of the user's agent classes.
    pub(super) fn construct_by_name(&mut self, wanted: Operand) {
        self.return_by_name(wanted, Code::construct, Const::Null.into());
    }

    pub(super) fn knows_name(&mut self, wanted: Operand) {
        self.return_by_name(wanted, |_, _| Operand::TRUE, Operand::FALSE);
    }

    /// `found` is given the constructor of the agent class that has the name.
    fn return_by_name(
        &mut self,
        wanted: Operand,
        found: fn(&mut Self, MethodId) -> Operand,
        otherwise: Operand,
    ) {
        let registry = self.lowering.library_class(REGISTRY);
        let names = self.lowering.checker.methods_named(registry, "names")[0];
        let mut classes = self.lowering.agent_classes();
        // A name that is whole must win over one of which it is only the end.
        classes.sort_by_key(|(name, _)| name.len());
        for (name, constructor) in classes {
            let name = self.text(&name.encode_utf16().collect());
            let is_wanted = self.call(Dispatch::Direct, names, vec![wanted, name]);
            self.when(is_wanted.expect("`names` gives a boolean"), |code| {
                let result = found(code, constructor);
                code.builder.ret(Some(result));
            });
        }
        self.builder.ret(Some(otherwise));
    }

    /// `if (number == 7) initialise(Colour);` for each static that may hold a common constant.
    pub(super) fn initialise_owner_of(&mut self, number: Operand) {
        let (lowering, typed) = (&self.lowering, self.lowering.typed());
        let statics = lowering.statics.iter().map(|(&field, &id)| (id, &typed.fields[field]));
        let mut owners: Vec<_> = statics
            .filter(|(_, field)| {
                matches!(field.ty, Type::Class(_)) && lowering.is_common(field.owner)
            })
            .map(|(id, field)| (id, field.owner))
            .collect();
        owners.sort();
        for (id, owner) in owners {
            let is_it =
                self.builder.compare(Compare::Eq, number, Const::I32(id.as_u32() as i32).into());
            self.when(is_it, |code| code.initialise_always(owner));
        }
    }

    /// A new object, from a constructor that takes nothing.
    pub(super) fn construct(&mut self, constructor: MethodId) -> Operand {
        let object = self.allocate(self.lowering.typed().methods[constructor].owner);
        self.call(Dispatch::Direct, constructor, vec![object]);
        object
    }
}
