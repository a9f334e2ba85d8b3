//! Picks among methods of one name (JLS 15.12.2).

use jubi_ir::Span;

use super::Checker;
use super::convert::Boxing;
use super::members::Via;
use super::poly::Poly;
use super::problem::Problem;
use super::ty::Ty;
use crate::typed::MethodId;

/// A method as one call sees it. Its types may have unknowns.
pub struct Selection {
    pub method: MethodId,
    /// One for each argument.
    pub params: Vec<Ty>,
    /// The type of the array into which the last arguments are gathered, if they are.
    pub gathered: Option<Ty>,
    pub result: Ty,
    pub throws: Vec<Ty>,
}

/// What a call gives to choose by.
pub struct Request<'r, 'a> {
    /// The type that the method is a member of.
    pub site: &'r Ty,
    pub via: Via<'r>,
    pub type_args: &'r [Ty],
    pub args: &'r [Poly<'a>],
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Strict,
    Loose,
    Varargs,
}

const PHASES: [Phase; 3] = [Phase::Strict, Phase::Loose, Phase::Varargs];

impl<'a> Checker<'a> {
    /// Reports its failures, except those that an earlier error may have caused.
    pub(super) fn select(
        &mut self,
        candidates: &[MethodId],
        request: &Request<'_, 'a>,
    ) -> Option<Selection> {
        let (usable, hidden): (Vec<_>, Vec<_>) = candidates.iter().partition(|&&method| {
            let via = if self.program.methods[method].is_static { Via::Class } else { request.via };
            self.can_use(self.owner(method), self.methods[method].access, via)
        });
        let is_excused = request.args.iter().any(Poly::has_error);
        let Some((phase, mut applicable)) = self.applicable(&usable, request) else {
            self.refer_to_method(request, candidates.first().copied());
            if !is_excused {
                self.report_inapplicable(&usable, &hidden, request);
            }
            return None;
        };
        if applicable.len() > 1 {
            let mut suitable = applicable.clone();
            suitable.retain(|&method| self.takes_results(method, phase, request));
            if !suitable.is_empty() {
                applicable = suitable;
            }
        }
        let best = applicable.iter().copied().find(|&method| {
            applicable
                .iter()
                .all(|&it| it == method || self.is_as_specific(method, it, phase, request))
        });
        self.refer_to_method(request, best.or(Some(applicable[0])));
        if best.is_none() && !is_excused {
            let [first, second] = [0, 1].map(|index| self.show_method(applicable[index]));
            self.report(request.span, Problem::AmbiguousCall { first, second });
        }
        self.apply(best.filter(|_| !is_excused || applicable.len() == 1)?, phase, request)
    }

    /// Whether the method's parameters take what the lambdas among the arguments return.
    fn takes_results(&mut self, method: MethodId, phase: Phase, request: &Request<'_, 'a>) -> bool {
        !request.args.iter().any(|arg| matches!(arg, Poly::Function(_)))
            || self.suppose(|this| {
                let params = this.apply(method, phase, request).map_or(Vec::new(), |it| it.params);
                request.args.iter().zip(&params).all(|(arg, param)| {
                !matches!(arg, Poly::Function(it) if !this.returns_suitably(it, param))
            })
            })
    }

    pub(super) fn has_applicable(
        &mut self,
        candidates: &[MethodId],
        request: &Request<'_, 'a>,
    ) -> bool {
        self.applicable(candidates, request).is_some()
    }

    fn applicable(
        &mut self,
        candidates: &[MethodId],
        request: &Request<'_, 'a>,
    ) -> Option<(Phase, Vec<MethodId>)> {
        PHASES.into_iter().find_map(|phase| {
            let mut applicable = candidates.to_vec();
            applicable.retain(|&it| self.suppose(|this| this.apply(it, phase, request).is_some()));
            (!applicable.is_empty()).then_some((phase, applicable))
        })
    }

    fn apply(
        &mut self,
        method: MethodId,
        phase: Phase,
        request: &Request<'_, 'a>,
    ) -> Option<Selection> {
        let (info, count) = (&self.methods[method], request.args.len());
        let has_arity = match phase {
            Phase::Strict | Phase::Loose => info.params.len() == count,
            Phase::Varargs => info.is_varargs && info.params.len() <= count + 1,
        };
        let selection = has_arity.then(|| self.instantiate(method, request))?;
        let selection = if phase == Phase::Varargs { selection.spread(count) } else { selection };
        let boxing = if phase == Phase::Strict { Boxing::Forbidden } else { Boxing::Allowed };
        let mut pairs = request.args.iter().zip(&selection.params);
        pairs.all(|(arg, param)| self.fits(arg, param, boxing)).then_some(selection)
    }

    fn instantiate(&mut self, method: MethodId, request: &Request<'_, 'a>) -> Selection {
        let params = self.methods[method].type_params.clone();
        self.seen_from(method, request.site, |this, with| {
            if request.type_args.len() == params.len() {
                with.extend(params.iter().copied().zip(request.type_args.iter().cloned()));
            } else {
                this.add_unknowns(&params, with);
            }
        })
    }

    /// The method as a member of `site`; `extend` may replace its own type parameters too.
    pub(super) fn seen_from(
        &mut self,
        method: MethodId,
        site: &Ty,
        extend: impl FnOnce(&mut Self, &mut super::ty::Substitution),
    ) -> Selection {
        let is_static = self.program.methods[method].is_static;
        let mut with =
            if is_static { Some(Vec::new()) } else { self.view_of(site, self.owner(method)) };
        if let Some(with) = &mut with {
            extend(self, with);
        }
        let see = |ty: &Ty| with.as_ref().map_or_else(|| self.raw(ty), |with| ty.substitute(with));
        let info = &self.methods[method];
        Selection {
            method,
            params: info.params.iter().map(see).collect(),
            gathered: None,
            result: see(&info.result),
            throws: info.throws.iter().map(see).collect(),
        }
    }

    /// JLS 15.12.2.5.
    fn is_as_specific(
        &mut self,
        a: MethodId,
        b: MethodId,
        phase: Phase,
        request: &Request<'_, 'a>,
    ) -> bool {
        self.suppose(|this| {
            let (mut a, mut b) = (this.seen_from(a, request.site, |_, _| {}), this.instantiate(b, request));
            if phase == Phase::Varargs {
                let count = request.args.len().max(a.params.len()).max(b.params.len());
                (a, b) = (a.spread(count), b.spread(count));
            }
            a.params.iter().zip(&b.params).enumerate().all(|(index, (a, b))| {
                this.attempt(|this| this.converts(a, b, Boxing::Forbidden))
                    || matches!(request.args.get(index), Some(Poly::Function(it)) if this.suits_better(it, a, b))
            })
        })
    }

    fn report_inapplicable(
        &mut self,
        usable: &[MethodId],
        hidden: &[MethodId],
        request: &Request<'_, 'a>,
    ) {
        let meant = self.applicable(hidden, request).map(|(_, applicable)| applicable[0]);
        if let Some(method) = meant.or(hidden.first().copied().filter(|_| usable.is_empty())) {
            let (name, access) = (self.show_method(method), self.methods[method].access);
            if let Some(remedy) = super::absent::constructor(&name) {
                return self.report(request.span, Problem::Absent { name, remedy });
            }
            return self.report(request.span, Problem::Inaccessible { name, access });
        }
        let found: Vec<_> = request.args.iter().map(|arg| self.show_poly(arg)).collect();
        let candidates: Vec<_> = usable.iter().map(|&method| self.show_method(method)).collect();
        let name = candidates.first().and_then(|it| it.split('(').next()).unwrap_or_default();
        let (name, found) = (name.to_owned(), found.join(", "));
        let candidates = candidates.join("`, `");
        let is_table =
            |arg: &Poly| matches!(arg, Poly::Value(it) if matches!(it.ty, Ty::Table { .. }));
        let remedy = match request.args.iter().any(is_table) && candidates.contains("[][]") {
            true => "a table is not an array of arrays: declare the parameter like `int[,] w`"
                .to_owned(),
            false => format!("pass arguments that fit `{candidates}`"),
        };
        self.report(request.span, Problem::Inapplicable { name, found, remedy });
    }
}

impl Selection {
    /// Repeats the element type of the last parameter, so that there are `count` in all.
    fn spread(mut self, count: usize) -> Selection {
        self.gathered = self.params.pop();
        let element = match &self.gathered {
            Some(Ty::Array(element)) => (**element).clone(),
            _ => Ty::Error,
        };
        self.params.resize(count, element);
        self
    }
}
