//! The bytes of the layer: part of a release build, and a file beside a development build.

use std::borrow::Cow;

#[cfg(embeds_layer)]
pub(super) fn bytes() -> anyhow::Result<Cow<'static, [u8]>> {
    Ok(Cow::Borrowed(include_bytes!(env!("CLINIC_LAYER"))))
}

/// The layer is a dependency of this package, so Cargo has built it whenever it has built this
/// program. That one lies in `deps`, which comes first since Cargo may leave an older one above it.
#[cfg(not(embeds_layer))]
pub(super) fn bytes() -> anyhow::Result<Cow<'static, [u8]>> {
    use anyhow::Context;

    const NAME: &str = "libclinic_layer.so";
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let (built, beside) = (program.with_file_name("deps").join(NAME), program.with_file_name(NAME));
    let path = if built.exists() { built } else { beside };
    std::fs::read(&path).map(Cow::Owned).with_context(|| {
        format!(
            "a development build needs its layer at {}; copy target/debug/deps/{NAME} there, or \
             build with `--release` or `--features embed-layer`",
            path.display()
        )
    })
}
