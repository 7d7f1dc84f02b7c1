//! Reads the Huffman codes and the plain bits of a scan (ITU-T T.81, annexes C and F).

const LONGEST_CODE: usize = 16;

/// The length of the code and its symbol, for each value of the next 16 bits that begins with a code.
pub(super) struct Table(Vec<[u8; 2]>);

impl Table {
    /// Takes the next table from the rest of a DHT segment.
    pub(super) fn take(rest: &mut &[u8]) -> Option<Self> {
        let mut entries = Vec::new();
        for (length, &count) in (1..).zip(rest.split_off(..LONGEST_CODE)?) {
            for &symbol in rest.split_off(..usize::from(count))? {
                let end = entries.len() + (1 << (LONGEST_CODE - usize::from(length)));
                entries.resize(end.min(1 << LONGEST_CODE), [length, symbol]);
            }
        }
        Some(Self(entries))
    }
}

/// The data of a scan up to the next marker, without stuffed bytes. Zeros are read beyond its end.
pub(super) struct Bits {
    bytes: Vec<u8>,
    position: usize,
}

impl Bits {
    /// Leaves `rest` at the marker.
    pub(super) fn take(rest: &mut &[u8]) -> Self {
        let mut bytes = Vec::new();
        loop {
            *rest = match *rest {
                [0xff, 0, after @ ..] => {
                    bytes.push(0xff);
                    after
                }
                [0xff, 0xff, ..] => &rest[1..],
                [] | [0xff, ..] => return Self { bytes, position: 0 },
                [byte, after @ ..] => {
                    bytes.push(*byte);
                    after
                }
            };
        }
    }

    pub(super) fn skip(&mut self, count: usize) {
        self.position += count;
    }

    /// Of at most 16 bits.
    pub(super) fn number(&mut self, count: usize) -> usize {
        let number = self.peek() >> (LONGEST_CODE - count);
        self.skip(count);
        number
    }

    pub(super) fn symbol(&mut self, table: &Table) -> Option<usize> {
        let &[length, symbol] = table.0.get(self.peek())?;
        self.skip(length.into());
        Some(symbol.into())
    }

    pub(super) fn is_overrun(&self) -> bool {
        self.position > 8 * self.bytes.len()
    }

    /// Whether the unread bytes are more than padding.
    pub(super) fn has_surplus(&self) -> bool {
        self.bytes.iter().skip(self.position.div_ceil(8)).any(|byte| !matches!(byte, 0 | 0xff))
    }

    fn peek(&self) -> usize {
        let byte = |nth| usize::from(self.bytes.get(self.position / 8 + nth).copied().unwrap_or(0));
        (byte(0) << 16 | byte(1) << 8 | byte(2)) >> (8 - self.position % 8) & 0xffff
    }
}
