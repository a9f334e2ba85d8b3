//! The collector, within a small limit that garbage would soon fill.

use baf_runtime::Options;

use crate::{Setup, program, run};

const NODE: &str = "static class Node { Node next; long[] load; int id; }";

fn within_16_mib(members: &str, main: &str) -> String {
    let options = Options { heap_limit: Some(16 << 20), ..Options::default() };
    Setup::with(options).run(&program(members, main)).output()
}

#[test]
fn cycles_are_freed_inside_one_long_method_and_survivors_are_intact() {
    let main = "Node[] kept = new Node[500];
        int wrong = 0;
        for (int i = 0; i < 400000; i++) {
            Node a = new Node(), b = new Node();
            a.next = b; b.next = a; a.id = i;
            b.load = new long[i % 1000 == 0 ? 3000 : i % 90 + 1];
            if (b.load[b.load.length - 1] != 0) wrong++;
            b.load[b.load.length - 1] = i;
            if (i % 37 != 0) continue;
            Node old = kept[i / 37 % 500];
            if (old != null && old.next.load[old.next.load.length - 1] != old.next.next.id) wrong++;
            kept[i / 37 % 500] = a;
        }
        System.out.println(wrong);";
    assert_eq!(within_16_mib(NODE, main), "0\n");
}

#[test]
fn a_variable_keeps_nothing_after_its_last_use() {
    let main = "Node head = new Node(), tail = head;
        System.out.println(head.hashCode() == tail.hashCode());
        for (int i = 0; i < 3000000; i++) tail = tail.next = new Node();";
    assert_eq!(within_16_mib(NODE, main), "true\n");
}

#[test]
fn a_full_heap_is_an_error_that_the_program_can_recover_from() {
    let members = format!(
        "{NODE} static void fill() {{
            Node list = null;
            while (true) {{ Node node = new Node(); node.next = list; list = node; }}
        }}"
    );
    let main = "for (int i = 0; i < 2; i++)
            try { fill(); } catch (OutOfMemoryError e) { System.out.println(e); }
        System.out.println(new long[1000000].length);";
    let error = "java.lang.OutOfMemoryError: Java heap space\n";
    assert_eq!(within_16_mib(&members, main), format!("{error}{error}1000000\n"));
}

#[test]
fn an_absurd_table_is_an_error() {
    let main = "int n = Integer.MAX_VALUE;
        try { double t[n][n][n]; } catch (OutOfMemoryError e) { System.out.println(\"refused\"); }";
    assert_eq!(run(&program("", main)).output(), "refused\n");
}

#[test]
fn a_new_object_that_only_an_old_one_holds_survives() {
    let main = "Node old = new Node();
        Node[] stored = new Node[1], copied = new Node[1];
        int sum = 0;
        for (int i = 0; i < 10; i++) {
            old.next = node(i);
            stored[0] = node(i);
            System.arraycopy(new Node[] {node(i)}, 0, copied, 0, 1);
            node(0);
            sum += old.next.id + stored[0].id + copied[0].id;
        }
        System.out.println(sum);";
    let members = format!(
        "{NODE} static Node node(int id) {{ Node n = new Node(); n.load = new long[n.id = id]; return n; }}"
    );
    assert_eq!(Setup::stressed().run(&program(&members, main)).output(), "135\n");
}
