//! What launch files mean, and how their mistakes are told. No driver is involved.

use clinic_launch::capture::{Destination, Outline, Packer, Record, Sources};
use clinic_launch::{Argument, Error, Expression, LaunchFile, Number, Plan, Tolerance, Variant};
use clinic_sema::Target;

const SOURCE: &str = "#define TILE (4 * 4)
typedef struct { char tag; float3 at; } Point;
kernel void scale(global const float *input, global Point *points, local int *scratch, uchar gain, Point origin) {}
kernel void blur(read_only image2d_t picture, sampler_t sampler) {}
kernel void one(global float *data) {}";

const SCALE: &str = r#"version = 1
source = "k.cl"
kernel = "scale"
global = [64]
[arguments]
input = { count = 6 }
points = { count = 2 }
scratch = { local = "TILE" }
gain = 3
origin = { tag = 1, at = [1, 2, 3] }
"#;

/// As NumPy writes it.
fn npy(dtype: &str, is_fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let dtype = if dtype.starts_with('[') { dtype.to_owned() } else { format!("'{dtype}'") };
    let header = format!("{{'descr': {dtype}, 'fortran_order': {is_fortran}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

struct Place(tempfile::TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        place.write("k.cl", SOURCE);
        place.write("five.raw", [0; 20]);
        place.write("odd.raw", [0; 7]);
        place.write("raw.npy", [0; 24]);
        place.write("doubles.npy", npy("<f8", "False", "(3,)", &[0; 24]));
        place.write("columns.npy", npy("<f4", "True", "(2, 3)", &[0; 24]));
        place.write("short.npy", npy("<f4", "False", "(6,)", &[0; 20]));
        place.write("big.npy", npy(">f4", "False", "(1, 1)", &1.5f32.to_be_bytes()));
        place.write("records.npy", npy("[('x', '<f8')]", "False", "(3,)", &[0; 24]));
        place.write("swapped.npy", npy("[('x', '>f4')]", "False", "(6,)", &[0; 24]));
        for name in ["table.CSV", "numbers.txt", "arrays.npz", "photo.png"] {
            place.write(name, "1.0\n2.0\n3.0\n4.0\n5.0\n6.0\n");
        }
        place
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn file(&self, text: &str) -> Result<LaunchFile, Error> {
        self.write("launch.toml", text);
        LaunchFile::read(&self.0.path().join("launch.toml"))
    }

    fn plan(&self, text: &str) -> Result<Plan, Error> {
        self.file(text)?.plan(&Variant::default(), &Target::default())
    }

    /// What a buffer of floats starts with.
    fn floats(&self, data: &str) -> Vec<f64> {
        let plan = self.plan(&one(data)).unwrap();
        plan.memories[0].initial().unwrap().numbers().into_iter().map(Number::as_float).collect()
    }
}

fn one(data: &str) -> String {
    format!("version = 1\nsource = 'k.cl'\nkernel = 'one'\nglobal = 1\narguments.data = {data}")
}

#[test]
fn each_mistake_is_named_at_its_line() {
    let place = Place::new();
    #[rustfmt::skip]
    let cases = [
        ("version = 1", "version = 3\nnovelty = 2026-01-01", 1, "has version 3, and this Clinic reads up to version 2"),
        ("version = 1", "", 1, "must state its version"),
        ("k.cl", "j.cl", 2, "cannot read"),
        ("\"scale\"", "scale", 3, "not valid TOML"),
        ("\"scale\"", "\"scael\"", 3, "did you mean `scale`?"),
        ("kernel = \"scale\"", "", 1, "the kernels are: scale, blur, one"),
        ("global", "globl", 4, "did you mean `global`?"),
        ("[64]", "[64]\nlocal = [8, 8]", 5, "as many dimensions as `global`, 1, not 2"),
        ("[64]", "\"TILE / (TILE - 16)\"", 4, "divides by zero"),
        ("[64]", "\"N\"\nconstants = { N = \"N + 1\" }", 5, "`N` is defined by itself"),
        ("[64]", "0", 4, "must be at least 1"),
        ("gain = 3", "", 5, "no argument is given for `uchar gain`"),
        ("input", "inptu", 6, "did you mean `input`?"),
        ("{ count = 6 }", "6", 6, "`__global const float *input` takes a buffer, not a number"),
        ("{ count = 6 }", "{ seed = 6 }", 6, "say how many `float`s it holds"),
        ("{ count = 6 }", "\"pionts\"", 6, "did you mean `points`?"),
        ("{ count = 6 }", "{ count = 6, seed = 1, fill = 2 }", 6, "both give the contents"),
        ("count = 6", "count = 6, file = \"five.raw\"", 6, "this gives 5 `float`s, but `input` has 6"),
        ("count = 6", "values = ['1 / 4 * 2']", 6, "expressions divide whole numbers"),
        ("count = 6", "count = 6, expect = [1, 2]", 6, "this gives 2 `float`s"),
        ("count = 6", "expect = \"big.npy\", save = \"big.npy\"", 6, "would overwrite"),
        ("count = 6", "count = 6, save = \"k.cl\"", 6, "would overwrite the kernel's source"),
        ("count = 6", "count = 6, save = \"launch.toml\"", 6, "would overwrite the launch file"),
        ("count = 6", "file = \"table.CSV\"", 6, "is a table in text, not raw data"),
        ("count = 6", "expect = \"numbers.txt\"", 6, "is numbers in text"),
        ("count = 6", "file = \"arrays.npz\"", 6, "is an archive of arrays"),
        ("count = 6", "file = \"records.npy\"", 6, "has records of float64"),
        ("count = 6", "file = \"swapped.npy\"", 6, "has big-endian records"),
        ("count = 6", "count = 6, fill = \"1 / TILE\"", 6, "`1 / TILE` is 0, since"),
        ("{ count = 6 }", "\"random\"", 6, "the names are: gain, origin, points, scratch"),
        ("[64]", "[64]\n[constants]\nlocal = 8", 6, "`local` has no effect in this table"),
        ("global", "[defines]\nglobal", 5, "`global` has no effect in this table"),
        ("gain = 3", "gain = 3\ntolerance = 0", 10, "`tolerance` has no effect in this table"),
        ("[arguments]", "", 6, "arguments go under [arguments]"),
        ("count = 6", "file = \"odd.raw\"", 6, "7 bytes, which do not make whole `float`s"),
        ("count = 6", "file = \"doubles.npy\"", 6, "holds float64, but the elements here are `float`"),
        ("count = 6", "file = \"columns.npy\"", 6, "Fortran order"),
        ("count = 6", "file = \"short.npy\"", 6, "its header says 24"),
        ("count = 6", "file = \"raw.npy\"", 6, "not in NumPy's format"),
        ("count = 6", "count = \"1 << 62\"", 6, "more than any memory holds"),
        ("count = 6", "buffer = \"input\"", 6, "no buffer or image is named `input`"),
        ("{ local = \"TILE\" }", "16", 8, "write it like `scratch = { local = 64 }`"),
        ("gain = 3", "gain = 256", 9, "does not fit `uchar`, which holds 0 to 255"),
        ("gain = 3", "gain = 1.5", 9, "takes a whole number"),
        ("gain = 3", "gain = { count = 1 }", 9, "uchar gain, Point origin)`"),
        ("tag = 1, ", "", 10, "the member `tag` of `Point` is missing"),
        ("[1, 2, 3]", "[1, 2, 3, 4]", 10, "`float3` takes 3 values, not 4"),
        ("3] }", "3] }\n[buffers]\nspare = { expect = [1] }", 12, "no launch uses `spare`"),
    ];
    place.plan(SCALE).unwrap();
    for (right, wrong, line, told) in cases {
        let error = place.plan(&SCALE.replacen(right, wrong, 1)).unwrap_err();
        assert!(error.to_string().contains(told), "{wrong}: {error}");
        assert_eq!(error.report().place.as_ref().unwrap().line, line, "{error}");
    }
}

#[test]
fn what_only_looks_like_a_mistake_is_taken() {
    let place = Place::new();
    place.write("words.txt", "some text to be hashed. ");
    for (usual, unusual) in [
        ("count = 6", "file = 'words.txt'"),
        ("count = 6", "file = 'photo.png', type = 'uchar'"),
        ("count = 6", "file = 'big.npy', save = 'big.npy'"),
        ("count = 6", "values = ['TILE / 2', '1e-3', '2.5f']"),
        ("[64]", "'offset'\nlocal = 'auto'\nconstants.offset = 8\ndefines.local = '__local'"),
    ] {
        place.plan(&SCALE.replacen(usual, unusual, 1)).unwrap();
    }
}

#[test]
fn an_array_must_have_the_shape_of_its_image() {
    let place = Place::new();
    place.write("gray.npy", npy("<f4", "False", "(2, 3)", &[0; 24]));
    place.write("rgb.npy", npy("<f4", "False", "(1, 2, 3)", &[0; 24]));
    let plan = |picture: &str| {
        let arguments = format!("{picture}\narguments.sampler = {{}}");
        place.plan(&one(&arguments).replace("'one'", "'blur'").replace("data", "picture"))
    };
    let gray = plan("{ file = 'gray.npy', width = 3, channels = 'cl_r' }").unwrap();
    assert_eq!(gray.memories[0].shape(), [2, 3]);
    for (picture, told) in [
        ("{ file = 'gray.npy', width = 2, height = 3 }", "has 2 rows of 3, not 3 rows of 2"),
        ("'rgb.npy'", "has 3 channels"),
        ("'photo.png'", "is an encoded picture"),
    ] {
        let error = plan(picture).unwrap_err().to_string();
        assert!(error.contains(told), "{error}");
    }
}

#[test]
fn a_variant_that_misunderstands_the_file_is_explained() {
    let place = Place::new();
    let file = place.file(SCALE).unwrap();
    let defines = vec![("gain".into(), "4".into())];
    for (variant, told) in [
        (Variant { defines, ..Variant::default() }, "`gain` is an argument"),
        (Variant { source: Some(file.path().into()), ..Variant::default() }, "is a launch file"),
    ] {
        let error = file.plan(&variant, &Target::default()).unwrap_err().to_string();
        assert!(error.contains(told), "{error}");
    }
}

#[test]
fn a_structure_has_the_devices_layout() {
    let arguments = Place::new().plan(SCALE).unwrap().steps.remove(0).arguments;
    let floats = [0.0f32, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 0.0].map(f32::to_le_bytes).concat();
    assert_eq!(arguments[4].1, Argument::Value([&[1], &floats[1..]].concat()));
    assert_eq!(arguments[2].1, Argument::Local(64));
}

#[test]
fn contents_are_what_the_manual_says() {
    let place = Place::new();
    assert_eq!(place.floats("{ count = 3, start = 1, step = -0.25 }"), [1.0, 0.75, 0.5]);
    assert_eq!(place.floats("'big.npy'"), [1.5]);
    assert_eq!(place.floats("{ type = 'short', bytes = 4, fill = -2 }"), [-2.0, -2.0]);
    // The first outputs of SplitMix64 for this seed.
    let outputs = [6457827717110365317u64, 3203168211198807973];
    let fractions = outputs.map(|bits| (bits >> 40) as f64 / f64::from(1 << 24));
    assert_eq!(place.floats("{ count = 2, seed = 1234567 }"), fractions);
    let mut dice = place.floats("{ type = 'char', count = 200, seed = 1, min = -1, max = 2 }");
    dice.sort_by(f64::total_cmp);
    dice.dedup();
    assert_eq!(dice, [-1.0, 0.0, 1.0, 2.0]);
}

#[test]
fn what_is_saved_as_npy_is_read_back() {
    let place = Place::new();
    let text = SCALE.replace("count = 2", "count = 2, seed = 1");
    let points = place.plan(&text).unwrap().memories[1].initial().unwrap();
    points.save(&place.0.path().join("points.npy"), &[2]).unwrap();
    let plan = place.plan(&SCALE.replace("{ count = 2 }", "'points.npy'")).unwrap();
    assert_eq!(plan.memories[1].initial().unwrap(), points);

    let mut other = points.clone();
    other.bytes[1] ^= 1;
    assert_eq!(other.difference(&points, Tolerance::EXACT), None, "padding counts");
    other.bytes[32 + 16 + 7] ^= 0x80;
    let first = other.difference(&points, Tolerance::default()).unwrap().first;
    assert_eq!((first.index, &*first.member), (1, ".at.y"));
}

#[test]
fn floats_agree_within_their_tolerance() {
    let place = Place::new();
    let differing = |tolerance: &str| {
        let values = "values = [nan, -0.0, 1.0000001, 1000.5, 1e-3, inf]";
        let text = one(&format!("{{ {values}, expect = [nan, 0, 1, 1000, 0, 3e38]{tolerance} }}"));
        let memory = place.plan(&text).unwrap().memories.remove(0);
        let expected = memory.expected().unwrap().unwrap();
        let difference = memory.initial().unwrap().difference(&expected, memory.tolerance).unwrap();
        assert_eq!(difference.worst.index, 5);
        (difference.count, difference.first.index)
    };
    assert_eq!(differing(", tolerance = 0"), (4, 2));
    assert_eq!(differing(""), (3, 3));
    assert_eq!(differing(", tolerance = { relative = 1e-3 }"), (2, 4));
    assert_eq!(differing(", tolerance = 0.01"), (1, 5));
}

#[test]
fn a_variant_keeps_the_baselines_inputs_and_has_its_own_macros() {
    let place = Place::new();
    place.write("wide.cl", "#define TILE 8\nkernel void one(global float4 *vectors) {}");
    let text = one("{ count = 8, seed = 1 }")
        .replace("global = 1", "global = 'TILE + A'\noptions = '-D A=1 -w'");
    let (file, target) = (place.file(&text).unwrap(), Target::default());
    let baseline = file.plan(&Variant::default(), &target).unwrap();
    let (source, defines) = (Some(place.0.path().join("wide.cl")), vec![("A".into(), "2".into())]);
    let wide = file
        .plan_like(&baseline, &Variant { source, defines, ..Variant::default() }, &target)
        .unwrap();
    assert!(wide.memories[0].starts_like(&baseline.memories[0]));
    assert_eq!([baseline.steps[0].global[0], wide.steps[0].global[0]], [17, 10]);
    assert_eq!(
        Vec::from_iter(wide.programs[0].units[0].options.split_whitespace()),
        ["-w", "-D", "A=2"]
    );
}

#[test]
fn expressions_follow_c() {
    let value = |text| Expression::parse(text)?.evaluate(&mut |name| (name == "N").then_some(10));
    assert_eq!(value("1 + 2 * 3 << 1 | N % 4 - -1"), Ok(15));
    assert_eq!(value("N - 4 - 3 == 3 && !(N < 0x0a) ? round_up(N, 8) : 1 / 0"), Ok(16));
    assert_eq!(value("0 && M || min(ceil_div(N, 3), 1_000) > 3"), Ok(1));
    for wrong in ["", "1 +", "(1", "1 2", "1.5", "f(1, 2)", "M", "1 << 200", &"(".repeat(100_000)] {
        assert!(value(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn no_damage_to_a_file_causes_a_panic() {
    const PIECES: [&str; 16] = [
        "[]",
        "{}",
        "-1",
        "1e300",
        "nan",
        "\"é\"",
        "\"null\"",
        "\"input\"",
        "\"big.npy\"",
        "true",
        "[[1], 2]",
        "\"bytes:\"",
        "\"1 << 63\"",
        "{ buffer = \"points\", offset = 1 }",
        "{ values = [] }",
        "0",
    ];
    let (place, mut random) = (Place::new(), fastrand::Rng::with_seed(1));
    let blur = one("0").replace("'one'", "'blur'").replace(
        "data = 0",
        "picture = { width = 1, height = 1, format = 'float', fill = 1 }\narguments.sampler = { filter = 'linear' }",
    );
    let mut refused = 0;
    for _ in 0..500 {
        let mut text = if random.bool() { SCALE.to_owned() } else { blur.clone() };
        let start = random.choice(Vec::from_iter(text.match_indices("= "))).unwrap().0 + 2;
        let ends: &[_] =
            if text[start..].starts_with(['{', '[']) { &['\n'] } else { &[',', '}', '\n'] };
        let end = text[start..].find(ends).map_or(text.len(), |length| start + length);
        text.replace_range(start..end, random.choice(PIECES).unwrap());
        refused += usize::from(place.plan(&text).is_err());
    }
    assert!((300..500).contains(&refused), "{refused}");
}

#[test]
fn a_capture_needs_no_option_that_names_a_path() {
    let place = Place::new();
    let headers = [("deep/forced.h", "typedef short Word;"), ("deep/program.cl", "#define N 3")];
    let source = "#include <program.cl>\nkernel void k(Word word, global char (*rows)[N]) {}";
    let options = "-I deep -include forced.h -cl-mad-enable";
    let sources = Sources::read(
        source.into(),
        options,
        clinic_syntax::Overlay::from_iter(headers),
        &Target::default(),
    )
    .unwrap();
    let arguments = vec![Argument::Value(vec![0xfe, 0xff]), Argument::Memory(0)];
    let record = Record {
        signature: sources.signature("k").unwrap().clone(),
        sources: sources.into(),
        device: "a\nversion = 2".to_owned(),
        shape: [vec![], vec![1], vec![]],
        arguments: arguments.clone(),
        memories: vec![Outline { size: 4, image: None, is_writable: true }],
    };
    let (to, packer) = (
        Destination { folder: place.0.path(), number: 7, is_packed: false },
        &mut Packer::default(),
    );
    assert!(record.begin(to, &[b"abcd"], 100, packer).unwrap().is_none());
    let entry = record.begin(to, &[b"abcd"], 1000, packer).unwrap().unwrap();
    assert!(entry.finish(&record, [&[b"abcd"], &[b"efgh"]], 0, packer).unwrap().is_some());

    let plan =
        place.plan(&std::fs::read_to_string(place.0.path().join("0007-k.toml")).unwrap()).unwrap();
    assert!(plan.steps[0].arguments.iter().map(|(_, argument)| argument).eq(&arguments));
    assert_eq!(plan.memories[0].expected().unwrap().unwrap().bytes, b"efgh");
    assert!(!plan.programs[0].units[0].options.contains("-include"));
}

#[test]
fn a_plan_knows_what_its_kernels_do_with_a_buffer() {
    let place = Place::new();
    let lead = "typedef struct { char tag; float3 at; float rgb[3]; } Point;
        float get(global Point *from) { return from->at.x; }
        global Point *next(global Point *from) { return from + 1; }";
    for (body, expected) in [
        ("", ""),
        ("data[sizeof data[0]].at.x = 1;", "written"),
        ("data->at.x += 1;", "written"),
        ("data->at.x *= 2;", "read written"),
        ("global Point *row, *copy = data + 1; row = copy; if (data) get(row++);", "read"),
        ("if (data->tag) return;", "read"),
        ("next(data)->tag = 1;", "written"),
        ("vload4(0, (global float *)data);", "read padding"),
        ("vstore4((float4)1, 0, data->rgb);", "written padding"),
        ("data->at = as_float3((float4)1);", "written padding"),
        ("data->at.hi = 1;", "written padding"),
        (
            "union { float4 all; float3 some; } u = {(float4)1}; data->at = u.some;",
            "written padding",
        ),
    ] {
        place.write("k.cl", format!("{lead} kernel void one(global Point *data) {{ {body} }}"));
        let memory = place.plan(&one("{ count = 2 }")).unwrap().memories.remove(0);
        let facts = [
            ("read", memory.is_read),
            ("written", memory.is_written),
            ("padding", memory.may_use_padding),
        ];
        let found = Vec::from_iter(facts.into_iter().filter(|it| it.1).map(|it| it.0));
        assert_eq!(found.join(" "), expected, "{body}");
    }
}
