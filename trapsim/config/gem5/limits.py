# SPDX-License-Identifier: BSD-3-Clause
"""The parameters that gem5 cannot honour, and what it does instead."""

from collections.abc import Mapping
from functools import cache

from trapsim.config.geometry import LINE_BYTES
from trapsim.config.machine import load_machine
from trapsim.config.parameters import PARAMETERS, designs_in
from trapsim.config.values import GIB, Value
from trapsim.errors import InputError

# The one design that gem5's Arm board has is this machine's.
REFERENCE_MACHINE = "juno-a57"


def _starting(*prefixes: str) -> list[str]:
    return [name for name in PARAMETERS if name.startswith(prefixes)]


# Parts of our own model that neither of gem5's boards has.
_OUTSIDE_THE_CORE = {
    **dict.fromkeys(
        ("cache.l2.policy", "cache.l3.policy", "tlb.l1.policy"), "its arrays replace by LRU"
    ),
    **dict.fromkeys(
        (
            *_starting("cache.l2.bytes", "cache.l3.bytes"),
            "cache.l3.inclusion",
            "cache.l3.lifetime",
            "cache.write_stream_lines",
        ),
        "its caches keep to their own protocol",
    ),
    **dict.fromkeys(
        set(_starting("prefetch.")) - {"prefetch.data_lines", "prefetch.instruction_lines"},
        "it has its own stride and next-line prefetchers",
    ),
    **dict.fromkeys(_starting("dram.banks", "dram.row"), "its memory has one latency"),
    **dict.fromkeys(_starting("tlb.l1.page", "tlb.l2.page"), "its TLBs split no page"),
    **dict.fromkeys(
        set(_starting("walk_cache.", "nested_tlb.")) - {"walk_cache.entries", "nested_tlb.entries"},
        "it has one walk cache and one nested TLB, whose lookups take no time",
    ),
    "tlb.l1i.miss_interval": "its fetch waits for each translation",
    "exception.fault_cycles": "every exception takes exception.entry_cycles",
}
_OF_OUR_CORE = _starting(
    *("core.bundles", "core.scheduler", "core.fetch_ahead", "core.loads_pass", "core.forward"),
    *(
        "core.address_scheduler",
        "core.disambiguation",
        "core.rename",
        "core.ports.unified",
        "core.ports.address",
        "core.ports.vector_load",
        "core.latency.indexed",
        "core.latency.vector_load",
        "core.latency.float_compare",
        "core.latency.bit_count",
    ),
    *("core.float_divide", "core.full_barrier", "branch.taken", "branch.predictor"),
    *(
        "branch.call",
        "branch.indirect_history",
        "branch.indirect_cycles",
        "branch.line",
        "branch.kernel",
        "branch.tables",
        "branch.first",
        "branch.second",
        "branch.wrong",
    ),
)
_OUR_OWN = dict(sorted(_OUTSIDE_THE_CORE.items())) | dict.fromkeys(
    _OF_OUR_CORE, "its pipeline has its own rules"
)

_DRAINS = "it takes as long as the pipeline needs to empty and fill"
# A machine's own value of these gives way to gem5's timing. Any other is refused.
OWN_TIMING = {
    "core.latency.shift": "a shifted operand takes no time",
    "core.latency.multiply32": "it takes core.latency.multiply64",
    "core.latency.divide32": "it takes core.latency.divide64",
    "core.latency.system_read": _DRAINS,
    "core.barrier_cycles": "a barrier waits for older accesses, and no longer",
    "core.serialise_cycles": _DRAINS,
    "core.system_write_cycles": _DRAINS,
    "core.control_write_extra": _DRAINS,
    "core.translation_write_cycles": _DRAINS,
    "tlb.invalidate_cycles": _DRAINS,
    "cache.maintenance_cycles": "it takes as long as its way through the caches",
    "branch.history_bits": "the history is as long as branch.counters can index",
    "walk.step_cycles": "a reference takes as long as its way through the caches",
} | _OUR_OWN
_NOT_IDEAL = "its translations always take their time"
# These must have their defaults, on either ISA.
LACKING = {
    **dict.fromkeys(
        ("walk.design", *_starting("walk.hashed", "walk.pom", "walk.ranges", "walk.coalesced")),
        "it has only the radix walk",
    ),
    **dict.fromkeys(
        _starting("tlb.prefetcher", "tlb.sequential", "tlb.stride", "tlb.distance"),
        "it has no TLB prefetcher",
    ),
    **dict.fromkeys(("cpu.count", "vm.vcpus"), "its boards have one core"),
    "bus.device": "only the bus monitor can sit on its bus",
    "core.architecture": "its board is of ARMv8.0",
    "gic.version": "its board has a GICv2",
    "paging.levels": "it has been run only with each ISA's fewest levels",
    **dict.fromkeys(_starting("vm.vmfunc"), "it has no VMFUNC"),
    "vm.posted_interrupts": "it has no posted interrupts",
}
ONE_DESIGN = {
    "tlb.ideal": _NOT_IDEAL,
    **{
        f"tlb.{side}.huge_{what}": "every page size shares one array"
        for side in ("l1i", "l1d")
        for what in ("entries", "ways")
    },
    "tlb.l2i.entries": "code and data share the L2 TLB",
    "tlb.l2i.ways": "code and data share the L2 TLB",
    "tlb.l2.holds_huge": "the L2 TLB takes every page size",
    "tlb.l2.policy": "its TLBs replace by LRU",
    "tlb.l2.partitions": "its TLBs replace by LRU",
    "tlb.l2.partition_by": "its TLBs replace by LRU",
    "tlb.tagging": "its entries always carry an ASID and a VMID",
    "walk.first_cache": "its walks enter at the L2 cache",
}
_PIPELINE = ("core.width", "core.rob", "core.load_queue", "core.store_queue")
NO_PIPELINE = {
    name: "the timing CPU has no pipeline and no predictor"
    for name in PARAMETERS
    if name in _PIPELINE or name.startswith(("core.ports.", "core.latency.", "branch."))
}

# On x86-64 these take the place of a machine's own values. Only the core can be changed.
X86_VALUES: dict[str, Value] = {
    "core.model": "simple",
    "core.features": "baseline",
    "vm.vmfunc": False,
}
_STRINGS = "a string moves one element at a time"
X86_OWN_TIMING = {
    "core.barrier_cycles": OWN_TIMING["core.barrier_cycles"],
    "core.string_start_cycles": _STRINGS,
    "core.string_bytes": _STRINGS,
    "walk.concurrent": "it walks once at a time",
    "walk.update_cycles": "a walk sets its bits in no time",
    **dict.fromkeys(
        _starting("core.load_fence", "core.decode", "core.op_cache", "core.eliminates"),
        "its pipeline has its own rules",
    ),
} | _OUR_OWN
X86_MICROCODE = dict.fromkeys(
    (
        *_starting("core.latency.shift", "core.latency.system_read", "core.latency.select"),
        *_starting("core.latency.multiply32", "core.latency.divide", "core.latency.transfer"),
        *_starting("core.latency.float_multiply", "core.ports.shift", "core.ports.float"),
    ),
    "its own microcode decides that",
) | {"branch.history_bits": OWN_TIMING["branch.history_bits"]}
X86_ONE_DESIGN = {
    "timer.frequency": "its local APIC counts nanoseconds",
    "tlb.contiguous_hint": "x86-64 has no such hint",
    "core.control_write_extra": "x86-64 has no such registers",
    "cache.maintenance_cycles": "CLFLUSH takes as long as its way through the caches",
}


@cache
def reference_settings() -> dict[str, Value]:
    return load_machine(REFERENCE_MACHINE).settings


def replaced_parameters(settings: Mapping[str, Value], isa: str = "aarch64") -> dict[str, str]:
    """Those whose value has no effect on gem5, each with what it does instead."""
    is_simple = settings["core.model"] == "simple"
    if isa == "x86_64":
        return (NO_PIPELINE if is_simple else X86_MICROCODE) | X86_OWN_TIMING
    own = OWN_TIMING | (NO_PIPELINE if is_simple else {})
    return {name: why for name, why in own.items() if PARAMETERS[name].isa in ("", isa)}


def refusal(name: str, settings: Mapping[str, Value], why: str, mend: str) -> InputError:
    shown = PARAMETERS[name].kind.show(settings[name])
    return InputError(f"gem5 cannot honour {name} = {shown}: {why}. {mend}, or use --backend qemu.")


def refuse_lacking(settings: Mapping[str, Value], isa: str) -> None:
    for name, why in LACKING.items():
        if settings[name] != PARAMETERS[name].default_on(isa):
            raise refusal(name, settings, why, "Leave it at its default")
    for name in designs_in(settings):
        raise refusal(name, settings, "it loads no design from a file", "Name a shipped one")
    if settings["vm.page_size"] == GIB:
        raise refusal("vm.page_size", settings, "it has no pages of 1G", "Use 4K or 2M")


def refuse_odd_sets(settings: Mapping[str, Value]) -> None:
    for name in ("cache.l1i", "cache.l1d", "cache.l2", "cache.l3"):
        sets = int(settings[f"{name}.size"]) // int(settings[f"{name}.ways"]) // LINE_BYTES
        if sets.bit_count() > 1:
            why = f"its caches have a power of two of sets, and {name}.ways makes {sets}"
            raise refusal(f"{name}.size", settings, why, "Change the size or the ways")


def refuse_fixed(settings: Mapping[str, Value], of_machine: Mapping[str, Value]) -> None:
    for name, why in (replaced_parameters(settings) | ONE_DESIGN).items():
        usual = (reference_settings() if name in ONE_DESIGN else of_machine)[name]
        if settings[name] != usual:
            raise refusal(name, settings, why, f"Leave it at {PARAMETERS[name].kind.show(usual)}")


def own_values(isa: str) -> dict[str, Value]:
    """Those that gem5 puts in place of a machine's."""
    return dict(X86_VALUES) if isa == "x86_64" else {}


def refuse_fixed_x86(settings: Mapping[str, Value], of_machine: Mapping[str, Value]) -> None:
    kept = replaced_parameters(settings, "x86_64") | X86_ONE_DESIGN
    fixed: dict[str, tuple[Value, str]] = {
        "core.features": (X86_VALUES["core.features"], "it lacks much of what came after SSE2"),
        **{name: (of_machine[name], why) for name, why in kept.items()},
        "tlb.ideal": (False, _NOT_IDEAL),
    }
    for name, (usual, why) in fixed.items():
        if settings[name] != usual:
            raise refusal(name, settings, why, f"Leave it at {PARAMETERS[name].kind.show(usual)}")
