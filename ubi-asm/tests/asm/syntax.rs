//! What assembly text means.

use ubi_asm::{Chip, Instruction, Item, Op, Operand, Program, Role, Shape, Type, Value, Variable};

use crate::{PAPER, assert_round_trips, build};

fn linked(text: &str) -> String {
    let image = build(&Chip::default(), text);
    assert_round_trips(&image);
    let code = image.link(&image.packed_addresses());
    code.iter().map(Instruction::to_string).collect::<Vec<_>>().join("; ")
}

#[test]
fn the_papers_listing_needs_no_declarations() {
    assert_eq!(linked(PAPER), "load r1,0; load r2,4; mova r1; add r2; movr r3; store r3,8");
    let image = build(&Chip::default(), PAPER);
    assert_eq!((image.pes(), &*image.variables()[0].data), (4, &[4, 3, 1, 2][..]));
    assert_eq!(image.source(1), Some(("test.asm", 7)));
}

#[test]
fn a_program_in_memory_prints_as_the_papers_listing() {
    let array = |name, values: &[i64]| {
        Variable::zeroed(name, Role::PerPe, Shape::new(Type::I16, [4])).with_values(values.to_vec())
    };
    let (r, at) = (Operand::Reg, |name| Operand::Value(Value::named(name, 0)));
    let code = [
        Instruction::new(Op::Load, [r(1), at("v01")]),
        Instruction::new(Op::Load, [r(2), at("v02")]),
        Instruction::new(Op::Mova, [r(1)]),
        Instruction::new(Op::Add, [r(2)]),
        Instruction::new(Op::Movr, [r(3)]),
        Instruction::new(Op::Store, [r(3), at("v03")]),
    ];
    let program = Program {
        variables: vec![
            array("v01", &[4, 3, 1, 2]),
            array("v02", &[1, 2, 3, 4]),
            array("v03", &[]),
        ],
        code: code.map(Item::Instruction).into(),
        ..Program::default()
    };
    assert_eq!(program.to_string(), PAPER);
}

#[test]
fn files_as_people_save_them_give_the_same_image() {
    let saved = format!("\u{feff}{}", PAPER.trim_end().replace('\n', " \r\n").replace(' ', "\t"));
    assert_eq!(build(&Chip::default(), &saved), build(&Chip::default(), PAPER));
    assert_eq!(Chip::from_toml(0, "\u{feff}pes\t= 7\r\nclock_mhz = 20").unwrap().pes, 7);
}

#[test]
fn letter_case_matters_only_between_names_that_differ_in_nothing_else() {
    assert_eq!(linked(&PAPER.to_uppercase()), linked(PAPER));
    assert_eq!(
        linked(".DATA\nx: I16\nV: i16\n.Code\nEnd: LOAD R1,v[S2]\nJump END"),
        "load r1,2[s2]; jump 0"
    );
    assert_eq!(linked(".const n = 5\nadd n\njump N\nN:"), "add 5; jump 2");
}

#[test]
fn expressions_bind_as_in_java() {
    let text = ".const N = 2 + 3 * 4 ; 14\nadd N\nadd 1 << 2 + 1 | 0x10 // 24\nadd -(7 % 4) # -3\nadd ~0b1 & 1_000 / 8";
    assert_eq!(linked(text), "add 14; add 24; add 65533; add 124");
}

#[test]
fn a_loader_may_place_each_variable() {
    let text = ".data\na: i16[3]\nb: i32[3]\n.code\nload r0,b+4[s1]\nsmov s0,1+a-2\nsload s0,[s2]";
    assert_eq!(linked(text), "load r0,8[s1]; smov s0,4294967295; sload s0,0[s2]");
    let code = build(&Chip::default(), text).link(&[500, 70]);
    assert_eq!([&code[0], &code[1]].map(Instruction::to_string), ["load r0,74[s1]", "smov s0,499"]);
}

#[test]
fn tables_lie_in_planes() {
    let image =
        build(&Chip::default(), ".data\nt: i32[3][2] = 1,-2,\n 3,0x50004,\n 5,6\n.code\nhalt");
    let table = &image.variables()[0];
    let planes = [[1, 3, 5, 0], [0xfffe, 4, 6, 0], [0; 4], [0xffff, 5, 0, 0]];
    assert_eq!(table.data, planes.as_flattened());
    assert_eq!(table.show(&table.data), "t = 1 -2 3 327684 5 6");
    assert_eq!((image.pes(), image.source(0)), (3, Some(("test.asm", 6))));
}

#[test]
fn each_type_prints_its_own_values() {
    let text = ".data\na: bool = 1\nb: u16 = -1\nc: i16 = 65535\nd: u32 = -1\ne: u64 = -1\nf: i64 = 1 << 63";
    let image = build(&Chip::default(), text);
    let shown: Vec<_> =
        image.variables().iter().map(|variable| variable.show(&variable.data)).collect();
    let expected = "a = true, b = 65535, c = -1, d = 4294967295, e = 18446744073709551615, f = -9223372036854775808";
    assert_eq!(shown.join(", "), expected);
}

#[test]
fn the_longest_per_pe_array_gives_the_pes_in_use() {
    for (text, pes) in [
        ("", 100),
        (".data\na: i16[5]\nb: i16[7][9]\nc: shared i16[500]\nd: hidden i16[50]", 7),
        (".pes 2\n.data\na: i16[500]", 2),
        (".data\na: i16[0]", 0),
    ] {
        let image = build(&Chip::default(), text);
        assert_eq!(image.pes(), pes, "{text}");
        assert_round_trips(&image);
    }
}

#[test]
fn odd_names_survive_disassembly() {
    assert_eq!(
        linked(
            ".data\nL0: i16\nadd: i16\n.code\n.file \"a\\\\b \\\"é\\\"\\n\"\nx: sload s0,add\njump x"
        ),
        "sload s0,2; jump 0"
    );
}
