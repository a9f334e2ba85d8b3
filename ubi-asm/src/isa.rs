//! The instruction table. The parser, encoder, decoder, disassembler, cycle costs and the manual's
//! page all read it.

use std::ops::RangeInclusive;

use crate::Chip;

/// The sequencer's registers are `s0` to `s15` on every chip.
pub const SEQUENCER_REGISTERS: u32 = 16;

/// One row of the table.
#[derive(Debug)]
pub struct OpInfo {
    pub op: Op,
    pub name: &'static str,
    pub operands: &'static [Kind],
    pub cost: Cost,
    /// The optional unit that the instruction needs.
    pub unit: Option<Unit>,
    pub group: &'static str,
    pub meaning: &'static str,
}

impl OpInfo {
    /// `load r,address`
    pub fn syntax(&self) -> String {
        let operands: Vec<_> = self.operands.iter().map(|kind| kind.name()).collect();
        format!("{} {}", self.name, operands.join(",")).trim_end().to_owned()
    }
}

/// What may be written as one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Reg,
    Seq,
    Shadow,
    Word,
    Long,
    Address,
    Label,
    Levels,
    Code,
}

impl Kind {
    /// What the table's meanings call it.
    pub fn name(self) -> &'static str {
        ["r", "s", "h", "word", "long", "address", "label", "levels", "code"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Kind::Reg => "a PE register, such as `r1`",
            Kind::Seq => "a sequencer register, such as `s1`",
            Kind::Shadow => "a shadow register, such as `h1`",
            Kind::Word => "a PE register, a 16-bit constant, or a half such as `s1.lo` or `s1.hi`",
            Kind::Long => "a sequencer register, a 32-bit constant or a variable's address",
            Kind::Address => {
                "a constant or a variable's address, with an index if wanted: `v+4[s1]`"
            }
            Kind::Label => "a label in the code",
            Kind::Levels => "a constant from 1 to the depth of the freeze stack",
            Kind::Code => "a 32-bit constant for the host to read",
        }
    }

    /// The constants that may be written, which for a label are positions in the code.
    pub fn constants(self, chip: &Chip, code_length: usize) -> RangeInclusive<i128> {
        match self {
            Kind::Reg | Kind::Seq | Kind::Shadow => 0..=0,
            Kind::Word => i16::MIN.into()..=u16::MAX.into(),
            Kind::Long | Kind::Address | Kind::Code => i32::MIN.into()..=u32::MAX.into(),
            Kind::Label => 0..=code_length as i128,
            Kind::Levels => 1..=chip.freeze_depth.into(),
        }
    }

    /// Whether its constant may be a variable's address.
    pub fn relocates(self) -> bool {
        matches!(self, Kind::Long | Kind::Address)
    }
}

/// How an instruction's cycles are counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    Fixed(u32),
    /// Moves one word for each PE in use over the SRAM's bus.
    Row,
    /// Moves one word over the SRAM's bus.
    Cell,
    /// Passes through the tree that joins the PEs to the sequencer.
    Tree,
    /// One cycle, and one more for each of these.
    Each(&'static str),
}

impl Cost {
    /// The cycles, without those that [`Cost::Each`] adds.
    pub fn cycles(self, chip: &Chip, pes_in_use: u32) -> u32 {
        match self {
            Cost::Fixed(cycles) => cycles,
            Cost::Row => 1 + (pes_in_use * 16).div_ceil(chip.bus_bits),
            Cost::Cell => 2,
            Cost::Tree => 1 + chip.pes.next_power_of_two().ilog2(),
            Cost::Each(_) => 1,
        }
    }
}

/// A part that only some chips have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Multiplier,
    BarrelShifter,
    SaturatingAdd,
    LocalMemory,
    SpikeBus,
}

impl Unit {
    /// The key of the chip description that provides it.
    pub fn key(self) -> &'static str {
        ["multiplier", "barrel_shifter", "saturating_add", "local_words", "listeners"]
            [self as usize]
    }

    pub fn name(self) -> &'static str {
        ["multiplier", "barrel shifter", "saturating adder", "local memory", "spike bus"]
            [self as usize]
    }
}

macro_rules! isa {
    ($($group:literal { $(
        #[doc = $meaning:literal]
        $op:ident = $code:literal, $name:literal, [$($kind:ident),*], $cost:expr $(, $unit:ident)?;
    )+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Op { $($(#[doc = $meaning] $op = $code,)+)+ }

        impl Op {
            pub const ALL: &[Op] = &[$($(Op::$op,)+)+];

            pub fn from_code(code: u8) -> Option<Op> {
                match code { $($($code => Some(Op::$op),)+)+ _ => None }
            }

            /// The instruction with this name in lower case.
            pub fn from_name(name: &str) -> Option<Op> {
                match name { $($($name => Some(Op::$op),)+)+ _ => None }
            }

            pub const fn info(self) -> &'static OpInfo {
                use Cost::*;
                match self { $($(Op::$op => const { &OpInfo {
                    op: Op::$op,
                    name: $name,
                    operands: &[$(Kind::$kind),*],
                    cost: $cost,
                    unit: isa!(@unit $($unit)?),
                    group: $group,
                    meaning: $meaning.trim_ascii(),
                } },)+)+ }
            }
        }
    };
    (@unit) => { None };
    (@unit $unit:ident) => { Some(Unit::$unit) };
}

const ONE: Cost = Cost::Fixed(1);

// Stored binaries hold these opcodes, so none may change its number or its meaning.
isa! {
    "Moves" {
        /// Each PE reads the SRAM word at `address` plus its own number into `r`.
        Load = 0x01, "load", [Reg, Address], Row;
        /// Each PE writes `r` to the SRAM word at `address` plus its own number.
        Store = 0x02, "store", [Reg, Address], Row;
        /// `r0 = word`
        Mova = 0x03, "mova", [Word], ONE;
        /// `r = r0`
        Movr = 0x04, "movr", [Reg], ONE;
        /// `r = word`
        Mov = 0x05, "mov", [Reg, Word], ONE;
        /// `h = r`
        Save = 0x06, "save", [Reg, Shadow], ONE;
        /// `r = h`
        Restore = 0x07, "restore", [Reg, Shadow], ONE;
        /// Exchanges `r` and `h`.
        Swap = 0x08, "swap", [Reg, Shadow], ONE;
        /// `r` = the PE's own number.
        Index = 0x09, "index", [Reg], ONE;
        /// `r` = 1 if C is set, else 0.
        GetC = 0x0a, "getc", [Reg], ONE;
        /// `r` = 1 if C is clear, else 0.
        GetNc = 0x0b, "getnc", [Reg], ONE;
        /// `r` = 1 if Z is set, else 0.
        GetZ = 0x0c, "getz", [Reg], ONE;
        /// `r` = 1 if Z is clear, else 0.
        GetNz = 0x0d, "getnz", [Reg], ONE;
    }
    "Arithmetic and logic" {
        /// `r0 += word`; C = carry; sets Z.
        Add = 0x10, "add", [Word], ONE;
        /// `r0 += word + C`; C = carry; chains Z.
        AddC = 0x11, "addc", [Word], ONE;
        /// `r0 -= word`; C = borrow; sets Z.
        Sub = 0x12, "sub", [Word], ONE;
        /// `r0 -= word + C`; C = borrow; chains Z.
        SubC = 0x13, "subc", [Word], ONE;
        /// C = `r0 < word`, unsigned; Z = `r0 == word`.
        Cmp = 0x14, "cmp", [Word], ONE;
        /// The flags of `subc`, leaving `r0` alone.
        CmpC = 0x15, "cmpc", [Word], ONE;
        /// C = `r0 < word`, signed; Z = `r0 == word`.
        CmpS = 0x16, "cmps", [Word], ONE;
        /// C = `r0 < word + C`, signed; Z as `cmpc`. Ends a signed comparison of several words.
        CmpSC = 0x17, "cmpsc", [Word], ONE;
        /// `r0 &= word`; sets Z.
        And = 0x18, "and", [Word], ONE;
        /// `r0 |= word`; sets Z.
        Or = 0x19, "or", [Word], ONE;
        /// `r0 ^= word`; sets Z.
        Xor = 0x1a, "xor", [Word], ONE;
        /// C = the top bit of `word`; Z = `word == 0`.
        Test = 0x1b, "test", [Word], ONE;
        /// Shifts `r` left by one; C = the bit that leaves; sets Z.
        Shl = 0x20, "shl", [Reg], ONE;
        /// As `shl`, shifting C in; chains Z.
        ShlC = 0x21, "shlc", [Reg], ONE;
        /// Shifts `r` right by one, unsigned; C = the bit that leaves; sets Z.
        Shr = 0x22, "shr", [Reg], ONE;
        /// As `shr`, shifting C in; chains Z.
        ShrC = 0x23, "shrc", [Reg], ONE;
        /// As `shr`, keeping the sign.
        Sar = 0x24, "sar", [Reg], ONE;
    }
    "Conditions" {
        /// Opens a level of the freeze stack and freezes no PE.
        Enter = 0x30, "enter", [], ONE;
        /// Opens a level and freezes the PEs whose C is set.
        FreezeC = 0x31, "freezec", [], ONE;
        /// Opens a level and freezes the PEs whose C is clear.
        FreezeNc = 0x32, "freezenc", [], ONE;
        /// Opens a level and freezes the PEs whose Z is set.
        FreezeZ = 0x33, "freezez", [], ONE;
        /// Opens a level and freezes the PEs whose Z is clear.
        FreezeNz = 0x34, "freezenz", [], ONE;
        /// Wakes the PEs that the innermost level holds frozen, and freezes the active ones.
        Else = 0x35, "else", [], ONE;
        /// Closes the innermost level, waking the PEs that it holds frozen.
        Unfreeze = 0x36, "unfreeze", [], ONE;
        /// Freezes the active PEs until the innermost `levels` levels have closed.
        Leave = 0x38, "leave", [Levels], ONE;
        /// As `leave`, for the PEs whose C is set.
        LeaveC = 0x39, "leavec", [Levels], ONE;
        /// As `leave`, for the PEs whose C is clear.
        LeaveNc = 0x3a, "leavenc", [Levels], ONE;
        /// As `leave`, for the PEs whose Z is set.
        LeaveZ = 0x3b, "leavez", [Levels], ONE;
        /// As `leave`, for the PEs whose Z is clear.
        LeaveNz = 0x3c, "leavenz", [Levels], ONE;
        /// In every PE in use, frozen or not, `r` = 1 if it is active, else 0.
        GetActive = 0x3d, "getactive", [Reg], ONE;
        /// Every PE in use, frozen or not, becomes active if its `r` is not 0, else frozen.
        SetActive = 0x3e, "setactive", [Reg], ONE;
        /// Uses the first `long` PEs, or all if the chip has fewer; wakes them; closes all levels.
        Use = 0x3f, "use", [Long], ONE;
    }
    "Control" {
        /// Ends the launch, as running off the end does.
        Halt = 0x40, "halt", [], ONE;
        /// Does nothing.
        Nop = 0x41, "nop", [], ONE;
        /// Goes to `label`.
        Jump = 0x42, "jump", [Label], ONE;
        /// Jumps if any PE is active.
        JumpAny = 0x43, "jany", [Label], ONE;
        /// Jumps if no PE is active.
        JumpNone = 0x44, "jnone", [Label], ONE;
        /// Jumps if `s` is 0.
        JumpZero = 0x45, "jz", [Seq, Label], ONE;
        /// Jumps if `s` is not 0.
        JumpNonZero = 0x46, "jnz", [Seq, Label], ONE;
        /// Jumps if `s` is above 0, signed.
        JumpPositive = 0x47, "jpos", [Seq, Label], ONE;
        /// `s -= 1`, then jumps if `s` is not 0.
        Loop = 0x48, "loop", [Seq, Label], ONE;
        /// Jumps, and pushes the place to return to.
        Call = 0x49, "call", [Label], ONE;
        /// Returns from the latest `call`.
        Ret = 0x4a, "ret", [], ONE;
        /// If any PE is active, stops the chip with `code` and the lowest such PE.
        Fault = 0x50, "fault", [Code], ONE;
        /// As `fault`, for the active PEs whose C is set.
        FaultC = 0x51, "faultc", [Code], ONE;
        /// As `fault`, for the active PEs whose C is clear.
        FaultNc = 0x52, "faultnc", [Code], ONE;
        /// As `fault`, for the active PEs whose Z is set.
        FaultZ = 0x53, "faultz", [Code], ONE;
        /// As `fault`, for the active PEs whose Z is clear.
        FaultNz = 0x54, "faultnz", [Code], ONE;
        /// Halts if the host has resumed this launch after a fault.
        HaltFaulted = 0x55, "haltf", [], ONE;
    }
    "Sequencer" {
        /// `s = long`
        SMov = 0x60, "smov", [Seq, Long], ONE;
        /// `s += long`
        SAdd = 0x61, "sadd", [Seq, Long], ONE;
        /// `s -= long`
        SSub = 0x62, "ssub", [Seq, Long], ONE;
        /// `s *= long`, two bits a cycle.
        SMul = 0x63, "smul", [Seq, Long], Fixed(16);
        /// `s &= long`
        SAnd = 0x64, "sand", [Seq, Long], ONE;
        /// `s |= long`
        SOr = 0x65, "sor", [Seq, Long], ONE;
        /// `s ^= long`
        SXor = 0x66, "sxor", [Seq, Long], ONE;
        /// Shifts `s` left by the low five bits of `long`.
        SShl = 0x67, "sshl", [Seq, Long], ONE;
        /// Shifts `s` right by the low five bits of `long`, unsigned.
        SShr = 0x68, "sshr", [Seq, Long], ONE;
        /// As `sshr`, keeping the sign.
        SSar = 0x69, "ssar", [Seq, Long], ONE;
        /// `s` = 1 if `s < long`, signed, else 0.
        SLess = 0x6a, "slt", [Seq, Long], ONE;
        /// `s` = 1 if `s < long`, unsigned, else 0.
        SLessU = 0x6b, "sltu", [Seq, Long], ONE;
        /// `s` = the lesser of `s` and `long`, signed.
        SMin = 0x6c, "smin", [Seq, Long], ONE;
        /// `s` = the greater of `s` and `long`, signed.
        SMax = 0x6d, "smax", [Seq, Long], ONE;
        /// `s` = the number of PEs in use.
        SUsed = 0x6e, "sused", [Seq], ONE;
        /// `s` = the SRAM word at `address`, unsigned.
        SLoad = 0x70, "sload", [Seq, Address], Cell;
        /// `s` = the SRAM word at `address`, signed.
        SLoadS = 0x71, "sloads", [Seq, Address], Cell;
        /// `s.hi` = the SRAM word at `address`; `s.lo` stays.
        SLoadH = 0x72, "sloadh", [Seq, Address], Cell;
        /// Writes `s.lo` to the SRAM word at `address`.
        SStore = 0x73, "sstore", [Seq, Address], Cell;
        /// Writes `s.hi` to the SRAM word at `address`.
        SStoreH = 0x74, "sstoreh", [Seq, Address], Cell;
    }
    "Reductions over the active PEs" {
        /// `s` = the sum of `word`, unsigned.
        RSum = 0x80, "rsum", [Seq, Word], Tree;
        /// `s` = the sum of `word`, signed.
        RSumS = 0x81, "rsums", [Seq, Word], Tree;
        /// `s` = the least `word`, unsigned; 65535 of none.
        RMin = 0x82, "rmin", [Seq, Word], Tree;
        /// `s` = the least `word`, signed; 32767 of none.
        RMinS = 0x83, "rmins", [Seq, Word], Tree;
        /// `s` = the greatest `word`, unsigned; 0 of none.
        RMax = 0x84, "rmax", [Seq, Word], Tree;
        /// `s` = the greatest `word`, signed; -32768 of none.
        RMaxS = 0x85, "rmaxs", [Seq, Word], Tree;
        /// `s` = the bitwise and of `word`; 65535 of none.
        RAnd = 0x86, "rand", [Seq, Word], Tree;
        /// `s` = the bitwise or of `word`.
        ROr = 0x87, "ror", [Seq, Word], Tree;
        /// `s` = the bitwise exclusive or of `word`.
        RXor = 0x88, "rxor", [Seq, Word], Tree;
        /// `s` = the lowest active PE's `word`, unsigned; 0 of none.
        RFirst = 0x89, "rfirst", [Seq, Word], Tree;
    }
    "Spike bus" {
        /// Each active PE sends the event `address` plus its own number.
        Spike = 0x90, "spike", [Address], Each("events + listeners"), SpikeBus;
        /// The sequencer sends the event `address`.
        SSpike = 0x91, "sspike", [Address], Each("events + listeners"), SpikeBus;
        /// C = the PE's mark in row `address`; Z = not C.
        Mark = 0x92, "mark", [Address], ONE, SpikeBus;
        /// As `mark`, then clears that row in every PE, active or not.
        TakeMark = 0x93, "takemark", [Address], ONE, SpikeBus;
        /// Clears the first `long` rows of marks in every PE, active or not.
        Unmark = 0x94, "unmark", [Long], Each("rows"), SpikeBus;
        /// Waits until every other chip has come to a `sync` too, or has ended.
        Sync = 0x95, "sync", [], ONE, SpikeBus;
        /// Takes in the events that the other chips sent before the latest `sync`.
        Listen = 0x96, "listen", [], Each("events + listeners"), SpikeBus;
    }
    "Optional units" {
        /// `r0` = the low word of `r0 * word`.
        Mul = 0xa0, "mul", [Word], ONE, Multiplier;
        /// `r0` = the high word of `r0 * word`, unsigned.
        MulH = 0xa1, "mulh", [Word], ONE, Multiplier;
        /// `r0` = the high word of `r0 * word`, signed.
        MulHS = 0xa2, "mulhs", [Word], ONE, Multiplier;
        /// `r0` = the low word of `(r0 * word + 16384) >> 15`, signed.
        MulR = 0xa3, "mulr", [Word], ONE, Multiplier;
        /// Shifts `r0` left by the low four bits of `word`.
        ShlN = 0xa4, "shln", [Word], ONE, BarrelShifter;
        /// Shifts `r0` right by the low four bits of `word`, unsigned.
        ShrN = 0xa5, "shrn", [Word], ONE, BarrelShifter;
        /// As `shrn`, keeping the sign.
        SarN = 0xa6, "sarn", [Word], ONE, BarrelShifter;
        /// `r0 += word`, signed, stopping at -32768 and 32767.
        AddSat = 0xa8, "addsat", [Word], ONE, SaturatingAdd;
        /// `r0 -= word`, signed, stopping at -32768 and 32767.
        SubSat = 0xa9, "subsat", [Word], ONE, SaturatingAdd;
        /// `r` = the word at `address` in the PE's local memory.
        LoadL = 0xb0, "loadl", [Reg, Address], ONE, LocalMemory;
        /// Writes `r` to the word at `address` in the PE's local memory.
        StoreL = 0xb1, "storel", [Reg, Address], ONE, LocalMemory;
        /// As `loadl`, at `address` plus the PE's own `r0`.
        LoadX = 0xb2, "loadx", [Reg, Address], ONE, LocalMemory;
        /// As `storel`, at `address` plus the PE's own `r0`.
        StoreX = 0xb3, "storex", [Reg, Address], ONE, LocalMemory;
    }
}
