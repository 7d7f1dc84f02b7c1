use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::sync::Once;

use clinic_kernels::cryptonight::{Hasher, SCRATCHPAD_BYTES, Target};

use crate::{assert_refused, context, device_name, run, run_on};

const OF_NOTHING: &str = "eb14e8a833fac6fe9a43b57b336789c46ffe93f2868452240720607b14387e11";
const OF_A_TEST: &str = "a084f01d1437a09c6985401b60d43554ae105802c5f5d8a9b3253649c0be6605";

/// Written out, so that the recorded digests depend on no crate's generator.
fn noise(length: usize) -> Vec<u8> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    let states = std::iter::successors(Some(length as u32), next);
    states.skip(1).take(length).map(|state| (state >> 24) as u8).collect()
}

/// Tests that start together would each have the driver compile the kernels.
fn build_once() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| drop(Hasher::new(&context()).unwrap().hash([""]).unwrap()));
}

/// The longest input spans two pieces of a transfer.
#[test]
fn digests_equal_moneros_for_every_final_hash_and_around_keccaks_block_size() {
    build_once();
    let lines = include_str!("cryptonight.txt").lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<Vec<_>> = lines.map(|line| line.split(' ').collect()).collect();
    assert_eq!(BTreeSet::from_iter(rows.iter().map(|row| row[1])).len(), 4);
    let inputs: Vec<_> = rows.iter().map(|row| noise(row[0].parse().unwrap())).collect();
    let expected: Vec<_> = rows.iter().map(|row| row[2]).collect();

    // Six at a time, so the inputs go round lanes of two sizes more than once.
    let mut hasher = Hasher::with_memory(&context(), 6 * SCRATCHPAD_BYTES as u64).unwrap();
    assert_eq!(hasher.batch(), [1, 1, 2, 2]);
    // This leaves work behind, and a lane that must grow.
    assert_eq!(hex::encode(hasher.digests(&inputs[..3]).next().unwrap().unwrap()), expected[0]);
    assert_eq!(Vec::from_iter(hasher.hash(&inputs).unwrap().iter().map(hex::encode)), expected);
    assert_eq!(hasher.digests(&inputs[..0]).count(), 0);
}

#[test]
fn the_standards_examples_come_as_hex_as_lines_and_as_files() {
    build_once();
    let (text, folder) = ("This is a test", tempfile::tempdir().unwrap());
    let file = folder.path().join("a test");
    std::fs::write(&file, text).unwrap();
    let lines = format!("\u{feff}\n0X{}\r\n", hex::encode_upper(text));
    for (arguments, input) in [
        (&["cryptonight", "--hex", "", "54:68 6973 20697320\n612074657374"][..], ""),
        (&["cryptonight", "--hex-lines", "-"], &lines),
        (&["cryptonight", "-", file.to_str().unwrap()], ""),
    ] {
        let outcome = run_on(device_name().as_deref(), arguments, input.as_bytes());
        let expected = (0, format!("{OF_NOTHING}\n{OF_A_TEST}\n"));
        assert_eq!((outcome.status, outcome.out), expected, "{}", outcome.err);
    }
}

#[test]
fn a_search_prints_the_nonces_that_meet_the_target_up_to_the_last_one() {
    build_once();
    // From the same source as cryptonight.txt.
    let expected = "\
        4294967288 eab5df3290173c4d61df5a412fdb725c1318a3a41b99b7a46a2c5765a354db19\n\
        4294967290 35bad4e45c179a4b400a21e306c84f611426ddcdc182aa7dd14e1f282121185b\n\
        4294967291 98df7eeefa8d1f1dc9e52261949650d095d0dedc91fcdfcb004144026e376046\n\
        4294967294 bb3186954a99065a560e40b9be0ae8c13426b8fcecd74547095694c55429f424\n\
        4294967295 77c06f271ce4f73ff1dda5a8a61dea29224f556888215acd09b36f0d0a5dfd1c\n";
    let (input, first) = (hex::encode(noise(76)), (u32::MAX - 7).to_string());
    let search = ["cryptonight", "--hex", &input, "--first-nonce", &first, "--nonces"];
    for (goal, count, accepted) in [("--target=7f", "8", 5), ("--difficulty=2", "2", 1)] {
        let outcome = run(&[&search[..], &[count, goal]].concat());
        let expected: String = expected.split_inclusive('\n').take(accepted).collect();
        assert_eq!((outcome.status, outcome.out), (0, expected), "{}", outcome.err);
    }
    assert_refused(&[&search[..], &["9", "--target=7f"]].concat(), "run past the last one");
}

#[test]
fn targets_are_little_endian_and_inclusive() {
    let of_difficulty = |difficulty| Target::from_difficulty(NonZeroU64::new(difficulty).unwrap());
    assert_eq!(of_difficulty(1).0, [0xff; 32]);
    assert_eq!(of_difficulty(3).0, [0x55; 32]);
    assert_eq!(of_difficulty(u64::MAX).0, std::array::from_fn(|byte| u8::from(byte % 8 == 0)));
    assert_eq!(Some(of_difficulty(512)), Target::from_last_bytes(&[0x7f, 0]));

    let (target, mut digest) = (of_difficulty(3), [0x55; 32]);
    assert!(target.accepts(&digest));
    digest[0] += 1;
    assert!(!target.accepts(&digest));
    digest[31] -= 1;
    assert!(target.accepts(&digest));
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    build_once();
    for (arguments, cause) in [
        ("--hex 00 0x1é", "input 2: character 4 is 'é', not a hex digit"),
        ("--hex abc", "input 1: an odd number of hex digits (3)"),
        ("--hex a:b", "input 1: character 2 follows an odd number of hex digits"),
        ("- -", "standard input can be read only once"),
        ("no-such-file", "cannot read no-such-file"),
        ("--hex 00 --memory 1", "too little device memory: a hash needs 2048 KiB"),
        ("--hex 00 --nonces 1 --difficulty 1", "needs at least 43 to hold a nonce"),
        ("--hex 00 11 --nonces 1 --difficulty 1", "a search takes one input, not 2"),
        ("--hex 00 --nonces 1 --target=", "a target has 1 to 32 bytes, not 0"),
        ("--hex 00 --nonces 1", "--target <HEX>|--difficulty <N>"),
        ("--hex 00 --target ff", "--nonces <COUNT>"),
        ("--hex 00 --first-nonce 1", "--nonces <COUNT>"),
    ] {
        let arguments: Vec<_> = ["cryptonight"].into_iter().chain(arguments.split(' ')).collect();
        assert_refused(&arguments, cause);
    }
}
