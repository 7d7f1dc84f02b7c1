"""Compares the functions of sub-groups and work-groups, in all their types, with Intel's runtime.

usage: functions.py record FILE [SEED [TYPES]]    on Intel's CPU runtime, without Clinic
       functions.py compare FILE [PART PARTS]     on any device, under `clinic run`

The seed deals the calls out to programs, and gives each program a size of sub-groups and a shape
of groups. TYPES limits each function to so many of its types.
"""

import json
import math
import random
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pyopencl as cl

INTEGERS = [
    sign + name for name in ("char", "short", "int", "long") for sign in ("", "u")
]
FLOATS = {"half": "ushort", "float": "uint", "double": "ulong"}
NUMBERS = [*INTEGERS, *FLOATS]
NARROW, WIDE = INTEGERS[:4], [*INTEGERS[4:], "float", "double"]
VECTORS = ["char16", "uchar3", "short8", "ushort2", "int3", "uint4", "float8"]
PARTS = ["reduce", "scan_inclusive", "scan_exclusive"]
CONDITIONS = {"and": "x % 9 != 0", "or": "x % 9 == 0", "xor": "x % 3 == 0"}

WIDTHS = [8, 16, 32, 64]
# All but one end in a partial sub-group at some width, and one is larger than Clinic's scratch.
SHAPES = [(128,), (5,), (107,), (7, 6), (12, 3), (3, 5, 5), (2, 9, 2), (30, 10)]
GROUPS = 2
CALLS_IN_A_PROGRAM = 8


@dataclass(frozen=True)
class Call:
    """In `text`, `v` and `w` are values of `kind`. Its result counts only where it is `defined`."""

    text: str
    kind: str = "uint"
    result: str = ""
    defined: str = "true"


def each(
    text: str, kinds: list[str], result: str = "", defined: str = "true"
) -> list[Call]:
    return [Call(text, kind, result, defined) for kind in kinds]


def uniform_calls() -> Iterator[list[Call]]:
    """The calls of each function that all lanes must reach."""
    for part, operation in product(PARTS, ["add", "min", "max"]):
        yield each(f"sub_group_{part}_{operation}(v)", NUMBERS)
        yield each(f"intel_sub_group_{part}_{operation}(v)", NARROW)
        yield each(f"work_group_{part}_{operation}(v)", WIDE)
    for scope, vote in product(["sub", "work"], ["all(i != 17)", "any(i == 17)"]):
        yield [Call(f"{scope}_group_{vote} != 0")]
    yield each(
        "sub_group_broadcast(v, lanes / 2)", [*NUMBERS, *VECTORS, "half4", "long2"]
    )
    yield each("intel_sub_group_broadcast(v, lanes - 1)", [*NARROW, "uchar3", "short8"])
    yield each("sub_group_shuffle(v, x % lanes)", NUMBERS)
    yield each("sub_group_shuffle_xor(v, 5)", NUMBERS, defined="(lane ^ 5) < lanes")
    yield each("sub_group_shuffle_up(v, x % 4)", NUMBERS, defined="lane >= x % 4")
    yield each("sub_group_shuffle_down(v, 3)", NUMBERS, defined="lane + 3 < lanes")
    yield each("sub_group_rotate(v, 3)", NUMBERS, defined="(lane + 3) % WIDTH < lanes")
    yield each(
        "sub_group_clustered_rotate(v, 1, 4)", NUMBERS, defined="(lane | 3) < lanes"
    )
    kinds = [*NUMBERS, *VECTORS]
    yield each("intel_sub_group_shuffle(v, x % lanes)", kinds)
    yield each(
        "intel_sub_group_shuffle_xor(v, x % 4)", kinds, defined="(lane | 3) < lanes"
    )
    yield each(
        "intel_sub_group_shuffle_down(v, w, 3)", kinds, "", "(lane + 3) % WIDTH < lanes"
    )
    yield each(
        "intel_sub_group_shuffle_up(v, w, 2)", kinds, "", "(lane - 2) % WIDTH < lanes"
    )
    for name in [
        "sub_group_id",
        "sub_group_local_id",
        "sub_group_size",
        "max_sub_group_size",
    ]:
        yield [Call(f"get_{name}()")]
    for name in ["num_sub_groups", "enqueued_num_sub_groups", "local_linear_id"]:
        yield [Call(f"get_{name}()")]
    for relation in ["eq", "ge", "gt", "le", "lt"]:
        yield [Call(f"get_sub_group_{relation}_mask()", result="uint4")]
    yield [Call("sub_group_inverse_ballot((uint4)(0xf0ab3a68, 1, 2, 3)) != 0")]
    yield [Call("sub_group_ballot_bit_extract(v, x % lanes) != 0", "uint4", "int")]
    for name in [
        "bit_count",
        "inclusive_scan",
        "exclusive_scan",
        "find_lsb",
        "find_msb",
    ]:
        yield [Call(f"sub_group_ballot_{name}(v | 16)", "uint4", "uint")]
    suffixes = {
        "": "uint",
        "_ui": "uint",
        "_us": "ushort",
        "_uc": "uchar",
        "_ul": "ulong",
    }
    for suffix, kind in suffixes.items():
        for count in ["", "2", "4", "8"]:
            block = f"(const global {kind} *)(in + 4 * get_sub_group_id())"
            text = f"intel_sub_group_block_read{suffix}{count}({block})"
            yield [Call(text, result=kind + count, defined="lanes == WIDTH")]


def non_uniform_calls() -> Iterator[list[Call]]:
    """The calls of each function that some lanes may pass by."""
    forms = [f"non_uniform_{part}_{{}}({{}})" for part in PARTS]
    for form in [
        *forms,
        "clustered_reduce_{}({}, 4)",
        "clustered_reduce_{}({}, WIDTH)",
    ]:
        for operation in ["add", "mul", "min", "max"]:
            yield each("sub_group_" + form.format(operation, "v"), NUMBERS)
        for operation, holds in CONDITIONS.items():
            yield each("sub_group_" + form.format(operation, "v"), INTEGERS)
            yield [Call(f"sub_group_{form.format('logical_' + operation, holds)} != 0")]
    yield [Call("sub_group_elect() != 0")]
    yield [Call("sub_group_non_uniform_all(i != 17 && i != 5) != 0")]
    yield [Call("sub_group_non_uniform_any(i == 17 || i == 5) != 0")]
    yield [Call("sub_group_ballot(x & 256)", result="uint4")]
    for_all = "sub_group_non_uniform_all_equal(({})(i / 20)) != 0"
    yield [Call(for_all.format(kind), kind, "int") for kind in NUMBERS]
    yield each("sub_group_broadcast_first(v)", NUMBERS)
    is_active = "lanes > 1 && (i - lane + 1) % 5 != 0"
    yield each(
        "sub_group_non_uniform_broadcast(v, 1)", [*NUMBERS, *VECTORS], "", is_active
    )


def avoid_faults(call: Call) -> Call:
    """The same value without the scans in which Intel's runtime 2026.2 loses a lane."""
    if call.kind == "short" and "non_uniform_scan_exclusive_max" in call.text:
        return replace(
            call, text=f"max({call.text.replace('(v)', '((int)v)')}, SHRT_MIN)"
        )
    return replace(call, text=call.text.replace("clusive_logical_xor", "clusive_xor"))


def split(kind: str) -> tuple[str, int]:
    element = kind.rstrip("0123456789")
    return element, int(kind[len(element) :] or 1)


def value(call: Call, salt: int) -> str:
    """Every sum and product of the floating values is exact, in whichever order it is made."""
    element, count = split(call.kind)
    if element not in FLOATS:
        form = "(ulong)x * {}ul * 0x9e3779b97f4a7c15ul >> 3 | " + str(
            int("_mul" in call.text)
        )
    elif "_mul" in call.text:
        form = "x * {0} % 11 == 0 ? 2.0f : x * {0} % 7 == 0 ? -0.5f : 1.0f"
    else:
        form = "(x * {} >> 27) - 15.5f"
    parts = (f"({element})({form.format(2 * (salt + n) + 1)})" for n in range(count))
    return f"({call.kind})({', '.join(parts)})"


def statement(row: int, call: Call) -> str:
    result = call.result or call.kind
    element, count = split(result)
    parts = ["r"] if count == 1 else [f"r.s{n:x}" for n in range(count)]
    bits = [f"as_{FLOATS[element]}({it})" if element in FLOATS else it for it in parts]
    digest = " + ".join(f"(ulong){it} * {31**n % 2**32}ul" for n, it in enumerate(bits))
    return (
        f"{{ {call.kind} v = {value(call, row)}, w = {value(call, 20)}; {result} r = {call.text};"
        f" out[{row} * ITEMS + at] = {call.defined} ? {digest} : 0; }}"
    )


@dataclass
class Program:
    calls: list[Call]
    is_divergent: bool
    width: int
    shape: tuple[int, ...]

    def source(self) -> str:
        body = "\n".join(statement(row, call) for row, call in enumerate(self.calls))
        needed = {"half": "fp16", "double": "fp64"}.items()
        pragma = "#pragma OPENCL EXTENSION cl_khr_{} : enable\n"
        pragmas = "".join(pragma.format(name) for kind, name in needed if kind in body)
        return f"""{pragmas}#define WIDTH {self.width}u
#define ITEMS {GROUPS * math.prod(self.shape)}
__attribute__((intel_reqd_sub_group_size({self.width})))
kernel void k(global ulong *out, const global uint *in) {{
uint i = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
uint at = get_group_id(0) * (ITEMS / {GROUPS}) + i, x = (at + 1) * 2654435761u;
uint lane = get_sub_group_local_id(), lanes = get_sub_group_size();
{"if (i % 5 == 0) return;" if self.is_divergent else ""}
{body}
}}"""

    def run(self, context: cl.Context) -> list[list[int]]:
        queue, shape = cl.CommandQueue(context), self.shape
        out = np.zeros((len(self.calls), GROUPS * math.prod(shape)), np.uint64)
        data = np.arange(1024, dtype=np.uint32) * np.uint32(2246822519)
        buffers = [
            cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=it)
            for it in (out, data)
        ]
        program = cl.Program(context, self.source()).build("-cl-std=CL3.0")
        cl.Kernel(program, "k")(queue, (GROUPS * shape[0], *shape[1:]), shape, *buffers)
        cl.enqueue_copy(queue, out, buffers[0])
        return [[int(it) for it in row] for row in out]


def programs(seed: int, types: int) -> Iterator[Program]:
    dealer = random.Random(seed)
    for functions, is_divergent in [
        (uniform_calls(), False),
        (non_uniform_calls(), True),
    ]:
        calls = [
            it
            for forms in functions
            for it in dealer.sample(forms, min(types, len(forms)))
        ]
        dealer.shuffle(calls)
        # Those with `double` come last, so that a device without it can run the others.
        calls.sort(key=lambda call: call.kind == "double")
        for first in range(0, len(calls), CALLS_IN_A_PROGRAM):
            some = calls[first : first + CALLS_IN_A_PROGRAM]
            diverges = is_divergent and dealer.random() < 0.75
            yield Program(some, diverges, dealer.choice(WIDTHS), dealer.choice(SHAPES))


def record(context: cl.Context, file: Path, seed: int = 1, types: int = 100) -> None:
    rows = []
    for program in programs(seed, types):
        program.calls = [avoid_faults(call) for call in program.calls]
        # The runtime begins a sub-group in each row. GPUs go by the linear id, and so does Clinic.
        program.shape = (math.prod(program.shape),)
        rows.append(program.run(context))
    file.write_text(
        json.dumps({"version": 1, "seed": seed, "types": types, "rows": rows})
    )


def compare(context: cl.Context, file: Path, part: int = 0, parts: int = 1) -> None:
    recorded, device = json.loads(file.read_text()), context.devices[0]
    pairs = zip(
        programs(recorded["seed"], recorded["types"]), recorded["rows"], strict=True
    )
    right = wrong = left_out = 0
    for program, expected in list(pairs)[part::parts]:
        lacks_double = (
            "double" in program.source() and "cl_khr_fp64" not in device.extensions
        )
        if lacks_double or math.prod(program.shape) > device.max_work_group_size:
            left_out += len(program.calls)
            continue
        place = f"width {program.width}, groups of {program.shape}"
        try:
            found = program.run(context)
        except cl.Error as error:
            print(f"{[it.text for it in program.calls]}, {place}: {error}", flush=True)
            wrong += len(program.calls)
            continue
        for call, got, wanted in zip(program.calls, found, expected, strict=True):
            right, wrong = right + (got == wanted), wrong + (got != wanted)
            if got != wanted:
                at = next(at for at, it in enumerate(got) if it != wanted[at])
                print(f"{call.text} of {call.kind}, {place}: ", end="")
                print(
                    f"work-item {at} has {got[at]:#x}, not {wanted[at]:#x}", flush=True
                )
    print(
        f"{right} calls are right, {wrong} wrong or refused, and {left_out} beyond the device"
    )
    sys.exit(wrong > 0)


def main(action: str, file: str, *numbers: str) -> None:
    warnings.simplefilter("ignore", cl.CompilerWarning)
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    {"record": record, "compare": compare}[action](
        context, Path(file), *map(int, numbers)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
