//! Finds the comment that belongs to a declaration.

/// The comment above the line that declares the name at `offset`, or else the one that ends it.
pub fn of(text: &str, offset: usize) -> Option<String> {
    let (before, after) = text.split_at(offset);
    let (above, line) = before.rsplit_once('\n').unwrap_or(("", before));
    let (inline, line) = line.rsplit_once("*/").unwrap_or(("", line));
    // The comment is then the method's, the loop's or the class's.
    if line.contains(['(', '{']) {
        return None;
    }
    let mut lines =
        above.lines().rev().map(str::trim).skip_while(|it| is_annotation(it)).peekable();
    let mut comment = match lines.peek() {
        _ if !inline.is_empty() => block(inline.trim(), lines)?,
        Some(last) if last.ends_with("*/") => block(lines.next()?.strip_suffix("*/")?, lines)?,
        _ => lines.map_while(|line| line.strip_prefix("//")).collect(),
    };
    if comment.is_empty() {
        let (code, remark) = after.lines().next()?.split_once("//")?;
        comment.extend(code.trim_end().ends_with([';', ',', '{']).then_some(remark));
    }
    let lines = comment.iter().rev().map(|line| line.strip_prefix(' ').unwrap_or(line).trim_end());
    let comment = Vec::from_iter(lines).join("\n");
    Some(comment.trim().to_owned()).filter(|comment| !comment.is_empty())
}

fn is_annotation(line: &str) -> bool {
    line.starts_with('@') && !line.contains([';', '{'])
}

/// The lines of a `/* … */` that no code precedes, from its last upwards.
fn block<'a>(last: &'a str, above: impl Iterator<Item = &'a str>) -> Option<Vec<&'a str>> {
    let mut lines = Vec::new();
    for line in std::iter::once(last).chain(above) {
        let (code, inside) = line.split_once("/*").unzip();
        lines.push(inside.unwrap_or(line).trim_start_matches('*'));
        if let Some(code) = code {
            return code.trim_start_matches('\u{feff}').is_empty().then_some(lines);
        }
    }
    None
}
