//! The members that an agent's class implies, by which a population keeps its fields as columns.
//!
//! ```text
//! class Sheep extends Individual { float energy; }
//! ```
//!
//! gets `Sheep(Row)`, which takes each field from a row, `store(Row)`, which puts each back, and
//! `describe(Schema)`, which names each for data files.
//! They are made as text, so that the checker and the Java translation share them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use jubi_ir::{Diagnostic, Scalar, Sources, Span, error};

use crate::syntax::ast::*;
use crate::syntax::visit::{self, Visitor};

/// The library's `Individual` and its subclasses.
const BASES: [&str; 4] = ["Individual", "Occupant", "Particle", "Particlef"];
/// The library's bounded lists, which an agent may hold.
const LISTS: [&str; 2] = ["IntList", "DoubleList"];

const INSTEAD_OF_ARRAY: &str = "use a list of a fixed capacity, `final IntList friends = new IntList(8);` or a `DoubleList`; what all agents share can be a `static` array";

/// What the simple names of a program's classes stand for.
pub struct Kinds {
    /// The classes whose subclasses are agents.
    agents: BTreeSet<String>,
    values: Values,
}

/// The enums and records that a field may hold, by simple name.
#[derive(Default)]
struct Values {
    enums: BTreeSet<String>,
    records: BTreeMap<String, Components>,
}

type Components = Vec<(String, Scalar)>;

/// How a field is kept.
enum Column {
    Scalar(Scalar),
    /// By its ordinal. This is the enum's name.
    Constant(String),
    /// A column for each component. This is the record's name.
    Record(String, Components),
    List,
}

#[derive(Default)]
struct Declared {
    /// Each with the name of its superclass.
    classes: Vec<(String, Option<Vec<String>>)>,
    values: Values,
}

impl Visitor for Declared {
    fn class(&mut self, class: &mut Class) {
        let name = &class.name.text;
        self.values.enums.extend((class.kind == ClassKind::Enum).then(|| name.clone()));
        self.values.records.extend(components(class).map(|it| (name.clone(), it)));
        self.classes.push((name.clone(), class.superclass.as_ref().and_then(path)));
        visit::walk_class(self, class);
    }
}

/// Those of a record of primitives, if making it and reading it run none of the program's code.
fn components(class: &Class) -> Option<Components> {
    let is_implied = |name: &Ident| {
        class.body.members.iter().any(|member| {
            matches!(member, Member::Method(Method { body: Some(body), .. }) if body.span == name.span)
        })
    };
    let component = |fields: &Variables| {
        let TypeKind::Primitive(scalar) = fields.ty.kind else { return None };
        let name = &fields.declarators[0].name;
        is_implied(name).then(|| (name.text.clone(), scalar))
    };
    (class.kind == ClassKind::Record && is_implied(&class.name)).then_some(())?;
    instance_fields(class).map(component).collect()
}

fn instance_fields(class: &Class) -> impl Iterator<Item = &Variables> {
    class.body.members.iter().filter_map(|member| match member {
        Member::Fields(fields) if !fields.modifiers.has(Modifier::Static) => Some(fields),
        _ => None,
    })
}

fn path(ty: &Type) -> Option<Vec<String>> {
    let TypeKind::Named(segments) = &ty.kind else { return None };
    Some(segments.iter().map(|segment| segment.name.text.clone()).collect())
}

impl Kinds {
    pub fn of<'u>(units: impl IntoIterator<Item = &'u mut CompilationUnit>) -> Kinds {
        let mut declared = Declared::default();
        let classes = units.into_iter().flat_map(|unit| &mut unit.classes);
        classes.for_each(|class| declared.class(class));
        let is_hidden = |base: &&str| declared.classes.iter().any(|(name, _)| name == base);
        let agents = BASES.into_iter().filter(|base| !is_hidden(base)).map(str::to_owned).collect();
        let mut kinds = Kinds { agents, values: declared.values };
        loop {
            let heirs = declared.classes.extract_if(.., |(_, parent)| kinds.has(parent.as_deref()));
            let heirs: Vec<_> = heirs.map(|(name, _)| name).collect();
            if heirs.is_empty() {
                return kinds;
            }
            kinds.agents.extend(heirs);
        }
    }

    fn has(&self, path: Option<&[String]>) -> bool {
        match path {
            Some([package, base]) if package == "jubi" => BASES.contains(&base.as_str()),
            Some([.., name]) => self.agents.contains(name),
            _ => false,
        }
    }

    /// The members that the class implies, one a line. `library` goes before the library's names.
    pub fn implied(&self, class: &Class, library: &str) -> Option<Result<String, Vec<Diagnostic>>> {
        let is_agent = class.kind == ClassKind::Class
            && self.has(class.superclass.as_ref().and_then(path).as_deref());
        is_agent.then(|| Ok(members(class, &columns(class, &self.values)?, library)))
    }
}

/// Adds the implied members to the agents' classes. Their text is added to `sources`.
pub fn derive(sources: &mut Sources, units: &mut [CompilationUnit]) -> Vec<Diagnostic> {
    let mut deriver = Deriver { kinds: Kinds::of(&mut *units), sources, errors: Vec::new() };
    units.iter_mut().flat_map(|unit| &mut unit.classes).for_each(|class| deriver.class(class));
    deriver.errors
}

struct Deriver<'a> {
    kinds: Kinds,
    sources: &'a mut Sources,
    errors: Vec<Diagnostic>,
}

impl Visitor for Deriver<'_> {
    fn class(&mut self, class: &mut Class) {
        visit::walk_class(self, class);
        match self.kinds.implied(class, "jubi.") {
            Some(Ok(members)) => {
                let name = &class.name.text;
                let text = format!("class {name} {{\n{members}}}\n");
                let file = self.sources.add(format!("the columns of {name}"), text.clone());
                let (unit, errors) = crate::syntax::parse(file as u32, &text);
                class.body.members.extend(unit.classes.into_iter().flat_map(|it| it.body.members));
                self.errors.extend(errors);
            }
            Some(Err(errors)) => self.errors.extend(errors),
            None => {}
        }
    }
}

fn members(class: &Class, columns: &[(&str, Column)], library: &str) -> String {
    let (mut loads, mut stores, mut names) = (String::new(), String::new(), String::new());
    for (name, column) in columns {
        _ = match column {
            Column::Scalar(scalar) => write!(loads, " this.{name} = {};", next(*scalar)),
            Column::Constant(of) => {
                write!(loads, " this.{name} = $row.nextConstant({of}.values());")
            }
            Column::Record(of, parts) => {
                let parts: Vec<_> = parts.iter().map(|&(_, scalar)| next(scalar)).collect();
                write!(loads, " this.{name} = new {of}({});", parts.join(", "))
            }
            Column::List => write!(loads, " $row.attach(this.{name}, this);"),
        };
        names += &described(name, column);
        let Column::Record(_, parts) = column else {
            _ = write!(stores, " $row.put(this.{name});");
            continue;
        };
        for (part, scalar) in parts {
            let zero = zero(*scalar);
            _ = write!(stores, " $row.put(this.{name} == null ? {zero} : this.{name}.{part}());");
        }
    }
    let name = &class.name.text;
    let is_constructor =
        |member: &Member| matches!(member, Member::Method(it) if it.result.is_none());
    let default = match class.body.members.iter().any(is_constructor) {
        true => String::new(),
        false => format!("public {name}() {{}}\n"),
    };
    format!(
        "{default}public {name}({library}Row $row) {{ super($row);{loads} }}
protected void store({library}Row $row) {{ super.store($row);{stores} }}
protected void describe({library}Schema $schema) {{ super.describe($schema);{names} }}
"
    )
}

/// A value tells the schema the column's type.
fn described(name: &str, column: &Column) -> String {
    let add = |name: &str, value: &str| format!(" $schema.add(\"{name}\", {value});");
    match column {
        Column::Scalar(_) | Column::List => add(name, &format!("this.{name}")),
        Column::Constant(of) => add(name, &format!("{of}.values()")),
        Column::Record(_, parts) => parts
            .iter()
            .map(|(part, scalar)| add(&format!("{name}.{part}"), &zero(*scalar)))
            .collect(),
    }
}

fn zero(scalar: Scalar) -> String {
    if scalar == Scalar::Boolean { "false".into() } else { format!("({}) 0", scalar.keyword()) }
}

fn next(scalar: Scalar) -> String {
    let (initial, rest) = scalar.keyword().split_at(1);
    format!("$row.next{}{rest}()", initial.to_uppercase())
}

fn columns<'a>(
    class: &'a Class,
    values: &Values,
) -> Result<Vec<(&'a str, Column)>, Vec<Diagnostic>> {
    let (mut columns, mut errors) = (Vec::new(), Vec::new());
    for fields in instance_fields(class) {
        for field in &fields.declarators {
            match column(fields, field, values) {
                Ok(_) if fields.modifiers.has(Modifier::Transient) => {}
                Ok(column) => columns.push((field.name.text.as_str(), column)),
                Err(error) => errors.push(*error),
            }
        }
    }
    for member in &class.body.members {
        if let Member::Initializer { is_static: false, block } = member {
            errors.push(*runs_again("an initialiser block", block.span))
        }
    }
    if errors.is_empty() { Ok(columns) } else { Err(errors) }
}

fn column(
    fields: &Variables,
    field: &Declarator,
    values: &Values,
) -> Result<Column, Box<Diagnostic>> {
    let (is_final, name) = (fields.modifiers.has(Modifier::Final), &field.name.text);
    let refuse = |problem, remedy| Err(error("J0291", problem, field.span, remedy).into());
    let is_list = |ty| path(ty).is_some_and(|path| LISTS.contains(&path[path.len() - 1].as_str()));
    let init = field.init.as_ref();
    let plain = match (&fields.ty.kind, path(&fields.ty)) {
        (&TypeKind::Primitive(scalar), _) => Some(Column::Scalar(scalar)),
        (_, Some(path)) if values.enums.contains(&path[path.len() - 1]) => {
            Some(Column::Constant(path.join(".")))
        }
        (_, Some(path)) if let Some(parts) = values.records.get(&path[path.len() - 1]) => {
            Some(Column::Record(path.join("."), parts.clone()))
        }
        _ => None,
    };
    match (plain, init.map(|init| &init.kind)) {
        (Some(column), _) if field.dims.is_empty() => match init {
            Some(init) if !is_plain_value(init, &column) => {
                Err(runs_again("this initialiser", init.span))
            }
            Some(_) if is_final => refuse(
                format!("the `final` field `{name}` of an agent cannot have an initialiser"),
                "make it `static`, or assign it in a constructor",
            ),
            _ => Ok(column),
        },
        (_, Some(ExprKind::New(new))) if is_list(&fields.ty) && is_final => {
            match new.args.iter().find(|argument| has_effects(argument)) {
                Some(argument) => Err(runs_again("this capacity", argument.span)),
                None => Ok(Column::List),
            }
        }
        _ if is_list(&fields.ty) => refuse(
            format!("the list `{name}` must be `final`, and made where it is declared"),
            "write it like `final IntList friends = new IntList(8);`",
        ),
        _ => refuse(
            format!("an agent cannot keep `{name}` in a column"),
            instead_of(&fields.ty, field),
        ),
    }
}

fn instead_of(ty: &Type, field: &Declarator) -> &'static str {
    match path(ty).as_ref().and_then(|path| path.last()).map(String::as_str) {
        _ if !field.dims.is_empty() => INSTEAD_OF_ARRAY,
        None | Some("List" | "ArrayList" | "Set" | "HashSet") => INSTEAD_OF_ARRAY,
        Some("String") => "use an enum for a state, or an index into a `static` array of names",
        Some("Random") => {
            "an agent has its own `uniform()`, `below(n)`, `chance(p)` and `gaussian()`"
        }
        Some(_) => {
            "a field is a primitive, an enum, a record of primitives without its own canonical constructor or accessors, an `IntList` or a `DoubleList`; keep another agent's `id()`, and make what all agents share `static`"
        }
    }
}

fn runs_again(what: &str, span: Span) -> Box<Diagnostic> {
    let problem = format!("{what} would run each time that the agent is read from its columns");
    error("J0292", problem, span, "move it into a constructor, or to a `static final` constant")
        .into()
}

fn is_plain_value(init: &Expr, column: &Column) -> bool {
    match (&init.kind, column) {
        (ExprKind::New(new), Column::Record(_, parts)) => {
            new.args.len() == parts.len() && !new.args.iter().any(has_effects)
        }
        _ => !has_effects(init),
    }
}

fn has_effects(expr: &Expr) -> bool {
    struct Search(bool);
    impl Visitor for Search {
        fn expr(&mut self, expr: &mut Expr) {
            use ExprKind::{Assign, Call, New, NewArray, Step};
            self.0 |= matches!(
                expr.kind,
                Call(_) | New(_) | NewArray { .. } | Assign { .. } | Step { .. }
            );
            visit::walk_expr(self, expr);
        }
    }
    let mut search = Search(false);
    search.expr(&mut expr.clone());
    search.0
}
