//! Arguments of another type, and memory that a kernel uses against its flags.

use std::hint::black_box;

use clinic_host::Action;
use clinic_host::model::Argument;
use opencl_sys::*;

use crate::program::{Program, at, handle, launch, value};

fn int(number: i32) -> Argument {
    value(number.to_ne_bytes())
}

fn float(number: f32) -> Argument {
    value(number.to_ne_bytes())
}

#[test]
fn a_number_is_suspect_only_if_its_use_and_all_its_values_say_so() {
    for (parameter, body, values, expected) in [
        ("int x", "*p *= x;", vec![float(2.0)], Some("the `float` 2.0")),
        ("uint x", "if (GID < x) *p = 1;", vec![int(0), float(1000.0)], Some("the `float` 1000.0")),
        ("int x", "*p = 0.5f * x;", vec![float(-0.3)], Some("the `float` -0.3")),
        ("long x", "*p += x;", vec![value(2.5f64.to_ne_bytes())], Some("the `double` 2.5")),
        ("float x", "*p = x;", vec![int(3)], Some("the `int` 3")),
        ("float x", "*p *= x;", vec![int(-7)], Some("the `int` -7")),
        ("float2 x", "*p = x.y;", vec![value((5u64 << 32).to_ne_bytes())], Some("the `int` 5")),
        ("int x", "int n = x, m; m = n; *p *= m;", vec![float(3.0)], Some("the `float` 3.0")),
        ("int x", "*p = twice(x);", vec![float(3.0)], Some("the `float` 3.0")),
        ("float x", "float y = x; *p = as_int(y);", vec![int(3)], None),
        ("int x", "*p = x;", vec![float(1.0)], None),
        ("int x", "*p = as_float(x) * 2 + x;", vec![float(1.0)], None),
        ("uint x", "*p = (*p & x) + x;", vec![float(1.0)], None),
        ("int x", "if (GID < x) *p = 1;", vec![int(1 << 30)], None),
        ("int x", "*p = (long)*p * x >> 31;", vec![int(1 << 30)], None),
        ("uint x", "*p = x * 69069;", vec![float(1.5), int(0x1234_5678), float(1.5)], None),
        ("float x", "*p = as_int(x);", vec![int(3)], None),
        ("float x", "*p = x;", vec![float(f32::NAN)], None),
        ("float x", "*p = x;", vec![int(-1)], None),
        ("float x", "*p *= x;", vec![float(f32::MIN_POSITIVE)], None),
        ("float x", "", vec![int(3)], None),
    ] {
        let program = Program::new();
        let source = format!(
            "int twice(int n); kernel void k({parameter}, global int *p) {{ {body} }}
             int twice(int n) {{ return 2 * n; }}"
        );
        let kernel = program.kernel_of(&source, &[]);
        values.into_iter().for_each(|value| program.set_argument(kernel, 0, value));
        let expected = expected.map(|words| format!("argument-type: looks like {words}"));
        println!("{parameter}: {body}");
        program.expect(expected.as_deref().as_slice());
    }
}

#[test]
fn a_handle_must_be_of_its_parameters_kind() {
    let program = Program::new();
    let (buffer, image) = (handle(program.buffer(4).unwrap()), handle(program.image(None)));
    let source = "kernel void k(ulong n, global int *p, read_only image2d_t picture) {}";
    program.kernel_of(source, &[value(12345u64.to_ne_bytes()), buffer.clone(), image.clone()]);
    program.expect(&[]);
    program.kernel_of(source, &[buffer.clone(), image, buffer]);
    program.expect(&[
        "argument-type: `ulong n` of `k` is the handle of a buffer",
        "argument-type: *p` of `k` is the handle of an image",
        "argument-type: picture` of `k` is the handle of a buffer",
    ]);
}

#[test]
fn a_kernel_is_held_to_the_flags_of_what_it_is_shown_to_touch() {
    for (flags, body, expected) in [
        (
            CL_MEM_READ_ONLY,
            "p[GID] = 1;",
            Some("access-flags: writes `p`, which was created with `CL_MEM_READ_ONLY`"),
        ),
        (CL_MEM_READ_ONLY, "if (GID == 63) atomic_inc(p);", Some("access-flags: writes `p`")),
        (CL_MEM_WRITE_ONLY, "p[GID] += 1;", Some("access-flags: reads `p`")),
        (CL_MEM_WRITE_ONLY, "p[GID] = q[GID];", None),
        (CL_MEM_WRITE_ONLY, "p[GID] = beta != 0 ? beta * p[GID] : 1;", None),
        (CL_MEM_READ_ONLY, "q[GID] = p[GID];", None),
        (CL_MEM_READ_ONLY, "p[GID] = undeclared;", Some("unchecked: keeps to the flags")),
        (CL_MEM_READ_ONLY, "if (GID == 64) p[0] = 1;", None),
        (CL_MEM_READ_ONLY, "if (q[GID]) p[0] = 1;", Some("access-flags: `k` may write `p`")),
        (
            CL_MEM_READ_ONLY,
            "if (q[0]) goto end; p[0] = 1; end:;",
            Some("unchecked: whether `k` writes `p`"),
        ),
    ] {
        let program = Program::new();
        let part = program.sub_buffer(program.memory(flags, 0, &[(CL_MEM_SIZE, 512)]), 128..384);
        let source =
            format!("kernel void k(global int *p, global int *q, float beta) {{ {body} }}");
        let arguments = [handle(part), handle(program.buffer(256).unwrap()), float(0.0)];
        program.run(program.queues()[0], launch(program.kernel_of(&source, &arguments), &[64]));
        println!("{body}");
        program.expect(expected.as_slice());
    }
}

#[test]
fn the_host_does_not_write_to_a_mapping_for_reading() {
    for (flags, change, is_fault) in
        [(CL_MAP_READ, 1, true), (CL_MAP_READ, 0, false), (CL_MAP_READ | CL_MAP_WRITE, 1, false)]
    {
        let program = Program::new();
        let ([queue, _], buffer) = (program.queues(), program.buffer(64).unwrap());
        let mut bytes = [0u8; 64];
        let address = bytes.as_mut_ptr().expose_provenance();
        program.block(queue, Action::Map { at: at(buffer, 0), size: [64, 1, 1], flags }, address);
        *black_box(&mut bytes[9]) += change;
        program.run(queue, Action::Unmap { memory: Some(buffer), address });
        program.expect(is_fault.then_some("access-flags: `CL_MAP_READ` alone").as_slice());
    }
}
