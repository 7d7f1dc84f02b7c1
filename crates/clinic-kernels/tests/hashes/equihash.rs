use std::sync::LazyLock;

use clinic_kernels::equihash::{Header, Invalid, NONCE_OFFSET, Solution, Solver, nonces, verify};

use crate::{assert_refused, context, run, run_on};

const ZEROS: Header = [0; _];

/// As the command prints them for the header of zeros.
static SOLUTIONS: LazyLock<Vec<Solution>> = LazyLock::new(|| {
    let outcome = run(&["equihash", "solve", "--header", &hex::encode(ZEROS)]);
    assert_eq!(outcome.status, 0, "{}", outcome.err);
    outcome.out.lines().map(decode).collect()
});

/// Tests that start together would each have the driver compile the kernels.
fn build_once() {
    LazyLock::force(&SOLUTIONS);
}

fn decode<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    hex::decode(text).unwrap().try_into().unwrap()
}

fn oracle_accepts(header: &Header, solution: &Solution) -> bool {
    let (input, nonce) = header.split_at(NONCE_OFFSET);
    equihash::is_valid_solution(200, 9, input, nonce, solution).is_ok()
}

/// Edits the 512 indices, as strings of bits.
fn edited(solution: &Solution, edit: impl FnOnce(&mut [[bool; 21]])) -> Solution {
    let mut bits: Vec<_> = (0..8 * 1344).map(|at| solution[at / 8] << (at % 8) >= 128).collect();
    edit(bits.as_chunks_mut().0);
    std::array::from_fn(|at| {
        bits[8 * at..][..8].iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit))
    })
}

#[test]
fn the_header_of_zeros_has_two_solutions() {
    assert!(SOLUTIONS.len() == 2 && SOLUTIONS[0] < SOLUTIONS[1]);
    assert!(SOLUTIONS.iter().all(|solution| oracle_accepts(&ZEROS, solution)));
}

#[test]
fn a_range_of_nonces_carries_into_the_next_byte() {
    build_once();
    let mut header: Header = std::array::from_fn(|at| (at * 151 + 7) as u8);
    header[NONCE_OFFSET] = 0xff;
    let outcome = run(&["equihash", "solve", "--nonces=2", "--header", &hex::encode(header)]);
    assert_eq!(outcome.status, 0, "{}", outcome.err);

    let mut starts = Vec::new();
    for (nonce, solution) in outcome.out.lines().map(|line| line.split_once(' ').unwrap()) {
        header[NONCE_OFFSET..].copy_from_slice(&decode::<32>(nonce));
        assert!(oracle_accepts(&header, &decode(solution)));
        starts.push(&nonce[..4]);
    }
    starts.dedup();
    assert_eq!(starts, ["ff52", "0053"]);
}

/// SILENTARMY's test data lists 196.
#[test]
#[ignore = "takes a minute on a CPU"]
fn the_first_hundred_nonces_have_196_solutions() {
    let (mut solver, mut count) = (Solver::new(&context()).unwrap(), 0);
    for solved in solver.solve_each(nonces(ZEROS).take(100)).map(Result::unwrap) {
        assert!(solved.solutions.is_sorted_by(|a, b| a < b));
        assert!(solved.solutions.iter().all(|solution| oracle_accepts(&solved.header, solution)));
        count += solved.solutions.len();
    }
    assert_eq!(count, 196);
}

#[test]
fn verify_names_the_condition_that_fails() {
    let [first, second] = [&SOLUTIONS[0], &SOLUTIONS[1]];
    let check = |edit: fn(&mut [[bool; 21]])| verify(&ZEROS, &edited(first, edit));
    assert_eq!(check(|_| ()), Ok(()));
    assert!(matches!(
        check(|all| all[9] = all[2]),
        Err(Invalid::Repeated { first: 2, second: 9, .. })
    ));
    assert_eq!(
        check(|all| all.swap(6, 7)),
        Err(Invalid::OutOfOrder { round: 1, left: 6, right: 7 })
    );
    assert_eq!(
        check(|all| all.rotate_left(256)),
        Err(Invalid::OutOfOrder { round: 9, left: 0, right: 256 })
    );
    assert_eq!(
        check(|all| all[511][20] ^= true),
        Err(Invalid::NoCollision { round: 1, positions: 510..=511 })
    );
    let spliced = std::array::from_fn(|at| if at < 672 { first[at] } else { second[at] });
    assert_eq!(
        verify(&ZEROS, &spliced),
        Err(Invalid::NoCollision { round: 9, positions: 0..=511 })
    );
    // Its sum is zero in nine digits of the ten.
    let near_miss = decode(include_str!("near_miss.hex").trim());
    assert_eq!(verify(&ZEROS, &near_miss), Err(Invalid::NonzeroSum));
    assert!(!oracle_accepts(&ZEROS, &near_miss));
}

#[test]
fn verify_agrees_with_the_oracle_on_exchanged_subtrees() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let size = 1 << random.usize(..9);
        let [a, b] = [(); 2].map(|()| random.usize(..512 / size) * size);
        let solution =
            edited(&SOLUTIONS[0], |all| (0..size).for_each(|at| all.swap(a + at, b + at)));
        assert_eq!(verify(&ZEROS, &solution).is_ok(), oracle_accepts(&ZEROS, &solution));
    }
}

#[test]
fn the_command_verifies_without_a_device() {
    let verdict = |header: Header, length: &str| {
        let (header, solution) =
            (hex::encode(header), length.to_owned() + &hex::encode(SOLUTIONS[0]));
        let arguments = ["equihash", "verify", "--header", &header, "--solution", &solution];
        let outcome = run_on(Some("no such device"), &arguments, b"");
        (outcome.status, outcome.out)
    };
    assert_eq!(verdict(ZEROS, ""), (0, "valid\n".to_owned()));
    assert_eq!(verdict(ZEROS, "fd4005"), verdict(ZEROS, ""));
    let (status, out) = verdict([1; _], "");
    assert!(status == 1 && out.starts_with("invalid: no collision in round 1"), "{out}");
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    build_once();
    let header = hex::encode(ZEROS);
    let solve =
        |more: &[&str], cause| assert_refused(&[&["equihash", "solve"], more].concat(), cause);
    solve(&["--header", &header[2..]], "the header has 139 bytes, but must have 140");
    solve(&["--header", "00zz"], "the header: character 3 is 'z', not a hex digit");
    solve(&["--header", &header, "--memory=100"], "too little device memory: a header needs");
    let verify = ["equihash", "verify", "--header", &header, "--solution", "0000"];
    assert_refused(&verify, "the solution has 2 bytes, but must have 1344");
}
