//! Repairs and recordings of programs that a host puts together from a project's files.

use std::fs;
use std::path::PathBuf;

use clinic_project::{BuiltProgram, Neighbours, Overrides, Recording, check_all, fix, gather};
use clinic_report::{Report, Safety};
use clinic_syntax::{Disk, Workspace};
use tempfile::TempDir;

struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        project.write("clinic.toml", "");
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// The findings and the remarks for a file or a folder.
    fn check(&self, name: &str) -> (Vec<Report>, Vec<String>) {
        let (inputs, _) = gather(&[self.path(name)], &Overrides::default()).unwrap();
        let (mut reports, mut remarks) = (Vec::new(), Vec::new());
        for outcome in check_all(&inputs, &Overrides::default(), None) {
            let outcome = outcome.unwrap();
            reports.extend(outcome.reports);
            remarks.extend(outcome.remark);
        }
        (reports, remarks)
    }

    /// Each finding as `FILE:LINE CODE`, in alphabetical order.
    fn findings(&self, name: &str) -> Vec<String> {
        let line = |report: &Report| {
            let place = report.place.as_ref().unwrap();
            let file = place.file.rsplit(['/', '\\']).next().unwrap();
            format!("{file}:{} {}", place.line, report.code)
        };
        let mut lines = Vec::from_iter(self.check(name).0.iter().map(line));
        lines.sort();
        lines
    }

    /// The new text of all the files that a fix would change.
    fn fixed(&self, allowed: Safety) -> String {
        let (inputs, _) = gather(&[self.path("")], &Overrides::default()).unwrap();
        let mut workspace = Workspace::new(Disk);
        let files = Vec::from_iter(inputs.iter().map(|it| (it, it.read(&workspace).unwrap())));
        let fixed = fix(&mut workspace, &mut Neighbours::default(), &files, allowed, &|_| true);
        fixed.unwrap().files.values().map(|file| file.text()).collect()
    }
}

const MIX: &str = "float mix(float x, float y, float z) { return x + y + z; }";
const MIXING: &str = "kernel void k(global float *a) { *a = mix(a[0], a[1], a[2]); }";
const POWER: &str = "kernel void k(global float *a) { *a = powf(*a, 0.5f); }";
const OWN_POWER: &str = "float powf(float x, float y) { return pow(fabs(x), y); }";
const PARENT: &str = "[[files]]\nmatch = 'f.cl'\nparent = ['common.cl']\n";

#[test]
fn a_repair_that_other_text_may_contradict_needs_unsafe() {
    let library = format!("{MIX} kernel void j() {{}}");
    let (host_library, user) = (format!("LIB = '{library}'"), format!("f(LIB, '{MIXING}')"));
    let (prefixed, string) = (format!("f(read() + '{POWER}')"), format!("s = '{POWER}'"));
    let projects: [&[(&str, &str)]; 9] = [
        &[("clinic.toml", PARENT), ("common.cl", &library), ("f.cl", MIXING)],
        &[("common.cl", MIX), ("f.cl", MIXING)],
        &[("lib.py", &host_library), ("app.py", &user)],
        &[("app.py", &prefixed)],
        &[("app.py", &string), ("common.cl", OWN_POWER)],
        &[("app.py", "s = 'kernel void k(global float *a) { float half = 1; *a = %s; }' % b")],
        &[(
            "app.py",
            "s = 'kernel void k(global int *a) { int *p = a;'\nif b: s += 'p = 0;'\ns += '*p = 1; }'",
        )],
        &[(
            "app.py",
            "s = '''\n% if b:\ntypedef float4 T;\n% else:\ntypedef double4 T;\n% endif\n\
             kernel void k(global T *a) { *a = *a * 0.1; }'''",
        )],
        &[(
            "m.c",
            "char *s = \"kernel void k(global int *a, local int *l) { int *p;\"\n\
             #if A\n\"p = a;\"\n#else\n\"p = l;\"\n#endif\n\"*p = 1; }\";",
        )],
    ];
    for files in projects {
        let project = Project::new(files);
        assert_eq!(project.fixed(Safety::Safe), "", "{files:?}");
        assert_ne!(project.fixed(Safety::Unsafe), "", "{files:?}");
        let (reports, _) = project.check("");
        assert!(reports.iter().all(|report| report.fix != Some(Safety::Safe)), "{files:?}");
    }
}

#[test]
fn a_fragment_keeps_calling_its_parents_function() {
    let common = format!("{OWN_POWER} kernel void j() {{}}");
    let project = Project::new(&[("clinic.toml", PARENT), ("common.cl", &common), ("f.cl", POWER)]);
    assert_eq!(project.fixed(Safety::Safe), "");
}

#[test]
fn a_helper_that_another_string_calls_keeps_its_address_spaces() {
    let helper = "void set(int *p) { *p = 1; }";
    let library = format!("LIB = '{helper} kernel void j(global int *a) {{ set(a); }}'");
    let user = "f(LIB + 'kernel void k() { int own; set(&own); }')";
    let fixed = Project::new(&[("lib.py", &library), ("app.py", user)]).fixed(Safety::Safe);
    assert!(fixed.contains(helper) && fixed.contains("set_global(a)"), "{fixed}");
}

#[test]
fn programs_that_stand_alone_are_repaired() {
    let own = format!("{MIX} {MIXING}");
    let strings = format!("a = '{own}'\nb = '{own} kernel void j() {{ int k; }}'");
    assert_eq!(Project::new(&[("a.py", &strings)]).fixed(Safety::Safe).matches("mix_").count(), 4);
    assert!(Project::new(&[("a.cl", &own), ("b.cl", MIXING)]).fixed(Safety::Safe).contains("mix_"));
    let template = "s = 'kernel void k(global float *a) { *a = sqrtf(*a); %s }' % b";
    assert!(Project::new(&[("a.py", template)]).fixed(Safety::Safe).contains("sqrt(*a)"));
}

#[test]
fn a_hidden_kernel_is_reported_beside_a_good_one() {
    let host =
        "char *a = \"kernel void j() {}\";\nchar *b = \"// one\"\n\"kernel void k() { x; }\";";
    assert_eq!(Project::new(&[("m.c", host)]).findings(""), ["m.c:3 not-checked"]);
}

#[test]
fn a_backup_that_a_crash_has_left_is_reported() {
    let project = Project::new(&[("ok.cl", ""), ("k.cl.clinic-old", "")]);
    for path in ["", "k.cl"] {
        let (_, troubles) = gather(&[project.path(path)], &Overrides::default()).unwrap();
        assert!(matches!(&troubles[..], [only] if only.to_string().contains("k.cl.clinic-old")));
    }
}

/// It is the only test that records, since a recording's project is that of the working folder.
#[test]
fn a_recording_follows_its_files_or_says_that_it_cannot() {
    let kernel = |name: &str, value: &str| {
        format!("kernel void {name}(global float *x) {{\n  x[0] = {value} * SCALE;\n}}\n")
    };
    let host = |first: &str, value: &str| {
        let [a, t] = [kernel("a", value), kernel("t", &format!("%f * {value}"))];
        format!("{first}\nA = '''\n{a}'''.strip()\nT = '''{t}''' % 1.5\n")
    };
    let crlf = |value| kernel("c", value).replace('\n', "\r\n");
    let project = Project::new(&[("app.py", &host("", "1")), ("c.cl", &crlf("1"))]);
    std::env::set_current_dir(project.path("")).unwrap();
    let record = |source: &str, folder: &str| {
        let built = BuiltProgram {
            source: source.into(),
            options: "-D SCALE=2".to_owned(),
            folder: project.path(""),
            headers: Vec::new(),
            is_linked: false,
        };
        let (text, recording) = Recording::of(built, &mut Neighbours::default()).unwrap();
        fs::create_dir_all(project.path(folder)).unwrap();
        recording.save(&text, &project.path(folder)).unwrap();
    };
    for source in [kernel("a", "1").trim(), &kernel("t", "1.500000 * 1"), &kernel("c", "1")] {
        record(source, "built");
    }
    assert_eq!(project.check("built"), (vec![], vec![]));

    project.write("app.py", &host("N = 'kernel void n(global float *x) { x[0] = 1; }'", "oops"));
    project.write("c.cl", &crlf("oops"));
    let mistakes = ["app.py:4 undeclared", "app.py:8 undeclared", "c.cl:2 undeclared"];
    assert_eq!(project.findings("built"), mistakes);
    assert_eq!(project.findings("app.py"), mistakes[..2]);

    project.write("app.py", &host("", "1").replace("void a", "void b").replace("%f", "%d"));
    fs::rename(project.path("c.cl"), project.path("d.cl")).unwrap();
    let codes = Vec::from_iter(project.check("built").0.into_iter().map(|report| report.code));
    assert_eq!(codes, ["not-checked"; 3]);

    record("kernel void computed(global int *all) { *all = 1; }", "other");
    assert!(project.check("other").1[0].contains("none of this recording"));
    std::env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
}
