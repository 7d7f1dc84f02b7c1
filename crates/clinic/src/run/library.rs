//! The layer's library: part of a release build, and a file beside a development build.

use std::borrow::Cow;
use std::io;

pub(crate) struct Library {
    /// Tells it from other builds of the layer. It is known without reading the library's megabytes.
    pub(crate) fingerprint: u64,
    #[cfg(not(embeds_layer))]
    path: std::path::PathBuf,
}

#[cfg(embeds_layer)]
impl Library {
    pub(crate) fn find() -> anyhow::Result<Self> {
        Ok(Self { fingerprint: env!("CLINIC_LAYER_FINGERPRINT").parse()? })
    }

    pub(crate) fn bytes(&self) -> io::Result<Cow<'static, [u8]>> {
        Ok(Cow::Borrowed(include_bytes!(env!("CLINIC_LAYER"))))
    }
}

#[cfg(not(embeds_layer))]
impl Library {
    /// The layer is a dependency of this package, so Cargo builds it along with this program. The copy in
    /// `deps` is preferred, since Cargo may leave an older one beside the program.
    pub(crate) fn find() -> anyhow::Result<Self> {
        use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
        use std::hash::{DefaultHasher, Hash, Hasher};

        use anyhow::Context;

        let name = &format!("{DLL_PREFIX}clinic_layer{DLL_SUFFIX}");
        let program = std::env::current_exe().context("cannot find this program's own file")?;
        let (built, beside) =
            (program.with_file_name("deps").join(name), program.with_file_name(name));
        let path = if built.exists() { built } else { beside };
        let found = std::fs::File::open(&path).and_then(|file| file.metadata());
        let found = found.with_context(|| {
            format!(
                "a development build needs its layer at {}; copy target/debug/deps/{name} there, or \
                 build with `--release` or `--features embed-layer`",
                path.display()
            )
        })?;
        let mut hasher = DefaultHasher::new();
        (&path, found.len(), found.modified()?).hash(&mut hasher);
        Ok(Self { fingerprint: hasher.finish(), path })
    }

    pub(crate) fn bytes(&self) -> io::Result<Cow<'static, [u8]>> {
        std::fs::read(&self.path).map(Cow::Owned)
    }
}
