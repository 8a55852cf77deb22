// SPDX-License-Identifier: BSD-3-Clause
#include <cstring>

#include "gem5-ext/x86/instruction.hh"

namespace gem5::trapsim_x86
{

namespace
{

/** EAX, EBX, ECX and EDX. */
using Leaf = std::array<uint32_t, 4>;

constexpr uint32_t Family22 = 0x700f01, LastBasic = 0xd,
                   LastExtended = 0x8000000a;
constexpr uint32_t Cx16 = 1 << 13, Pcid = 1 << 17, X2Apic = 1 << 21,
                   Rdrand = 1 << 30, Hypervisor = 1U << 31;
constexpr uint32_t UpToSse2 = 0x078bfbfd, UpToRdtscp = 0x2993fbfd,
                   LahfAndSvm = 5, Smep = 1 << 7, Arat = 1 << 2;
constexpr uint32_t NestedPaging = 1, NextRip = 1 << 3, FlushByAsid = 1 << 6,
                   DecodeAssists = 1 << 7, Cr3Targets = 1 << 14,
                   ReadOnlyWalks = 1 << 21, Asids = 32768;

uint32_t
word(const char *text)
{
    uint32_t value;
    std::memcpy(&value, text, sizeof(value));
    return value;
}

/**
 * The QEMU backend's with core.features=baseline, so that a guest takes the
 * same paths. Its caches and TLBs are no machine's.
 */
Leaf
leafOf(const TrapsimX86ProcessorParams &p, uint32_t index, uint8_t level)
{
    static constexpr char name[48] = "QEMU Virtual CPU version 2.5+";
    switch (index) {
        case 0:
        case 0x80000000:
            return {index ? LastExtended : LastBasic, word("Auth"),
                    word("cAMD"), word("enti")};
        case 1:
            return {Family22, 0x800,
                    Cx16 | (p.kernel_pcid ? Pcid : 0) | X2Apic | Rdrand |
                        Hypervisor,
                    UpToSse2};
        case 5:
            return {0, 0, 3, 0};
        case 6:
            return {Arat, 0, 0, 0};
        case 7:
            return {0, level == 0 ? Smep : 0, 0, 0};
        case 0xb: // one thread, in one core
            return level < 2 ? Leaf{0, 1, (level + 1U) << 8 | level, 0}
                             : Leaf{0, 0, level, 0};
        case 0x40000000:
            return {0x40000001, word("TCGT"), word("CGTC"), word("GTCG")};
        case 0x80000001:
            return {Family22, 0, LahfAndSvm, UpToRdtscp};
        case 0x80000002 ... 0x80000004: {
            const char *part = name + sizeof(Leaf) * (index - 0x80000002);
            return {word(part), word(part + 4), word(part + 8),
                    word(part + 12)};
        }
        case 0x80000005:
            return {0x1ff01ff, 0x1ff01ff, 0x40020140, 0x40020140};
        case 0x80000006:
            return {0, 0x42004200, 0x2008140, 0x808140};
        case 0x80000008:
            return {48 << 8 | PhysicalBits, 0, 0, 0};
        case LastExtended:
            return {1, Asids, uint32_t(p.vm_cr3_targets) << 16,
                    NestedPaging | NextRip | FlushByAsid | DecodeAssists |
                        ReadOnlyWalks | (p.vm_cr3_targets ? Cr3Targets : 0)};
        default:
            return {};
    }
}

} // anonymous namespace

Completion
identify(Instruction &in)
{
    in.interceptAs(ExitCpuid);
    Core &core = in.core;
    const Leaf leaf = leafOf(core.params, core.reg(Rax), core.reg(Rcx));
    constexpr std::array registers{Rax, Rbx, Rcx, Rdx};
    for (size_t index = 0; index < leaf.size(); index++)
        core.setReg(registers[index], leaf[index]);
    return {Kind::Identify};
}

} // namespace gem5::trapsim_x86
