//! Says where two results differ.

/// Quotes a little of each text, from around where they part.
pub fn first_difference(found: &str, expected: &str) -> String {
    const QUOTED: usize = 40;
    let pairs = found.chars().zip(expected.chars());
    let common = &found[..pairs.take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()];
    let line_start = common.rfind('\n').map_or(0, |at| at + 1);
    let start = line_start.max(common.floor_char_boundary(common.len().saturating_sub(QUOTED / 2)));
    let quote = |text: &str| match text[start..].lines().next() {
        Some(line) => format!("`{}`", line.chars().take(QUOTED).collect::<String>()),
        None => "nothing".to_owned(),
    };
    format!(
        "line {}, column {} of its output has {}, not {}",
        1 + common.matches('\n').count(),
        1 + common[line_start..].chars().count(),
        quote(found),
        quote(expected)
    )
}

/// The indices of the element at this position, counted row by row.
pub fn indices(mut position: usize, extents: &[u32]) -> Vec<u32> {
    let mut indices = extents.to_vec();
    for index in indices.iter_mut().rev() {
        let extent = *index as usize;
        (*index, position) = ((position % extent) as u32, position / extent);
    }
    indices
}
