//! Jubi's front end: parses, checks, and splits host code from kernels.

pub mod check;
mod columns;
pub mod java;
mod lower;
pub mod syntax;
mod template;
pub mod typed;
pub mod ubi;

use jubi_ir::host::Program;
use jubi_ir::{Diagnostic, Sources};

pub use check::query;
use check::{Checker, Library};
use syntax::ast::CompilationUnit;
pub use template::Template;

/// What the command line decides about a program.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Names and values for `@Param` fields. A name is `field` or `Class.field`.
    pub params: Vec<(String, String)>,
    /// The agents to start in place of `main`, each as `name:Class` or `name:Class(a, b)`.
    pub agents: Vec<String>,
    /// Whether the program's Ubidules are to be spread over real nodes, a process on each.
    pub on_nodes: bool,
}

#[derive(Debug)]
pub enum Failure {
    /// The program is at fault.
    Invalid(Vec<Diagnostic>),
    /// One of the [`Options`] is.
    Usage(String),
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Failure {
        Failure::Invalid(diagnostics)
    }
}

/// Compiles the user's files to a linked program whose kernels obey the rules.
///
/// `library` holds paths, such as `java/lang/String.jubi`, and texts. Those that the program needs
/// are added to `sources`.
pub fn compile(
    sources: &mut Sources,
    user_files: &[usize],
    library: &[(&str, &str)],
    options: &Options,
) -> Result<Program, Failure> {
    let units = parse_files(sources, user_files)?;
    linked(unlinked(sources, &units, library, options)?)
}

/// Each `@Param`'s name, with its value and its default as literals.
pub fn parameters(
    mut sources: Sources,
    user_files: &[usize],
    library: &[(&str, &str)],
    options: &Options,
) -> Result<Vec<[String; 3]>, Failure> {
    let units = parse_files(&mut sources, user_files)?;
    lower::parameters(Checker::new(&units, &Library::new(library), &mut sources)?, options)
}

fn parse_files(sources: &mut Sources, files: &[usize]) -> Result<Vec<CompilationUnit>, Failure> {
    let parse = |&file: &usize| {
        syntax::parse(file as u32, sources.get(file).expect("the file is loaded").source())
    };
    let (mut units, errors): (Vec<_>, Vec<_>) = files.iter().map(parse).unzip();
    refuse(errors.concat())?;
    refuse(columns::derive(sources, &mut units))?;
    Ok(units)
}

fn unlinked(
    sources: &mut Sources,
    units: &[CompilationUnit],
    library: &[(&str, &str)],
    options: &Options,
) -> Result<Program, Failure> {
    Ok(lower::lower(Checker::new(units, &Library::new(library), sources)?, options, &[])?.unlinked)
}

fn linked(mut program: Program) -> Result<Program, Failure> {
    jubi_ir::link(&mut program);
    refuse(jubi_ir::check_constant_calls(&program))?;
    refuse(jubi_ir::check_kernels(&program))?;
    Ok(program)
}

fn refuse(errors: Vec<Diagnostic>) -> Result<(), Failure> {
    if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
}
