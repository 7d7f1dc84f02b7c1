//! What Clinic keeps between runs: private, safe when runs overlap, and not needed.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::compare::versions;
use crate::harness::{Clinic, assert_has, binary, clinic, folder};
use crate::host::{FROM_AMD, Host, NEEDS_AMD, device_choice};

fn mode(path: &Path) -> u32 {
    path.symlink_metadata().unwrap().permissions().mode() & 0o777
}

fn cache(mode: u32) -> TempDir {
    let cache = folder::<&str>(&[]);
    fs::set_permissions(&cache, Permissions::from_mode(mode)).unwrap();
    cache
}

/// Where a run puts the layer, which its program must find whole.
fn layer(cache: &Path) -> PathBuf {
    let script =
        r#"layer=${OPENCL_LAYERS%%:*}; grep -q clInitLayer "$layer" && printf %s "$layer""#;
    let run = clinic(&["run", "--", "sh", "-c", script]).env("XDG_RUNTIME_DIR", "");
    let outcome = run.env("XDG_CACHE_HOME", cache).without_drivers().outcome();
    assert_eq!(outcome.status, Some(0), "{outcome:#?}");
    outcome.stdout.into()
}

/// Not even root can write below `/dev/null`.
fn without_home(arguments: &[&str], temporary: &TempDir) -> Clinic {
    let mut command = clinic(arguments).env("HOME", "/dev/null").env("TMPDIR", temporary.path());
    for name in ["XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "POCL_CACHE_DIR"] {
        command.0.env_remove(name);
    }
    command
}

#[test]
fn first_runs_that_overlap_share_one_private_layer() {
    let cache = cache(0o755);
    let paths = std::thread::scope(|scope| {
        [(); 6].map(|()| scope.spawn(|| layer(cache.path()))).map(|run| run.join().unwrap())
    });
    let kept = cache.path().canonicalize().unwrap().join("clinic/layer");
    assert!(paths.iter().all(|path| path.parent() == Some(&kept)), "{paths:?}");
    assert_eq!(kept.read_dir().unwrap().count(), 1);
    assert_eq!((mode(&kept), mode(&paths[0])), (0o700, 0o600));
}

#[test]
fn a_layer_that_is_damaged_or_could_be_is_replaced() {
    let cache = cache(0o755);
    let (path, copy) = (layer(cache.path()), cache.path().join("copy"));
    let harms: [&dyn Fn() -> std::io::Result<()>; 3] = [
        &|| fs::write(&path, "damaged"),
        &|| fs::set_permissions(&path, Permissions::from_mode(0o666)),
        &|| fs::rename(&path, &copy).and_then(|()| symlink(&copy, &path)),
    ];
    for harm in harms {
        harm().unwrap();
        assert_eq!((&layer(cache.path()), mode(&path)), (&path, 0o600));
    }
}

/// A release build carries its layer, and a development build says what it lacks.
#[test]
fn a_program_that_is_moved_has_its_layer_or_asks_for_it() {
    let place = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (moved, library) = (place.path().join("clinic"), place.path().join("libclinic_layer.so"));
    // A file that this process has had open for writing may be busy in one that it has forked.
    assert!(Command::new("cp").arg(binary()).arg(&moved).status().unwrap().success());
    let run = || {
        let mut command = Command::new(&moved);
        command.args(["run", "--", "true"]);
        Clinic::around(command).without_drivers().outcome()
    };
    let alone = run();
    if alone.status != Some(0) {
        assert_has(&alone.stderr, "a development build needs its layer at");
        let cache = cache(0o755);
        fs::copy(layer(cache.path()), library).unwrap();
    }
    assert_has(&run().stderr, "warning[no-opencl]");
}

#[test]
fn a_cache_that_others_can_change_is_not_used() {
    let cache = cache(0o777);
    assert!(!layer(cache.path()).starts_with(cache.path().canonicalize().unwrap()));
}

#[test]
fn a_build_is_repaired_with_a_read_only_home() {
    let told = without_home(&["run"], &folder::<&str>(&[]))
        .application(|| assert_eq!(Host::new().results(NEEDS_AMD, ""), FROM_AMD));
    assert_has(&told, "Clinic supplied");
}

#[test]
fn a_read_only_home_hides_no_device() {
    let temporary = folder::<&str>(&[]);
    let listed = without_home(&["devices"], &temporary).outcome();
    let count = |list: &str| list.lines().count();
    assert_eq!(listed.status, Some(0), "{listed:#?}");
    assert_eq!(count(&listed.stdout), count(&clinic(&["devices"]).outcome().stdout));
    let left = temporary.path().read_dir().unwrap().map(|entry| mode(&entry.unwrap().path()));
    assert_eq!(Vec::from_iter(left), [0o700]);
}

#[test]
fn a_journal_is_private_and_has_a_place_without_a_home() {
    let (place, temporary) = (versions("[tune]\nWAY = [0]"), folder::<&str>(&[]));
    let state = place.path().join("state");
    let spare = temporary.path().join(format!("clinic-{}", rustix::process::geteuid().as_raw()));
    for (base, kept) in [(state.as_path(), state.join("clinic/journals")), ("".as_ref(), spare)] {
        let tune = ["tune", "k.toml", "--no-store", "--device", &device_choice()];
        let tune = without_home(&tune, &temporary).env("XDG_STATE_HOME", base);
        let outcome = tune.in_folder(&place).outcome();
        assert_eq!(outcome.status, Some(0), "{outcome:#?}");
        let mut files = kept.read_dir().unwrap().map(|entry| entry.unwrap().path());
        assert!(files.any(|file| file.extension().is_some_and(|end| end == "jsonl")));
        assert_eq!(mode(&kept), 0o700);
    }
}
