//! Encodes instructions that are given by mnemonic, by finding the form that iced-x86 accepts.

use std::sync::LazyLock;

use iced_x86::{Code, Encoder, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;

use crate::vector::Width;

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(Register),
    Memory { base: Register, index: Register, scale: u8, offset: i32, size: u8 },
    Immediate(i64),
    Mask { register: Register, zeroes: bool },
}

pub struct Assembler {
    width: Width,
    pub bytes: Vec<u8>,
    encoder: Encoder,
    /// The form that suited the last such instruction.
    recent: FxHashMap<(Mnemonic, u64), (Code, OpKind)>,
}

/// Each mnemonic's forms, with VEX before EVEX.
static FORMS: LazyLock<FxHashMap<Mnemonic, Vec<Code>>> = LazyLock::new(|| {
    let mut forms: FxHashMap<_, Vec<_>> = FxHashMap::default();
    Code::values().for_each(|code| forms.entry(code.mnemonic()).or_default().push(code));
    forms
});

/// The first of each run of registers that the same forms take.
const BANKS: [Register; 11] = {
    use Register::*;
    [AL, AX, EAX, RAX, XMM0, XMM16, YMM0, YMM16, ZMM0, ZMM16, K0]
};

const EVEX_PREFIX: u8 = 0x62;

impl Operand {
    pub fn memory(base: Register, offset: i32, size: u8) -> Operand {
        Operand::Memory { base, index: Register::None, scale: 1, offset, size }
    }

    /// Operands that agree in this nearly always suit the same form.
    fn likeness(self) -> u64 {
        let likeness = match self {
            Operand::Register(register) => BANKS.partition_point(|&first| first <= register),
            Operand::Memory { size, .. } => 128 + usize::from(size),
            Operand::Immediate(bits) => 256 + immediate_kinds(bits).len(),
            Operand::Mask { .. } => 0,
        };
        likeness as u64
    }
}

/// The ways to encode an immediate, shortest first.
fn immediate_kinds(bits: i64) -> &'static [OpKind] {
    use OpKind::*;
    const KINDS: [OpKind; 6] =
        [Immediate8to32, Immediate8to64, Immediate8, Immediate32, Immediate32to64, Immediate64];
    match bits {
        -0x80..0x80 => &KINDS,
        0x80..0x100 => &KINDS[2..],
        -0x8000_0000..0x8000_0000 => &KINDS[3..],
        _ => &KINDS[5..],
    }
}

impl Assembler {
    /// Code will follow `data`, and [`Register::RIP`] as a base means the start of that.
    pub fn new(width: Width, data: Vec<u8>) -> Assembler {
        Assembler { width, bytes: data, encoder: Encoder::new(64), recent: FxHashMap::default() }
    }

    pub fn emit(&mut self, mnemonic: Mnemonic, operands: &[Operand]) {
        let key = (mnemonic, operands.iter().fold(0, |key, operand| key << 9 | operand.likeness()));
        let kinds = operands.iter().find_map(|operand| match *operand {
            Operand::Immediate(bits) => Some(immediate_kinds(bits)),
            Operand::Register(_) | Operand::Memory { .. } | Operand::Mask { .. } => None,
        });
        let kinds = kinds.unwrap_or(&[OpKind::Immediate8]).iter();
        let all = kinds.flat_map(|&kind| FORMS[&mnemonic].iter().map(move |&code| (code, kind)));
        let mut forms = self.recent.get(&key).copied().into_iter().chain(all);
        let form = forms.find(|&(code, kind)| {
            instruction(code, kind, operands).is_some_and(|instruction| self.encode(&instruction))
        });
        let form = form.unwrap_or_else(|| unreachable!("no {mnemonic:?} takes {operands:?}"));
        self.recent.insert(key, form);
    }

    /// For an instruction whose forms its operands do not tell apart.
    pub fn emit_code(&mut self, code: Code) {
        assert!(self.encode(&Instruction::with(code)), "{code:?} takes no operands");
    }

    /// Emits a jump, and returns where it ends, for [`Assembler::aim`].
    pub fn jump(&mut self, code: Code) -> usize {
        let jump = Instruction::with_branch(code, 0).is_ok_and(|jump| self.encode(&jump));
        assert!(jump, "{code:?} is a jump");
        self.bytes.len()
    }

    pub fn aim(&mut self, jump_end: usize, target: usize) {
        let distance = target.wrapping_sub(jump_end) as i32;
        self.bytes[jump_end - 4..jump_end].copy_from_slice(&distance.to_le_bytes());
    }

    /// Appends an instruction, if it is valid and the processor has it.
    fn encode(&mut self, instruction: &Instruction) -> bool {
        let outcome = self.encoder.encode(instruction, self.bytes.len() as u64);
        let mut encoded = self.encoder.take_buffer();
        let is_valid =
            outcome.is_ok() && (encoded[0] != EVEX_PREFIX || self.width == Width::Bits512);
        if is_valid {
            self.bytes.extend(&encoded);
        }
        encoded.clear();
        self.encoder.set_buffer(encoded);
        is_valid
    }
}

/// `None` if the form has other operands in ways that the encoder would not notice.
fn instruction(code: Code, immediate: OpKind, operands: &[Operand]) -> Option<Instruction> {
    let (mut instruction, mut count) = (Instruction::with(Code::Nopd), 0);
    instruction.set_code(code);
    for &operand in operands {
        match operand {
            Operand::Register(register) => instruction.try_set_op_register(count, register).ok()?,
            Operand::Memory { base, index, scale, offset, size } => {
                instruction.try_set_op_kind(count, OpKind::Memory).ok()?;
                instruction.set_memory_base(base);
                instruction.set_memory_index(index);
                instruction.set_memory_index_scale(scale.into());
                instruction.set_memory_displacement64(offset as u64);
                instruction.set_memory_displ_size(u32::from(offset != 0));
                (instruction.memory_size().size() == size.into()).then_some(())?;
            }
            Operand::Immediate(bits) => {
                instruction.try_set_op_kind(count, immediate).ok()?;
                instruction.try_set_immediate_i64(count, bits).ok()?;
            }
            Operand::Mask { register, zeroes } => {
                instruction.set_op_mask(register);
                instruction.set_zeroing_masking(zeroes);
                continue;
            }
        }
        count += 1;
    }
    (instruction.op_count() == count).then_some(instruction)
}
