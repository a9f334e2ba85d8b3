//! What a file declares and what it needs from others, by which an editor finds a program's files.

use std::collections::BTreeSet;

use crate::syntax::{Draft, TokenKind::*};

/// It is read from the tokens, so that a file with errors has one.
#[derive(Debug, Default)]
pub struct Outline {
    pub package: Vec<String>,
    /// Those at the top level.
    pub classes: BTreeSet<String>,
    /// The names that it uses, less those of its own classes and of its variables of primitive type.
    pub mentions: BTreeSet<String>,
    pub has_main: bool,
}

impl Outline {
    pub fn of(text: &str) -> Outline {
        let (mut outline, mut own, mut used) =
            (Outline::default(), BTreeSet::new(), BTreeSet::new());
        let (mut before, mut depth, mut in_package) = ((Semicolon, ""), 0, false);
        for (kind, word) in Draft::new(0, text).words() {
            match (before, kind) {
                (_, OpenBrace) => depth += 1,
                (_, CloseBrace) => depth -= 1,
                (_, Package | Semicolon) => in_package = kind == Package,
                (_, Name) if in_package => outline.package.push(word.to_owned()),
                ((Class | Interface | Enum, _) | (Name, "record"), Name) => {
                    outline.classes.extend((depth == 0).then(|| word.to_owned()));
                    own.insert(word);
                }
                ((Primitive(_), _), Name) => _ = own.insert(word),
                ((Void, _), Name) => outline.has_main |= word == "main",
                (_, Name) => _ = used.insert(word),
                _ => {}
            }
            before = (kind, word);
        }
        Outline { mentions: used.difference(&own).map(|&it| it.to_owned()).collect(), ..outline }
    }
}
