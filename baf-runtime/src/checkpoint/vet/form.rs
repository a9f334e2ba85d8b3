//! What the compilers take for granted of a program, beyond what the IR's verifier checks.

use cranelift_entity::EntitySet;
use jubi_ir::host::StringClass;
use jubi_ir::host::{Class, ClassId, ClassKind, FuncId, Function, HostOp, Place, Program};
use jubi_ir::{Block, Const, Exit, Operand, Scalar, StmtKind, Storage, Type};

use crate::checkpoint::wire::{Checked, require};

const MAX_CLASSES: usize = 1 << 15;
const MAX_SUPERTYPES: usize = 256;

/// The library's methods that the runtime calls, and what each takes.
const EXPORTS: [(&str, &[Type]); 9] = [
    ("nullPointer", &[]),
    ("divisionByZero", &[]),
    ("outOfBounds", &[Type::I32, Type::I32]),
    ("negativeSize", &[Type::I32]),
    ("badCast", &[Type::I32, Type::I32]),
    ("badStore", &[Type::I32]),
    ("stackOverflow", &[]),
    ("outOfMemory", &[]),
    ("uncaught", &[Type::Ref]),
];

pub(super) fn check(program: &Program) -> Checked<()> {
    require(program.classes.len() <= MAX_CLASSES, "its program has too many classes")?;
    let mut fields = EntitySet::new();
    for (id, class) in &program.classes {
        let owns_its_fields = class.fields.iter().all(|&field| fields.insert(field));
        if !(owns_its_fields && class_is_sound(program, id, class)) {
            return Err(format!("its class {:?} is ill-formed", class.name));
        }
    }
    require(fields.iter().count() == program.fields.len(), "a field belongs to no class")?;
    require(roots_are_sound(program), "its program lacks a part that the runtime needs")?;
    for function in program.functions.values() {
        if !function_is_sound(program, function) {
            return Err(format!("its method {:?} is ill-formed", function.signature.name));
        }
    }
    program.verify().map_err(|_| "its program's types do not agree".to_owned())
}

/// A virtual call that is inlined tests for the classes with the most supertypes first.
pub(super) fn check_dispatch_order(program: &Program) -> Checked<()> {
    let comes_first = |class: &Class| {
        let mut supertypes = class.supertypes.iter().map(|&id| &program.classes[id]);
        supertypes.all(|it| it.methods.is_empty() || it.supertypes.len() < class.supertypes.len())
    };
    let mut receivers = program.classes.values().filter(|class| !class.methods.is_empty());
    require(receivers.all(comes_first), "a class lacks what its supertype has")
}

fn class_is_sound(program: &Program, id: ClassId, class: &Class) -> bool {
    let is_inherited = |&above: &ClassId| {
        let further = &program.classes[above].supertypes;
        above != id
            && further.len() <= MAX_SUPERTYPES
            && further.iter().all(|it| class.supertypes.contains(it))
            && match (class.kind, program.classes[above].kind) {
                (ClassKind::Refs { element }, ClassKind::Refs { element: wider }) => {
                    program.is_instance(element, wider)
                }
                (_, kind) => kind == ClassKind::Object,
            }
    };
    let implements = |(&selector, &method): (_, &FuncId)| {
        let (wanted, own) = (&program.selectors[selector], &program.functions[method].signature);
        wanted.params == own.params && wanted.result == own.result
    };
    class.supertypes.len() <= MAX_SUPERTYPES
        && class.supertypes.iter().all(is_inherited)
        && class.parent.is_none_or(|parent| class.supertypes.contains(&parent))
        && class.methods.iter().all(implements)
        && class.initialiser.is_none_or(|function| takes(program, function, &[]))
        && !matches!(class.kind, ClassKind::Scalars { rank: 0, .. })
}

fn roots_are_sound(program: &Program) -> bool {
    let StringClass { class, chars, chars_class } = program.strings;
    let exports = |&(name, params): &(&str, &[Type])| {
        program.exports.get(name).is_some_and(|&function| takes(program, function, params))
    };
    program.classes[class].kind == ClassKind::Object
        && program.classes[class].fields.contains(&chars)
        && program.fields[chars].storage == Storage::Ref
        && program.classes[chars_class].kind
            == ClassKind::Scalars { element: Scalar::Char, rank: 1 }
        && program.entry.is_some_and(|entry| takes(program, entry, &[]))
        && EXPORTS.iter().all(exports)
        && program.selectors.values().all(|selector| selector.params.first() == Some(&Type::Ref))
        && program.statics.values().all(|it| it.initial.ty() == it.field.storage.value_type())
        && program.sites.values().all(|site| {
            takes(program, site.function, &[Type::Ref, Type::I32])
                && site.header.is_none_or(|header| takes(program, header, &[Type::Ref]))
        })
}

/// Whether the function has these parameters and no result.
fn takes(program: &Program, function: FuncId, params: &[Type]) -> bool {
    let signature = &program.functions[function].signature;
    signature.params == params && signature.result.is_none()
}

fn function_is_sound(program: &Program, function: &Function) -> bool {
    let (mut labels, mut is_sound) = (EntitySet::new(), true);
    function.body.root.walk(&mut |stmt| {
        is_sound &= match &stmt.kind {
            StmtKind::Arith(..) => true,
            StmtKind::Op(_, op) => op_is_sound(program, op),
            StmtKind::Nest { label, .. } => labels.insert(*label),
        }
    });
    function.body.root.walk_blocks(&mut |block| is_sound &= throws_only_last(block));
    is_sound
}

fn throws_only_last(block: &Block<HostOp>) -> bool {
    let throws = |kind: &_| matches!(kind, StmtKind::Op(_, HostOp::Throw(_)));
    let first = block.stmts.iter().position(|stmt| throws(&stmt.kind));
    first.is_none_or(|at| at + 1 == block.stmts.len() && block.exit == Exit::Unreachable)
}

fn op_is_sound(program: &Program, op: &HostOp) -> bool {
    let kind = |class: &ClassId| program.classes[*class].kind;
    match op {
        HostOp::Store(Place::Static(id), _) => !program.statics[*id].fixed,
        HostOp::Load(Place::Element { indices, .. })
        | HostOp::Store(Place::Element { indices, .. }, _) => {
            (1..=u8::MAX.into()).contains(&indices.len())
        }
        HostOp::New(class) => kind(class) == ClassKind::Object,
        HostOp::NewArray(class, extents) => match kind(class) {
            ClassKind::Object => false,
            ClassKind::Scalars { rank, .. } => extents.len() == usize::from(rank),
            ClassKind::Refs { .. } => extents.len() == 1,
        },
        HostOp::ArrayLiteral(class, items) => match kind(class) {
            ClassKind::Scalars { element, rank: 1 } => {
                items.iter().all(|&item| Const::from_element(element, item.bits()) == item)
            }
            ClassKind::Object | ClassKind::Scalars { .. } | ClassKind::Refs { .. } => false,
        },
        HostOp::Extent { rank, dimension, .. } => dimension < rank,
        HostOp::Launch { site, count, counts, .. } => program.sites[*site]
            .count
            .is_none_or(|it| it >= 0 && (*count, *counts) == (Operand::int(it), Operand::NULL)),
        HostOp::Load(_) | HostOp::Store(..) | HostOp::Text(_) | HostOp::Initialise(_) => true,
        HostOp::Call(..) | HostOp::CallVirtual(..) | HostOp::CallNative(..) => true,
        HostOp::NullCheck(_) | HostOp::CheckIndex { .. } | HostOp::Throw(_) => true,
        HostOp::InstanceOf(..) | HostOp::CheckCast(..) => true,
    }
}
