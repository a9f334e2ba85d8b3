//! What the agent platform needs of the compiler: agents by class name, and each Ubidule's statics.

use jubi_ir::Operand;
use jubi_ir::host::PerUbidule;

use super::Lowering;
use super::code::Code;
use crate::typed::{ClassId, Dispatch, MethodId, Type};

const REGISTRY: &str = "jade.core.Registry";
const CONSTRUCT: &str = "constructOrNull";
const SWITCH: &str = "Radio.switchState";

impl Lowering<'_> {
    /// Whether this is the native whose body is [`Code::construct_by_name`].
    pub(super) fn constructs_by_name(&self, method: MethodId) -> bool {
        let method = &self.typed().methods[method];
        method.name == CONSTRUCT && self.typed().classes[method.owner].name == REGISTRY
    }

    /// Once the user's code is checked, whether it names a class of this package or one below it.
    /// The Spy does not count, since every program with messages reaches it.
    pub(super) fn names_library(&self, prefix: &str) -> bool {
        let mut classes = self.typed().classes.values();
        classes.any(|class| {
            class.in_library && class.name.starts_with(prefix) && class.name != "baf.Spy"
        })
    }

    /// Enums are left out, so that a constant is itself wherever a message takes it. So are
    /// parameters, which no initialiser sets.
    pub(super) fn per_ubidule(&self) -> PerUbidule {
        if !self.program.natives.values().any(|native| native.name == SWITCH) {
            return PerUbidule::default();
        }
        let typed = self.typed();
        let is_own = |class: ClassId| {
            let is_enum = typed.lineage(class).any(|it| typed.classes[it].name == "java.lang.Enum");
            !typed.classes[class].in_library && !is_enum
        };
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
        let registry = self.lowering.library_class(REGISTRY);
        let names = self.lowering.checker.methods_named(registry, "names")[0];
        let mut classes = self.lowering.agent_classes();
        // A name that is whole must win over one of which it is only the end.
        classes.sort_by_key(|(name, _)| name.len());
        for (name, constructor) in classes {
            let name = self.text(&name.encode_utf16().collect());
            let is_wanted = self.call(Dispatch::Direct, names, vec![wanted, name]);
            self.when(is_wanted.expect("`names` gives a boolean"), |code| {
                let agent = code.construct(constructor);
                code.builder.ret(Some(agent));
            });
        }
        self.builder.ret(Some(jubi_ir::Const::Null.into()));
    }

    /// A new object, from a constructor that takes nothing.
    pub(super) fn construct(&mut self, constructor: MethodId) -> Operand {
        let object = self.allocate(self.lowering.typed().methods[constructor].owner);
        self.call(Dispatch::Direct, constructor, vec![object]);
        object
    }
}
