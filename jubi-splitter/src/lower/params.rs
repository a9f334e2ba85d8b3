//! `@Param` fields, and the values that `--set` gives them.

use std::rc::Rc;

use jubi_ir::{Const, Range, Scalar, host};

use super::{Lowering, unqualified};
use crate::Failure;
use crate::template::Choice;
use crate::typed::{Constant, FieldId, Type};

/// A string parameter. A static cannot start as an object, so the entry stores these first.
pub(super) type TextParam = (host::StaticId, Rc<[u16]>);

impl Lowering<'_> {
    pub(super) fn set_params(
        &mut self,
        settings: &[(String, String)],
    ) -> Result<Vec<TextParam>, Failure> {
        let mut texts = Vec::new();
        for (param, value) in self.param_values(settings)? {
            let field = self.static_field(param);
            match value {
                Constant::Scalar(value) => self.program.statics[field].initial = value,
                Constant::Text(text) => texts.push((field, text)),
            }
        }
        Ok(texts)
    }

    pub(super) fn choice(
        &mut self,
        setting: &(String, String),
    ) -> Result<(host::StaticId, Choice), Failure> {
        let params = self.checker.params();
        let (position, value) = self.setting(&params, setting)?;
        let choice = match value {
            Constant::Scalar(value) => Choice::Scalar(value),
            Constant::Text(text) => Choice::Text(self.text(&text)),
        };
        Ok((self.static_field(params[position]), choice))
    }

    pub(super) fn list_params(
        &self,
        settings: &[(String, String)],
    ) -> Result<Vec<[String; 3]>, Failure> {
        let listed = |(param, value)| {
            [self.qualified_name(param), literal(&value), literal(self.default_of(param))]
        };
        Ok(self.param_values(settings)?.into_iter().map(listed).collect())
    }

    fn param_values(
        &self,
        settings: &[(String, String)],
    ) -> Result<Vec<(FieldId, Constant)>, Failure> {
        let params = self.checker.params();
        let mut values: Vec<_> =
            params.iter().map(|&id| (id, self.default_of(id).clone())).collect();
        for setting in settings {
            let (position, value) = self.setting(&params, setting)?;
            values[position].1 = value;
        }
        Ok(values)
    }

    /// Which of the parameters is meant, and its value.
    fn setting(
        &self,
        params: &[FieldId],
        (name, text): &(String, String),
    ) -> Result<(usize, Constant), Failure> {
        let named =
            |&position: &usize| names_parameter(name, &self.qualified_name(params[position]));
        let positions: Vec<_> = (0..params.len()).filter(named).collect();
        let position = match positions[..] {
            [position] => position,
            [] => return Err(self.misuse(params, format!("there is no parameter `{name}`"))),
            _ => return Err(self.misuse(params, format!("`{name}` names several parameters"))),
        };
        let bad = || self.misuse(params, format!("`{name}` cannot be `{text}`"));
        Ok((position, parse(&self.typed().fields[params[position]].ty, text).ok_or_else(bad)?))
    }

    fn default_of(&self, param: FieldId) -> &Constant {
        self.typed().fields[param].param.as_ref().expect("a parameter has a default")
    }

    fn qualified_name(&self, param: FieldId) -> String {
        let field = &self.typed().fields[param];
        format!("{}.{}", self.typed().classes[field.owner].name.replace('$', "."), field.name)
    }

    fn misuse(&self, params: &[FieldId], problem: String) -> Failure {
        if params.is_empty() {
            return Failure::Usage(format!("{problem}; the program declares no `@Param`"));
        }
        let lines: String =
            params.iter().map(|&param| format!("\n  {}", self.describe(param))).collect();
        Failure::Usage(format!("{problem}; the parameters are:{lines}"))
    }

    fn describe(&self, param: FieldId) -> String {
        let field = &self.typed().fields[param];
        let ty = match field.ty {
            Type::Scalar(scalar) => scalar.keyword(),
            Type::Class(class) => unqualified(&self.typed().classes[class].name),
            Type::Void | Type::Array(_) | Type::Table { .. } => {
                unreachable!("a parameter is a constant")
            }
        };
        format!("{ty} {} = {}", self.qualified_name(param), literal(self.default_of(param)))
    }
}

/// A name may leave out any number of the parts before the field's.
pub fn names_parameter(name: &str, qualified: &str) -> bool {
    format!(".{qualified}").ends_with(&format!(".{name}"))
}

fn literal(value: &Constant) -> String {
    match value {
        Constant::Scalar(value) => value.to_string(),
        Constant::Text(text) => format!("{:?}", String::from_utf16_lossy(text)),
    }
}

fn parse(ty: &Type, text: &str) -> Option<Constant> {
    let Type::Scalar(scalar) = *ty else {
        return Some(Constant::Text(text.encode_utf16().collect()));
    };
    let number = text.replace('_', "");
    let real = number.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(&number);
    let integer = |value: i64| {
        Range::of_scalar(scalar).contains(value).then(|| Const::from_element(scalar, value))
    };
    Some(Constant::Scalar(match scalar {
        Scalar::Boolean => Const::Bool(text.parse().ok()?),
        Scalar::Char => integer(u32::from(text.parse::<char>().ok()?).into())?,
        Scalar::Float => Const::float(real.parse().ok()?),
        Scalar::Double => Const::double(real.parse().ok()?),
        Scalar::Byte | Scalar::Short | Scalar::Int | Scalar::Long => {
            integer(match number.strip_prefix("0x") {
                Some(digits) => i64::from_str_radix(digits, 16).ok()?,
                None => number.trim_end_matches(['l', 'L']).parse().ok()?,
            })?
        }
    }))
}
