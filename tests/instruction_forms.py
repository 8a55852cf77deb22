# SPDX-License-Identifier: BSD-3-Clause
"""The ordinary instructions of x86-64 up to SSE2, for tests/programs/x86_64/forms.c to run."""

from collections.abc import Iterator
from itertools import product

CARRY, PARITY, ADJUST, ZERO, SIGN, OVERFLOW = 1, 4, 0x10, 0x40, 0x80, 0x800
RESULT = PARITY | ZERO | SIGN
ALL = CARRY | RESULT | ADJUST | OVERFLOW
CONDITIONS = [
    "o",
    "no",
    "b",
    "ae",
    "e",
    "ne",
    "be",
    "a",
    "s",
    "ns",
    "p",
    "np",
    "l",
    "ge",
    "le",
    "g",
]
# Of each size: two registers, the second result's, and memory.
SIZES = {
    8: ("al", "bl", "ah", "byte ptr [rsi]"),
    16: ("ax", "bx", "dx", "word ptr [rsi]"),
    32: ("eax", "ebx", "edx", "dword ptr [rsi]"),
    64: ("rax", "rbx", "rdx", "qword ptr [rsi]"),
}
PACKED = """
paddb paddw paddd paddq paddsb paddsw paddusb paddusw psubb psubw psubd psubq psubsb psubsw psubusb
psubusw pmullw pmulhw pmulhuw pmuludq pmaddwd psadbw pavgb pavgw pminub pmaxub pminsw pmaxsw pcmpeqb
pcmpeqw pcmpeqd pcmpgtb pcmpgtw pcmpgtd pand pandn por pxor packsswb packssdw packuswb punpcklbw
punpcklwd punpckldq punpcklqdq punpckhbw punpckhwd punpckhdq punpckhqdq movdqa movdqu movaps movups
movapd movupd andps andnps orps xorps andpd andnpd orpd xorpd unpcklps unpckhps unpcklpd unpckhpd
psllw pslld psllq psrlw psrld psrlq psraw psrad movss movsd movq
cvtdq2ps cvtdq2pd
"""
ARITHMETIC = "add sub mul div min max sqrt cmpeq cmplt cmple cmpunord cmpneq cmpnlt cmpnle cmpord"

Form = tuple[str, int]  # its text, and the flags that it defines or keeps


def _arithmetic(bits: int) -> Iterator[Form]:
    a, b, _, memory = SIZES[bits]
    pairs = [f"{a}, {b}", f"{a}, {a}", f"{a}, {memory}", f"{memory}, {b}"]
    pairs += ["ah, bl", "al, bh", "ah, al"] if bits == 8 else []
    for operands in (*pairs, f"{b}, -3", f"{a}, 0x75", f"{memory}, -3"):
        yield from ((f"{n} {operands}", ALL) for n in ("add", "adc", "sub", "sbb", "cmp", "mov"))
        yield from ((f"{n} {operands}", ALL & ~ADJUST) for n in ("and", "or", "xor", "test"))
    for name, operand in product(("inc", "dec", "neg", "not"), (b, memory)):
        yield f"{name} {operand}", ALL
    for operands in (*pairs[:2], f"{b}, {b}", f"{b}, {a}", pairs[3]):
        yield from ((f"{name} {operands}", ALL) for name in ("xchg", "xadd", "cmpxchg"))
    for name in ("add", "adc", "sub", "sbb", "xadd", "cmpxchg"):
        yield f"lock {name} {memory}, {b}", ALL


def _products(bits: int) -> Iterator[Form]:
    a, b, upper, memory = SIZES[bits]
    extend = {8: "cbw", 16: "cwd", 32: "cdq", 64: "cqo"}[bits]
    for operand in (b, memory):
        yield from ((f"{name} {operand}", CARRY | OVERFLOW) for name in ("mul", "imul"))
        yield f"or {operand}, 2; mov {upper}, 0; div {operand}", 0
        yield f"or {operand}, 2; mov {upper}, 1; div {operand}", 0
        yield f"or {operand}, 2; and {operand}, -2; {extend}; idiv {operand}", 0
        if bits > 8:
            yield from (
                (f"imul {a}, {operand}{n}", CARRY | OVERFLOW) for n in ("", ", -7", ", 300")
            )


def _shifts(bits: int) -> Iterator[Form]:
    a, b, upper, memory = SIZES[bits]
    for operand, count in product((a, memory), ("1", "5", "cl")):
        defined = CARRY | (OVERFLOW if count == "1" else 0)
        within = f"and cl, {bits - 1}; "
        for name in ("shl", "shr", "sar"):
            yield f"{within}{name} {operand}, {count}", defined | RESULT
        for name in ("rol", "ror", "rcl", "rcr"):
            yield f"or cl, 1; {name} {operand}, {count}", defined | RESULT
        for name in ("shld", "shrd") if bits > 8 else ():
            yield f"{within}{name} {operand}, {b}, {count}", defined | RESULT
    for name, operand in product(("shl", "shr", "sar"), (a, upper, memory)):
        yield from ((f"{name} {operand}, {count}", RESULT) for count in ("cl", "20"))


def _bits(bits: int) -> Iterator[Form]:
    a, b, _, memory = SIZES[bits]
    for name in ("bt", "bts", "btr", "btc"):
        yield from ((f"{name} {x}", CARRY | ZERO) for x in (f"{a}, {b}", f"{a}, 9", f"{memory}, 9"))
        yield f"and {b}, 255; sub {b}, 128; {name} {memory}, {b}", CARRY | ZERO
    for name, source in product(("bsf", "bsr"), (a, b, memory)):
        yield f"{name} {a}, {source}; mov {a}, {a}", ZERO  # with no bit set, its upper half is open
    for condition, source in product(CONDITIONS, (b, memory)):
        yield f"cmov{condition} {a}, {source}", ALL
    for name, source in product(("movzx", "movsx"), ("bl", "byte ptr [rsi]")):
        yield f"{name} {a}, {source}", ALL
    yield f"lea {a}, [rbx + 4 * rcx - 9]", ALL
    yield f"lea {a}, [ebx + 8 * ecx + 300]", ALL


def _others() -> Iterator[Form]:
    texts = ["cbw", "cwde", "cdqe", "cwd", "cdq", "cqo", "cmc", "stc", "clc", "lahf", "sahf"]
    texts += ["bswap eax", "bswap rax", "movsxd rax, ebx", "movsx eax, bx", "movzx eax, bx"]
    texts += [
        "movzx eax, bh",
        "movsx eax, ah",
        "push rbx; pop qword ptr [rsi]",
        "movnti [rsi], rbx",
    ]
    texts += ["push rax; push rbx; pop qword ptr [rsp]; pop rcx", "push -5; pop rax"]
    # These name a register in the opcode, where REX.B is easily forgotten.
    for high in (f"r{number}" for number in range(8, 16)):
        uses = [f"xchg rax, {high}", f"xchg eax, {high}d", f"xchg ax, {high}w", f"bswap {high}"]
        uses += [f"mov {high}b, 7", f"mov {high}d, 7", f"push {high}; pop rax"]
        texts += [
            f"push {high}; mov {high}, rbx; {use}; mov rbx, {high}; pop {high}" for use in uses
        ]
    for condition in CONDITIONS:
        texts += [f"set{condition} bl", f"set{condition} ah", f"j{condition} 1f; not rax; 1:"]
    texts += ["cmpxchg8b [rsi]", "cmpxchg16b [rsi]", "lock cmpxchg16b [rsi]"]
    texts += ["mov rax, [rsi]; mov rdx, [rsi + 8]; lock cmpxchg16b [rsi]"]
    texts += ["mov eax, [rsi]; mov edx, [rsi + 4]; lock cmpxchg8b [rsi]"]
    for size, direction in product("bwdq", ("cld", "std")):
        for name in ("rep movs", "rep stos", "repe cmps", "repne scas", "lods", "cmps"):
            start = f"and ecx, 3; lea rdi, [rsi + 8]; {direction}"
            texts += [
                f"{start}; {name}{size}; cld; lea rbx, [rdi + 1]; not rbx; lea rbx, [rbx + rsi]"
            ]
    yield from ((text, ALL & ~ADJUST if "and" in text else ALL) for text in texts)


def _vectors() -> Iterator[Form]:
    texts = []
    floats = [f"{name}{kind}" for name in ARITHMETIC.split() for kind in ("ss", "sd", "ps", "pd")]
    floats += [
        "cvtss2sd",
        "cvtsd2ss",
        "cvtps2pd",
        "cvtpd2ps",
        "cvtps2dq",
        "cvttps2dq",
        "cvtpd2dq",
        "cvttpd2dq",
    ]
    floats += ["comiss", "comisd", "ucomiss", "ucomisd"]
    for source in ("xmm1", "xmm0", "[rsi]"):
        texts += [f"{name} xmm0, {source}" for name in (*PACKED.split(), *floats)]
        for name, order in product(("pshufd", "pshuflw", "pshufhw", "shufps", "shufpd"), (1, 0x9E)):
            texts += [f"{name} xmm0, {source}, {order}"]
    for name in [
        "psllw",
        "pslld",
        "psllq",
        "psrlw",
        "psrld",
        "psrlq",
        "psraw",
        "psrad",
        "pslldq",
        "psrldq",
    ]:
        texts += [f"{name} xmm0, {count}" for count in (0, 3, 8, 13, 16, 40, 64, 200)]
    for name in [
        "movss",
        "movsd",
        "movq",
        "movd",
        "movlps",
        "movhps",
        "movlpd",
        "movhpd",
        "movups",
        "movdqu",
        "movntdq",
    ]:
        texts += [f"{name} [rsi], xmm0"]
    texts += [f"{name} xmm0, [rsi]" for name in ["movd", "movlps", "movhps", "movlpd", "movhpd"]]
    texts += [f"{{store}} {name} xmm0, xmm1" for name in ("movq", "movdqu", "movups", "movsd")]
    texts += ["movhlps xmm0, xmm1", "movlhps xmm0, xmm1", "movd xmm0, ebx", "movq xmm0, rbx"]
    texts += [f"{name} eax, xmm1" for name in ("movd", "pmovmskb", "movmskps", "movmskpd")]
    texts += ["movq rax, xmm1", *(f"pextrw eax, xmm1, {n}; pinsrw xmm0, ebx, {n}" for n in (1, 6))]
    for kind, integer in product(("ss", "sd"), ("eax", "rax")):
        for cut, source in product(("", "t"), ("xmm1", "[rsi]")):
            texts += [f"cvt{cut}{kind}2si {integer}, {source}"]
        for source in (integer, SIZES[32 if integer == "eax" else 64][3]):
            texts += [f"cvtsi2{kind} xmm0, {source}"]
    for text in texts:
        # Of two NaNs, gem5 and QEMU may each pass on the wrong one.
        no_nan = f"movaps xmm2, xmm0; cmpordp{text[4]} xmm2, xmm2; andps xmm0, xmm2; "
        yield (no_nan if text.startswith(("add", "sub", "mul", "div")) else "") + text, ALL


def forms() -> dict[str, int]:
    sized = [
        form for bits in SIZES for kind in (_arithmetic, _products, _shifts) for form in kind(bits)
    ]
    plain = dict([*sized, *_bits(16), *_bits(32), *_bits(64), *_others(), *_vectors()])
    # gem5 has microcode of its own for each operand that is relative to RIP.
    return plain | {text.replace("[rsi]", "[rip + now + 64]"): n for text, n in plain.items()}


def assembly() -> str:
    lines = [
        ".intel_syntax noprefix",
        '.section .note.GNU-stack, ""',
        ".data",
        ".globl forms",
        "forms:",
    ]
    for n, (text, flags) in enumerate(forms().items()):
        lines += [f".data; .quad form{n}, text{n}, {flags}", f".text; form{n}: {text}; ret"]
        lines += [f'.section .rodata; text{n}: .asciz "{text}"']
    return "\n".join([*lines, ".data; .quad 0", ""])
