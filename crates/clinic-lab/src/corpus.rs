//! Real OpenCL C from Debian's packages, kept in the user's cache, with the options that it is built with.

use std::path::{Path, PathBuf};
use std::process::Command;

use clinic_syntax::options::quote;
use walkdir::WalkDir;

use crate::tools;

#[derive(Clone)]
pub(crate) enum Corpus {
    Darktable,
    Pyopencl,
    Piglit,
    Hashcat,
    /// A file's options are on its `build_options:` line, if it has one.
    Folder(PathBuf),
}

#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) path: PathBuf,
    pub(crate) options: Vec<String>,
}

impl Case {
    pub(crate) fn option_string(&self) -> String {
        self.options.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
    }
}

const HASHCAT: &str = "-w -DKERNEL_STATIC -DINCLUDE_PATH=. -DXM2S(x)=#x -DM2S(x)=XM2S(x) -DLOCAL_MEM_TYPE=2 \
    -DVENDOR_ID=64 -DCUDA_ARCH=0 -DVECT_SIZE=1 -DDEVICE_TYPE=2 -DDGST_R0=0 -DDGST_R1=1 -DDGST_R2=2 -DDGST_R3=3 \
    -DDGST_ELEM=4 -DFIXED_LOCAL_SIZE=1 -DFIXED_LOCAL_SIZE_COMP=1 -DSCRYPT_N=1024 -DSCRYPT_R=1 -DSCRYPT_P=1 \
    -DSCRYPT_TMTO=1 -DSCRYPT_TMP_ELEM=8";

impl Corpus {
    /// The small ones first.
    pub(crate) const PACKAGED: [Self; 4] =
        [Self::Darktable, Self::Pyopencl, Self::Piglit, Self::Hashcat];

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Darktable => "darktable".to_owned(),
            Self::Pyopencl => "python3-pyopencl".to_owned(),
            Self::Piglit => "piglit".to_owned(),
            Self::Hashcat => "hashcat-data".to_owned(),
            Self::Folder(folder) => folder.display().to_string(),
        }
    }

    /// Downloads the package the first time.
    pub(crate) fn folder(&self) -> anyhow::Result<PathBuf> {
        if let Self::Folder(folder) = self {
            return Ok(folder.canonicalize()?);
        }
        let corpora = tools::cache()?.join("corpora");
        let folder = corpora.join(self.name());
        if !folder.is_dir() {
            std::fs::create_dir_all(&corpora)?;
            let scratch = tempfile::tempdir_in(&corpora)?;
            // All of piglit takes 2 GB.
            let parts = if matches!(self, Self::Piglit) {
                "'*tests/cl/*' '*/bin/cl-*' '*/libpiglitutil*'"
            } else {
                "'*.cl' '*.h'"
            };
            let script = format!(
                "apt-get download \"$1\" && mkdir files && dpkg --fsys-tarfile ./*.deb | tar -x -C files --wildcards {parts}"
            );
            tools::output(
                Command::new("sh").args(["-c", &script, "sh", &self.name()]).current_dir(&scratch),
            )?;
            std::fs::rename(scratch.path().join("files"), &folder)?;
        }
        Ok(folder)
    }

    pub(crate) fn cases(&self) -> anyhow::Result<Vec<Case>> {
        let mut cases = Vec::new();
        for entry in WalkDir::new(self.folder()?).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "cl")
                && let Some(options) = self.options(&path)
            {
                let beside = format!("-I{}", path.parent().unwrap_or(&path).display());
                cases.push(Case {
                    options: options
                        .split_whitespace()
                        .map(str::to_owned)
                        .chain([beside])
                        .collect(),
                    path,
                });
            }
        }
        Ok(cases)
    }

    /// `None` for a file that is only ever included.
    fn options(&self, path: &Path) -> Option<String> {
        let name = path.file_name()?.to_str()?;
        Some(match self {
            Self::Darktable => "-w -cl-fast-relaxed-math -DUNKNOWN=1".to_owned(),
            Self::Pyopencl if name.contains("complex") => {
                "-DPYOPENCL_DEFINE_CDOUBLE -include pyopencl-complex.h".to_owned()
            }
            Self::Pyopencl => String::new(),
            Self::Hashcat => {
                let mode: u32 = name.strip_prefix('m')?.get(..5)?.parse().unwrap_or(0);
                let (execution, attack) =
                    name.split_once("_a").map_or((10, "0"), |(_, rest)| (11, &rest[..1]));
                format!(
                    "{HASHCAT} -DKERN_TYPE={mode} -DATTACK_EXEC={execution} -DATTACK_KERN={attack} -DATTACK_MODE={attack}"
                )
            }
            Self::Piglit | Self::Folder(_) => {
                let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned();
                let line = text
                    .lines()
                    .find_map(|line| line.split_once("build_options:"))
                    .map_or("", |(_, options)| options);
                line.split(" #").next()?.to_owned()
            }
        })
    }
}
