//! AMD's media functions, written the slow and obvious way.

fn pairs(a: u32, b: u32) -> impl Iterator<Item = (u8, u8)> {
    a.to_le_bytes().into_iter().zip(b.to_le_bytes())
}

pub(crate) fn pack(values: [f32; 4]) -> u32 {
    u32::from_le_bytes(values.map(|value| value.round_ties_even() as u8))
}

pub(crate) fn unpack(a: u32, byte: usize) -> f32 {
    a.to_le_bytes()[byte].into()
}

pub(crate) fn bitalign(high: u32, low: u32, shift: u32) -> u32 {
    let bit = |index: u32| if index < 32 { low >> index & 1 } else { high >> (index - 32) & 1 };
    (0..32).map(|index| bit(index + shift % 32) << index).sum()
}

pub(crate) fn bytealign(high: u32, low: u32, shift: u32) -> u32 {
    bitalign(high, low, shift % 4 * 8)
}

pub(crate) fn lerp(a: u32, b: u32, c: u32) -> u32 {
    let [a, b, c] = [a, b, c].map(|word| word.to_le_bytes().map(u16::from));
    u32::from_le_bytes(std::array::from_fn(|byte| ((a[byte] + b[byte] + c[byte] % 2) / 2) as u8))
}

pub(crate) fn sad(a: u32, b: u32, c: u32) -> u32 {
    pairs(a, b).fold(c, |sum, (a, b)| sum.wrapping_add(a.abs_diff(b).into()))
}

pub(crate) fn sadhi(a: u32, b: u32, c: u32) -> u32 {
    c.wrapping_add(sad(a, b, 0) << 16)
}

pub(crate) fn sad4(a: [u32; 4], b: [u32; 4], c: u32) -> u32 {
    a.into_iter().zip(b).fold(c, |sum, (a, b)| sad(a, b, sum))
}

pub(crate) fn msad(a: u32, b: u32, c: u32) -> u32 {
    pairs(a, b)
        .filter(|&(_, b)| b != 0)
        .fold(c, |sum, (a, b)| sum.wrapping_add(a.abs_diff(b).into()))
}

/// `amd_qsad` with `sad`, and `amd_mqsad` with `msad`.
pub(crate) fn quad(sum: fn(u32, u32, u32) -> u32, a: u64, b: u32, c: u64) -> u64 {
    let window =
        |lane: usize| u32::from_le_bytes(a.to_le_bytes()[lane..lane + 4].try_into().unwrap());
    (0..4)
        .map(|lane| {
            u64::from(sum(window(lane), b, u32::from((c >> (16 * lane)) as u16)) as u16)
                << (16 * lane)
        })
        .sum()
}

pub(crate) fn sadw(a: u32, b: u32, c: u32) -> u32 {
    c.wrapping_add((a % 65536).abs_diff(b % 65536) + (a / 65536).abs_diff(b / 65536))
}

pub(crate) fn sadd(a: u32, b: u32, c: u32) -> u32 {
    c.wrapping_add(a.abs_diff(b))
}

pub(crate) fn bfm(width: u32, offset: u32) -> u32 {
    (offset % 32..32).take(width as usize % 32).map(|bit| 1 << bit).sum()
}

pub(crate) fn bfe(a: u32, offset: u32, width: u32) -> u32 {
    (a & bfm(width, offset)) >> (offset % 32)
}

pub(crate) fn signed_bfe(a: i32, offset: u32, width: u32) -> i32 {
    match (offset % 32, width % 32) {
        (_, 0) => 0,
        (offset, width) if offset + width < 32 => a << (32 - offset - width) >> (32 - width),
        (offset, _) => a >> offset,
    }
}

/// The minimum, the median and the maximum.
pub(crate) fn sorted<T: Ord>(mut values: [T; 3]) -> [T; 3] {
    values.sort();
    values
}

/// The same for floats. A NaN is passed over, and makes the median the minimum.
pub(crate) fn sorted_floats(values: [f32; 3]) -> [f32; 3] {
    let mut numbers: Vec<_> = values.into_iter().filter(|value| !value.is_nan()).collect();
    numbers.sort_by(f32::total_cmp);
    match numbers[..] {
        [least, middle, most] => [least, middle, most],
        [least, most] | [least @ most] => [least, least, most],
        _ => [f32::NAN; 3],
    }
}

#[test]
fn agrees_with_worked_examples() {
    assert_eq!(pack([1.5, 2.5, 300.0, -1.0]), 0x00ff_0202);
    assert_eq!(sad(1, 2, 0), 1);
    assert_eq!(sadd(0, u32::MAX, 0), u32::MAX);
    assert_eq!(sad4([0, 5, 0, 0], [0, 5, 0, 0], 0), 0);
    assert_eq!(bytealign(0x1122_3344, 0x5566_7788, 5), 0x4455_6677);
    assert_eq!(quad(sad, 0, 1, 0xffff), 0x0001_0001_0001_0000);
    assert_eq!(sorted_floats([f32::NAN, 1.0, 2.0])[1], 1.0);
    assert_eq!(bfe(0xdead_beef, 0, 32), 0);
    assert_eq!((signed_bfe(i32::MIN, 28, 8), signed_bfe(0xf0, 4, 4)), (-8, -1));
}
