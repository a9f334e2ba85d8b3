//! The frame that makes a program of a `.ubi` file's parts.
//!
//! The methods and statements belong to an object for each PE, so that all of them see `pe`. It
//! does not escape, and so costs nothing.

use jubi_ir::Sources;

use super::declarations::{Declared, Parts};
use crate::syntax::{self, ast::*};
use crate::ubi::{NPE, PE};

/// `pe` under a name that no variable can hide.
pub const THIS_PE: &str = "$pe";

/// Accesses to these two arrays stand for `checkIndex` and `checkPresent`.
pub const BOUNDS: &str = "$bounds";
pub const PRESENT: &str = "$present";

/// A field that is assigned `NPE`, which shows its value.
pub const COUNT: &str = "$count";

/// The name of the functions that hold the declarations' initialisers.
pub const CONSTRUCTOR: &str = "Kernel.<init>";

pub fn assemble(sources: &mut Sources, parts: Parts) -> (CompilationUnit, Vec<Declared>) {
    let text = frame(&parts);
    let file = sources.add("<kernel>".into(), text.clone());
    let (mut unit, _) = syntax::parse(file as u32, &text);
    let outer = &mut unit.classes[0].body.members;
    let Some(Member::Class(pe)) = outer.last_mut() else {
        unreachable!("the frame ends in a class")
    };
    let Some(Member::Method(Method { body: Some(run), .. })) = pe.body.members.last_mut() else {
        unreachable!("the class ends in a method")
    };
    run.stmts = parts.stmts;
    pe.body.members.extend(parts.methods.into_iter().map(Member::Method));
    let first = usize::from(parts.npe.is_some());
    outer.splice(first..first, parts.fields.into_iter().map(Member::Fields));
    (unit, parts.declared)
}

fn frame(parts: &Parts) -> String {
    let npe = parts.npe.map(|npe| format!("final int {NPE} = {npe};")).unwrap_or_default();
    // A kernel lists its buffers in the order of their first use.
    let arrays = parts.declared.iter().filter(|variable| variable.role.is_array());
    let arrays = arrays.map(|array| array.name.text.as_str()).chain([BOUNDS, PRESENT]);
    let uses: String = arrays.map(|array| format!("$length = {array}.length; ")).collect();
    format!(
        "class Kernel {{
    {npe}
    int {COUNT} = {NPE};
    int {BOUNDS}[1][1];
    boolean {PRESENT}[1];
    public static void main(String[] args) {{ new Kernel().$launch(); }}
    void $launch() {{
        #jubi parallelfor (int $i = 0; $i < {NPE}; $i++) {{
            int $length; {uses}
            new PE($i).$run($i);
        }}
    }}
    class PE {{
        final int {PE}, {THIS_PE};
        PE(int index) {{ {PE} = index; {THIS_PE} = index; }}
        void $run(final int {PE}) {{}}
    }}
}}"
    )
}
