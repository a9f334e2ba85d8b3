//! What the front end makes of a program and the library, and how options choose its start.

use baf_runtime::LIBRARY;
use jubi_ir::host::{Direction, HostOp, Program};
use jubi_ir::{Const, Sources};
use jubi_splitter::{Failure, Options};

use crate::{program, run};

fn compile(source: &str, params: &[(&str, &str)], agents: &[&str]) -> Result<Program, String> {
    let mut sources = Sources::new();
    let file = sources.add("test.jubi".to_owned(), source.to_owned());
    let options = Options {
        params: params.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        agents: agents.iter().map(|&agent| agent.into()).collect(),
        on_nodes: false,
    };
    jubi_splitter::compile(&mut sources, &[file], LIBRARY, &options).map_err(
        |failure| match failure {
            Failure::Usage(message) => message,
            Failure::Invalid(diagnostics) => panic!("{diagnostics:#?}"),
        },
    )
}

fn lowered(members: &str, main: &str) -> Program {
    compile(&program(members, main), &[], &[]).unwrap()
}

#[test]
fn only_what_can_run_is_lowered() {
    let program = lowered(
        "static final boolean DEBUG = false;
        static void unused() {}
        static void debug() {}
        static class Made { void run() {} void idle() {} }
        static class NeverMade extends Made { void run() {} }",
        "if (DEBUG) debug(); new Made().run();",
    );
    let users = program.functions.values().filter(|function| !function.in_library);
    let mut names: Vec<_> = users.map(|function| function.signature.name.as_str()).collect();
    names.sort();
    assert_eq!(names, ["Test$Made.<init>", "Test$Made.run", "Test.main"]);
}

#[test]
fn a_class_is_not_checked_where_it_is_surely_initialised() {
    let program = lowered(
        "static int[] own = {1};
        static class Other { static int[] data = {2}; static int get() { return data[0] + own[0]; } }
        static class Plain { static int n; }",
        "Plain.n = own[0] + Other.get() + Other.data[0];",
    );
    let mut checked = Vec::new();
    for function in program.functions.values().filter(|function| !function.in_library) {
        function.body.root.walk_ops(&mut |op| {
            if let HostOp::Initialise(class) = op {
                checked.push(program.classes[*class].name.as_str());
            }
        });
    }
    assert_eq!(checked, ["Test$Other"]);
}

#[test]
fn sites_are_named_in_source_order_even_if_nothing_calls_them() {
    let program = lowered(
        "class Inner { void step(int[] a) { parallelfor (int i = 0; i < 3; i++) a[i]++; } }
        void step(int[] a) { #jubi parallelfor (int i = 9; i > 0; i -= 2) a[i]++; }",
        "",
    );
    let sites = program.sites.values().map(|site| (&*site.name, site.accelerated, site.count));
    assert!(sites.eq([("Test_step", false, Some(3)), ("Test_step_2", true, Some(5))]));
}

#[test]
fn an_envelope_has_the_captured_variables_in_order_of_declaration() {
    let program = lowered(
        "int gain;
        void step(int unused, int n) {
            out int b[4];
            in int a[4];
            #jubi parallelfor (int i = 0; i < 4; i++) { int own = a[i] * n; b[i] = own + gain; }
        }",
        "",
    );
    let envelope =
        program.classes.values().find(|class| class.name == "Test_step$Envelope").unwrap();
    let fields = envelope.fields.iter().map(|&field| &program.fields[field]);
    let fields: Vec<_> = fields.map(|field| (&*field.name, field.direction)).collect();
    assert_eq!(
        fields,
        [("this", None), ("n", None), ("b", Some(Direction::Out)), ("a", Some(Direction::In))]
    );
}

#[test]
fn a_handler_sees_what_a_kernel_in_its_try_has_summed() {
    let main = "int sum = 1;
        try { parallelfor (int i = 0; i < 5; i++) sum += i; throw new Error(); }
        catch (Error e) { System.out.println(sum); }";
    assert_eq!(run(&program("", main)).output(), "11\n");
}

const PARAMS: &str = "class A {
    @Param static int steps = 10;
    @Param static byte small = 1;
    @Param static float rate = 0.5f;
    @Param static String title = \"none\";
    public static void main(String[] args) { System.out.println(title + steps); }
}
class B { @Param static long steps = 3; }";

#[test]
fn settings_replace_the_defaults_of_parameters() {
    let settings = [("A.steps", "1_000"), ("B.steps", "0x10"), ("rate", "2e-1f"), ("title", "x y")];
    let program = compile(PARAMS, &settings, &[]).unwrap();
    let initial: Vec<_> = program.statics.values().take(5).map(|it| it.initial).collect();
    assert_eq!(
        initial,
        [Const::I32(1000), Const::I32(1), Const::float(0.2), Const::Null, Const::I64(16)]
    );
    assert!(program.texts.values().any(|text| String::from_utf16_lossy(text) == "x y"));
    assert_eq!(run(PARAMS).output(), "none10\n");
}

#[test]
fn a_bad_setting_is_refused_with_the_list_of_parameters() {
    let list = "; the parameters are:
  int A.steps = 10
  byte A.small = 1
  float A.rate = 0.5f
  String A.title = \"none\"
  long B.steps = 3L";
    for (setting, problem) in [
        (("teps", "1"), "there is no parameter `teps`"),
        (("steps", "1"), "`steps` names several parameters"),
        (("small", "128"), "`small` cannot be `128`"),
        (("A.steps", "1.5"), "`A.steps` cannot be `1.5`"),
    ] {
        assert_eq!(compile(PARAMS, &[setting], &[]).err(), Some(format!("{problem}{list}")));
    }
}

const AGENTS: &str = "abstract class Base extends Agent {}
class First extends Base { protected void setup() { System.out.println(getLocalName()); } }
class Second extends Agent {}";

#[test]
fn without_main_the_first_agent_class_that_can_be_made_starts() {
    assert_eq!(run(AGENTS).output(), "First\n");
    assert!(compile("class Idle {}", &[], &[]).unwrap().entry.is_none());
}

#[test]
fn a_bad_request_for_an_agent_is_refused() {
    let refusal = |request| compile(AGENTS, &[], &[request]).err().unwrap();
    assert_eq!(refusal("a:Base"), "there is no agent class `Base`; the program has First, Second");
    for request in ["First", ":First", "a:First(1"] {
        assert!(refusal(request).contains("is not of the form"), "{request}");
    }
}
