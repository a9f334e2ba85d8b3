//! Agents' turns, and blocking.

use baf_runtime::{Failure, Options};

use crate::{Setup, run};

#[test]
fn agents_and_their_behaviours_take_turns() {
    let source = r#"class Talker extends Agent {
        class Say extends SimpleBehaviour {
            final String word; int left;
            Say(String word, int times) { this.word = word; left = times; }
            public void action() { System.out.print(getLocalName() + word + " "); left--; }
            public boolean done() { return left == 0; }
            public int onEnd() { if (word.equals("1")) doDelete(); return 0; }
        }
        protected void setup() {
            addBehaviour(new Say("1", Integer.parseInt((String) getArguments()[0])));
            addBehaviour(new Say("2", 1));
        }
        protected void takeDown() { System.out.print(getLocalName() + "! "); }
    }"#;
    let setup = Setup { agents: &["a:Talker(3)", "b:Talker(1)"], ..Setup::default() };
    assert_eq!(setup.run(source).output(), "a1 b1 a2 b! a1 a1 a! ");
}

#[test]
fn a_blocked_behaviour_waits_for_its_restart_and_the_run_ends_when_all_are_blocked() {
    let source = r#"class Test extends Agent {
        protected void setup() {
            Behaviour sleeper = new CyclicBehaviour() {
                public void action() { System.out.print("z "); block(); }
            };
            addBehaviour(sleeper);
            addBehaviour(new OneShotBehaviour() {
                public void action() { System.out.print("up "); sleeper.restart(); }
            });
        }
    }"#;
    assert_eq!(run(source).output(), "z up z ");
}

#[test]
fn an_exception_ends_only_its_agent() {
    let source = r#"class Test extends Agent {
        protected void setup() {
            if (getLocalName().equals("bad")) throw new IllegalStateException("no");
            System.out.println(getLocalName());
        }
    }"#;
    let run = Setup { agents: &["bad:Test", "good:Test"], ..Setup::default() }.run(source);
    assert_eq!((run.stdout.as_str(), run.report.outcome), ("good\n", Err(Failure::Uncaught)));
    let expected = "Exception in thread \"bad\" java.lang.IllegalStateException: no\n\
        \tat Test.setup(test.jubi:3)\n";
    assert!(run.stderr.starts_with(expected), "{}", run.stderr);
}

#[test]
fn deleting_a_waiting_agent_unwinds_it_and_takes_it_down() {
    let source = r#"class Test extends Agent {
        static Agent waiter;
        protected void setup() {
            if (waiter != null) { waiter.doDelete(); return; }
            waiter = this;
            try { doWait(); System.out.print("woken "); } finally { System.out.print("finally "); }
        }
        protected void takeDown() { System.out.print("down"); }
    }"#;
    let setup = Setup { agents: &["a:Test", "b:Test"], ..Setup::stressed() };
    assert_eq!(setup.run(source).output(), "finally down");
}

#[test]
fn a_hundred_thousand_blocked_agents_keep_their_frames_in_little_memory() {
    let source = r#"class Test extends Agent {
        static long sum;
        static class Worker extends Agent {
            int id;
            long deep(int n) { if (n > 0) return deep(n - 1) + n; doWait(); return id; }
            protected void setup() { long got = deep(3); sum += got; }
        }
        Worker[] workers = new Worker[100000];
        protected void setup() {
            for (int i = 0; i < workers.length; i++) {
                (workers[i] = new Worker()).id = i;
                jubi.Runtime.startAgent("w" + i, workers[i], null);
            }
            addBehaviour(new OneShotBehaviour() {
                public void action() { for (Worker worker : workers) worker.doWake(); doDelete(); }
            });
        }
        protected void takeDown() { System.out.println(sum); }
    }"#;
    let setup = Setup::with(Options { heap_limit: Some(96 << 20), ..Options::default() });
    assert_eq!(setup.run(source).output(), format!("{}\n", 99_999 * 50_000 + 6 * 100_000_i64));
}

/// Each leaves records at two stations and in the mobile agent's papers, which must all go with it.
#[test]
fn agents_that_have_ended_are_forgotten() {
    let source = r#"import jade.lang.acl.*;
    class Test extends Agent {
        protected void setup() { doMove(baf.Network.add("far", 0, 0)); }
        protected void afterMove() {
            int heard = 0;
            for (; heard < 40_000; heard++) {
                baf.Ubidule.host().start("guest" + heard, new Guest(), getAID());
                send(blockingReceive().createReply());
            }
            System.out.println(heard);
        }
    }
    class Guest extends Agent {
        protected void setup() {
            ACLMessage greeting = new ACLMessage(ACLMessage.INFORM);
            greeting.addReceiver((AID) getArguments()[0]);
            send(greeting);
            blockingReceive();
            doDelete();
        }
    }"#;
    let setup = Setup::with(Options { heap_limit: Some(2 << 20), ..Options::default() });
    assert_eq!(setup.run(source).output(), "40000\n");
}

#[test]
fn copies_and_other_ubidules_statics_survive_collections() {
    let source = r#"class Test extends Agent {
        static String own = "on " + baf.Ubidule.here();
        protected void setup() {
            if (getArguments().length == 0) {
                baf.Network.add("far", 0, 0).start("b", new Test(), new int[][] {{1}, {2, 3}}, getAID());
            } else {
                System.out.print(((int[][]) getArguments()[0])[1][1] + " ");
            }
            doWait(5);
            System.out.print(own + " ");
        }
    }"#;
    assert_eq!(Setup::stressed().run(source).output(), "3 on host on far ");
}

#[test]
fn agents_that_move_and_are_parked_survive_collections() {
    let source = include_str!("../../../tests/cases/checkpoints/parked.jubi");
    let options = Options { collect_every: Some(7), ..Options::default() };
    let output = Setup::with(options).run(source).output();
    assert_eq!(output.matches(" node0 node1 node0 node1\n").count(), 6, "{output}");
}
