//! Launches that run without checks, since their sizes and arguments prove those needless.

use std::ptr::null;
use std::rc::Rc;

use clinic_analysis::ProgramView;
use clinic_analysis::footprint::{Budget, Grid, Input, Obligations};
use clinic_sema::types::Scalar;
use clinic_sema::{Target, analyse};
use clinic_syntax::{Options, Overlay, Source, Workspace};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR, ClMem};

use crate::host::Host;
use crate::random_accesses::{HEAD, statement};
use crate::sanitized::{MEMORY, pass, run, start};

const GUARDED: &str = "kernel void k(global uint *out, int count) {
    int i = get_global_id(0);
    if (i < count) out[i] = 1;
}";

fn launch(host: &Host, kernel: &Kernel, buffer: &Buffer<u32>, count: i32) {
    pass(kernel, buffer);
    // SAFETY: the parameter is an `int`.
    unsafe { kernel.set_arg(1, &count).unwrap() };
    start(&host.queue(), kernel, &[]).unwrap().wait().unwrap();
}

#[test]
fn a_proof_holds_only_for_its_own_arguments() {
    let outcome = run(MEMORY, || {
        let host = Host::new();
        let kernel =
            |options| Kernel::create(&host.try_build(GUARDED, options).unwrap(), "k").unwrap();
        let (proved, mixed) = (kernel("-D PROVED"), kernel(""));
        launch(&host, &proved, &host.words(5), 5);
        for (words, count) in [(5, 5), (5, 6), (5, 5), (4, 5), (8, 100)] {
            launch(&host, &mixed, &host.words(words), count);
        }
    });
    outcome.assert_summary([1, 2, 0]);
    assert_eq!(outcome.with_code("out-of-bounds")[0]["count"], 2);
    assert_eq!(outcome.with_code("summary")[0]["proved"], 1);
}

#[test]
fn memory_of_the_host_at_an_odd_address_is_left_to_the_checks() {
    let outcome = run(MEMORY, || {
        let (host, mut words) = (Host::new(), [0u32; 9]);
        let kernel = Kernel::create(&host.try_build(GUARDED, "").unwrap(), "k").unwrap();
        let odd = words.as_mut_ptr().wrapping_byte_add(1).cast();
        // SAFETY: the words outlast the buffer, and hold it.
        let buffer = unsafe { Buffer::create(&host.context, CL_MEM_USE_HOST_PTR, 8, odd).unwrap() };
        launch(&host, &kernel, &buffer, 0);
    });
    let summary = &outcome.with_code("summary")[0];
    assert_eq!([&summary["checked"], &summary["proved"]], [1, 0], "{}", outcome.stderr);
}

const ITEMS: usize = 24;
const GROUP: usize = 8;

fn program(statements: &[String]) -> String {
    let cases = (0..).zip(statements).map(|(which, it)| format!("if (which == {which}) {it}\n"));
    format!("{HEAD}\n{}}}", String::from_iter(cases))
}

/// For each pair of `n` and `u` with which the statement is proved, the fewest bytes that `p` needs.
fn tightest_launches(statement: &str) -> Vec<([i32; 2], u64)> {
    let source = Rc::new(Source::new("k.cl", program(&[statement.to_owned()])));
    let mut workspace = Workspace::new(Overlay::default());
    let unit = analyse(&mut workspace, source, &Options::parse(""), &Target::default());
    let obligations =
        Obligations::new(&ProgramView::new(&unit, &workspace.symbols)).expect(statement);
    let tightest = |[n, u]: [i32; 2]| {
        let holds = |size| {
            let memory = [size, 32].map(|size| Input::Memory { size, offset: 0, alignment: 64 });
            let numbers = [(0, Scalar::Int), (n, Scalar::Int), (u, Scalar::UInt)]
                .map(|(it, ty)| Input::Bytes(it.to_ne_bytes().into(), Some((ty, 1))));
            let grid = Grid::new(1, &[], &[ITEMS], Some(&[GROUP]));
            obligations.hold("k", grid, &[&memory[..], &numbers].concat(), &mut Budget(20_000))
        };
        // The size is proved, even where a budget has hidden a smaller one.
        let smaller =
            |size: u64, bit: u32| Some(size - (1 << bit)).filter(|&it| holds(it)).unwrap_or(size);
        holds(1 << 13).then(|| ([n, u], (0..13).rev().fold(1 << 13, smaller)))
    };
    [[0, 0], [5, 3], [20, 9], [-3, 1], [2, -1]].into_iter().filter_map(tightest).collect()
}

/// `CLINIC_FUZZ_SEED` gives other statements.
#[test]
fn the_checks_find_nothing_in_seeded_launches_with_the_least_memory_that_is_proved() {
    // The further kind keeps proofs out of the run.
    let outcome = run(&["--sanitize=memory,divergent-barrier", "--format=json"], || {
        let seed = std::env::var("CLINIC_FUZZ_SEED").map_or(1, |it| it.parse().unwrap());
        let mut random = fastrand::Rng::with_seed(seed);
        let candidates =
            (0..1000).map(|_| statement(&mut random)).map(|it| (tightest_launches(&it), it));
        let proved = candidates.filter(|(launches, _)| launches.iter().any(|&(_, size)| size > 1));
        let (launches, statements): (Vec<_>, Vec<_>) = proved.take(30).unzip();
        assert_eq!(statements.len(), 30);

        let (host, mut data) = (Host::new(), [0, 1, -1, 3, 7, 255, i32::MAX, i32::MIN]);
        let kernel =
            Kernel::create(&host.try_build(&program(&statements), "-w").unwrap(), "k").unwrap();
        let queue = host.queue();
        let copy_of = |size, bytes: *mut u8| {
            // SAFETY: the bytes are so many, and are copied before the call returns.
            unsafe {
                Buffer::<u8>::create(&host.context, CL_MEM_COPY_HOST_PTR, size, bytes.cast())
                    .unwrap()
            }
        };
        for (which, launches) in (0i32..).zip(launches) {
            for ([n, u], size) in launches {
                data.rotate_left(1);
                let out = copy_of(size as usize, vec![0; size as usize].as_mut_ptr());
                let buffers = [out, copy_of(32, data.as_mut_ptr().cast())];
                // SAFETY: the arguments have their parameters' types, and the sanitizer guards the buffers.
                unsafe {
                    (0..).zip(&buffers).for_each(|(at, it)| kernel.set_arg(at, &it.get()).unwrap());
                    (2..).zip([which, n, u]).for_each(|(at, it)| kernel.set_arg(at, &it).unwrap());
                    queue
                        .enqueue_nd_range_kernel(kernel.get(), 1, null(), &ITEMS, &GROUP, &[])
                        .unwrap();
                }
                queue.finish().unwrap();
            }
        }
    });
    outcome.assert_summary([0, 1, 0]);
    assert_eq!(outcome.with_code("summary")[0]["proved"], 0);
}
