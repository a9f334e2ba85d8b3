//! The code that an enum implies (JLS 8.9): its constants, `values` and `valueOf`.

use jubi_ir::Span;

use super::create::Creation;
use super::members::Source;
use super::ty::Ty;
use super::{Checker, emit};
use crate::typed::{ClassId, Expr, ExprKind, FieldId, MethodId, Place, Stmt, StmtKind, Type};

impl<'a> Checker<'a> {
    pub(super) fn enum_method(&mut self, class: ClassId, name: &str) -> MethodId {
        let mut info = self.implicit_method(class, Source::EnumValues, Ty::plain(class).array());
        if name == "valueOf" {
            (info.source, info.params, info.result) =
                (Source::EnumValueOf, vec![self.string_type()], Ty::plain(class));
        }
        self.add_method(class, name, true, info)
    }

    fn constant_fields(&mut self, class: ClassId) -> Vec<FieldId> {
        self.classes[class]
            .constants()
            .iter()
            .filter_map(|it| self.field_named(class, &it.name.text))
            .collect()
    }

    pub(super) fn enum_constants(&mut self, class: ClassId, out: &mut Vec<Stmt>) {
        let constants = self.classes[class].constants().iter().zip(self.constant_fields(class));
        for (ordinal, (constant, field)) in (0..).zip(constants) {
            let span = constant.name.span;
            let identity = Some([
                self.text(constant.name.text.encode_utf16(), span),
                emit::int(ordinal, span),
            ]);
            let (creation, args) = (
                Creation { outer: None, body: constant.body.as_ref(), identity },
                self.arguments(&constant.args),
            );
            let object = self.construct(Ty::plain(class), creation, args, span, span);
            out.push(emit::assign(Place::Static(field), self.conclude(object, None).expr));
        }
        if let Some(first) = self.classes[class].constants().first() {
            let (span, all) = (first.span, self.all_constants(class, first.span));
            out.push(emit::evaluate(self.library_call(
                "java.lang.Enum",
                "relate",
                vec![all],
                span,
            )));
        }
    }

    /// A new array of the enum's constants.
    pub(super) fn all_constants(&mut self, class: ClassId, span: Span) -> Expr {
        let constants = self.constant_fields(class).into_iter();
        let kind = ExprKind::ArrayOf(
            constants.map(|it| emit::get(Place::Static(it), Type::Class(class), span)).collect(),
        );
        Expr { kind, ty: self.erase(&Ty::plain(class).array()), span }
    }

    pub(super) fn enum_values(&mut self, method: MethodId, out: &mut Vec<Stmt>) {
        self.unnamed_params(method);
        let (class, span) = (self.frame.class, self.program.methods[method].span);
        let all = self.all_constants(class, span);
        self.emit_return(all, out);
    }

    pub(super) fn enum_value_of(&mut self, method: MethodId, out: &mut Vec<Stmt>) {
        let name = self.unnamed_params(method).remove(0);
        let (class, span) = (self.frame.class, name.span);
        for field in self.constant_fields(class) {
            let args =
                vec![name.clone(), self.text(self.program.fields[field].name.encode_utf16(), span)];
            let found =
                StmtKind::Return(Some(emit::get(Place::Static(field), Type::Class(class), span)));
            out.push(emit::when(
                self.library_call("java.lang.String", "equals", args, span),
                vec![emit::stmt(found, span)],
            ));
        }
        let prefix =
            format!("No enum constant {}.", self.program.classes[class].name.replace('$', "."));
        let message =
            self.join(vec![self.text(prefix.encode_utf16(), span).into(), name.into()], span);
        let error =
            self.library_object("java.lang.IllegalArgumentException", vec![message.expr], span);
        out.push(emit::stmt(StmtKind::Throw(error), span));
    }
}
