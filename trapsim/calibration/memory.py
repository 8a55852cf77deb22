# SPDX-License-Identifier: BSD-3-Clause
"""The sizes and the first latencies of the caches and the TLBs, and their bandwidths."""

from collections.abc import Iterator, Mapping

from trapsim.calibration import identity
from trapsim.calibration.curves import crossing, curve, floor_of, last_below
from trapsim.calibration.finding import Finding, Findings, within_limits
from trapsim.config.values import KIB, MIB, Value
from trapsim.validation.latencies import LINE_BYTES, Case, Times

LOADS = 10_000
LEAST_DRAM_BYTES, MOST_DRAM_BYTES = 256 * MIB, 768 * MIB
FOOTPRINTS = [MIB * each for each in (2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96)]
L1_PAGES = (16, 32, 48, 64, 72, 96, 128, 192, 256)
L2_PAGES = (512, 1024, 1536, 2048, 3072, 4096, 6144, 8192)
TLB_WAYS = 8
CODE_PAGES = 480  # more than an L1 TLB holds, even coalesced, and fewer than an L2 TLB
WAITS_US = (30, 1000, 2000, 4000, 8000, 16_000)


def cases(given: Mapping[str, Value]) -> Iterator[Case]:
    l1, l2 = int(given["cache.l1d.size"]), int(given["cache.l2.size"])
    dram = min(max(8 * identity.listed_l3_bytes(), LEAST_DRAM_BYTES), MOST_DRAM_BYTES)
    yield Case("l1", "lines", l1 // 4, LOADS)
    yield Case("l2", "lines", min(6 * l1, l1 + l2 // 2), LOADS)
    yield from (
        Case(f"lines-{size}", "lines", size, LOADS) for size in FOOTPRINTS if size >= 3 * l2
    )
    yield from (Case(f"waiting-{wait}", "waiting", wait, 1000) for wait in WAITS_US)
    yield Case("dram", "lines", dram, LOADS // 2)
    for pages in (*L1_PAGES, *L2_PAGES):
        yield Case(f"pages-{pages}", "pages", pages, LOADS)
        yield Case(f"huge-pages-{pages}", "huge-pages", pages, LOADS)
        yield Case(f"packed-{pages}", "packed-lines", pages * LINE_BYTES, LOADS)
    yield Case("page-jumps", "page-jumps", CODE_PAGES, 20 * CODE_PAGES)
    for name, size in (("l2", l2 // 2), ("l3", 3 * l2), ("dram", dram // 2)):
        yield Case(f"{name}-stream", "stream", size, max(size, 2 * MIB) // size * size)
    yield Case("copy", "copy", dram // 2, dram // 4)


def beyond_caches(cycles: Times, kernel: str) -> dict[int, float]:
    """What translation adds to a chase over each count of pages."""
    packed = curve(cycles, "packed")
    return floor_of({pages: time - packed[pages] for pages, time in curve(cycles, kernel).items()})


def _tlbs(cycles: Times, is_virtual: bool) -> Findings:
    # Large pages miss only if what lies behind them is small, and then only past what coalesces.
    are_split = is_virtual and beyond_caches(cycles, "huge-pages")[L2_PAGES[1]] > 2
    added = beyond_caches(cycles, "pages")
    hit = added[L1_PAGES[-1]]
    first = last_below({pages: added[pages] for pages in L1_PAGES}, hit / 2)
    walk = added[L2_PAGES[-1]]
    second = last_below({pages: added[pages] for pages in L2_PAGES}, hit + (walk - hit) / 3)
    jump = cycles["page-jumps"]
    findings = {
        "tlb.l1i.miss_interval": Finding(
            max(round(jump) - 1, 1) if jump < hit else 0, f"a jump to a new page takes {jump:.1f}"
        ),
        "tlb.l1d.entries": Finding(first, "a chase over more pages is slower"),
        "tlb.l1d.ways": Finding(0, "taken to be fully associative"),
        "tlb.l2.entries": Finding(second, "a chase over more pages walks"),
        "tlb.l2.ways": Finding(TLB_WAYS, "assumed"),
        "tlb.l2.latency": Finding(within_limits("tlb.l2.latency", hit), f"a hit adds {hit:.1f}"),
    }
    if is_virtual:
        how = f"a chase in a large page {'misses' if are_split else 'hits'} the L1 TLB"
        return findings | {"vm.page_size": Finding(4 * KIB if are_split else 2 * MIB, how)}
    return findings | {"vm.page_size": Finding(2 * MIB, "its own guests would get huge pages")}


def _capacity(cycles: Times, given: Mapping[str, Value]) -> Findings:
    """A program has less of a shared cache than is listed: for less time, or in less room."""
    listed, ways = int(given["cache.l3.size"]), int(given["cache.l3.ways"])
    times, waits = floor_of(curve(cycles, "lines")), floor_of(curve(cycles, "waiting"))
    hit, miss = times[min(times)], cycles["dram"]
    if max(waits.values()) > (half := (min(waits.values()) + miss) / 2):
        lifetime = round(crossing(waits, half) / 100) * 100_000
        return {
            "cache.l3.lifetime": Finding(lifetime, "by then others have taken half of its lines")
        }
    fitting = last_below(times, hit + (miss - hit) / 3)
    # A chase takes one line of each pair, and none is long enough to overflow the largest caches.
    kept = listed if fitting == max(times) else min(fitting // 2, listed)
    how = f"what a chase keeps of the {listed // MIB}M that the kernel lists"
    findings = {"cache.l3.size": Finding(kept // (LINE_BYTES * ways) * LINE_BYTES * ways, how)}
    if beyond := [time for size, time in times.items() if size >= 2 * fitting]:
        policy = "adaptive" if beyond[0] < hit + 0.7 * (miss - hit) else "lru"
        findings["cache.l3.policy"] = Finding(policy, "by how much of twice that it keeps")
    return findings


def _last_cache(cycles: Times, given: Mapping[str, Value]) -> Findings:
    hit, rate = min(curve(cycles, "lines").values()), 1 / cycles["l3-stream"]
    return _capacity(cycles, given) | {
        "cache.l3.latency": Finding(round(max(hit, cycles["l2"])), "a random chase"),
        "cache.l3.bytes_a_cycle": Finding(max(round(rate), 1), f"a stream reads {rate:.1f}"),
    }


def findings_of(cycles: Times, given: Mapping[str, Value], is_virtual: bool) -> Findings:
    hertz = int(given["core.frequency"])
    # A copy reads each byte and writes it.
    bytes_a_cycle = max(1 / cycles["dram-stream"], 2 / cycles["copy"])
    return {
        "cache.l1d.latency": Finding(round(cycles["l1"]), f"a chase takes {cycles['l1']:.1f}"),
        "cache.l2.latency": Finding(round(cycles["l2"]), f"a chase takes {cycles['l2']:.1f}"),
        "cache.l2.bytes_a_cycle": Finding(max(round(1 / cycles["l2-stream"]), 1), "a stream"),
        **(_last_cache(cycles, given) if given["cache.l3.size"] else {}),
        "dram.latency": Finding(round(cycles["dram"] * 1e9 / hertz), "a random chase"),
        "dram.bandwidth": Finding(
            round(bytes_a_cycle * hertz / 1e8) * 10**8, "what one core can move"
        ),
        **_tlbs(cycles, is_virtual),
    }
