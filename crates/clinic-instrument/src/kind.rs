//! What a record of the log is about.

/// A record's key is `site << KIND_BITS | kind`.
pub(crate) const KIND_BITS: u32 = 5;

macro_rules! kinds {
    ($($kind:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            $($kind,)*
        }

        impl Kind {
            /// Each with the name of its macro in the runtime, after `__CLINIC_`.
            pub(crate) const ALL: &[(Self, &str)] = &[$((Self::$kind, $name),)*];
        }
    };
}

kinds! {
    OutOfBounds = "OUT_OF_BOUNDS",
    Misaligned = "MISALIGNED",
    Race = "RACE",
    TooManyItems = "TOO_MANY_ITEMS",
    OutOfTurns = "OUT_OF_TURNS",
    LockStep = "LOCK_STEP",
    Divergent = "DIVERGENT",
    UnequalFences = "UNEQUAL_FENCES",
    NoSuchLane = "NO_SUCH_LANE",
    BeforeWait = "BEFORE_WAIT",
    MissingWait = "MISSING_WAIT",
    PartialWait = "PARTIAL_WAIT",
    UnequalCopy = "UNEQUAL_COPY",
    TooManyCopies = "TOO_MANY_COPIES",
    NotFinite = "NOT_FINITE",
    DivisionByZero = "DIVISION_BY_ZERO",
    Overflow = "OVERFLOW",
    Beyond24Bits = "BEYOND_24_BITS",
    OutOfRange = "OUT_OF_RANGE",
    Unwritten = "UNWRITTEN",
    Garbage = "GARBAGE",
    GarbageShared = "GARBAGE_SHARED",
}

impl Kind {
    /// Never 0, which is the key of a free record.
    pub(crate) fn number(self) -> u32 {
        self as u32 + 1
    }

    pub(crate) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Whether it is of an access that may have come before the write that it needs.
    pub(crate) fn is_about_order(self) -> bool {
        matches!(self, Self::Race | Self::BeforeWait)
    }

    pub(crate) fn with_number(number: usize) -> Option<Self> {
        Some(Self::ALL.get(number.checked_sub(1)?)?.0)
    }
}
