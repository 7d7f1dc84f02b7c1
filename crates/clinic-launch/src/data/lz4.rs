//! Data in LZ4's frame format, which the `lz4` command reads and writes too.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use lz4_flex::frame::{FrameDecoder, FrameEncoder, FrameInfo};

pub(crate) const ENDING: &str = ".lz4";

pub(crate) fn is_named(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(ENDING.as_bytes())
}

/// One frame, with its size and a checksum.
pub(crate) fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let info = FrameInfo::new().content_size(Some(bytes.len() as u64)).content_checksum(true);
    let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

/// The decompressed size of a file. If the frame's header lacks it, the file is decoded.
pub(crate) fn size(path: &Path) -> io::Result<u64> {
    const MAGIC: [u8; 4] = 0x184d_2204_u32.to_le_bytes();
    const HAS_SIZE: u8 = 1 << 3;
    let mut header = [0; 14];
    File::open(path)?.read_exact(&mut header)?;
    match header {
        [a, b, c, d, flags, _, size @ ..] if [a, b, c, d] == MAGIC && flags & HAS_SIZE != 0 => {
            Ok(u64::from_le_bytes(size))
        }
        _ => io::copy(&mut decoder(path)?, &mut io::sink()),
    }
}

/// Fills `bytes` with all that the file holds.
pub(crate) fn read(path: &Path, bytes: &mut [u8]) -> io::Result<()> {
    let mut decoder = decoder(path)?;
    decoder.read_exact(bytes)?;
    // The checksum is tested at the frame's end.
    match decoder.read(&mut [0])? {
        0 => Ok(()),
        _ => Err(io::Error::other("it holds more than its size says")),
    }
}

fn decoder(path: &Path) -> io::Result<impl Read> {
    Ok(FrameDecoder::new(BufReader::new(File::open(path)?)))
}
