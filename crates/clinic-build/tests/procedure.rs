//! The procedure, on a fake compiler whose rules each test states.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use clinic_build::{Build, Compiler, Device, Outcome, Product, Repaired, Request, Verdict, build};
use clinic_sema::target::Description;
use clinic_sema::{Target, analyse};
use clinic_syntax::{Disk, Options, Overlay, Source, Workspace};

struct Fake {
    id: usize,
    platform: &'static str,
    /// Options that stand for the macros which it predefines, and which no query tells.
    predefined: &'static str,
    /// It rejects a text or options that hold any of these.
    rejected: &'static [&'static str],
    answers_probes: bool,
    original: (String, String),
    /// Each text and its options, other than probes.
    given: Vec<(String, String)>,
    probes: Cell<usize>,
}

impl Fake {
    fn rejecting(rejected: &'static [&'static str]) -> Self {
        static IDS: AtomicUsize = AtomicUsize::new(0);
        Self {
            id: IDS.fetch_add(1, Ordering::Relaxed),
            platform: "Fake",
            predefined: "",
            rejected,
            answers_probes: true,
            original: Default::default(),
            given: Vec::new(),
            probes: Cell::new(0),
        }
    }

    fn build(&mut self, source: &str, options: &str) -> Build {
        self.build_as(Request { source: source.as_bytes(), options, ..Request::default() })
    }

    fn build_as(&mut self, request: Request) -> Build {
        let source = String::from_utf8(request.source.to_vec()).unwrap();
        self.original = (source, request.options.to_owned());
        build(self, &Request { name: "k.cl", ..request })
    }

    fn judge(&mut self, (source, options): (String, String)) -> Verdict {
        let fault = self.rejected.iter().find(|it| source.contains(*it) || options.contains(*it));
        self.given.push((source, options));
        fault.map_or_else(Verdict::default, |word| Verdict {
            status: -11,
            log: format!("error: no `{word}` here"),
            ..Verdict::default()
        })
    }
}

impl Compiler for Fake {
    fn devices(&self) -> Vec<Device> {
        let description = Description {
            platform: self.platform.to_owned(),
            name: "a fake".to_owned(),
            is_cpu: true,
            capabilities: ["cl_khr_fp64".to_owned()].into(),
            standards: Vec::new(),
            language: "OpenCL C 1.2".to_owned(),
            address_bits: 64,
            local_memory: 1 << 15,
            constant_memory: 1 << 16,
        };
        vec![Device { id: self.id, description }]
    }

    fn build_original(&mut self) -> Verdict {
        self.judge(self.original.clone())
    }

    fn build_repaired(&mut self, repaired: &Repaired) -> Verdict {
        self.judge((String::from_utf8(repaired.source()).unwrap(), repaired.options.clone()))
    }

    fn probe(&self, _: usize, source: &str, options: &str) -> Option<Vec<String>> {
        self.probes.set(self.probes.get() + 1);
        let (mut workspace, source) = (Workspace::new(Disk), Rc::new(Source::new("probe", source)));
        let options = Options::parse(&format!("{options} {}", self.predefined));
        let unit = analyse(&mut workspace, source, &options, &Target::default());
        let names =
            unit.tree.functions.iter().map(|it| workspace.symbols[it.name.symbol].to_owned());
        self.answers_probes.then(|| names.collect())
    }
}

fn kernel(value: &str) -> String {
    format!("kernel void k(global float *a) {{\n*a =\n{value}\n;\n}}")
}

/// The outcome, and the code of each report.
fn summary(build: &Build) -> String {
    let outcome = match build.outcome {
        Outcome::Unchanged => "unchanged",
        Outcome::Repaired(_) => "repaired",
        Outcome::Rejected(_) => "rejected",
        Outcome::Refused(_) => "refused",
        Outcome::Invalid(_) => "invalid",
    };
    build
        .reports()
        .iter()
        .fold(outcome.to_owned(), |text, report| format!("{text} {}", report.code))
}

#[test]
fn a_program_that_builds_costs_one_build_of_its_own_text() {
    let (mut fake, source) =
        (Fake::rejecting(&[]), kernel("#ifdef FAST\nsqrtf(*a)\n#else\n1\n#endif"));
    assert_eq!(summary(&fake.build(&source, "-D N=1")), "unchanged");
    assert_eq!(fake.given, [(source, "-D N=1".to_owned())]);
    assert_eq!(fake.probes.get(), 0);
}

#[test]
fn a_rejected_program_is_repaired() {
    let mut fake = Fake::rejecting(&["sqrtf"]);
    assert_eq!(summary(&fake.build(&kernel("sqrtf(*a)"), "")), "repaired c-math-name");
    assert_eq!(fake.given[1].0, kernel("sqrt(*a)"));
}

#[test]
fn the_repair_follows_the_compilers_own_macros() {
    let source = kernel("#if FAKE_VERSION > 6\nsqrtf(*a)\n#else\nabsent\n#endif");
    let mut late = Fake { predefined: "-D FAKE_VERSION=7", ..Fake::rejecting(&["sqrtf"]) };
    assert_eq!(summary(&late.build(&source, "")), "repaired c-math-name");
    let mut early = Fake { predefined: "-D FAKE_VERSION=6", ..Fake::rejecting(&["absent"]) };
    assert_eq!(summary(&early.build(&source, "")), "rejected build-failed undeclared");
}

#[test]
fn unknown_branches_get_no_repair() {
    let mut fake = Fake { answers_probes: false, ..Fake::rejecting(&["sqrtf"]) };
    let build = fake.build(&kernel("#ifndef FAST\nsqrtf(*a)\n#endif"), "");
    assert_eq!(summary(&build), "rejected build-failed c-math-name build-failed");
    assert_eq!(fake.given.len(), 1);
}

#[test]
fn a_text_that_would_build_and_be_wrong_never_reaches_the_compiler() {
    let mut fake = Fake::rejecting(&[]);
    assert_eq!(
        summary(&fake.build(&kernel("*a * (H)"), "-D H=1,500000")),
        "repaired decimal-comma"
    );
    assert_eq!(fake.given, [(kernel("*a * (H)"), "-D H=1.500000".to_owned())]);
}

#[test]
fn nor_is_it_used_if_its_repair_does_not_build() {
    let build = Fake::rejecting(&["1.5"]).build(&kernel("*a * (H)"), "-D H=1,500000");
    assert_eq!(summary(&build), "refused build-failed driver");
}

#[test]
fn a_number_with_several_readings_is_refused() {
    let mut fake = Fake::rejecting(&[]);
    let build = fake.build(&kernel("*a * (N)"), "-D N=10,000");
    assert_eq!(summary(&build), "refused build-failed decimal-comma");
    assert_eq!(fake.given, []);
}

#[test]
fn assembly_without_a_translation_is_refused_on_a_cpu_if_a_kernel_reaches_it() {
    let helper = r#"uint flip(uint a) { asm("v_movrels_b32 %0, %0" : "+v"(a)); return a; }"#;
    let build = |value| Fake::rejecting(&[]).build(&format!("{helper}\n{}", kernel(value)), "");
    assert_eq!(summary(&build("flip(1)")), "refused build-failed foreign-assembly");
    assert_eq!(summary(&build("1")), "unchanged");
}

#[test]
fn assembly_is_found_wherever_the_compiler_would_meet_it() {
    let statement = r#"__asm__("s_endpgm")"#;
    let guarded =
        format!("#if FAKE_VERSION > 6\n#define STOP {statement}\n#else\n#define STOP\n#endif\n");
    let build = |predefined, source: &str, options: &str| {
        let headers = Overlay::from_iter([("stop.h", guarded.clone())]);
        let source = format!("{source}\n{}", kernel("1; STOP"));
        let request = Request { source: source.as_bytes(), options, headers, ..Request::default() };
        summary(&Fake { predefined, ..Fake::rejecting(&[]) }.build_as(request))
    };
    let refused = "refused build-failed foreign-assembly";
    assert_eq!(build("-D FAKE_VERSION=7", "#include \"stop.h\"", ""), refused);
    assert_eq!(build("-D FAKE_VERSION=6", "#include \"stop.h\"", ""), "unchanged");
    assert_eq!(build("-D FAKE_VERSION=7", "", "-include stop.h"), refused);
    assert_eq!(build("", "#define STOP ASM(\"s_endpgm\")", "-DASM=__asm"), refused);
}

#[test]
fn a_program_without_assembly_is_not_examined_for_it() {
    // An examination would doubt `long long`.
    let source = format!("#include \"plasma.h\" // no asm\n{}", kernel("(long long)plasma"));
    let headers = Overlay::from_iter([("plasma.h", "#ifndef H\nconstant int plasma = 1;\n#endif")]);
    let mut fake = Fake::rejecting(&[]);
    let build = fake.build_as(Request { source: source.as_bytes(), headers, ..Request::default() });
    assert_eq!((&*summary(&build), fake.probes.get()), ("unchanged", 0));
}

#[test]
fn an_error_with_only_an_unsafe_repair_is_the_cause() {
    let source = "kernel void k(global ulong *a, int b) { *a = min(*a, b); }";
    let build = Fake::rejecting(&["min"]).build(source, "");
    assert_eq!(summary(&build), "rejected build-failed ambiguous-call");
}

#[test]
fn where_the_front_end_finds_nothing_the_log_explains() {
    let reports = Fake::rejecting(&["42"]).build(&kernel("42"), "").reports();
    assert_eq!(reports[0].message, "the program does not build for a fake (error -11)");
    assert_eq!(reports[1].message, "no `42` here");
}

#[test]
fn emulated_macros_are_withdrawn_if_their_branch_does_not_build() {
    let source = kernel("#ifdef cl_amd_media_ops\n1\n#else\n2\n#endif");
    let request = || Request {
        source: source.as_bytes(),
        emulated_macros: &["cl_amd_media_ops"],
        ..Request::default()
    };
    assert_eq!(summary(&Fake::rejecting(&[]).build_as(request())), "repaired emulation");
    let mut fake = Fake::rejecting(&["#define cl_amd"]);
    assert_eq!(summary(&fake.build_as(request())), "unchanged emulation driver");
}

#[test]
fn an_object_that_would_not_link_is_repaired_though_it_compiles() {
    let source = kernel("amd_bfe(7u, 1u, 2u)");
    let request =
        Request { source: source.as_bytes(), product: Product::Object, ..Request::default() };
    let mut fake = Fake { platform: "Intel(R) OpenCL", ..Fake::rejecting(&[]) };
    assert_eq!(summary(&fake.build_as(request)), "repaired amd-media-ops");
}

#[test]
fn a_driver_that_splits_quoted_paths_never_sees_one() {
    let mut fake = Fake { platform: "rusticl", ..Fake::rejecting(&[]) };
    assert_eq!(summary(&fake.build(&kernel("1"), "-I \"my headers\"")), "repaired path-with-space");
    assert!(fake.given.iter().all(|(_, options)| !options.contains("headers")));
}
