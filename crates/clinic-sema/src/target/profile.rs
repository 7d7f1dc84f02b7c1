//! Targets as files: the built-in ones, and those saved from a device.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use clinic_syntax::Version;
use serde::{Deserialize, Serialize};

use super::{Compiler, Target};

const FORMAT_VERSION: u32 = 1;

/// Prefixes of the macros that differ between the releases of a compiler, or between its GPUs.
const OF_ONE_RELEASE: [&str; 5] =
    ["__clang_", "__VERSION__", "__OPENCL_VERSION__", "__AMDGCN_WAVEFRONT", "CL_DEVICE_"];

/// Each built-in profile, with substrings of the names of its platforms.
const BUILT_IN: [(&str, &[&str]); 9] = [
    (include_str!("nvidia.toml"), &["NVIDIA"]),
    (include_str!("amd.toml"), &["AMD"]),
    (include_str!("intel.toml"), &["Intel"]),
    (include_str!("intel-cpu.toml"), &["Intel"]),
    (include_str!("apple.toml"), &["Apple"]),
    (include_str!("adreno.toml"), &["QUALCOMM"]),
    (include_str!("mali.toml"), &["ARM Platform"]),
    (include_str!("mesa.toml"), &["rusticl", "Clover"]),
    (include_str!("pocl.toml"), &["Portable Computing Language"]),
];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
    version: u32,
    name: String,
    standards: Vec<String>,
    address_bits: u32,
    local_memory: u64,
    constant_memory: u64,
    capabilities: BTreeSet<String>,
    #[serde(default)]
    macros: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    operators: BTreeMap<String, i64>,
    #[serde(default)]
    compiler: Compiler,
}

/// What a device says of itself.
#[derive(Clone)]
pub struct Description {
    pub platform: String,
    pub name: String,
    pub is_cpu: bool,
    /// Its extensions, and its features of OpenCL C.
    pub capabilities: BTreeSet<String>,
    /// Each packed as a `cl_version`. A device from before OpenCL 3.0 lists none.
    pub standards: Vec<u32>,
    /// The answer to `CL_DEVICE_OPENCL_C_VERSION`.
    pub language: String,
    pub address_bits: u32,
    pub local_memory: u64,
    pub constant_memory: u64,
}

/// The targets that are built in.
pub fn known() -> &'static [Target] {
    static KNOWN: LazyLock<[Target; BUILT_IN.len()]> = LazyLock::new(|| {
        BUILT_IN
            .map(|(text, _)| Target::from_profile(text).expect("the built-in profiles are valid"))
    });
    &*KNOWN
}

impl Target {
    /// The error says what is wrong with the text.
    pub fn from_profile(text: &str) -> Result<Self, String> {
        // The version is checked first, since a later format may have other keys.
        let table = text.parse::<toml::Table>().map_err(|error| error.to_string())?;
        if let Some(version) = table.get("version").and_then(toml::Value::as_integer)
            && version != i64::from(FORMAT_VERSION)
        {
            return Err(format!(
                "it has format version {version}, and this release of Clinic reads version {FORMAT_VERSION}"
            ));
        }
        let profile: Profile = toml::from_str(text).map_err(|error| error.to_string())?;
        if !matches!(profile.address_bits, 32 | 64) {
            return Err("`address_bits` must be 32 or 64".to_owned());
        }
        // These become the text of `#define` lines.
        let is_name = |name: &&String| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        let added = profile.compiler.versions.values().flat_map(|exceptions| &exceptions.adds);
        profile.compiler.versions.keys().try_for_each(|name| version(name).map(drop))?;
        if let Some(name) = profile
            .capabilities
            .iter()
            .chain(profile.macros.keys())
            .chain(added)
            .find(|name| !is_name(name))
        {
            return Err(format!("`{name}` cannot be the name of a macro"));
        }
        if let Some((name, _)) =
            profile.macros.iter().find(|(_, value)| value.contains(['\n', '\r']))
        {
            return Err(format!("the value of `{name}` has more than one line"));
        }
        let standards: Result<BTreeSet<_>, _> =
            profile.standards.iter().map(|name| version(name)).collect();
        Ok(Self {
            name: Some(profile.name),
            standards: standards?.into_iter().collect(),
            local_memory: profile.local_memory,
            constant_memory: profile.constant_memory,
            macros: profile.macros.into_iter().map(|(name, value)| (name, Some(value))).collect(),
            operators: profile
                .operators
                .into_iter()
                .map(|(question, answer)| (question, answer.into()))
                .collect(),
            compiler: profile.compiler,
            ..Self::new(profile.capabilities, profile.address_bits)
        })
    }

    pub fn to_profile(&self) -> String {
        let macros =
            self.macros.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        let profile = Profile {
            version: FORMAT_VERSION,
            name: self.name.clone().unwrap_or_default(),
            standards: self.standards.iter().map(Version::to_string).collect(),
            address_bits: self.address_bits,
            local_memory: self.local_memory,
            constant_memory: self.constant_memory,
            capabilities: self.capabilities.clone(),
            macros: macros.collect(),
            operators: self
                .operators
                .iter()
                .map(|(question, &answer)| (question.clone(), answer as i64))
                .collect(),
            compiler: self.compiler.clone(),
        };
        toml::to_string_pretty(&profile).expect("a profile holds only strings and numbers")
    }

    /// A real device, with the compiler of the built-in target for its platform.
    pub fn of_device(device: Description) -> Self {
        let of_platform = BUILT_IN.iter().zip(known());
        let mut vendors = of_platform.filter(|((_, platforms), _)| {
            platforms.iter().any(|name| device.platform.contains(name))
        });
        // Intel has another compiler for its processors.
        let vendor = if device.is_cpu { vendors.next_back() } else { vendors.next() }
            .map(|(_, target)| target);
        let is_offered = |version: &Version| {
            let number = *version as u32;
            device.standards.iter().any(|packed| {
                (packed >> 22, packed >> 12 & 1023) == (number / 100, number / 10 % 10)
            }) || device
                .language
                .split(' ')
                .nth(2)
                .is_some_and(|latest| *version.to_string() <= *latest)
        };
        let standards: Vec<_> = Version::ALL.into_iter().filter(is_offered).collect();
        let mut compiler = vendor.map(|vendor| vendor.compiler.clone()).unwrap_or_default();
        compiler.default_standard.take_if(|version| !standards.contains(version));
        // A later release of the driver may have them.
        compiler.broken.retain(|name| !device.capabilities.contains(name));
        for exceptions in compiler.versions.values_mut() {
            exceptions.adds.retain(|name| device.capabilities.contains(name));
            // If the built-in target lacks a capability altogether, that was true only of the
            // device that was measured.
            exceptions.lacks.retain(|name| {
                vendor.is_some_and(|it| it.offers(name)) || !device.capabilities.contains(name)
            });
        }
        // The device's compiler may be of any release.
        let mut macros = vendor.map(|vendor| vendor.macros.clone()).unwrap_or_default();
        macros.retain(|name, _| {
            !OF_ONE_RELEASE.iter().any(|start| name.starts_with(start)) || name == "__clang__"
        });
        Self {
            name: Some(device.name),
            is_cpu: device.is_cpu,
            standards,
            local_memory: device.local_memory,
            constant_memory: device.constant_memory,
            macros,
            compiler,
            ..Self::new(device.capabilities, device.address_bits)
        }
    }
}

fn version(name: &str) -> Result<Version, String> {
    let found = Version::ALL.into_iter().find(|version| version.to_string() == name);
    found.ok_or_else(|| format!("`{name}` is not a version of OpenCL C"))
}

pub(super) mod optional_version {
    use clinic_syntax::Version;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(in crate::target) fn serialize<S: Serializer>(
        version: &Option<Version>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        version.map(|version| version.to_string()).serialize(out)
    }

    pub(in crate::target) fn deserialize<'a, D: Deserializer<'a>>(
        input: D,
    ) -> Result<Option<Version>, D::Error> {
        super::version(&String::deserialize(input)?).map(Some).map_err(serde::de::Error::custom)
    }
}
