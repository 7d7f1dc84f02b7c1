//! Loaders, folders and commands that are made of a few bytes. `clinic`'s own tests have real ones.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use clinic_loaders::{
    Environment, LoadFailure, Loader, Registration, Vendors, loaders_near, mirror,
};
use clinic_os::folders::TempDir;

const OLD: &str = "\0OCL_ICD_VENDORS\0/old/etc/OpenCL/vendors\0";

fn place(files: &[(&str, &str)]) -> TempDir {
    let place = TempDir::new().unwrap();
    for (name, text) in files {
        let path = place.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace('@', place.path().to_str().unwrap())).unwrap();
    }
    place
}

/// `@` stands for `place`.
fn environment(place: &TempDir, variables: &[(&str, &str)]) -> Environment {
    variables.iter().map(|(name, value)| (name, at(place, value))).collect()
}

fn at(place: &TempDir, text: &str) -> OsString {
    text.replace('@', place.path().to_str().unwrap()).into()
}

#[test]
fn a_loaders_strings_tell_what_it_reads() {
    let cuda = "\x01/etc/OpenCL/vendors/\0OCL_ICD_FILENAMES\0OCL_ICD_VENDORS\0";
    let place = place(&[
        ("old", OLD),
        ("cuda", cuda),
        ("new", &format!("{OLD}OPENCL_LAYERS\0")),
        ("other", ""),
    ]);
    let read = |name| Loader::read(&place.path().join(name));
    let old =
        Loader { layers: None, reads_filenames: false, folder: "/old/etc/OpenCL/vendors".into() };
    assert_eq!(read("new"), Some(Loader { layers: Some("OPENCL_LAYERS"), ..old.clone() }));
    assert_eq!(
        (read("old"), read("cuda"), read("other")),
        (Some(old), Some(Loader::default()), None)
    );
}

#[test]
fn the_variables_choose_drivers_as_they_do_for_ocl_icd() {
    let place = place(&[("own/a.icd", "own\n"), ("base/a.icd", "base"), ("base/a.txt", "no")]);
    let loader = Loader { folder: place.path().join("own"), ..Loader::default() };
    let (vendors, base) = (Vendors::VARIABLE, Vendors::BASE_VARIABLE);
    for (variables, expected) in [
        (&[(vendors, "")][..], &["own"][..]),
        (&[(base, "@/base")], &["base"]),
        (&[(base, "@/base"), (vendors, "@/own")], &["own"]),
        (&[(base, "@/base"), (vendors, "a.icd")], &["base"]),
        (&[(vendors, "@/base/a.icd")], &["base"]),
        (&[(vendors, "libnamed.so")], &["libnamed.so"]),
        (&[(vendors, "/absent/"), ("OCL_ICD_FILENAMES", "one:two")], &["one", "two"]),
    ] {
        assert_eq!(loader.drivers(&environment(&place, variables)), expected, "{variables:?}");
    }
}

#[test]
fn a_mirror_is_listed_in_the_order_given_and_is_mended() {
    let place = place(&[]);
    let names = ["z", "a", "m", "b", "y", "c", "x"];
    let registrations = names.map(|name| Registration::of(name.as_ref()));
    let listed = |folder: &Path| {
        let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
        String::from_iter(files.map(|file| fs::read_to_string(file).unwrap()))
    };
    let folder = mirror(&registrations, place.path()).unwrap();
    assert_eq!(listed(&folder), names.join("\n") + "\n");
    fs::write(folder.join("0.icd"), "damaged").unwrap();
    assert_eq!(mirror(&registrations, place.path()).unwrap(), folder);
    assert_eq!(listed(&folder), names.join("\n") + "\n");
    assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
}

#[test]
fn a_bundled_loader_is_found_by_whatever_leads_to_it() {
    let place = place(&[
        ("env/lib/python3.12/site-packages/filter.libs/libOpenCL-1234.so.1.0.0", OLD),
        ("env/bin/python3", ""),
        ("app/lib/libOpenCL.so.1", OLD),
        ("scripts/tool", "#!@/env/bin/python3\n"),
        ("scripts/run.sh", "cd /; . \"@/env/bin/python3\""),
        ("scripts/notes.txt", "@/env/bin/python3"),
        ("app/x/program", "\x7fELF\0libc.so.6\0$ORIGIN/../lib\0"),
    ]);
    let is_found = |command: &[&str], variables: &[(&str, &str)]| {
        let command = Vec::from_iter(command.iter().map(|word| at(&place, word)));
        let loaders = loaders_near(&command, &environment(&place, variables));
        loaders.iter().any(|loader| loader.folder.starts_with("/old"))
    };
    assert!(is_found(&["@/env/bin/python3", "script.py"], &[]));
    assert!(is_found(&["make"], &[("PATH", "/absent:@/env/bin")]));
    assert!(is_found(&["tool"], &[("PATH", "@/scripts")]));
    assert!(is_found(&["sh", "@/scripts/run.sh"], &[]));
    assert!(is_found(&["sh", "-c", "A=1 @/env/bin/python3 x.py"], &[]));
    assert!(is_found(&["@/app/x/program"], &[]));
    assert!(is_found(&["x"], &[("PYTHONPATH", "@/env/lib/python3.12/site-packages")]));
    assert!(is_found(&["x"], &[("ANY", "@/app/lib/libOpenCL.so.1")]));
    assert!(!is_found(&["cat", "@/scripts/notes.txt"], &[("ANY", "@/app/lib")]));
}

#[test]
fn an_outdated_library_is_traced_to_the_drivers_own_copy() {
    let place = place(&[("lib/libstdc++.so.6", ""), ("lib/cpu/libdriver.so", "")]);
    let library = PathBuf::from(at(&place, "@/lib/cpu/libdriver.so"));
    let reason =
        "/lib/libstdc++.so.6: version `CXXABI_1.3.15' not found (required by x)".to_owned();
    let outdated = LoadFailure { library: library.clone(), reason };
    let cure = at(&place, "LD_PRELOAD=@/lib/libstdc++.so.6");
    assert!(
        outdated.is_conflict() && outdated.report().help.unwrap().ends_with(cure.to_str().unwrap())
    );
    let reason =
        "libdriver.so: cannot open shared object file: No such file or directory".to_owned();
    assert!(!LoadFailure { library, reason }.is_conflict());
}
