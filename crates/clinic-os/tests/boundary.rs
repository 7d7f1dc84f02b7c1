//! No other crate calls the system directly. Tests may, to set a scene or to check a result.

use std::path::Path;

const DIRECT_CALLS: [&str; 7] =
    ["std::os::", "os::unix", "rustix", "libc::", "signal_hook", "libloading", "windows_sys"];

#[test]
fn only_this_crate_names_the_system() {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    let crates = own.parent().unwrap().read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = crates.filter(|it| it != own).flat_map(|it| walkdir::WalkDir::new(it.join("src")));
    let files = files.map(|entry| entry.unwrap().into_path());
    let sources =
        Vec::from_iter(files.filter(|path| path.extension().is_some_and(|it| it == "rs")));
    assert!(sources.iter().any(|path| path.ends_with("clinic/src/main.rs")));

    let mut offences = Vec::new();
    for path in sources {
        let text = std::fs::read_to_string(&path).unwrap();
        let named = DIRECT_CALLS.iter().filter(|name| text.contains(*name));
        offences.extend(named.map(|name| format!("{} names {name}", path.display())));
    }
    assert!(offences.is_empty(), "add what these need to clinic-os: {offences:#?}");
}
