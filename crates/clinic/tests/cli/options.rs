//! Repairs of build options, and of names that the host knows.

use opencl3::kernel::Kernel;

use crate::harness::{application, assert_has, clinic, folder, headlines};
use crate::host::Host;

const SCALED: &str = "#define SCALE(x) ((x) * FACTOR)\nkernel void k(global uint *out) { out[get_global_id(0)] = SCALE(get_global_id(0)); }";
const TRIPLES: [u32; 8] = [0, 3, 6, 9, 12, 15, 18, 21];

#[test]
fn other_vendors_options_are_left_out_with_their_values() {
    let told = application(|| {
        let options =
            "-cl-nv-maxrregcount 32 -O5 -D FACTOR=3 -legacy -cl-no-subgroup-ifp -cl-mad-enable";
        assert_eq!(Host::new().results(SCALED, options), TRIPLES);
    });
    // The first alone knows `-cl-no-subgroup-ifp`, and the second `-O5`.
    let host = Host::new();
    let left_out = if host.is_intels_cpu_runtime() || host.is_rusticl() { 3 } else { 4 };
    assert_eq!(headlines(&told).len(), left_out, "{told}");
    assert_has(&told, "left out the option `-cl-nv-maxrregcount 32`");
}

#[test]
fn a_folder_with_spaces_is_read_with_or_without_quotes() {
    let files = folder(&[("my  kernels - old/factor.h", "#define FACTOR 3\n")]);
    let told = clinic(&["run"]).in_folder(&files).application(|| {
        for options in
            ["-I my  kernels - old -w", "-Imy  kernels - old", "-I \"my  kernels - old\""]
        {
            assert_eq!(
                Host::new().results(&format!("#include <factor.h>\n{SCALED}"), options),
                TRIPLES,
                "{options}"
            );
        }
    });
    assert_has(headlines(&told)[0], "note[path-with-space]");
}

#[test]
fn a_standard_is_raised_only_if_that_is_the_cure() {
    let told = application(|| {
        let source = format!("#define BITS(x) popcount(x)\n{SCALED}");
        assert_eq!(Host::new().results(&source, "-cl-std=CL1.2 -D FACTOR=BITS(7)+ctz(1)"), TRIPLES);
        assert_eq!(
            Host::new()
                .results(SCALED, "-cl-std=CL1.1 -D FACTOR=(floorf(__OPENCL_C_VERSION__-106.5f))"),
            TRIPLES
        );
    });
    let oldest = if Host::new().is_intels_cpu_runtime() { "2.0" } else { "3.0" };
    let raised = &format!(
        "note[standard-too-low]: Clinic built the program with `-cl-std=CL{oldest}`, which it needs"
    )[..];
    assert_eq!(
        headlines(&told),
        [raised, "note[c-math-name]: Clinic called `floor` in place of `floorf`"]
    );
}

#[test]
fn edits_serve_if_the_driver_refuses_a_later_standard() {
    let told = application(|| {
        let source = format!(
            "#if __OPENCL_C_VERSION__ > 120\n#error\n#endif\nconst uint three = 3;\n{SCALED}"
        );
        assert_eq!(Host::new().results(&source, "-cl-std=CL1.2 -D FACTOR=three"), TRIPLES);
    });
    assert_has(&told, "note[program-scope");
}

#[test]
fn kernels_keep_the_names_that_the_host_knows() {
    const KERNELS: &str = "#define KERNEL(name) kernel void name(global uint *out)
        KERNEL(step) { out[get_global_id(0)] = 3 * get_global_id(0); }
        KERNEL(rotate) { uint i = get_global_id(0); out[i] = rotate(i, 1u) + i; }
        kernel void half(global uint *out) { step(out); } KERNEL(main) { step(out); }";
    let assert_found = |source: &str| {
        let host = Host::new();
        let program = host.try_build(source, "");
        // Its compiler is too new to give a kernel the name of a keyword.
        if host.is_intels_cpu_runtime() && source.contains("half") {
            return assert_eq!(program.err(), Some(-11));
        }
        let program = program.unwrap();
        for name in
            ["step", "rotate", "half", "main"].into_iter().filter(|name| source.contains(name))
        {
            assert_eq!(
                host.results_of_kernel(&Kernel::create(&program, name).unwrap()),
                TRIPLES,
                "{name}"
            );
        }
    };
    // The first builds as it is, though not under these names everywhere.
    let sources = [KERNELS.rsplit_once('\n').unwrap().0, KERNELS];
    application(|| sources.into_iter().for_each(assert_found));
    for source in sources {
        let files = folder(&[("k.cl", source)]);
        assert_eq!(clinic(&["fix", "k.cl"]).in_folder(&files).outcome().status, Some(0));
        assert_found(&std::fs::read_to_string(files.path().join("k.cl")).unwrap());
    }
}

#[test]
fn long_long_is_narrowed_only_if_the_program_does_not_build() {
    let told = application(|| {
        let kernel = |value| {
            format!(
                "kernel void k(global uint *out) {{ int i = get_global_id(0); out[i] = {value}; }}"
            )
        };
        assert_eq!(Host::new().results(&kernel("sizeof(long long)"), ""), [16; 8]);
        assert_eq!(Host::new().results(&kernel("abs((long long)-3 * i)"), ""), TRIPLES);
    });
    assert_eq!(headlines(&told), ["note[long-long]: Clinic wrote `long` for `long long`"]);
}
