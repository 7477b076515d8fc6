//! Hints to the processor, the kernel and the allocator. None changes what a program computes.
#![expect(unsafe_code)]

pub(crate) const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Starts loading the item at `index` after `start`. It need not exist.
#[inline(always)]
pub(crate) fn prefetch_at<T>(start: *const T, index: usize) {
    let target = start.wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of every x86-64 processor, and a prefetch of any address neither faults
    // nor writes.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(target.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = target;
}

/// Once glibc has freed a large block, it serves the next from the thread's own heap, and keeps up to
/// 64 MiB there. This makes it return each to the system, for the rest of the process.
pub(crate) fn disable_malloc_retention() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for threshold in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        // SAFETY: it takes no pointer, and sets its parameter under the allocator's lock.
        unsafe { libc::mallopt(threshold, 1 << 20) };
    }
}

/// Has glibc's allocator return the pages of all freed blocks to the operating system.
pub(crate) fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and touches only free blocks, under the allocator's locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// `Vec::with_capacity`, on [huge pages](advise_huge_pages).
pub(crate) fn allocate_with_huge_pages<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::with_capacity(capacity);
    advise_huge_pages(items.spare_capacity_mut());
    items
}

/// Requests huge pages for `memory`, which is about to be touched at random or all at once.
pub(crate) fn advise_huge_pages<T>(memory: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        let start = memory.as_mut_ptr().cast::<u8>();
        let alignment_offset = start.align_offset(HUGE_PAGE_BYTES);
        let len = size_of_val(memory).saturating_sub(alignment_offset) / HUGE_PAGE_BYTES
            * HUGE_PAGE_BYTES;
        if len > 0 {
            // SAFETY: the range lies inside `memory`, and this advice keeps its contents.
            let _ = unsafe {
                rustix::mm::madvise(
                    start.add(alignment_offset).cast(),
                    len,
                    rustix::mm::Advice::LinuxHugepage,
                )
            };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = memory;
}
