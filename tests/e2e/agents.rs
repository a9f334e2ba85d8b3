//! The agent platform. Expected outputs were worked out from JADE's documented behaviour.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{Outcome, Scratch, cases, expected_output, jubic, result, root};

const UBIDULES: &str = "tests/cases/agents/ubidules.jubi";

/// A program whose classes start on line 2, with a way to send text.
fn program(classes: &str) -> Scratch {
    let imports = "import jade.core.*; import jade.core.behaviours.*; import jade.lang.acl.*;";
    let base = "abstract class Base extends Agent {
        void tell(String name, int performative, String text) {
            ACLMessage message = new ACLMessage(performative);
            message.addReceiver(new AID(name, AID.ISLOCALNAME));
            message.setContent(text);
            send(message);
        }
    }";
    Scratch::with("a.jubi", format!("{imports}\n{classes}\n{base}"))
}

/// `agents` are separated by spaces.
fn run(program: &Scratch, agents: &str, options: &[&str]) -> Outcome {
    let agents = agents.split_whitespace().flat_map(|agent| ["--agent", agent]);
    program.jubic(&[&["run", "a.jubi"], &*agents.collect::<Vec<_>>(), options].concat())
}

fn trace(scratch: &Scratch) -> Vec<Value> {
    scratch.read("trace").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn jade_programs_print_what_is_expected_whether_traced_or_not() {
    let scratch = Scratch::new();
    for case in cases("agents") {
        let path = root().join(&case);
        for options in [&[][..], &["--trace", "trace", "--overwrite", "--mode", "hybrid"]] {
            let printed = scratch.jubic(&[&["run", path.to_str().unwrap()], options].concat());
            assert_eq!(printed.printed(), expected_output(&case), "{case} {options:?}");
        }
    }
}

#[test]
fn the_short_examples_give_their_results() {
    let printed = |name| jubic(&["run", &format!("examples/{name}.jubi")]).printed();
    assert_eq!(printed("messaging"), "sum_of_squares = 14\n");
    assert_eq!(printed("contract_net"), "responses = 3\nwinner = barge\nprice = 40\n");
    let minutes = [(1, 2), (2, 1), (3, 0)];
    let lines = minutes.map(|(at, count)| format!("thermometers_at_minute_{at} = {count}\n"));
    assert_eq!(printed("directory"), lines.concat());
}

#[test]
fn each_hop_loses_its_share_of_messages_as_the_seed_decides() {
    let radio = |options: &[&str]| jubic(&[&["run", "examples/radio.jubi"], options].concat());
    assert_eq!(
        radio(&["--set", "loss=0"]).printed(),
        "route = [host, mast1, mast2, mast3, mast4]\nanswer = created probe\nreceived = 1000\n"
    );
    let received = ["1", "1", "2"].map(|seed| {
        result(&radio(&["--seed", seed, "--set", "readings=20000"]).printed(), "received")
    });
    assert!(received[0] == received[1] && received[0] != received[2], "{received:?}");
    // The standard deviation is 55.
    assert!((received[0] - 20000.0 * 0.95_f64.powi(4)).abs() < 250.0, "{received:?}");
    assert!(radio(&["--set", "loss=1"]).printed().contains("no answer from mast4"));
}

#[test]
fn the_statistics_cover_every_ubidules_chip() {
    let (scratch, case) = (Scratch::new(), root().join(UBIDULES));
    let run = scratch.jubic(&["run", case.to_str().unwrap(), "--mode", "hybrid", "--stats", "s"]);
    assert!(run.expect_status(0).stderr.contains("the chips of 3 Ubidules"));
    let stats: Value = serde_json::from_str(&scratch.read("s")).unwrap();
    assert_eq!([&stats["chip"]["ubidules"], &stats["chip"]["launches"]], [3, 6]);
}

#[test]
fn an_array_that_two_ubidules_share_moves_between_their_chips() {
    let program = program(
        "class Adder extends Agent {
            final int[] sums;
            Adder(int[] sums) { this.sums = sums; }
            protected void setup() {
                for (int round = 0; round < 3; round++) {
                    #jubi parallelfor (int i = 0; i < 4; i++) sums[i] += i;
                    doWait(1);
                }
            }
            public static void main(String[] args) throws InterruptedException {
                int[] sums = new int[4];
                baf.Network.add(\"a\", 0, 0).start(\"a\", new Adder(sums));
                baf.Network.add(\"b\", 0, 0).start(\"b\", new Adder(sums));
                Thread.sleep(10);
                System.out.print(sums[3]);
            }
        }",
    );
    assert_eq!(run(&program, "", &["--mode", "hybrid"]).printed(), "18");
}

#[test]
fn the_trace_has_each_messages_text_time_route_and_fate() {
    let program = program(
        r#"class A extends Base {
            protected void setup() {
                baf.Network.setRange(1);
                baf.Network.setDelay(3);
                for (int x : new int[] {1, 2, 9}) baf.Network.add("u" + x, x, 0).start("on" + x, new Agent());
                tell("on2", ACLMessage.INFORM, "\"\\\n\t\u0001\u00e9\ud83d\ude00");
                doWait(10);
                tell("on9", ACLMessage.INFORM, null);
                tell("nobody", ACLMessage.INFORM, null);
                baf.Network.setLoss(1);
                tell("on1", ACLMessage.CFP, null);
            }
        }"#,
    );
    run(&program, "", &["--trace", "trace"]).printed();
    let lines = trace(&program);
    assert_eq!(
        lines[0],
        json!({"time": 6.0, "sent": 0.0, "sender": "A", "receiver": "on2", "performative": "INFORM",
            "content": "\"\\\n\t\u{1}é😀", "route": ["host", "u1", "u2"], "fate": "delivered"})
    );
    let fates: Vec<_> = lines[1..].iter().map(|line| &line["fate"]).collect();
    assert_eq!(fates, ["no-route", "delivered", "no-receiver", "delivered", "lost"]);
    assert!(run(&program, "", &["--trace", "."]).refusal().contains("cannot write `.`"));
}

#[test]
fn agents_that_wait_for_each_other_are_reported() {
    let program = program(
        "class Asker extends Base { protected void setup() {
            while (true) { tell(\"b\", ACLMessage.REQUEST, \"?\"); blockingReceive(); } } }
        class Picky extends Agent { protected void setup() {
            for (int i = 0; i < 3; i++) blockingReceive(MessageTemplate.and(
                MessageTemplate.MatchPerformative(ACLMessage.INFORM), MessageTemplate.MatchOntology(\"x\"))); } }
        class Dozer extends Agent { void doze() { doWait(); }
            protected void setup() { doze(); } }",
    );
    assert_eq!(
        run(&program, "a:Asker b:Picky c:Dozer", &[]).refusal(),
        "error: deadlock: nothing is left to do, but agents are still waiting\n\
         \"a\" waits in blockingReceive for any message, having asked b\n\
         \tat Asker.setup(a.jubi:3)\n\
         \"b\" waits in blockingReceive for ((performative INFORM) AND (ontology x)) (1 unread)\n\
         \tat Picky.setup(a.jubi:5)\n\
         \"c\" waits in doWait for a message or doWake\n\
         \tat Dozer.doze(a.jubi:7)\n\
         \tat Dozer.setup(a.jubi:8)\n"
    );
}

#[test]
fn agents_that_each_expect_the_other_to_begin_are_stuck_even_in_endless_loops() {
    let program = program(
        "class Shy extends Agent { protected void setup() {
            AID other = new AID((String) getArguments()[0], AID.ISLOCALNAME);
            while (true) send(blockingReceive(MessageTemplate.MatchSender(other)).createReply()); } }",
    );
    let report = run(&program, "a:Shy(b) b:Shy(a)", &[]).refusal();
    assert!(report.contains("\"b\" waits in blockingReceive for (sender a)"), "{report}");
}

#[test]
fn servers_that_are_out_of_work_are_not_stuck() {
    let program = program(
        "class Endless extends Agent { protected void setup() { while (true) send(blockingReceive().createReply()); } }
        class Until extends Agent { protected void setup() {
            for (ACLMessage m = null; m == null || m.getContent() != null; send(m.createReply())) m = blockingReceive(); } }
        class Cyclic extends Agent { protected void setup() { addBehaviour(new CyclicBehaviour() {
            public void action() { send(blockingReceive().createReply()); } }); } }
        class Client extends Base { protected void setup() {
            for (Object name : getArguments()) { tell((String) name, ACLMessage.REQUEST, \"?\"); blockingReceive(); }
            System.out.print(\"served\"); } }",
    );
    let agents = "a:Endless unused:Endless b:Until c:Cyclic spare:Cyclic client:Client(a,b,c)";
    assert_eq!(run(&program, agents, &[]).printed(), "served");
}

#[test]
fn an_exception_takes_its_agent_down_and_spares_the_others() {
    let program = program(
        "class Bad extends Agent {
            protected void setup() { addBehaviour(new WakerBehaviour(this, 5) { protected void onWake() { int[] none = {}; none[0]++; } }); }
            protected void takeDown() { System.out.println(\"down\"); } }
        class Good extends Base { protected void setup() {
            doWait(10);
            tell(\"bad\", ACLMessage.REQUEST, null);
            System.out.println(blockingReceive().getSender().getLocalName()); } }",
    );
    let outcome = run(&program, "bad:Bad good:Good", &[]).expect_status(1);
    assert_eq!(outcome.stdout, "down\nams\n");
    let trace = "Exception in thread \"bad\" java.lang.ArrayIndexOutOfBoundsException: \
        Index 0 out of bounds for length 0\n\tat Bad$1.onWake(a.jubi:3)\n";
    assert!(outcome.stderr.starts_with(trace), "{}", outcome.stderr);
    run(&program, "twin:Bad Twin:Good", &[]).expect_status(2);
}

#[test]
fn a_full_mailbox_holds_up_its_senders_or_warns_of_what_it_discards() {
    let program = program(
        "class Flood extends Base { protected void setup() {
            for (int i = Integer.parseInt((String) getArguments()[0]); i > 0; i--) tell(\"sink\", ACLMessage.INFORM, i == 1 ? \"last\" : null); } }
        class Reader extends Agent { protected void setup() {
            if (getArguments().length > 0) setQueueSize(3);
            int count = 1;
            while (blockingReceive().getContent() == null) count++;
            System.out.print(count); } }
        class Deaf extends Agent {}",
    );
    assert_eq!(run(&program, "a:Flood(1100000) sink:Reader", &[]).printed(), "1100000");
    let stuck = run(&program, "a:Flood(1100000) sink:Deaf", &[]).refusal();
    assert!(stuck.contains("\"a\" waits in send for room in the mailbox of sink"), "{stuck}");
    let small = run(&program, "sink:Reader(small) a:Flood(10)", &[]).expect_status(0);
    assert_eq!(small.stdout, "3");
    assert!(small.stderr.contains("the mailbox of sink discarded 7 in all"), "{}", small.stderr);
}

#[test]
fn agents_that_poll_do_not_stop_the_clock() {
    let program = program(
        "class Spinner extends Agent { protected void setup() {
            addBehaviour(new CyclicBehaviour() { public void action() { if (receive() != null) doDelete(); } }); } }
        class Looper extends Agent { protected void setup() { while (receive() == null) {} System.out.print(\"heard\"); } }
        class Late extends Base { protected void setup() {
            doWait(20);
            tell(\"a\", ACLMessage.INFORM, null);
            tell(\"b\", ACLMessage.INFORM, null); } }",
    );
    assert_eq!(run(&program, "a:Spinner b:Looper c:Late", &[]).printed(), "heard");
}

#[test]
fn realtime_waits_for_the_wall_clock() {
    let program = program(
        "class A extends Agent { protected void setup() {
            doWait(1500);
            System.out.print(System.currentTimeMillis() > 1_700_000_000_000L); } }",
    );
    assert_eq!(run(&program, "", &[]).printed(), "false");
    let start = Instant::now();
    assert_eq!(run(&program, "", &["--realtime"]).printed(), "true");
    assert!(start.elapsed() >= Duration::from_millis(1500));
}
