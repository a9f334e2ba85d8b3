//! A checked program, with Java's surface removed so that lowering it is mechanical.
//!
//! Names are resolved, generics erased, constants folded, and conversions written out. What Java
//! does implicitly is ordinary code here:
//!
//! | Source | Here |
//! | --- | --- |
//! | `new C(x)` | [`ExprKind::Allocate`], stores of the outer object and captures, a constructor call |
//! | field initialisers | a method that constructors call, or `Checker::initialiser` |
//! | a lambda or method reference | an object of a class made for it |
//! | `a[i] += x`, `i++`, a `switch` expression | an [`ExprKind::Sequence`] with temporaries |
//! | `+` on strings, boxing, for-each, enums, varargs | calls, loops and arrays |
//!
//! One thing is left implicit: a class is initialised, its parent first, before it is allocated,
//! one of its static fields is used, or one of its static methods is called.

mod code;
mod tables;
mod uses;

pub use code::*;
pub use tables::*;
pub use uses::Uses;
