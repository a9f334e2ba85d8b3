//! Advice to the system about pages.

pub(super) const HUGE_PAGE: usize = 2 << 20;
/// No system's small pages are larger.
const PAGE: usize = 64 << 10;

const MADV_DONTNEED: i32 = 4;
const MADV_HUGEPAGE: i32 = 14;

/// Huge pages are quicker to touch for the first time and at random.
pub(super) fn prefer_huge_pages(start: usize, bytes: usize) {
    // SAFETY: the advice, if it is taken, does not change what the pages hold.
    unsafe { advise(start, bytes, HUGE_PAGE, MADV_HUGEPAGE) }
}

/// Gives back the memory behind these bytes, some of which become zeros.
pub(crate) fn release_pages(bytes: &mut [u8]) {
    // SAFETY: the bytes are the caller's to change.
    unsafe { advise(bytes.as_mut_ptr().expose_provenance(), bytes.len(), PAGE, MADV_DONTNEED) }
}

/// # Safety
/// The advice may be taken for the whole pages among these bytes.
unsafe fn advise(start: usize, bytes: usize, page: usize, advice: i32) {
    // SAFETY: this is libc's signature, with an address passed as the word that it is.
    unsafe extern "C" {
        fn madvise(start: usize, bytes: usize, advice: i32) -> i32;
    }
    let first = start.next_multiple_of(page);
    let pages = (start + bytes).saturating_sub(first) / page;
    if cfg!(target_os = "linux") && pages > 0 {
        // SAFETY: as the caller promises.
        unsafe { madvise(first, pages * page, advice) };
    }
}
