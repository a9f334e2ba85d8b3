//! The UbiChip's instruction table, chip description, assembler and binary format.
