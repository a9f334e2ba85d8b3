//! The members that an agent's class implies, by which a population keeps its fields as columns.
//!
//! ```text
//! class Sheep extends Individual { float energy; }
//! ```
//!
//! gets `Sheep(Row)`, which takes each field from a row, and `store(Row)`, which puts each back.
//! They are made as text, so that the checker and the Java translation share them.

use std::collections::BTreeSet;
use std::fmt::Write;

use jubi_ir::{Diagnostic, Scalar, Sources, Span, error};

use crate::syntax::ast::*;
use crate::syntax::visit::{self, Visitor};

/// The library's `Individual` and its subclasses.
const BASES: [&str; 4] = ["Individual", "Occupant", "Particle", "Particlef"];
/// The library's bounded lists, which an agent may hold.
const LISTS: [&str; 2] = ["IntList", "DoubleList"];

/// What the simple names of a program's classes stand for.
pub struct Kinds {
    /// The classes whose subclasses are agents.
    agents: BTreeSet<String>,
    enums: BTreeSet<String>,
}

/// How a field is kept.
enum Column {
    Scalar(Scalar),
    /// By its ordinal. This is the enum's name.
    Constant(String),
    List,
}

#[derive(Default)]
struct Declared {
    /// Each with the name of its superclass.
    classes: Vec<(String, Option<Vec<String>>)>,
    enums: BTreeSet<String>,
}

impl Visitor for Declared {
    fn class(&mut self, class: &mut Class) {
        self.enums.extend((class.kind == ClassKind::Enum).then(|| class.name.text.clone()));
        self.classes.push((class.name.text.clone(), class.superclass.as_ref().and_then(path)));
        visit::walk_class(self, class);
    }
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
        let mut kinds = Kinds { agents, enums: declared.enums };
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

    /// The members that the class implies, one a line. `row` is what it calls the library's `Row`.
    pub fn implied(&self, class: &Class, row: &str) -> Option<Result<String, Vec<Diagnostic>>> {
        let is_agent = class.kind == ClassKind::Class
            && self.has(class.superclass.as_ref().and_then(path).as_deref());
        is_agent.then(|| Ok(members(class, &columns(class, &self.enums)?, row)))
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
        match self.kinds.implied(class, "jubi.Row") {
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

fn members(class: &Class, columns: &[(&str, Column)], row: &str) -> String {
    let (mut loads, mut stores) = (String::new(), String::new());
    for (name, column) in columns {
        _ = match column {
            Column::Scalar(scalar) => {
                let (initial, rest) = scalar.keyword().split_at(1);
                write!(loads, " this.{name} = $row.next{}{rest}();", initial.to_uppercase())
            }
            Column::Constant(of) => {
                write!(loads, " this.{name} = $row.nextConstant({of}.values());")
            }
            Column::List => write!(loads, " $row.attach(this.{name}, this);"),
        };
        _ = write!(stores, " $row.put(this.{name});");
    }
    let name = &class.name.text;
    let is_constructor =
        |member: &Member| matches!(member, Member::Method(it) if it.result.is_none());
    let default = match class.body.members.iter().any(is_constructor) {
        true => String::new(),
        false => format!("public {name}() {{}}\n"),
    };
    format!(
        "{default}public {name}({row} $row) {{ super($row);{loads} }}
protected void store({row} $row) {{ super.store($row);{stores} }}
"
    )
}

fn columns<'a>(
    class: &'a Class,
    enums: &BTreeSet<String>,
) -> Result<Vec<(&'a str, Column)>, Vec<Diagnostic>> {
    let (mut columns, mut errors) = (Vec::new(), Vec::new());
    for member in &class.body.members {
        match member {
            Member::Fields(fields) if !fields.modifiers.has(Modifier::Static) => {
                for field in &fields.declarators {
                    match column(fields, field, enums) {
                        Ok(_) if fields.modifiers.has(Modifier::Transient) => {}
                        Ok(column) => columns.push((field.name.text.as_str(), column)),
                        Err(error) => errors.push(*error),
                    }
                }
            }
            Member::Initializer { is_static: false, block } => {
                errors.push(*runs_again("an initialiser block", block.span))
            }
            _ => {}
        }
    }
    if errors.is_empty() { Ok(columns) } else { Err(errors) }
}

fn column(
    fields: &Variables,
    field: &Declarator,
    enums: &BTreeSet<String>,
) -> Result<Column, Box<Diagnostic>> {
    let (is_final, name) = (fields.modifiers.has(Modifier::Final), &field.name.text);
    let refuse = |problem, remedy| Err(error("J0291", problem, field.span, remedy).into());
    let is_list = |ty| path(ty).is_some_and(|path| LISTS.contains(&path[path.len() - 1].as_str()));
    let init = field.init.as_ref();
    let plain = match (&fields.ty.kind, path(&fields.ty)) {
        (&TypeKind::Primitive(scalar), _) => Some(Column::Scalar(scalar)),
        (_, Some(path)) if enums.contains(&path[path.len() - 1]) => {
            Some(Column::Constant(path.join(".")))
        }
        _ => None,
    };
    match (plain, init.map(|init| &init.kind)) {
        (Some(column), _) if field.dims.is_empty() => match init {
            Some(init) if has_effects(init) => Err(runs_again("this initialiser", init.span)),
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
            "a field is a primitive, an enum, an `IntList` or a `DoubleList`; keep an index or an id in place of a reference, and what all agents share in a `static`",
        ),
    }
}

fn runs_again(what: &str, span: Span) -> Box<Diagnostic> {
    let problem = format!("{what} would run each time that the agent is read from its columns");
    error("J0292", problem, span, "move it into a constructor, or to a `static final` constant")
        .into()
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
