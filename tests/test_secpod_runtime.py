# SPDX-License-Identifier: BSD-3-Clause
"""The loader and the library of SecPod's tools, built for the host."""

import ctypes
import hashlib
import mmap
import platform
import subprocess
import sys
from ctypes import POINTER, byref, c_char_p, c_size_t, c_ulong, c_void_p
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86-64 code")

TOOLS = Path(__file__).parents[1] / "guest/secpod/overlay/trapsim/secpod-tools"
RUNTIME = TOOLS / "runtime"
ARENA_BYTES = 1 << 16
PAGE = mmap.PAGESIZE


class File(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("elf", c_char_p), ("bytes", c_ulong)]


class Import(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("address", c_ulong), ("bytes", c_ulong)]


class Bundle(ctypes.Structure):
    _fields_ = [
        ("files", File * 8),
        ("count", c_ulong),
        ("imports", POINTER(Import)),
        ("period_cycles", c_ulong),
        ("seed", c_ulong),
    ]


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    asked = ("readable", "code", "constant")
    answers = (f"_Bool kernel_is_{what}(unsigned long a) {{ return 0; }}" for what in asked)
    (folder / "space.c").write_text("\n".join(answers))
    flags = ["-O2", "-ffreestanding", "-nostdlib", "-shared", "-fpic", "-Wl,-Bsymbolic"]
    sources = [*RUNTIME.glob("*.c"), folder / "space.c"]
    subprocess.run(["gcc", *flags, *sources, "-o", folder / "runtime.so"], check=True)
    library = ctypes.CDLL(folder / "runtime.so")
    library.malloc.restype = c_void_p
    library.read_kernel.restype = ctypes.c_bool
    for name in ("load", "start", "on_task_switch", "on_trap", "on_executable"):
        getattr(library, f"tools_{name}").restype = c_char_p
    return library


@pytest.fixture
def compiled(tmp_path):
    def compile_tool(source, model="large"):
        flags = ["-O2", "-fno-pie", "-fno-builtin", f"-mcmodel={model}", f"-I{RUNTIME}"]
        text, tool = f'#include "tool.h"\n{source}', tmp_path / "mine.tool"
        subprocess.run(
            ["gcc", *flags, "-xc", "-c", "-", "-o", tool], input=text.encode(), check=True
        )
        return tool

    return compile_tool


def load(runtime, objects, period=0, **imports):
    """The failure, the arena, and the ends of its text, constants and data."""
    arena = mmap.mmap(-1, ARENA_BYTES, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    start = ctypes.addressof(ctypes.c_char.from_buffer(arena))
    table = (Import * (len(imports) + 1))(*(Import(n.encode(), a) for n, a in imports.items()))
    files = (File * 8)(*(File(b"mine", elf, len(elf)) for elf in objects))
    bundle, layout = Bundle(files, len(objects), table, period), (c_ulong * 3)()
    failure = runtime.tools_load(byref(bundle), c_void_p(start), c_size_t(ARENA_BYTES), layout)
    return failure, arena, [end - start for end in layout]


@given(st.binary(max_size=200) | st.binary(min_size=4096, max_size=4096))
def test_the_hash_is_sha_256(runtime, data):
    digest = ctypes.create_string_buffer(32)
    runtime.hash_sha256(data, c_size_t(len(data)), digest)
    assert digest.raw == hashlib.sha256(data).digest()


def sign(number):
    return (number > 0) - (number < 0)


TEXT = st.lists(st.sampled_from([b"a", b"\xff", b"a" * 8]), max_size=6).map(b"".join)


@given(TEXT, TEXT, st.integers(0, 20))
def test_comparisons_agree_with_pythons(runtime, one, other, most):
    def order(length=None):
        return (one[:length] > other[:length]) - (one[:length] < other[:length])

    shared = min(len(one), len(other))
    assert runtime.strlen(one) == len(one)
    assert sign(runtime.strcmp(one, other)) == order()
    assert sign(runtime.strncmp(one, other, c_size_t(most))) == order(most)
    assert sign(runtime.memcmp(one, other, c_size_t(shared))) == order(shared)


@given(st.integers(0, 30), st.integers(0, 30), st.integers(0, 30))
def test_moving_and_setting_touch_only_their_bytes(runtime, to, source, count):
    expected = bytearray(range(64))
    memory = ctypes.create_string_buffer(bytes(expected), 64)
    runtime.memmove(byref(memory, to), byref(memory, source), c_size_t(count))
    expected[to : to + count] = expected[source : source + count]
    assert memory.raw == expected
    runtime.memset(byref(memory, source), 0x1AB, c_size_t(count))
    expected[source : source + count] = b"\xab" * count
    assert memory.raw == expected


@given(st.lists(st.integers(-5, 1500), max_size=40))
def test_allocations_never_overlap_and_freeing_gives_everything_back(runtime, steps):
    heap, held = ctypes.create_string_buffer(PAGE), {}
    runtime.heap_init(heap, c_size_t(PAGE))
    for step in steps:
        if step < 0 and held:
            runtime.free(c_void_p(victim := list(held)[step % len(held)]))
            del held[victim]
        elif step >= 0 and (start := runtime.malloc(c_size_t(step))):
            assert 0 <= start - ctypes.addressof(heap) <= PAGE - step
            assert all(start + step <= at or at + size <= start for at, size in held.items())
            ctypes.memset(start, 0xFF, step)
            held[start] = step
    for start in held:
        runtime.free(c_void_p(start))
    assert runtime.malloc(c_size_t(-1)) is None
    assert runtime.malloc(c_size_t(PAGE - 16))
    assert runtime.malloc(c_size_t(1)) is None


@pytest.mark.parametrize("address", [0, 0x200000, 0xFFFF888000000000, 2**64 - 4])
def test_a_bad_kernel_pointer_reads_as_zeros(runtime, address):
    word = c_ulong(7)
    assert not runtime.read_kernel(byref(word), c_void_p(address), c_size_t(8))
    assert word.value == 0


COUNTING = """
extern long limit;
static long *periods;
static const char *start(void) { periods = memset(malloc(8), 0, 8); return NULL; }
static const char *on_period(void) { return ++*periods > limit ? "too-often" : NULL; }
const struct secpod_tool secpod_tool = { .start = start, .on_period = on_period };
"""
TRAPPING = """
static const char *on_trap(const char *name, unsigned long at)
{ return strcmp(name, "lidt") ? NULL : "no-lidt"; }
const struct secpod_tool secpod_tool = { .on_trap = on_trap };
"""


@pytest.mark.parametrize(("period", "third"), [(0, b"too-often"), (2**63, None)])
def test_tools_are_linked_to_the_library_and_the_kernel(runtime, compiled, period, third):
    limit = c_ulong(2)
    objects = [compiled(source).read_bytes() for source in (COUNTING, TRAPPING)]
    failure, arena, ends = load(runtime, objects, period, limit=ctypes.addressof(limit))
    assert (failure, runtime.tools_start()) == (None, None)
    assert ends == [PAGE, 2 * PAGE, 3 * PAGE]
    assert arena.find(b"no-lidt") // PAGE == arena.find(b"too-often") // PAGE == 1
    assert [runtime.tools_on_task_switch() for _ in range(3)] == [None, None, third]
    assert [runtime.tools_on_trap(name, 0) for name in (b"lidt", b"ltr")] == [b"no-lidt", None]


EMPTY = "const struct secpod_tool secpod_tool;"
CALLING = "int printk(void); int log(void) { return printk() + 1; }" + EMPTY


@pytest.mark.parametrize(
    ("source", "failure"),
    [
        ("int nothing;", "tool-lacks-its-descriptor"),
        ("extern int absent; int *p = &absent;" + EMPTY, "tool-needs-an-unknown-symbol"),
        (CALLING, "tool-calls-the-kernel"),
        (
            "extern int printk; int get(void) { return printk; }" + EMPTY,
            "tool-cannot-reach-a-symbol",
        ),
        (f"char big[{ARENA_BYTES}];" + EMPTY, "tools-are-too-large"),
        ('asm(".section .both, \\"awx\\"; nop");' + EMPTY, "tool-is-writable-and-executable"),
    ],
)
def test_the_loader_refuses(runtime, compiled, source, failure):
    elf = compiled(source, "small").read_bytes()
    assert load(runtime, [elf], printk=0xFFFFFFFF81000000)[0] == failure.encode()


def test_a_file_that_is_cut_short_is_refused(runtime, compiled):
    elf = compiled(TRAPPING).read_bytes()
    failures = {load(runtime, [elf[:length]])[0] for length in range(0, len(elf), 7)}
    assert failures == {b"tool-is-malformed"}


@pytest.mark.parametrize(
    ("source", "message"),
    [(CALLING, "mine.c calls the kernel (printk)"), ("int nothing;", "mine.c must define")],
)
def test_the_build_names_a_tools_mistake(compiled, source, message):
    command = [sys.executable, TOOLS / "scripts/pack_tools.py", RUNTIME / "library.def"]
    result = subprocess.run([*command, compiled(source, "small")], capture_output=True, text=True)
    assert result.returncode == 1
    assert message in result.stderr
