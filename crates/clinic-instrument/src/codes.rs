//! What the sanitizer reports.

clinic_syntax::codes! {
    /// A kernel read or wrote outside the buffer, array or image that the pointer or index belongs
    /// to. The read gave zero, or the write was dropped.
    OUT_OF_BOUNDS = "out-of-bounds";
    /// A kernel used a pointer that is not aligned for its type, which ends the launch on NVIDIA's
    /// devices. The access was carried out byte by byte.
    MISALIGNED = "misaligned";
    /// Two work-items used the same local or global memory with no barrier between them, and at
    /// least one changed it. Two atomics, or two writes of one value, are no race.
    RACE = "race";
    /// Some work-items of a group reached a barrier and others did not.
    DIVERGENT_BARRIER = "divergent-barrier";
    /// A kernel ran without the sanitizer's checks, or without some of them. The report says why.
    UNCHECKED = "unchecked";
    /// A kernel was launched with its checks, but Clinic did not learn what they found. The launch
    /// failed, or its process crashed or ended before it did. Such a run does not exit 0.
    LOST_LOG = "lost-log";
}
