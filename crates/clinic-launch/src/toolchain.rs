//! The source of predefined macros, which decide the `#if` branches and so the kernels' signatures.

use std::rc::Rc;

use clinic_sema::Target;
use clinic_syntax::{Options, Source};

pub trait Toolchain {
    /// The target under which the front end reads `source` as the device's compiler does.
    fn target_for(&self, source: &Rc<Source>, options: &Options) -> Target;
}

/// A target stands for a compiler that has no other macros than it lists.
impl Toolchain for Target {
    fn target_for(&self, _: &Rc<Source>, _: &Options) -> Target {
        self.clone()
    }
}
