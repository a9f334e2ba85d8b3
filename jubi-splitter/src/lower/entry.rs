//! The function that starts a program: it calls `main`, or creates the agents, and then runs them.

use cranelift_entity::PrimaryMap;
use jubi_ir::host::{self, HostOp, Place, Signature};
use jubi_ir::{Body, Operand};
use rustc_hash::FxHashSet;

use super::code::Code;
use super::params::TextParam;
use super::{Lowering, unqualified};
use crate::Failure;
use crate::typed::{self, ClassId, Dispatch, Expr, ExprKind, MethodId, Type};

const AGENT: &str = "jade.core.Agent";
const RUNTIME: &str = "jubi.Runtime";
const SITE: &str = "baf.sites.Site";

pub(super) enum Start {
    Main(MethodId),
    /// At least one.
    Agents(Vec<Agent>),
}

pub(super) struct Agent {
    name: String,
    constructor: MethodId,
    args: Vec<String>,
}

impl Start {
    fn first_method(&self) -> MethodId {
        match self {
            Start::Main(main) => *main,
            Start::Agents(agents) => agents[0].constructor,
        }
    }

    pub fn first_class(&self, typed: &typed::Program) -> ClassId {
        typed.methods[self.first_method()].owner
    }
}

impl Lowering<'_> {
    pub(super) fn choose_start(&mut self, requests: &[String]) -> Result<Option<Start>, Failure> {
        if !requests.is_empty() {
            let agents = requests.iter().map(|request| self.requested_agent(request));
            let agents: Vec<Agent> = agents.collect::<Result<_, _>>()?;
            let mut names: FxHashSet<_> = ["ams", "df"].map(String::from).into_iter().collect();
            return match agents.iter().find(|agent| !names.insert(agent.name.to_lowercase())) {
                Some(Agent { name, .. }) => {
                    Err(Failure::Usage(format!("there is already an agent named `{name}`")))
                }
                None => Ok(Some(Start::Agents(agents))),
            };
        }
        if let Some(main) =
            self.checker.user_classes().into_iter().find_map(|class| self.main_of(class))
        {
            return Ok(Some(Start::Main(main)));
        }
        Ok(self.agent_classes().into_iter().next().map(|(class, constructor)| {
            let name = unqualified(&class).into();
            Start::Agents(vec![Agent { name, constructor, args: Vec::new() }])
        }))
    }

    fn main_of(&mut self, class: ClassId) -> Option<MethodId> {
        let params = [Type::Array(self.string_type().into())];
        self.checker.methods_named(class, "main").into_iter().find(|&main| {
            let main = &self.typed().methods[main];
            main.is_static && main.params == params && main.result == Type::Void
        })
    }

    fn is_agent(&self, class: ClassId) -> bool {
        self.typed().lineage(class).any(|class| self.typed().classes[class].name == AGENT)
    }

    /// The user's agent classes that can be made with no arguments: their names and constructors.
    pub(super) fn agent_classes(&mut self) -> Vec<(String, MethodId)> {
        let mut found = Vec::new();
        for class in self.checker.user_classes() {
            if self.is_agent(class) && !self.typed().classes[class].is_abstract {
                let constructors = self.checker.methods_named(class, "<init>");
                let typed = self.typed();
                let plain =
                    constructors.into_iter().find(|&id| typed.methods[id].params.is_empty());
                found.extend(plain.map(|id| (typed.classes[class].name.replace('$', "."), id)));
            }
        }
        found
    }

    fn requested_agent(&mut self, request: &str) -> Result<Agent, Failure> {
        let (name, class, args) = parse_request(request).ok_or_else(|| {
            Failure::Usage(format!(
                "`{request}` is not of the form `name:Class` or `name:Class(a, b)`"
            ))
        })?;
        let classes = self.agent_classes();
        let wanted = class.replace('$', ".");
        let found =
            classes.iter().find(|(class, _)| *class == wanted || unqualified(class) == wanted);
        let Some(&(_, constructor)) = found else {
            let names: Vec<_> = classes.iter().map(|(class, _)| class.as_str()).collect();
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            return Err(Failure::Usage(format!(
                "there is no agent class `{class}`; the program has {known}"
            )));
        };
        Ok(Agent { name: name.into(), constructor, args })
    }

    pub(super) fn entry(
        &mut self,
        start: &Start,
        texts: &[TextParam],
        on_nodes: bool,
    ) -> Result<host::FuncId, Failure> {
        let head = host::Function {
            signature: Signature { name: "<entry>".into(), params: Vec::new(), result: None },
            span: self.typed().methods[start.first_method()].span,
            in_library: true,
            slots: PrimaryMap::new(),
            body: Body::default(),
        };
        let locals = PrimaryMap::new();
        let (mut code, _) = Code::begin(self, head, &locals);
        for (field, text) in texts {
            let text = code.text(text);
            code.builder.effect(HostOp::Store(Place::Static(*field), text));
        }
        // Every node runs the entry, and one of them starts the program.
        let starts = on_nodes.then(|| code.call_library(SITE, "join", Vec::new())).flatten();
        code.when(starts.unwrap_or(Operand::TRUE), |code| code.start(start));
        code.lowering.lower_queued()?;
        if code.lowering.instantiated.values().any(|&class| code.lowering.is_agent(class)) {
            code.call_library(RUNTIME, "runAgents", Vec::new());
        }
        let function = code.finish();
        Ok(self.program.functions.push(function))
    }
}

impl Code<'_, '_> {
    fn start(&mut self, start: &Start) {
        self.initialise_always(start.first_class(self.lowering.typed()));
        match start {
            Start::Main(main) => {
                let string = self.lowering.string_type();
                let args = self.strings(string, &[]);
                self.call(Dispatch::Direct, *main, vec![args]);
            }
            Start::Agents(agents) => agents.iter().for_each(|agent| self.start_agent(agent)),
        }
    }

    fn start_agent(&mut self, agent: &Agent) {
        let object = self.construct(agent.constructor);
        let name = self.text(&agent.name.encode_utf16().collect());
        let element = Type::Class(self.lowering.object_class());
        let args = self.strings(element, &agent.args);
        self.call_library(RUNTIME, "startAgent", vec![name, object, args]);
    }

    fn strings(&mut self, element: Type, texts: &[String]) -> Operand {
        let span = self.builder.span;
        let literal = |text: &String| Expr {
            kind: ExprKind::Text(text.encode_utf16().collect()),
            ty: element.clone(),
            span,
        };
        let literals: Vec<_> = texts.iter().map(literal).collect();
        self.array_of(&Type::Array(element.into()), &literals)
    }

    fn call_library(&mut self, class: &str, name: &str, args: Vec<Operand>) -> Option<Operand> {
        let class = self.lowering.library_class(class);
        let method = self.lowering.checker.methods_named(class, name)[0];
        self.initialise(class);
        self.call(Dispatch::Direct, method, args)
    }
}

/// Splits `name:Class(a, b)`.
fn parse_request(request: &str) -> Option<(&str, &str, Vec<String>)> {
    let (name, call) = request.split_once(':').filter(|(name, _)| !name.trim().is_empty())?;
    let (class, args) = match call.split_once('(') {
        Some((class, rest)) => (class, rest.trim_end().strip_suffix(')')?.trim()),
        None => (call, ""),
    };
    let args = args.split_terminator(',').map(|arg| arg.trim().into());
    Some((name.trim(), class.trim(), args.collect()))
}
