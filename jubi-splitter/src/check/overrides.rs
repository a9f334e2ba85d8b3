//! The rules on overriding and implementing (JLS 8.4.8, 9.4.1).

use std::collections::BTreeSet;

use super::Checker;
use super::members::{Access, Source};
use super::problem::Problem;
use super::ty::Ty;
use crate::typed::{ClassId, MethodId, MethodKind};

impl Checker<'_> {
    pub(super) fn validate_inheritance(&mut self, class: ClassId) {
        if self.is_incomplete(class) {
            return;
        }
        // An inherited method can first meet an interface's here.
        let interfaces = self.program.classes[class].interfaces.iter();
        let owners =
            interfaces.flat_map(|&it| self.program.supertypes(it)).filter(|&it| it != self.object);
        let names: BTreeSet<_> = owners
            .chain([class])
            .flat_map(|it| self.classes[it].method_syntax.keys().copied())
            .collect();
        for name in names.into_iter().filter(|name| *name != "<init>") {
            for method in self.member_methods(class, name) {
                self.validate_overrider(class, method, name);
            }
        }
        if !self.program.classes[class].is_abstract
            && let Some(&method) = self.abstract_methods(class).first()
        {
            let (span, declared) =
                (self.program.classes[class].span, self.program.methods[method].span);
            let problem = Problem::Unimplemented {
                class: self.class_name(class),
                method: self.show_method(method),
            };
            self.report_with(span, problem, declared, "declared here");
        }
    }

    fn validate_overrider(&mut self, class: ClassId, method: MethodId, name: &str) {
        let (owner, mut overridden) = (self.owner(method), Vec::new());
        for above in self.program.supertypes(class).into_iter().filter(|&it| it != owner) {
            let is_settled = owner != class && self.program.is_subclass(owner, above);
            overridden.extend(self.methods_named(above, name).into_iter().filter(|&it| {
                let is_hidden =
                    self.is_interface(class) && self.methods[it].access != Access::Public;
                !is_settled
                    && !is_hidden
                    && self.inherits(class, it)
                    && self.same_signature(class, method, it)
            }));
        }
        let span = if owner == class {
            self.program.methods[method].span
        } else {
            self.program.classes[class].span
        };
        let fault = overridden
            .iter()
            .find_map(|&other| Some((other, self.override_fault(class, method, other)?)));
        if let Some((other, (why, remedy))) = fault {
            let problem = Problem::BadOverride { method: self.show_method(method), why, remedy };
            self.report_with(
                span,
                problem,
                self.program.methods[other].span,
                "the inherited method",
            );
        }
        if let Source::Written(syntax) = self.methods[method].source
            && let Some(annotation) = syntax.modifiers.annotation("Override")
            && owner == class
            && (overridden.is_empty() || self.program.methods[method].is_static)
            && !self.methods[method].params.iter().any(Ty::has_error)
        {
            self.report(
                annotation.span,
                Problem::OverridesNothing { method: self.show_method(method) },
            );
        }
    }

    /// Why `method` cannot take the place of `other`, and the remedy.
    fn override_fault(
        &mut self,
        class: ClassId,
        method: MethodId,
        other: MethodId,
    ) -> Option<(String, &'static str)> {
        let (owner, site) = (self.owner(method), self.this_type(class));
        let own_params: Vec<_> =
            self.methods[method].type_params.iter().map(|&it| Ty::Var(it)).collect();
        let new = self.seen_from(method, &site, |_, _| {});
        let old = self.seen_from(other, &site, |this, with| {
            with.extend(this.methods[other].type_params.iter().copied().zip(own_params));
        });
        let [is_static, was_static] = [method, other].map(|it| self.program.methods[it].is_static);
        let [has_code, had_code] =
            [method, other].map(|it| self.program.methods[it].kind != MethodKind::Abstract);
        let is_shared = owner != class && (self.is_interface(owner) || !has_code);
        let returns = self.returns_for(&new.result, &old.result)
            || is_shared && self.returns_for(&old.result, &new.result);
        let undeclared = new.throws.iter().filter_map(|ty| self.raw(ty).class());
        let undeclared = undeclared
            .into_iter()
            .find(|&it| self.is_checked(it) && !self.is_declared(it, &old.throws));
        let access = self.methods[other].access;
        let same_params =
            new.params.iter().zip(&old.params).all(|(new, old)| self.is_same(new, old))
                || new.params.iter().zip(&old.params).all(|(new, old)| *new == self.raw(old));
        Some(match () {
            () if self.methods[other].is_final => {
                ("that is final".to_owned(), "give this method another name")
            }
            () if !same_params && owner == class => (
                "their parameters differ, yet erase alike".to_owned(),
                "give this method the same parameters, or another name",
            ),
            () if is_static != was_static => {
                ("only one of them is static".to_owned(), "make both static, or neither")
            }
            () if self.methods[method].access < access => {
                (format!("that is {access}"), "give this method at least the same access")
            }
            () if !returns => (
                format!("that returns `{}`", self.show(&old.result)),
                "return the same type, or a subclass of it",
            ),
            () if is_shared && self.is_interface(owner) && (has_code || had_code) => {
                ("they come from unrelated interfaces".to_owned(), "override the method here")
            }
            () => {
                let thrown = self.class_name(undeclared.filter(|_| !is_shared)?);
                (
                    format!("that does not throw `{thrown}`"),
                    "catch the exception inside this method",
                )
            }
        })
    }

    /// JLS 8.4.5.
    fn returns_for(&mut self, new: &Ty, old: &Ty) -> bool {
        self.is_subtype(new, old) || *new == self.raw(old)
    }
}
