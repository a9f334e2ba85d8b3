//! Asks the system for huge pages, which are quicker to touch for the first time and at random.

pub(super) const HUGE_PAGE: usize = 2 << 20;

#[cfg(target_os = "linux")]
pub(super) fn prefer_huge_pages(start: usize, bytes: usize) {
    const MADV_HUGEPAGE: i32 = 14;
    // SAFETY: this is libc's signature, with an address passed as the word that it is.
    unsafe extern "C" {
        fn madvise(start: usize, bytes: usize, advice: i32) -> i32;
    }
    let first = start.next_multiple_of(HUGE_PAGE);
    let pages = (start + bytes).saturating_sub(first) / HUGE_PAGE;
    if pages > 0 {
        // SAFETY: the pages are ours, and the advice, if it is taken, does not change what they hold.
        unsafe { madvise(first, pages * HUGE_PAGE, MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn prefer_huge_pages(_start: usize, _bytes: usize) {}
