//! `Ubicom.java`: a fixed part, and for each kernel its statements and the paths to its data.
//!
//! The kernels keep their sizes and scalars open, since only a launch knows them.

use std::cell::LazyCell;
use std::fmt::Write;

use cranelift_entity::{EntityRef, SecondaryMap};
use jubi_ir::host::{Field, FieldId, Program, SiteId};
use jubi_ir::{
    Binding, Cell, Column, Forecast, Input, Members, ObjectId, Origin, Scalar, Sources, Span,
    Specialised,
};

use super::support::Support;
use super::survey::File;
use crate::syntax::ast::{Class, Member};
use crate::ubi::{self, Names};

pub const CLASS: &str = "Ubicom";

const FIXED_PART: &str = include_str!("Ubicom.java");

/// Half the bytes that a class file allows a string constant.
const MAX_TEXT_BLOCK: usize = 1 << 15;
const MARGIN: &str = "            ";

/// What a kernel's hardware form needs at its site.
#[derive(Default)]
pub struct Launch {
    pub name: String,
    span: Span,
    /// The local variables, and `this`, from which all the kernel's paths start.
    pub arguments: Vec<String>,
    /// Which of them the kernel assigns.
    pub results: Vec<(usize, Scalar)>,
    /// The classes that the kernel's virtual calls rely on.
    expected: Vec<String>,
    method: String,
}

pub struct Launches(Vec<Launch>);

/// What the paths are made from.
pub struct World<'a> {
    pub program: &'a Program,
    pub sources: &'a Sources,
    pub files: &'a [File<'a>],
    pub support: &'a Support<'a>,
}

impl Launches {
    /// The library's loops and those over populations have only their software form.
    pub fn of(world: &World, sweeps: &[Span]) -> Launches {
        let sites = world.program.sites.iter().filter(|(_, site)| {
            let starts =
                |keyword: &Span| site.span.contains(*keyword) && site.span.start == keyword.start;
            site.accelerated
                && !world.program.functions[site.function].in_library
                && !sweeps.iter().any(starts)
        });
        let linked = LazyCell::new(|| {
            let mut linked = world.program.clone();
            jubi_ir::link(&mut linked);
            linked
        });
        let (open, fixed) = (Forecast::of(world.program), LazyCell::new(|| Forecast::of(&linked)));
        let mut launches: Vec<Launch> =
            sites.map(|(id, _)| launch(world, id, &open, || fixed.kernel(id).ok())).collect();
        launches.sort_by_key(|launch| launch.span);
        launches.dedup_by_key(|launch| launch.span);
        Launches(launches)
    }

    /// The launch whose kernel is this statement.
    pub fn at(&self, stmt: Span) -> Option<&Launch> {
        self.from(stmt).first().filter(|it| it.span.opening() == stmt.opening())
    }

    pub fn lies_within(&self, span: Span) -> bool {
        self.from(span).first().is_some_and(|launch| span.contains(launch.span))
    }

    /// Those that start where the span does, or later.
    fn from(&self, span: Span) -> &[Launch] {
        let is_before = |it: &Launch| (it.span.file, it.span.start) < (span.file, span.start);
        &self.0[self.0.partition_point(is_before)..]
    }

    pub fn relies_on(&self, class: &str) -> bool {
        let mut expected = self.0.iter().flat_map(|launch| &launch.expected);
        expected.any(|name| name.split(['.', '$']).any(|part| part == class))
    }

    pub fn file(&self, support: &Support) -> Option<(String, String)> {
        let fixed = FIXED_PART.trim_end().trim_end_matches('}');
        let methods: String = self.0.iter().map(|launch| launch.method.as_str()).collect();
        (!self.0.is_empty()).then(|| {
            (format!("{CLASS}.java"), format!("{}{fixed}{methods}}}\n", support.package_line()))
        })
    }
}

/// `fixed` gives the kernel with the program's parameters as constants.
fn launch(
    world: &World,
    id: SiteId,
    forecast: &Forecast,
    fixed: impl FnOnce() -> Option<Specialised>,
) -> Launch {
    let site = &world.program.sites[id];
    let (name, span) = (site.name.clone(), site.span);
    let mut launch = Launch { name, span, ..Launch::default() };
    let made = match forecast.kernel(id) {
        Ok(specialised) => describe(world, &specialised, &mut launch),
        Err(_) => with_fixed_params(world, fixed(), &mut launch),
    };
    let name = &launch.name;
    launch.method = format!(
        "\n    public static {CLASS} {name}() {{\n        return new {CLASS}(\"{name}\", {made};\n    }}\n"
    );
    launch
}

/// For a kernel that obeys the rules only once its parameters are constants.
fn with_fixed_params(world: &World, kernel: Option<Specialised>, launch: &mut Launch) -> String {
    let Some(specialised) = kernel else { return "(String[]) null)".into() };
    let params = world.files.iter().flat_map(|file| &file.survey.params);
    let guards: String = params.map(|name| format!("\n            .fixing(\"{name}\")")).collect();
    describe(world, &specialised, launch) + &guards
}

/// The rest of the expression that makes the kernel's `Ubicom`.
fn describe(
    world: &World,
    Specialised { kernel, binding }: &Specialised,
    launch: &mut Launch,
) -> String {
    let names = Names::of(kernel);
    let mut text = text_blocks(&ubi::statements(kernel, &names)) + ")";
    let mut paths = Paths::new(world, binding, launch);
    let mut add = |kind: &str,
                   name: &str,
                   scalar: Scalar,
                   rank: usize,
                   is_written: bool,
                   path: String| {
        _ = write!(
            text,
            "\n            .with(Kind.{kind}, \"{name}\", \"{scalar}\", {rank}, {is_written}, \"{path}\")"
        );
    };
    let mut used = SecondaryMap::<_, bool>::new();
    kernel.body.root.clone().visit_operands_mut(&mut |operand| {
        operand.as_value().into_iter().for_each(|value| used[value] = true)
    });
    for ((uniform, input), name) in
        kernel.uniforms.iter().zip(&binding.uniforms).zip(&names.uniforms)
    {
        let (kind, dimension, path) = match input {
            _ if !used[uniform.value] => continue,
            Input::Count => ("CONSTANT", 0, "count".into()),
            Input::Cell(cell) => ("CONSTANT", 0, paths.cell(*cell)),
            Input::Extent(array, dimension) => {
                ("SIZE", usize::from(*dimension), paths.object(*array))
            }
            Input::Longest(members) => ("SIZE", 1, paths.members(members)),
        };
        add(kind, name, uniform.scalar, dimension, false, path);
    }
    for (id, total) in &kernel.totals {
        let path = paths.cell(binding.totals[id]);
        paths.launch.results.extend(path.parse().ok().map(|position| (position, total.scalar)));
        add("TOTAL", &names.totals[id], total.scalar, 0, true, path);
    }
    for (id, usage) in kernel.usage() {
        let (kind, path) = match &binding.buffers[id] {
            Origin::Array(array) => ("ARRAY", paths.object(*array)),
            Origin::Column(members, Column::Elements) => ("ARRAY", paths.members(members)),
            Origin::Column(members, Column::Present) => ("FIELDS", paths.members(members) + ".?"),
            Origin::Column(members, Column::Instance(class)) => {
                let class = world.support.binary_name(&world.program.classes[*class].name);
                ("FIELDS", format!("{}.?./{}", paths.members(members), class.replace('.', "/")))
            }
            Origin::Column(members, Column::Identity) => ("FIELDS", paths.members(members) + ".#"),
            Origin::Column(members, Column::Length) => {
                ("FIELDS", paths.members(members) + ".length")
            }
            Origin::Column(members, Column::Field(field)) => {
                ("FIELDS", paths.members(members) + &paths.step(*field))
            }
        };
        let buffer = &kernel.buffers[id];
        add(kind, &names.buffers[id], buffer.element, buffer.extents.len(), usage.writes(), path);
    }
    for &(object, class) in &binding.classes {
        let class = world.support.binary_name(&world.program.classes[class].name);
        _ = write!(text, "\n            .expecting(\"{}\", \"{class}\")", paths.object(object));
        paths.launch.expected.push(class);
    }
    text
}

/// One text block, or several where one would pass the JVM's limit on a constant.
fn text_blocks(lines: &[String]) -> String {
    let mut blocks = vec![String::new()];
    for line in lines {
        match blocks.last_mut() {
            Some(block) if block.len() < MAX_TEXT_BLOCK => _ = writeln!(block, "{MARGIN}{line}"),
            _ => blocks.push(format!("{MARGIN}{line}\n")),
        }
    }
    let quoted = blocks.iter().map(|block| format!("\"\"\"\n{block}{MARGIN}\"\"\""));
    quoted.collect::<Vec<_>>().join(", ")
}

struct Paths<'a> {
    world: &'a World<'a>,
    launch: &'a mut Launch,
    /// Where each object was first read from. The envelope was read from nowhere.
    cells: SecondaryMap<ObjectId, Option<Cell>>,
}

impl<'a> Paths<'a> {
    fn new(world: &'a World<'a>, binding: &Binding, launch: &'a mut Launch) -> Self {
        let mut cells = SecondaryMap::new();
        for read in binding.reads.iter().rev() {
            read.found.into_iter().for_each(|object| cells[object] = Some(read.cell));
        }
        Paths { world, launch, cells }
    }

    fn object(&mut self, object: ObjectId) -> String {
        self.cell(self.cells[object].expect("the envelope is no kernel's data"))
    }

    fn members(&mut self, members: &Members) -> String {
        let fields: String = members.fields.iter().map(|&field| self.step(field)).collect();
        format!("{}.*{fields}", self.object(members.array))
    }

    fn cell(&mut self, cell: Cell) -> String {
        let (holder, id) = match cell {
            Cell::Field(holder, field) => (holder, field),
            Cell::Static(id) => {
                let field = &self.world.program.statics[id].field;
                let owner = self.world.support.binary_name(&owner(self.world.sources, field));
                return format!("/{}.{}", owner.replace('.', "/"), field.name);
            }
        };
        let field = &self.world.program.fields[id];
        let surveys = self.world.files.iter().map(|file| &file.survey);
        let is_variable = surveys.clone().any(|survey| survey.locals.contains(&field.span));
        let leaves_lambda = surveys.into_iter().any(|survey| survey.lambdas.contains(&field.span));
        let is_declared = field.name == "this" || field.name == crate::check::ARRAY;
        if holder.index() == 0 && self.launch.span.contains(field.span) && !is_declared {
            // `first` or `step`, of the loop's counter.
            field.name.clone()
        } else if holder.index() == 0 || is_variable && self.is_enclosing(holder) {
            self.argument(&field.name)
        } else if leaves_lambda && self.is_enclosing(holder) {
            // In Java a lambda is no object: its `this` is already that of the code around it.
            self.object(holder)
        } else {
            self.object(holder) + &self.step(id)
        }
    }

    /// Whether the object is `this`, or an instance that encloses it.
    fn is_enclosing(&self, object: ObjectId) -> bool {
        let Some(Cell::Field(holder, field)) = self.cells[object] else { return false };
        match self.world.program.fields[field].name.as_str() {
            "this" => true,
            name => name == "this$0" && self.is_enclosing(holder),
        }
    }

    fn argument(&mut self, name: &str) -> String {
        let arguments = &mut self.launch.arguments;
        let known = arguments.iter().position(|argument| argument == name);
        let position = known.unwrap_or_else(|| {
            arguments.push(name.to_owned());
            arguments.len() - 1
        });
        position.to_string()
    }

    /// Names the field's class too if a subclass has a field of the same name, or if it is `Enum`,
    /// whose fields are not the JDK's.
    fn step(&self, id: FieldId) -> String {
        let (program, name) = (self.world.program, &self.world.program.fields[id].name);
        let (owner, class) = program
            .classes
            .iter()
            .find(|(_, class)| class.fields.contains(&id))
            .expect("a field has a class");
        let hides = |other: &jubi_ir::host::Class| {
            other.supertypes.contains(&owner)
                && other
                    .fields
                    .iter()
                    .any(|&field| field != id && program.fields[field].name == *name)
        };
        match program.classes.values().any(hides) || class.name == "java.lang.Enum" {
            true => format!(".{name}@{}", class.name.replace('.', "/")),
            false => format!(".{name}"),
        }
    }
}

/// The binary name of the class that declares a static field.
pub fn owner(sources: &Sources, field: &Field) -> String {
    let text =
        sources.get(field.span.file as usize).expect("a span lies in a loaded file").source();
    let (unit, _) = crate::syntax::parse(field.span.file, text);
    let holds = |class: &&Class| class.span.contains(field.span);
    let nesting = std::iter::successors(unit.classes.iter().find(holds), |outer| {
        let members = outer.body.members.iter();
        members
            .filter_map(|member| if let Member::Class(class) = member { Some(class) } else { None })
            .find(holds)
    });
    let package: String = unit.package.iter().map(|part| format!("{}.", part.text)).collect();
    package + &nesting.map(|class| class.name.text.as_str()).collect::<Vec<_>>().join("$")
}
