"""Makes each call of a list, under `clinic run --calls`.

usage: application.py CALLS

Each line of CALLS is a Python expression over scene.txt, such as `clFinish(command_queue=0)`.
Standard error gets `begin N` just before the call of line N, and `end N STATUS` after it. A driver
may crash, hang or exit on such calls, so they are made in a child, and the next child goes on
after the line that ended the last.
"""

import ast
import ctypes
import os
import re
import resource
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
SECONDS_FOR_A_BUILD, SECONDS_FOR_A_CALL = 60, 3
FINISHED, PYTHON_ERROR = 42, 43
ALLOCATION_FAILURE = -4
ALL_DEVICES, PLATFORM_NAME, DEVICE_NAME = 0xFFFFFFFF, 0x0902, 0x102B


class Unavailable(Exception):
    """The driver cannot make an object that a call needs."""


class Scene(dict[str, Any]):
    """The names of scene.txt. An object is made when it is first named, and then kept."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libOpenCL.so.1")
        self.kept: list[object] = []
        self.definitions: dict[str, ast.expr] = {}
        self.valid_arguments: dict[str, dict[str, ast.expr]] = {}
        for statement in ast.parse((HERE / "scene.txt").read_text()).body:
            if isinstance(statement, ast.Assign):
                self.definitions[ast.unparse(statement.targets[0])] = statement.value
            elif isinstance(statement, ast.Expr) and isinstance(
                statement.value, ast.Call
            ):
                self.valid_arguments[ast.unparse(statement.value.func)] = keywords(
                    statement.value
                )
        callback = ctypes.CFUNCTYPE(None)(lambda: None)
        self.kept.append(callback)
        self["callback"] = ctypes.cast(callback, ctypes.c_void_p).value
        self["source"] = (HERE / "kernels.cl").read_text()
        for helper in (self.words, self.text, self.room, self.word_at, self.ask):
            self[helper.__name__] = helper
        self["platform"], self["device"] = self.choose(
            os.environ.get("CLINIC_TEST_DEVICE", "")
        )

    def __missing__(self, name: str) -> Any:
        if name in self.valid_arguments:
            return lambda **changes: self.make(name, changes)
        self[name] = self.evaluate(self.definitions[name])
        return self[name]

    def evaluate(self, expression: ast.expr) -> Any:
        return eval(compile(ast.Expression(expression), "scene", "eval"), self)

    def keep(self, data: bytes) -> int:
        self.kept.append(buffer := ctypes.create_string_buffer(data))
        return ctypes.addressof(buffer)

    def words(self, *values: int) -> int:
        return self.keep(
            b"".join((it % 2**64).to_bytes(8, sys.byteorder) for it in values)
        )

    def text(self, text: str) -> int:
        return self.keep(text.encode())

    def room(self) -> int:
        return self.keep(bytes(4096))

    def word_at(self, address: int) -> int:
        return ctypes.c_uint64.from_address(address).value

    def ask(self, query: int) -> int:
        self.make(
            "clGetDeviceInfo",
            {"param_name": query, "param_value": (answer := self.room())},
        )
        return self.word_at(answer)

    def choose(self, selector: str) -> tuple[int, int]:
        """As `--device` does: by a number, or by part of a name."""

        def listed(function: str, *first: int) -> list[int]:
            self.function(function)(*first, 64, handles := self.room(), 0)
            return [it for at in range(64) if (it := self.word_at(handles + 8 * at))]

        def name(function: str, handle: int, query: int) -> str:
            self.function(function)(handle, query, 4096, answer := self.room(), 0)
            return ctypes.string_at(answer).decode().lower()

        platforms = listed("clGetPlatformIDs")
        pairs = [
            (it, device)
            for it in platforms
            for device in listed("clGetDeviceIDs", it, ALL_DEVICES)
        ]
        if selector.isdigit():
            return pairs[int(selector)]
        return next(
            (platform, device)
            for platform, device in pairs
            if selector.lower() in name("clGetPlatformInfo", platform, PLATFORM_NAME)
            or selector.lower() in name("clGetDeviceInfo", device, DEVICE_NAME)
        )

    def function(self, name: str) -> Callable[..., int]:
        if not hasattr(self.library, name):
            raise Unavailable(name)
        function = getattr(self.library, name)
        function.restype = ctypes.c_uint64
        return lambda *arguments: int(function(*map(ctypes.c_uint64, arguments)))

    def prepare(
        self, name: str, changes: dict[str, int]
    ) -> Callable[[], tuple[int, int]]:
        """The valid call with these changes. It gives its status and its result."""
        valid, function = self.valid_arguments[name], self.function(name)
        assert changes.keys() <= valid.keys(), (name, changes)
        arguments = {
            key: changes[key] if key in changes else self.evaluate(valid[key])
            for key in valid
        }

        def call() -> tuple[int, int]:
            result, place = function(*arguments.values()), arguments.get("errcode_ret")
            if name == "clSVMAlloc":
                return 0 if result else ALLOCATION_FAILURE, result
            return ctypes.c_int32(
                self.word_at(place) if place else result
            ).value, result

        return call

    def make(self, name: str, changes: dict[str, int]) -> int:
        status, result = self.prepare(name, changes)()
        if status != 0:
            raise Unavailable(name)
        return result


def keywords(call: ast.Call) -> dict[str, ast.expr]:
    return {str(keyword.arg): keyword.value for keyword in call.keywords}


def make_calls(calls: list[str], numbers: list[int]) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    scene = Scene()
    for number in numbers:
        print(number, flush=True)
        signal.alarm(SECONDS_FOR_A_BUILD)
        expression = ast.parse(calls[number], mode="eval").body
        assert isinstance(expression, ast.Call)
        try:
            changes = {
                key: scene.evaluate(value)
                for key, value in keywords(expression).items()
            }
            call = scene.prepare(ast.unparse(expression.func), changes)
        except Unavailable:
            continue
        if not re.match(
            "cl(Build|Compile|Link)|clEnqueue(NDRange|Task)", calls[number]
        ):
            signal.alarm(SECONDS_FOR_A_CALL)
        print(f"\nbegin {number}", file=sys.stderr, flush=True)
        print(f"\nend {number} {call()[0]}", file=sys.stderr, flush=True)
    os._exit(FINISHED)


def fail(_kind: object, error: BaseException, _trace: object) -> None:
    """Python's own status for an error is one that a driver may exit with too."""
    traceback.print_exception(error)
    os._exit(PYTHON_ERROR)


def main(path: str, *numbers: str) -> None:
    calls = Path(path).read_text().splitlines()
    if numbers:
        sys.excepthook = fail
        make_calls(calls, [int(it) for it in numbers])
    # A driver that hangs on a condition does so in every function, and each wait is long.
    changes = [call.partition("(")[2] for call in calls]
    rest = list(range(len(calls)))
    while rest:
        command = [sys.executable, __file__, path, *map(str, rest)]
        child = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if child.returncode in (FINISHED, PYTHON_ERROR):
            sys.exit(child.returncode != FINISHED)
        last = int([line for line in child.stdout.splitlines() if line.isdigit()][-1])
        print(
            f"\nlost {last} {child.returncode} {calls[last]}",
            file=sys.stderr,
            flush=True,
        )
        if child.returncode == -signal.SIGALRM:
            rest = [it for it in rest if changes[it] != changes[last]]
        rest = [it for it in rest if it > last]


if __name__ == "__main__":
    main(*sys.argv[1:])
