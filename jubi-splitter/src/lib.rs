//! Jubi's front end: parses, checks, and splits host code from kernels.

pub mod check;
mod lower;
pub mod syntax;
pub mod typed;

use jubi_ir::host::Program;
use jubi_ir::{Diagnostic, Sources};

use check::{Checker, Library};

/// What the command line decides about a program.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Names and values for `@Param` fields. A name is `field` or `Class.field`.
    pub params: Vec<(String, String)>,
    /// The agents to start in place of `main`, each as `name:Class` or `name:Class(a, b)`.
    pub agents: Vec<String>,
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
    let parse = |&file: &usize| {
        syntax::parse(file as u32, sources.get(file).expect("the file is loaded").source())
    };
    let (units, errors): (Vec<_>, Vec<_>) = user_files.iter().map(parse).unzip();
    refuse(errors.concat())?;
    let library = Library::new(library);
    let mut program = lower::lower(Checker::new(&units, &library, sources)?, options)?;
    jubi_ir::link(&mut program);
    refuse(jubi_ir::check_kernels(&program))?;
    Ok(program)
}

fn refuse(errors: Vec<Diagnostic>) -> Result<(), Failure> {
    if errors.is_empty() { Ok(()) } else { Err(errors.into()) }
}
