//! The `.hw` file: a header, the chip description and the contents, then a checksum.
//!
//! The chip is stored as TOML so that later keys can take their defaults in older files.

use std::collections::HashSet;

use crate::assembler::is_name;
use crate::image::{Contents, MAX_NAME, Slot};
use crate::{Chip, Image, Instruction};

/// The high bit and the line ends show when a transfer has treated the file as text.
const MAGIC: &[u8; 8] = b"\x89UBI\r\n\x1a\n";
const VERSION: u32 = 1;

/// Why bytes are not a `.hw` file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HwError {
    #[error("this is not a UbiChip binary; make one with `jubic asm`")]
    NotHw,
    #[error("this binary has format version {0}, and only {VERSION} is known; use a newer jubic")]
    Version(u32),
    #[error("this binary is cut short; copy or assemble it again")]
    Truncated,
    #[error("this binary has bytes after its end; copy or assemble it again")]
    TooLong,
    #[error("this binary is damaged, since its checksum does not match; copy or assemble it again")]
    Checksum,
    #[error("this binary is not valid: {0}; assemble it again")]
    Invalid(String),
}

impl Image {
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = postcard::to_stdvec(&(self.chip.to_toml(), &self.contents));
        let body = body.expect("the contents are plain data");
        let length = (body.len() as u64).to_le_bytes();
        let mut bytes = [MAGIC, &VERSION.to_le_bytes()[..], &length, &body].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Image, HwError> {
        let Ok(((description, contents), [])) =
            postcard::take_from_bytes::<(&str, Contents)>(body(bytes)?)
        else {
            return Err(HwError::Invalid("its contents cannot be decoded".into()));
        };
        let chip = Chip::from_toml(0, description)
            .map_err(|mut errors| HwError::Invalid(errors.swap_remove(0).message))?;
        let image = Image { chip, contents };
        image.validate().map_err(HwError::Invalid)?;
        Ok(image)
    }

    /// Checks all that the assembler would have, since a checksum is easy to repair.
    fn validate(&self) -> Result<(), String> {
        let Image { chip, contents } = self;
        require(contents.pes <= chip.pes, "it uses more PEs than its chip has")?;
        let (mut names, mut words) = (HashSet::new(), 0u64);
        for variable in &contents.variables {
            require(is_name(&variable.name), "a variable's name is malformed")?;
            require(names.insert(&variable.name), "two variables have one name")?;
            let (given, size) = (variable.data.len() as u64, variable.shape.words());
            require(given % 2 == 0 && given <= size, "a variable's data does not fit it")?;
            words = words.saturating_add(size);
        }
        require(words <= chip.sram_words().into(), "its variables do not fit the SRAM")?;
        require(
            contents.files.iter().all(|name| name.len() <= MAX_NAME),
            "a file name is too long",
        )?;
        require(chip.holds(&contents.listeners), "its listeners do not fit the spike bus")?;
        contents.code.iter().enumerate().try_for_each(|(position, slot)| {
            self.validate_slot(slot).map_err(|cause| format!("in instruction {position}, {cause}"))
        })
    }

    fn validate_slot(&self, slot: &Slot) -> Result<(), String> {
        let Image { chip, contents } = self;
        let instruction = Instruction::decode(slot.bits).ok_or("the bits mean nothing")?;
        instruction.op.fit(chip).map_err(|misfit| misfit.to_string())?;
        let mut relocates = false;
        for (operand, kind) in instruction.operands.iter().zip(instruction.op.info().operands) {
            operand.fit(chip).map_err(|misfit| misfit.to_string())?;
            if let Some(&constant) = operand.constant() {
                let allowed = kind.constants(chip, contents.code.len());
                require(allowed.contains(&constant.into()), "the constant is out of range")?;
                relocates = kind.relocates();
            }
        }
        let exists = |variable| relocates && (variable as usize) < contents.variables.len();
        require(slot.relocation.is_none_or(exists), "the relocation is wrong")?;
        require((slot.file as usize) < contents.files.len(), "the source file is missing")
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

/// What lies between a sound header and a matching checksum.
fn body(bytes: &[u8]) -> Result<&[u8], HwError> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(HwError::NotHw)?;
    let (version, rest) = rest.split_first_chunk().ok_or(HwError::Truncated)?;
    if *version != VERSION.to_le_bytes() {
        return Err(HwError::Version(u32::from_le_bytes(*version)));
    }
    let (length, rest) = rest.split_first_chunk().ok_or(HwError::Truncated)?;
    let (body, checksum) = rest.split_last_chunk::<4>().ok_or(HwError::Truncated)?;
    let expected = crc32fast::hash(&bytes[..bytes.len() - checksum.len()]);
    match (body.len() as u64).cmp(&u64::from_le_bytes(*length)) {
        std::cmp::Ordering::Less => Err(HwError::Truncated),
        std::cmp::Ordering::Greater => Err(HwError::TooLong),
        std::cmp::Ordering::Equal if *checksum != expected.to_le_bytes() => Err(HwError::Checksum),
        std::cmp::Ordering::Equal => Ok(body),
    }
}
