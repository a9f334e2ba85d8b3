//! `jubic debug` and `jubic sim --vcd`, on runs short enough to follow by hand.

use std::collections::HashMap;

use crate::harness::{Scratch, read};

/// PEs 2 and 3 are frozen for the loop, which adds 10 three times.
const LOOP: &str = "\
.data
v: i16[4]
.code
index r0
cmp 2
freezenc
smov s1,3
again: add 10
store r0,v
loop s1,again
unfreeze
";

const TWO_KERNELS: &str = "class Two {
    public static void main(String[] args) {
        short level[6], twice[6];
        for (int step = 1; step <= 3; step++) {
            #jubi parallelfor (int i = 0; i < 6; i++)
                level[i] += step * i;
        }
        #jubi parallelfor (int i = 0; i < 6; i++)
            twice[i] = (short) (2 * level[i]);
        System.out.println(twice[5]);
    }
}";

fn add() -> Scratch {
    Scratch::with("add.asm", read("tests/cases/paper/add.asm"))
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no `{part}` in its place in:\n{text}")).1
    });
}

#[test]
fn a_script_may_have_any_line_ends() {
    let scratch = Scratch::with("k.asm", LOOP);
    for end in ["\r", "\r\n"] {
        let outcome =
            scratch.jubic_reading(&["step", "step 2", "quit"].join(end), &["debug", "k.asm"]);
        assert_eq!(outcome.stderr, "");
        assert_in_order(&outcome.printed(), &["=> 0 ", "=> 1 ", "=> 3 "]);
    }
}

#[test]
fn a_script_steps_breaks_and_watches_with_no_prompts() {
    let scratch = Scratch::with("k.asm", LOOP);
    scratch.write("small.toml", "registers = 4\nshadow_registers = 1");
    let script =
        "step 3\npes\nbreak 8\nc\nc\nregisters 1-2\ndelete\nwatch v[1]\nc\nfinish\nf\nprint v";
    let outcome = scratch.jubic_reading(script, &["debug", "k.asm", "--chip", "small.toml"]);
    // A turn of the loop takes 1 + 3 + 1 cycles.
    let expected = "\
cycle 0, k.asm:4: index r0
=> 0  index r0
cycle 3, k.asm:7: smov s1,3
=> 3  smov s1,3
2 of 4 PEs active (#); freeze depth 1; a digit is the level that holds a PE
0  ##11
   CC..
   ..Z.
1: break at k.asm:8
breakpoint 1
cycle 4, k.asm:8: again: add 10
=> 4  add 10
breakpoint 1
cycle 9, k.asm:8: again: add 10
=> 4  add 10
pe  C  Z  r0  r1  r2  r3  h0  state
 1  0  0  11   0   0   0   0  active
 2  0  1   2   0   0   0   0  frozen at level 1
s0=0 s1=2 s2=0 s3=0 s4=0 s5=0 s6=0 s7=0 s8=0 s9=0 s10=0 s11=0 s12=0 s13=0 s14=0 s15=0
2: watch v[1]
watch 2, at k.asm:9: v[1] 11 -> 21
cycle 13, k.asm:10: loop s1,again
=> 6  loop s1,L4
watch 2, at k.asm:9: v[1] 21 -> 31
cycle 18, k.asm:10: loop s1,again
=> 6  loop s1,L4
cycle 20: the launch has ended
v = 30 31 0 0
";
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.printed(), expected);
}

#[test]
fn a_bad_command_gets_a_message_and_the_session_goes_on() {
    let long = "x".repeat(100_000);
    let cases = [
        ("jump", "there is no command `jump`"),
        ("step 0", "the form is `step [N]`"),
        ("step 99999999999999999999", "the form is `step [N]`"),
        ("break 2", "add.asm:2 has no code here; the next line with some is 6"),
        ("break 4294967295", "there is no line add.asm:4294967295"),
        ("break other.asm:6", "there is no source file `other.asm`"),
        ("list 4294967295", "there is no text for"),
        ("watch nothing", "there is no variable `nothing`"),
        ("print v01[4]", "that is not an element of `v01[4]`"),
        ("print v01[0][0]", "that is not an element of `v01[4]`"),
        ("print v01[", "the form is `print"),
        ("registers 99-100", "the PEs are 0 to 99"),
        ("assembly 6", "there are 6 instructions"),
        ("delete 1", "there is no stop 1"),
        (&long, "a command has fewer than"),
        ("continue\r\nstep", "there is nothing left to run"),
    ];
    let script =
        cases.map(|(command, _)| command).join("\n# a comment\n\n") + "\nprint v03\nquit\nhelp";
    let outcome = add().jubic_reading(&script, &["debug", "add.asm"]);
    assert_in_order(&outcome.stderr, &cases.map(|(_, message)| message));
    assert_eq!(outcome.stderr.lines().count(), cases.len());
    assert!(outcome.printed().ends_with("cycle 12: the launch has ended\nv03 = 5 5 4 6\n"));
}

#[test]
fn a_kernel_is_stepped_by_line_and_its_variables_go_by_either_name() {
    let text = "final int NPE = 2;\nshort a[NPE] = {3, 4};\nshort b, c;\nb = (short) (a + 1);\nc = (short) (b + b);\n";
    let scratch = Scratch::with("k.ubi", text);
    let script = "next\nprint b\nprint c\nlist\nassembly\nwatch v03\ncontinue\nprint";
    let session = scratch.jubic_reading(script, &["debug", "k.ubi", "-O0"]).printed();
    let expected = [
        "cycle 0, k.ubi:4: b = (short) (a + 1);",
        "k.ubi:5: c = (short) (b + b);",
        "b = 4 5\nc = 0 0\n",
        "=>  5  c = (short) (b + b);",
        "; k.ubi:5",
        "v03[0] 0 -> 8, v03[1] 0 -> 10",
        "c (v03) = 8 10",
    ];
    assert_in_order(&session, &expected);
}

#[test]
fn a_program_stops_in_the_launches_of_each_kernel() {
    let scratch = Scratch::with("two.jubi", TWO_KERNELS);
    let script =
        "break 9\nwatch level[5]\nc\nc\ndelete 2\nc\nprint level\ndelete\nfinish\nprint twice\nc";
    let outcome = scratch.jubic_reading(script, &["debug", "two.jubi"]);
    assert!(outcome.stderr.ends_with("\n60\n"), "{}", outcome.stderr);
    let expected = [
        "launch 1 (",
        "level[5] 0 -> 5\nlaunch 1 (",
        "level[5] 5 -> 15\nlaunch 2 (",
        "breakpoint 1\nlaunch 4 (",
        "level = 0 6 12 18 24 30\n",
        "twice = 0 12 24 36 48 60\nthe program has ended; launches on the chip: 4\n",
    ];
    assert_in_order(&outcome.printed(), &expected);

    let abandoned = scratch.jubic_reading("step", &["debug", "two.jubi"]).expect_status(0);
    assert!(abandoned.stderr.is_empty() && !abandoned.stdout.contains("launch 2"));
}

#[test]
fn one_of_several_chips_can_be_followed() {
    let scratch = Scratch::with("two.jubi", TWO_KERNELS);
    scratch.write("tiny.toml", "pes = 3");
    let args = ["debug", "two.jubi", "--chip", "tiny.toml", "--chips", "2", "--follow"];
    let session =
        scratch.jubic_reading("finish\nprint level", &[&args[..], &["1"]].concat()).printed();
    assert_in_order(&session, &["on chip 1, from iteration 3", "level = 3 4 5\n"]);
    scratch.jubic(&[&args[..], &["2"]].concat()).expect_status(2);
}

#[test]
fn a_kernels_fault_is_reported_in_the_sources_terms() {
    let scratch = Scratch::with("k.ubi", "final int NPE = 4;\nint a[NPE] = {1,0,2,0};\na = 6 / a;");
    let expected = ["error[J0502]: division by zero in iteration 1", "k.ubi:3", "in PE 1"];
    for command in ["sim", "profile", "debug"] {
        assert_in_order(
            &scratch.jubic_reading("continue", &[command, "k.ubi"]).refusal(),
            &expected,
        );
    }
    scratch.write("p.jubi", TWO_KERNELS.replace("2 * level[i]", "60 / level[i]"));
    let outcome = scratch.jubic_reading("continue\nprint level", &["debug", "p.jubi"]);
    assert_in_order(&outcome.stdout, &["a PE has raised a fault, at p.jubi:9", "level = 0 6 12"]);
    assert!(outcome.refusal().contains("division by zero in iteration 0"));
}

/// Each signal's changes, as picoseconds and a value, by a path such as `pe0.r1`.
fn read_waveform(text: &str) -> impl Fn(&str) -> Vec<(u64, String)> + use<> {
    let mut parser = vcd::Parser::new(text.as_bytes());
    let header = parser.parse_header().unwrap();
    assert_eq!(header.timescale, Some((1, vcd::TimescaleUnit::PS)));
    let (mut now, mut changes) = (0, HashMap::<_, Vec<_>>::new());
    for command in parser {
        let (id, value) = match command.unwrap() {
            vcd::Command::Timestamp(time) => {
                now = time;
                continue;
            }
            vcd::Command::ChangeScalar(id, value) => (id, value.to_string()),
            vcd::Command::ChangeString(id, text) => (id, text),
            vcd::Command::ChangeVector(id, bits) => {
                (id, u64::from_str_radix(&bits.to_string(), 2).unwrap().to_string())
            }
            _ => continue,
        };
        changes.entry(id).or_default().push((now, value));
    }
    move |path| {
        let path: Vec<&str> = ["ubichip"].into_iter().chain(path.split('.')).collect();
        changes[&header.find_var(&path).unwrap().code].clone()
    }
}

#[test]
fn a_waveform_has_each_change_at_its_cycle() {
    let scratch = Scratch::with("k.asm", LOOP);
    assert_eq!(scratch.jubic(&["sim", "k.asm", "--vcd", "k.vcd"]).printed(), "v = 30 31 0 0\n");
    let signal = read_waveform(&scratch.read("k.vcd"));
    // At 50 MHz a cycle is 20,000 ps.
    let by_cycle = |path| {
        let changes = signal(path).into_iter();
        changes
            .map(|(time, value)| format!("{}:{value} ", time as f64 / 20_000.0))
            .collect::<String>()
    };
    assert!(by_cycle("clock").starts_with("0:1 0.5:0 1:1 ") && signal("clock").len() == 41);
    assert_eq!(
        by_cycle("sequencer.pc"),
        "0:0 1:1 2:2 3:3 4:4 5:5 8:6 9:4 10:5 13:6 14:4 15:5 18:6 19:7 20:8 "
    );
    assert!(by_cycle("instruction").contains("4:add_10 5:store_r0,v 8:"));
    assert_eq!(by_cycle("sequencer.s1"), "0:0 4:3 9:2 14:1 19:0 ");
    assert_eq!(by_cycle("pe1.r0"), "0:0 1:1 5:11 10:21 15:31 ");
    assert_eq!(by_cycle("pe1.c"), "0:0 2:1 5:0 ");
    assert_eq!(by_cycle("pe2.z"), "0:0 2:1 ");
    assert_eq!(by_cycle("pe2.active"), "0:1 3:0 20:1 ");
    assert_eq!(by_cycle("pe3.frozen_at"), "0:0 3:1 20:0 ");
    assert_eq!(by_cycle("pe99.active"), "0:0 ");
}

#[test]
fn a_waveform_stops_at_its_limit_and_the_run_goes_on() {
    let text =
        ".data\nv: i16[1]\n.code\nsmov s1,9000\nagain: smul s2,3\nadd 1\nloop s1,again\nstore r0,v";
    let scratch = Scratch::with("k.asm", text);
    let outcome = scratch.jubic(&["sim", "k.asm", "--vcd", "k.vcd"]);
    assert!(outcome.stderr.contains("stops at its limit, after 100,000 cycles"), "{outcome:?}");
    assert_eq!(outcome.printed(), "v = 9000\n");
    assert_eq!(
        scratch.read("k.vcd").rsplit_once("\n#").unwrap().1.lines().next(),
        Some("2000000000")
    );
    scratch.jubic(&["sim", "k.asm", "--vcd", "k.asm"]).expect_status(2);
}
