//! The small files of a long capture, gathered in one file so that each does not take a block of the disk.
//!
//! A pack is a tar archive in which each member is an LZ4 frame of its own. So it can grow, a member
//! can be read alone, and a kill costs at most the member that was being written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use lz4_flex::frame::FrameDecoder;

use crate::data::lz4;

pub(crate) const ENDING: &str = ".tar.lz4";
const BLOCK: usize = 512;
/// More than any member that a capture packs.
const LARGEST_MEMBER: u64 = 16 << 20;

/// Where each member's frame begins.
type Index = BTreeMap<String, u64>;

/// The packs that have been read, each with its length at that time. Thousands of launches share one.
static INDICES: Mutex<BTreeMap<PathBuf, (u64, Arc<Index>)>> = Mutex::new(BTreeMap::new());

/// What is to be appended to a pack for a member.
pub(crate) fn frame(name: &str, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut header = tar::Header::new_ustar();
    header.set_path(name)?;
    header.set_size(bytes.len() as u64);
    header.set_mode(0o600);
    header.set_cksum();
    let mut member = [header.as_bytes(), bytes].concat();
    member.resize(member.len().next_multiple_of(BLOCK), 0);
    lz4::compress(&member)
}

pub fn is_named(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(ENDING.as_bytes())
}

/// The pack that `path` leads into, as if that were a folder.
pub(crate) fn holder(path: &Path) -> Option<&Path> {
    path.parent().filter(|parent| is_named(parent) && parent.is_file())
}

/// The launch files in a pack.
pub fn launches(pack: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(index(pack)?
        .keys()
        .filter(|name| name.ends_with(".toml"))
        .map(|name| pack.join(name))
        .collect())
}

/// A file that has a [`holder`].
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (pack, name) = holder(path).zip(path.file_name()).ok_or(ErrorKind::NotFound)?;
    member(pack, &name.to_string_lossy())?
        .ok_or_else(|| io::Error::other("the pack has no such file"))
}

/// The member of this name, in any pack of `folder`.
pub(crate) fn find(folder: &Path, name: &str) -> io::Result<Option<Vec<u8>>> {
    let has_it = |(pack, (_, index)): &(&PathBuf, &(u64, Arc<Index>))| {
        pack.parent() == Some(folder) && index.contains_key(name)
    };
    let known = INDICES
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .iter()
        .find(has_it)
        .map(|(pack, _)| pack.clone());
    if let Some(pack) = known {
        return member(&pack, name);
    }
    let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let packs = entries.map(|entry| folder.join(entry.file_name())).filter(|path| is_named(path));
    // An unreadable archive may have nothing to do with Clinic, so it is skipped.
    Ok(packs.into_iter().find_map(|pack| member(&pack, name).ok()?))
}

fn member(pack: &Path, name: &str) -> io::Result<Option<Vec<u8>>> {
    let Some(&start) = index(pack)?.get(name) else { return Ok(None) };
    let mut file = BufReader::new(File::open(pack)?);
    file.seek(SeekFrom::Start(start))?;
    next_member(&mut file).map(|(_, bytes)| Some(bytes))
}

fn next_member(file: &mut impl Read) -> io::Result<(String, Vec<u8>)> {
    let mut member = Vec::new();
    FrameDecoder::new(file).take(LARGEST_MEMBER).read_to_end(&mut member)?;
    let (header, rest) = member.split_at_checked(BLOCK).ok_or(ErrorKind::UnexpectedEof)?;
    let header = tar::Header::from_byte_slice(header);
    let bytes = rest.get(..header.size()? as usize).ok_or(ErrorKind::UnexpectedEof)?;
    Ok((String::from_utf8_lossy(&header.path_bytes()).into_owned(), bytes.to_vec()))
}

fn index(pack: &Path) -> io::Result<Arc<Index>> {
    let (length, mut indices) =
        (pack.metadata()?.len(), INDICES.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some((_, index)) = indices.get(pack).filter(|known| known.0 == length) {
        return Ok(index.clone());
    }
    let (mut file, mut index) = (BufReader::new(File::open(pack)?), Index::new());
    while !file.fill_buf()?.is_empty() {
        let start = file.stream_position()?;
        match next_member(&mut file) {
            Ok((name, _)) => _ = index.insert(name, start),
            // A kill has truncated the last member. Its launch still exists as a plain file.
            Err(error)
                if error.kind() == ErrorKind::UnexpectedEof && file.fill_buf()?.is_empty() =>
            {
                break;
            }
            Err(error) => {
                return Err(io::Error::other(format!(
                    "it is damaged after {start} bytes: {error}"
                )));
            }
        }
    }
    let index = Arc::new(index);
    indices.insert(pack.to_owned(), (length, index.clone()));
    Ok(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pack_that_is_cut_keeps_its_whole_members_and_damage_is_told() {
        let folder = tempfile::tempdir().unwrap();
        let frames =
            [frame("1-a.toml", b"one"), frame("data/x.bin", &[7; 3000]), frame("2-a.toml", b"two")]
                .map(Result::unwrap);
        let (whole, before_last) = (frames.concat(), frames[0].len() + frames[1].len());
        let write = |name: String, bytes: &[u8]| {
            let pack = folder.path().join(name + ENDING);
            std::fs::write(&pack, bytes).unwrap();
            pack
        };
        let pack = write("whole".into(), &whole);
        assert_eq!(read(&launches(&pack).unwrap()[1]).unwrap(), b"two");
        assert_eq!(find(folder.path(), "data/x.bin").unwrap().unwrap(), [7; 3000]);
        assert_eq!(find(folder.path(), "data/y.bin").unwrap(), None);
        for length in before_last..whole.len() {
            let found = launches(&write(length.to_string(), &whole[..length])).unwrap();
            let texts = Vec::from_iter(found.iter().map(|path| read(path).unwrap()));
            assert!(texts == [b"one"] || texts == [b"one", b"two"], "{length}");
        }
        let mut damaged = whole.clone();
        damaged[frames[0].len() + 30] ^= 1;
        assert!(launches(&write("damaged".into(), &damaged)).is_err());
    }
}
