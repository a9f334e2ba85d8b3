//! Holds the manual to the product. The README in this folder has the marks that pages use.

mod blocks;
mod links;
mod page;
mod transcript;

/// Fails with all the faults at once, since a page is mended in one go.
#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<String> = faults.into_iter().collect();
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
