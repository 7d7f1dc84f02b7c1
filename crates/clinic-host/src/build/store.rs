//! A cache on disk, for the recipes of binaries and what Clinic has worked out about programs.
//!
//! An entry is a file named by the BLAKE3 digest of its key. It is renamed into place and carries a checksum,
//! so processes need no lock, and a damaged or misplaced file is a miss. Entries are spread over sixteen
//! folders with a limit each, so a write lists only one folder, and evicts its least recently used entries.
//! Entries hold applications' sources, so only their owner can read them.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use clinic_os::files::Draft;
use clinic_os::folders::{self, Base};

use crate::Launcher;

/// Names the folder of the store, or with `off` limits it to one run.
const VARIABLE: &str = "CLINIC_BINARIES";
/// Part of every path. A change to what entries hold or mean takes the next number.
const VERSION: &str = "v1";

/// For each of the sixteen folders.
const LIMITS: Limits = Limits { bytes: 16 << 20, entries: 512 };

#[derive(Clone, Copy)]
struct Limits {
    bytes: u64,
    entries: usize,
}

pub(super) struct Store {
    /// Reads try every root. A write goes to the first that is writable.
    roots: Vec<PathBuf>,
    limits: Limits,
}

/// In hexadecimal.
pub(super) struct Key(String);

impl Key {
    /// Some binaries are text, which applications store with or without a final NUL.
    pub(super) fn of(binary: &[u8]) -> Self {
        let end = binary.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        Self::of_parts(&[&binary[..end]])
    }

    pub(super) fn of_parts(parts: &[&[u8]]) -> Self {
        Self(digest(parts))
    }

    fn path_in(&self, root: &Path) -> PathBuf {
        root.join(VERSION).join(&self.0[..1]).join(&self.0)
    }

    /// The first line of an entry.
    fn checksum(&self, value: &[u8]) -> String {
        digest(&[self.0.as_bytes(), value]) + "\n"
    }
}

impl Store {
    /// The run's own private folder serves where the home is read-only.
    pub(super) fn open(launcher: &Launcher) -> Self {
        let of_run = launcher.settings().socket.parent().filter(|folder| folder.is_dir());
        let lasting = match std::env::var_os(VARIABLE).map(PathBuf::from) {
            Some(named) if named.is_absolute() => Some(named),
            Some(named) if !named.as_os_str().is_empty() => None,
            _ => Base::Cache.path().map(|cache| cache.join("clinic/binaries")),
        };
        let roots = lasting.into_iter().chain(of_run.map(|folder| folder.join("binaries")));
        Self { roots: roots.collect(), limits: LIMITS }
    }

    /// The run's own folder comes first, since its entries are newer.
    pub(super) fn get(&self, key: &Key) -> Option<Vec<u8>> {
        self.roots.iter().rev().find_map(|root| read(key, &key.path_in(root)))
    }

    /// A failure is ignored, since it only causes a later miss.
    pub(super) fn put(&self, key: &Key, value: &[u8]) {
        // Most runs build what earlier ones have built, and a write must list its folder.
        if self.get(key).is_some_and(|known| known == value) {
            return;
        }
        let entry = [key.checksum(value).as_bytes(), value].concat();
        if entry.len() as u64 <= self.limits.bytes {
            self.roots.iter().find_map(|root| self.write(&key.path_in(root), &entry).ok());
        }
    }

    fn write(&self, path: &Path, entry: &[u8]) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        folders::make_private(folder)?;
        self.make_room(folder, entry.len() as u64);
        Draft::private(path, entry)?.replace()
    }

    /// Temporary files that killed processes have left are evicted like entries.
    fn make_room(&self, folder: &Path, needed: u64) {
        let files = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|file| {
            let found = file.metadata().ok()?;
            Some((found.modified().ok()?, found.len(), file.path()))
        });
        let mut files: Vec<_> = files.collect();
        files.sort_unstable();
        let mut bytes = needed;
        for (newer, (_, size, path)) in (1..).zip(files.into_iter().rev()) {
            bytes += size;
            if bytes > self.limits.bytes || newer >= self.limits.entries {
                _ = fs::remove_file(path);
            }
        }
    }
}

fn read(key: &Key, path: &Path) -> Option<Vec<u8>> {
    // An entry becomes code that runs, so one that another user could have written does not count.
    let (mut file, mut entry) = (folders::open_private(path)?, Vec::new());
    file.read_to_end(&mut entry).ok()?;
    let value = entry.split_off(entry.iter().position(|&byte| byte == b'\n')? + 1);
    (entry == key.checksum(&value).as_bytes()).then(|| {
        _ = file.set_modified(SystemTime::now());
        value
    })
}

fn digest(parts: &[&[u8]]) -> String {
    let mut state = blake3::Hasher::new();
    parts.iter().for_each(|part| _ = state.update(part));
    state.finalize().to_hex().to_string()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use clinic_os::folders::TempDir;

    use super::*;

    fn store(limits: Limits) -> (Store, TempDir) {
        let place = TempDir::new().unwrap();
        (Store { roots: vec![place.path().join("store")], limits }, place)
    }

    /// Keys whose entries share a folder.
    fn neighbours() -> impl Iterator<Item = Key> {
        (0u32..).map(|it| Key::of(it.to_string().as_bytes())).filter(|key| key.0.starts_with('0'))
    }

    #[test]
    fn a_key_is_the_digest_that_b3sum_gives() {
        let expected = "6437b3ac38465133ffb63b75273a8db548c558465d79db03fd359c6cd5bd9d85";
        assert_eq!([Key::of(b"abc").0, Key::of(b"abc\0").0], [expected; 2]);
    }

    #[test]
    fn an_entry_is_private_and_counts_only_whole_and_under_its_own_name() {
        let ((store, place), [key, other]) =
            (store(LIMITS), [b"one", b"two"].map(|it| Key::of(it)));
        store.put(&key, b"a\nvalue");
        assert_eq!((store.get(&key), store.get(&other)), (Some(b"a\nvalue".to_vec()), None));
        let path = key.path_in(&store.roots[0]);
        let made = path.ancestors().take_while(|&it| it != place.path());
        assert_eq!(made.filter(|it| folders::is_private(it)).count(), 4);

        let entry = fs::read(&path).unwrap();
        store.write(&other.path_in(&store.roots[0]), &entry).unwrap();
        fs::write(&path, &entry[..entry.len() - 1]).unwrap();
        assert_eq!((store.get(&key), store.get(&other)), (None, None));
    }

    #[test]
    fn the_entries_that_were_used_longest_ago_make_room() {
        for limits in [Limits { entries: 3, ..LIMITS }, Limits { bytes: 3500, ..LIMITS }] {
            let ((store, _place), keys) = (store(limits), Vec::from_iter(neighbours().take(4)));
            for (age, key) in (1..).zip(&keys[..3]) {
                store.put(key, &[7; 1000]);
                let written = SystemTime::UNIX_EPOCH + Duration::from_secs(age);
                fs::File::open(key.path_in(&store.roots[0]))
                    .unwrap()
                    .set_modified(written)
                    .unwrap();
            }
            store.get(&keys[0]).unwrap();
            store.put(&keys[3], &[7; 1000]);
            let kept = Vec::from_iter(keys.iter().map(|key| store.get(key).is_some()));
            assert_eq!(kept, [true, false, true, true]);
        }
    }

    #[test]
    fn a_value_that_exceeds_the_limit_is_not_kept_and_drops_no_other() {
        let (store, _place) = store(Limits { bytes: 1000, ..LIMITS });
        let keys = Vec::from_iter(neighbours().take(2));
        store.put(&keys[0], b"small");
        store.put(&keys[1], &[7; 1000]);
        assert_eq!((store.get(&keys[0]), store.get(&keys[1])), (Some(b"small".to_vec()), None));
    }

    #[test]
    fn a_root_that_cannot_be_written_gives_way_to_the_next() {
        let ((mut store, place), key) = (store(LIMITS), Key::of(b"one"));
        fs::write(place.path().join("file"), "").unwrap();
        store.roots.insert(0, place.path().join("file/store"));
        store.put(&key, b"value");
        assert_eq!(store.get(&key).unwrap(), b"value");
    }

    #[test]
    fn a_reader_among_writers_gets_one_whole_value() {
        let ((store, _place), key) = (store(LIMITS), &Key::of(b"one"));
        let store = &store;
        std::thread::scope(|scope| {
            for byte in 1..=4 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        store.put(key, &[byte; 20_000]);
                        let value = store.get(key).unwrap();
                        assert_eq!(value, [value[0]; 20_000]);
                    }
                });
            }
        });
    }
}
