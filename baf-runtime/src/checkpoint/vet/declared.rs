//! The natives as this release's library declares them. A stored program may call no others.

use cranelift_entity::PrimaryMap;
use jubi_ir::host::{NativeId, Program};
use jubi_ir::{Scalar, Storage, Type};

use super::sets::Fit;
use crate::LIBRARY;
use crate::checkpoint::wire::Checked;

/// What a native's references must be, or may be. `None` stands for a primitive or any object.
pub(super) struct Native {
    pub params: Vec<Option<Fit>>,
    pub result: Option<Fit>,
}

/// The words of `native Result name(First a, Second b);`.
struct Declaration {
    name: String,
    params: Vec<&'static str>,
    result: &'static str,
}

pub(super) fn natives(program: &Program) -> Checked<PrimaryMap<NativeId, Native>> {
    let declarations: Vec<_> = declarations().collect();
    let fit = |word: &str| match word.strip_suffix("[]").map(scalar) {
        Some(element) => Some(Fit::Array(element.map_or(Storage::Ref, Storage::Scalar), 1)),
        None => (word == "String").then_some(Fit::Instance(program.strings.class)),
    };
    let natives = program.natives.values().map(|native| {
        let declared = declarations.iter().find(|it| {
            it.name == native.name
                && it.params.iter().filter_map(|word| ty(word)).eq(native.params.iter().copied())
                && ty(it.result) == native.result
                && crate::natives::is_supplied(&it.name)
        });
        let unknown = || format!("its program calls {:?}, which the runtime lacks", native.name);
        let Declaration { params, result, .. } = declared.ok_or_else(unknown)?;
        Ok(Native { params: params.iter().map(|word| fit(word)).collect(), result: fit(result) })
    });
    natives.collect()
}

fn declarations() -> impl Iterator<Item = Declaration> {
    LIBRARY.iter().flat_map(|(path, text)| {
        let class = path.rsplit(['/', '.']).nth(1).unwrap_or_default();
        text.split("static native ").skip(1).filter_map(move |rest| {
            let (head, params) = rest.split_once(')')?.0.split_once('(')?;
            let (result, name) = head.split_once(' ')?;
            let params = params.split(',').filter_map(|param| param.split_whitespace().next());
            Some(Declaration { name: format!("{class}.{name}"), params: params.collect(), result })
        })
    })
}

fn scalar(word: &str) -> Option<Scalar> {
    Scalar::ALL.into_iter().find(|scalar| scalar.keyword() == word)
}

fn ty(word: &str) -> Option<Type> {
    (word != "void").then(|| scalar(word).map_or(Type::Ref, Scalar::value_type))
}
