# SPDX-License-Identifier: BSD-3-Clause
"""A script of one's own for the x86-64 extension. It needs nothing of trapsim's driver.

    gem5.opt x86.py KERNEL [--initramfs FILE] [--append TEXT] [--cpu atomic|timing|o3]

A quick CPU runs up to the guest's first warm-up or region, and the chosen one runs the rest.
gem5's output folder gets stats.txt, the console in system.terminal, and stdout.txt.
"""

import argparse
import json
import sys
from pathlib import Path

import m5
from m5 import objects

CPUS = {
    "atomic": objects.TrapsimX86AtomicCpu,
    "timing": objects.TrapsimX86TimingCpu,
    "o3": objects.TrapsimX86O3Cpu,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kernel", help="an ELF file with a PVH entry, such as Linux's vmlinux")
parser.add_argument("--initramfs", default="")
parser.add_argument("--append", default="console=ttyS0", help="the kernel's command line")
parser.add_argument("--memory", default="512MiB", help="at most 2GiB")
parser.add_argument("--cpu", choices=CPUS, default="timing")
parser.add_argument("--from-reset", action="store_true", help="run the boot on that CPU too")
options = parser.parse_args()

system = objects.System(mem_mode="atomic_noncaching", mem_ranges=[options.memory])
system.clk_domain = objects.SrcClockDomain(clock="2.5GHz", voltage_domain=objects.VoltageDomain())
system.workload = objects.TrapsimX86Workload(
    kernel=options.kernel, initramfs=options.initramfs, command_line=options.append
)
system.terminal = objects.Terminal()
system.processor = objects.TrapsimX86Processor(
    output_file=str(Path(m5.options.outdir) / "stdout.txt"),
    model_always_on=options.from_reset,
    vm_exit_cycles=392,
    vm_entry_cycles=392,
    outer_caches=0,
)

system.bus = objects.SystemXBar()
system.system_port = system.bus.cpu_side_ports
system.memory = objects.SimpleMemory(range=system.mem_ranges[0], port=system.bus.mem_side_ports)
system.nothing = objects.IsaFake(pio_addr=0, pio_size=1 << 40, pio=system.bus.default)
times = {"tag_latency": 2, "data_latency": 2, "response_latency": 1}
for name in ("l1i", "l1d"):
    cache = objects.Cache(size="32KiB", assoc=8, mshrs=8, tgts_per_mshr=16, **times)
    cache.mem_side = system.bus.cpu_side_ports
    setattr(system, name, cache)

system.boot_cpu = objects.TrapsimX86BootCpu(cpu_id=0)
system.cpu = CPUS[options.cpu](cpu_id=0, switched_out=True)
system.boot_cpu.createThreads()
system.cpu.createThreads()
system.boot_cpu.createInterruptController()
system.boot_cpu.icache_port = system.l1i.cpu_side
system.cpu.mmu.tlb_l2_entries = 1024

# Walks, exceptions and system instructions share the data cache with the CPU.
system.l1d_bus = objects.L2XBar(mem_side_ports=system.l1d.cpu_side)
system.boot_cpu.dcache_port = system.l1d_bus.cpu_side_ports
system.cpu.mmu.walk_port = system.l1d_bus.cpu_side_ports
system.cpu.mmu.system_port = system.l1d_bus.cpu_side_ports

objects.Root(full_system=True, system=system)
m5.instantiate()
m5.simulate(0)
processor = system.processor
while not (processor.isTiming() or processor.isOver()):
    m5.simulate()
m5.switchCpus(system, [(system.boot_cpu, system.cpu)])
processor.resetStatistics()
while not processor.isOver():
    m5.simulate()

result = json.loads(processor.result())
print(f"{processor.instructions():,} instructions")
sys.exit(result["error"] or result.get("status", 0))
