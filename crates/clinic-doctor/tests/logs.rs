//! Logs in the forms of several drivers, and the causes that they show.

use clinic_syntax::Source;

#[test]
fn each_log_gives_its_causes_and_not_their_effects() {
    for (log, expected) in [
        (
            "\t<kernel>:2:26: warning: unknown OpenCL extension 'cl_amd_media_ops' - ignoring\n\n\
             \t<kernel>:9:9: error: call to 'as_uint' is ambiguous\n\n\t  h = as_uint(amd_bytealign(a, b, 1u));\n\n\t      ^~~\n\
             \tcl_kernel.h:1:1: note: candidate function\n",
            "amd-media-ops",
        ),
        ("ptxas fatal   : Unresolved extern function 'amd_bfe'\nerror -42", "amd-media-ops"),
        ("options: \"-D N=4 -DGAIN=0,250000\"\r\nclBuildProgram failed: -11", "decimal-comma"),
        (
            "-D GAIN=2,5\n<kernel>:3:9: error: no matching function for call to 'exp'\n y = exp(GAIN);",
            "decimal-comma",
        ),
        // PoCL quotes no source.
        (
            "-D GAIN=0,250000\nerror: t.cl:2:13 <Spelling=<command line>:5:13>: expected identifier or '('\n\
             error: t.cl:3:10 <Spelling=renames.h:79:24>: no matching function for call to '_cl_exp'",
            "decimal-comma",
        ),
        (
            "-D GAIN=2,5\nerror: t.cl:2:13 <Spelling=<command line>:5:13>: expected ';' at end of declaration\n\
             error: t.cl:9:1: expected '}'",
            "decimal-comma driver",
        ),
        (
            "-D GAIN=0,250000\nk.cl:4:5: error: no matching function for call to 'exp'\ny = W(x);\n^~~~\n\
             k.cl:1:14: note: expanded from macro 'W'\n#define W(x) exp(x * GAIN)\n^~~",
            "decimal-comma",
        ),
        (
            "-D GAIN=0,250000\nk.cl:4:5: error: no matching function for call to 'dot'\ny = dot(x);\n^~~",
            "decimal-comma driver",
        ),
        (
            "k.cl:2:13: error: expected ';' at end of declaration\n\
             <command line>:1:13: note: expanded from here\n#define GAIN 0,25\n^",
            "decimal-comma",
        ),
        (
            "error: t.cl:2:17: pointer arguments to kernel functions must reside in '__global', '__constant' or '__local' address space",
            "kernel-signature",
        ),
        (
            "error: t.cl:2:9: scalar operand type has greater rank than the type of the vector element. ('int4' (vector of 4 'int' values) and 'float')",
            "mixed-vectors",
        ),
        ("-D TILE=16,8\n<kernel>:3:9: error: expected ';' after expression\n y = 1", "driver"),
        (
            "error: /c/tempfile_1.cl:4:9: use of undeclared identifier 'sqrtf'\nerror: /c/tempfile_1.cl:5:9: use of undeclared identifier 'TABLE'",
            "c-math-name undeclared",
        ),
        ("\"/tmp/OCL1.cl\", line 7: error: identifier \"uint32_t\" is undefined", "c-name"),
        (
            "1:4:12: error: initializing 'float *' with an expression of type '__global float *' changes address space of pointer",
            "missing-address-space",
        ),
        ("1:1:1: error: use of type 'double' requires cl_khr_fp64 support", "needs-fp64"),
        (
            "1:8:5: error: implicit declaration of function 'sub_group_reduce_add' is invalid in OpenCL",
            "sub-group-function",
        ),
        (
            "Error in processing command line: Don't understand command line argument \"-legacy\"!",
            "foreign-option",
        ),
        (
            "ptxas error   : Entry function 'k' uses too much shared data (0x19000 bytes, 0xc000 max)",
            "memory-limit",
        ),
        ("clFinish: error: -9999", "error-status"),
        (
            "pyopencl._cl.LogicError: clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR",
            "error-status",
        ),
        ("built on 2016-11-05 without errors", ""),
    ] {
        let causes = clinic_doctor::log::causes(&Source::new("log", log));
        assert_eq!(
            causes.iter().map(|cause| cause.code.as_str()).collect::<Vec<_>>().join(" "),
            expected,
            "{log}"
        );
        assert!(causes.iter().all(|cause| cause.help.is_some() && cause.place.is_some()));
    }
}

fn headlines(log: &str) -> Vec<String> {
    let causes = clinic_doctor::log::causes(&Source::new("log", log));
    let statuses = causes.into_iter().filter(|cause| cause.code == "error-status");
    statuses.map(|cause| cause.message.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn every_status_is_known_by_its_number_and_by_its_name() {
    for status in clinic_calls::statuses::STATUSES {
        let Some(name) = status.name else { continue };
        let expected = [format!("{name} ({})", status.value)];
        assert_eq!(headlines(&format!("OpenCL error {}", status.value)), expected);
        assert_eq!(headlines(&format!("Error: {name} in render.")), expected);
        assert_eq!(headlines(&format!("LogicError: clFoo failed: {}", &name[3..])), expected);
    }
}

#[test]
fn a_number_is_a_status_only_where_it_reads_as_one() {
    for (log, expected) in [
        ("clEnqueueNDRangeKernel(-54)", Some("CL_INVALID_WORK_GROUP_SIZE (-54)")),
        ("device -1: error -30 at frame 7", Some("CL_INVALID_VALUE (-30)")),
        ("Failed to create the kernel (-46), giving up", Some("CL_INVALID_KERNEL_NAME (-46)")),
        ("clBuildProgram returned 0xfffffff5", Some("CL_BUILD_PROGRAM_FAILURE (-11)")),
        ("OpenCL error: 4294967242", Some("CL_INVALID_WORK_GROUP_SIZE (-54)")),
        ("OpenCL API error: Invalid work group size", Some("CL_INVALID_WORK_GROUP_SIZE (-54)")),
        ("clSetKernelArg: InvalidArgSize.", Some("CL_INVALID_ARG_SIZE (-51)")),
        ("the setting failed: invalid value", None),
        ("Process finished with exit code -11", None),
        ("read failed, returned -1", None),
        ("the error fell by -5.5", None),
        ("error: the index -4 is before the array", None),
    ] {
        assert_eq!(headlines(log), Vec::from_iter(expected), "{log}");
    }
}
