//! Reports variables that are read too early or assigned too often, from what [`flow`] finds.

use jubi_ir::Span;

use super::Checker;
use super::flow;
use super::frame::{Role, Written};
use super::problem::Problem;
use crate::typed::{Body, FieldId, MethodId};

impl Checker<'_> {
    /// Returns the blank fields that are assigned when the body ends.
    pub(super) fn check_flow(
        &mut self,
        method: MethodId,
        body: &Body,
        blanks: &[(FieldId, bool)],
    ) -> Vec<FieldId> {
        let mut variables = self.frame.variables.clone();
        variables.retain(|&id| !self.frame.patterns.contains_key(&self.variables[id].span));
        let locals = variables.iter().map(|&id| self.variables[id].local);
        let locals = locals.map(|local| (Written::Local(local), body.params.contains(&local)));
        let fields =
            blanks.iter().map(|&(field, is_assigned)| (Written::Field(field), is_assigned));
        let facts = flow::analyse(body, &fields.chain(locals).collect::<Vec<_>>());
        let (of_fields, of_locals) = facts.split_at(blanks.len());
        for (&id, facts) in variables.iter().zip(of_locals) {
            let variable = &self.variables[id];
            let (name, captured_at) = (variable.name, variable.captured_at);
            self.report_flow(name, variable.span, variable.is_final, facts);
            if let Some((captured_at, assigned_at)) = captured_at.zip(facts.reassigned) {
                self.report_with(
                    captured_at,
                    Problem::Captured { name: name.to_owned() },
                    assigned_at,
                    "assigned here",
                );
            }
        }
        let must_assign = self.frame.role == Role::Constructor
            || self.is_last_chance(self.frame.class, self.frame.is_static);
        for (&(field, _), facts) in blanks.iter().zip(of_fields) {
            let (name, declared) =
                (self.program.fields[field].name.clone(), self.program.fields[field].span);
            self.report_flow(&name, declared, true, facts);
            if must_assign && !facts.is_assigned_at_end {
                let (problem, at) =
                    (Problem::BlankFinal { name }, self.program.methods[method].span);
                self.report_with(declared, problem, at, "this can end without assigning it");
            }
        }
        blanks
            .iter()
            .zip(of_fields)
            .filter(|(_, facts)| facts.is_assigned_at_end)
            .map(|(blank, _)| blank.0)
            .collect()
    }

    fn report_flow(&mut self, name: &str, declared: Span, is_final: bool, facts: &flow::Facts) {
        if let Some(read) = facts.read_unassigned {
            self.report_with(
                read,
                Problem::Unassigned { name: name.to_owned() },
                declared,
                "declared here",
            );
        }
        if let Some(write) = facts.reassigned.filter(|_| is_final) {
            self.report_with(
                write,
                Problem::Final { name: name.to_owned() },
                declared,
                "declared here",
            );
        }
    }
}
