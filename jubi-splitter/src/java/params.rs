//! An `@Param` reads a system property, and defaults to what `--set` or its declaration gave.

use jubi_ir::host::Program;
use jubi_ir::{Const, Scalar, Sources};

use super::edits::string_literal;
use super::ubicom::owner;
use crate::lower::names_parameter;
use crate::syntax::ast::{Ident, Type, TypeKind};

pub struct Params<'a> {
    pub program: &'a Program,
    pub sources: &'a Sources,
    pub settings: &'a [(String, String)],
}

impl Params<'_> {
    /// `written` is the declaration's own initialiser.
    pub fn initialiser(&self, ty: &Type, name: &Ident, written: &str) -> String {
        let property = |default: &str| format!("System.getProperty(\"{}\", {default})", name.text);
        let field = self.program.statics.values().find(|field| field.field.span == name.span);
        let field = field.expect("every parameter is lowered");
        let TypeKind::Primitive(scalar) = ty.kind else {
            let qualified =
                format!("{}.{}", owner(self.sources, &field.field).replace('$', "."), name.text);
            let setting = self.settings.iter().rfind(|(key, _)| names_parameter(key, &qualified));
            return property(&setting.map_or(written.into(), |(_, text)| string_literal(text)));
        };
        let value = field.initial;
        let default = match (scalar, value) {
            (Scalar::Char, _) => return property(&format!("\"\" + (char) {value}")) + ".charAt(0)",
            (_, Const::I64(value)) => value.to_string(),
            _ => value.to_string().replace("inf", "Infinity"),
        };
        let parse = match scalar {
            Scalar::Boolean => "Boolean.parseBoolean",
            Scalar::Byte => "Byte.parseByte",
            Scalar::Short => "Short.parseShort",
            Scalar::Char | Scalar::Int => "Integer.parseInt",
            Scalar::Long => "Long.parseLong",
            Scalar::Float => "Float.parseFloat",
            Scalar::Double => "Double.parseDouble",
        };
        format!("{parse}({})", property(&string_literal(default.trim_end_matches('f'))))
    }
}
