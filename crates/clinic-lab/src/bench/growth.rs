//! Programs of any size, each of which grows in one respect.

type Program = fn(usize) -> String;

pub(super) const PROGRAMS: &[(&str, Program)] = &[
    ("branches", |size| {
        kernel(0, each(size, |i| format!("if (a[{i}] > n) x += {i}; else x -= 1;\n")))
    }),
    ("variables", |size| kernel(0, each(size, |i| format!("int v{i} = x + n; x = v{i} * 3;\n")))),
    ("variables set in branches", |size| {
        let set = each(size, |i| format!("if (n > {i}) v{i} = {i}; else v{i} = 1;\n"));
        kernel(0, declarations(size) + &set + &sum(size))
    }),
    ("cases", |size| {
        let cases = each(size, |i| format!("case {i}: v{i} = id; break;\n"));
        kernel(0, format!("{}switch (n) {{\n{cases}}}\n{}", declarations(size), sum(size)))
    }),
    ("loops", |size| {
        kernel(
            0,
            each(size, |i| format!("int v{i} = 0; for (int i = 0; i < 4; i++) v{i} += a[i];\n")),
        )
    }),
    ("helpers", |size| {
        let helpers = each(size, |i| format!("int h{i}(global int *a) {{ return a[{i}]; }}\n"));
        helpers + &kernel(0, each(size, |i| format!("x += h{i}(a);\n")))
    }),
    ("kernels", |size| {
        let kernels = each(size, |i| kernel(i, "x = own(a) + n;\n".to_owned()));
        format!("int own(global int *a) {{ return a[get_global_id(0)]; }}\n{kernels}")
    }),
    ("kernels with a race", |size| {
        let race = "local int t[64]; t[get_local_id(0)] = id;\nx = t[63 - get_local_id(0)];\n";
        each(size, |i| kernel(i, race.to_owned()))
    }),
    ("findings", |size| kernel(0, declarations(size) + &sum(size))),
    ("findings on one line", |size| kernel(0, declarations(size) + &sum(size)).replace('\n', " ")),
];

fn each(size: usize, part: impl Fn(usize) -> String) -> String {
    (0..size).map(part).collect()
}

fn kernel(number: usize, body: String) -> String {
    format!(
        "kernel void k{number}(global int *a, int n) {{\nint id = get_global_id(0), x = 0;\n{body}a[id] = x;\n}}\n"
    )
}

fn declarations(size: usize) -> String {
    each(size, |i| format!("int v{i};\n"))
}

fn sum(size: usize) -> String {
    each(size, |i| format!("x += v{i};\n"))
}
