//! Which built-in functions can make a NaN or an infinity from finite arguments.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finiteness {
    /// Finite arguments give a finite result. This is also said of conversions, where the types decide.
    Kept,
    /// A lane of the result may not be finite, and depends on that lane of the arguments.
    LostByLane,
    /// The same, but it depends on all lanes.
    LostAcrossLanes,
}

/// `half_`, `native_` and `fast_` functions are like their namesakes.
#[rustfmt::skip]
pub fn finiteness(name: &str) -> Finiteness {
    let stem = ["half_", "native_", "fast_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    match stem.unwrap_or(name) {
        "acos" | "acosh" | "acospi" | "asin" | "asinpi" | "atanh" | "cosh" | "degrees" | "divide"
        | "exp" | "exp10" | "exp2" | "expm1" | "fdim" | "fma" | "fmod" | "hypot" | "ldexp" | "lgamma"
        | "lgamma_r" | "log" | "log10" | "log1p" | "log2" | "logb" | "mad" | "mix" | "nextafter"
        | "pow" | "pown" | "powr" | "recip" | "remainder" | "remquo" | "rootn" | "rsqrt" | "sinh"
        | "smoothstep" | "sqrt" | "tan" | "tanpi" | "tgamma" => Finiteness::LostByLane,
        "cross" | "distance" | "dot" | "length" | "normalize" => Finiteness::LostAcrossLanes,
        _ => Finiteness::Kept,
    }
}
