//! Faults planted in the Verilog, which the lock step must find and name.

use ubichip_rtl::{Capacity, Design, Error, Lockstep, Tool};

use crate::random::launch;
use crate::{design, has, load, model, odd_chip};

/// Sound text, what replaces it, a program that meets only this fault, and the report's end.
const FAULTS: [(&str, &str, &str, &str); 8] = [
    (
        "result = accumulator ^ word;",
        "result = number == 3 ? word : accumulator ^ word;",
        "mova 6 | xor 3 | nop",
        "cycle 2, after instruction 1, `xor 3`: r0 of PE 3 is 0x0003, not 0x0005",
    ),
    (
        "carry_out = word[0];",
        "carry_out = word[1];",
        "index r1 | shr r1",
        "cycle 2, after instruction 1, `shr r1`: C of PE 1 is 0x0000, not 0x0001",
    ),
    ("step != 15", "step != 14", "smul s1,0", "`smul s1,0`: its cycles are 15, not 16"),
    ("climbed != LEVELS[3:0]", "climbed != 9", "ror s1,0", "its cycles are more than 4"),
    (
        "sequencer_data[31:16] :",
        "sequencer_data[30:15] :",
        "smov s2,0x10000 | sstoreh s2,9",
        "it stores 0x0002 at address 9, not 0x0001 at address 9",
    ),
    (
        ".write_address(address), .write_data(word)",
        ".write_address(address ^ 1), .write_data(word)",
        "mova 7 | storel r0,4",
        "local word 4 of PE 0 is 0x0000, not 0x0007",
    ),
    (
        "marks | PE_0 << open_pe",
        "PE_0 << open_pe",
        ".listen 2,1,6,4,6 | sspike 2",
        "mark 6 of PE 1 is 0x0000, not 0x0001",
    ),
    (
        "from_control = fault_code[31:16];",
        "from_control = 0;",
        "fault 0x50000",
        "at the host's port, word 7 of the CONTROL space is 0x0000, not 0x0005",
    ),
];

/// One design has them all, since a build takes long.
pub fn faulty_design() -> Design {
    let mut design = design(&odd_chip());
    for (sound, faulty, ..) in FAULTS {
        let file = design.files.iter_mut().find(|file| file.text.contains(sound)).expect(sound);
        file.text = file.text.replace(sound, faulty);
    }
    design
}

fn outcome(design: &Design, text: &str) -> Result<(), Error> {
    let (mut machine, executable) = load(&design.chip, text);
    launch(&mut Lockstep::new(&model(design))?, &mut machine, &executable).map(drop)
}

#[test]
fn each_planted_fault_is_caught_and_named() {
    if !has(Tool::Verilator) {
        return;
    }
    let (faulty, sound) = (faulty_design(), design(&odd_chip()));
    for (_, _, program, ending) in FAULTS {
        let report = outcome(&faulty, program).expect_err(program).to_string();
        assert!(report.ends_with(ending), "{report}");
        outcome(&sound, program).unwrap();
    }
}

#[test]
fn a_program_beyond_the_verilogs_memories_is_refused() {
    if !has(Tool::Verilator) {
        return;
    }
    let design = design(&odd_chip());
    assert_eq!(design.capacity, Capacity { instructions: 4096, sources: 32 });
    let refusal = |text: &str| outcome(&design, text).unwrap_err().to_string();
    let long = |length: usize| "jump end |".to_owned() + &"nop |".repeat(length - 2) + "end: nop";
    for fits in [&long(4096), ".listen 31,0,0 | sspike 31 | sspike 63", ""] {
        outcome(&design, fits).unwrap();
    }
    assert_eq!(
        refusal(&long(4097)),
        "this needs 4097 instructions, and the Verilog has room for 4096"
    );
    assert_eq!(
        refusal(".listen 32,0,0"),
        "this needs 33 sources of spikes, and the Verilog has room for 32"
    );
}
