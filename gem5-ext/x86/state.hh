// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_STATE_HH__
#define __GEM5_EXT_X86_STATE_HH__

#include <array>
#include <cstddef>
#include <cstdint>

namespace gem5::trapsim_x86
{

enum SegmentIndex : uint8_t
{
    Es,
    Cs,
    Ss,
    Ds,
    Fs,
    Gs,
    Gdtr,
    Ldtr,
    Idtr,
    Tr
};
enum Gpr : uint8_t
{
    Rax,
    Rcx,
    Rdx,
    Rbx,
    Rsp,
    Rbp,
    Rsi,
    Rdi,
    R8,
    R9,
    R10,
    R11
};

constexpr unsigned PhysicalBits = 40;
constexpr uint64_t PageBytes = 4096;

constexpr uint64_t Cr0Pe = 1, Cr0Mp = 1 << 1, Cr0Em = 1 << 2, Cr0Ts = 1 << 3,
                   Cr0Et = 1 << 4, Cr0Wp = 1 << 16, Cr0Nw = 1 << 29,
                   Cr0Cd = 1 << 30, Cr0Pg = 1ULL << 31;
constexpr uint64_t Cr4Tsd = 1 << 2, Cr4Pse = 1 << 4, Cr4Pae = 1 << 5,
                   Cr4Pcide = 1 << 17, Cr4Smep = 1 << 20;
constexpr uint64_t EferSce = 1, EferLme = 1 << 8, EferLma = 1 << 10,
                   EferNxe = 1 << 11, EferSvme = 1 << 12;
constexpr uint64_t FlagZero = 1 << 6, FlagTrap = 1 << 8,
                   FlagInterrupt = 1 << 9, FlagDirection = 1 << 10,
                   FlagIopl = 3 << 12, FlagNested = 1 << 14,
                   FlagResume = 1 << 16, FlagVm = 1 << 17,
                   ArithmeticFlags = 0x8d5;

/** As a VMCB holds one. */
struct Segment
{
    static constexpr uint16_t Accessed = 1, Writable = 1 << 1,
                              Conforming = 1 << 2, Code = 1 << 3,
                              NotSystem = 1 << 4, Present = 1 << 7,
                              Long = 1 << 9, Big = 1 << 10, Granular = 1 << 11;
    static constexpr uint16_t FlatData =
        Granular | Big | Present | NotSystem | Writable | Accessed;
    static constexpr uint16_t FlatCode = FlatData | Code;
    static constexpr uint16_t LongCode = (FlatCode & ~Big) | Long;

    uint16_t selector;
    uint16_t attributes;
    uint32_t limit;
    uint64_t base;

    bool
    has(uint16_t wanted) const
    {
        return (attributes & wanted) == wanted;
    }
    unsigned
    type() const
    {
        return attributes & 0x1f;
    }
    unsigned
    dpl() const
    {
        return attributes >> 5 & 3;
    }

    static Segment
    flat(uint16_t selector, uint16_t attributes, unsigned dpl = 0)
    {
        return {selector, uint16_t(attributes | dpl << 5), ~0U, 0};
    }
};

/** The second part of a VMCB. */
struct SaveArea
{
    std::array<Segment, 10> segments;
    uint8_t reserved1[43];
    uint8_t cpl;
    uint32_t reserved2;
    uint64_t efer;
    uint8_t reserved3[112];
    uint64_t cr4, cr3, cr0, dr7, dr6, rflags, rip;
    uint8_t reserved4[88];
    uint64_t rsp;
    uint8_t reserved5[24];
    uint64_t rax, star, lstar, cstar, sfmask, kernelGsBase;
    std::array<uint64_t, 3> sysenter;
    uint64_t cr2;
};

/** The first. The target-list is our own addition. */
struct ControlArea
{
    static constexpr uint64_t VirtualTpr = 0xf, VirtualIrq = 1 << 8,
                              IgnoreTpr = 1 << 20, VirtualMasking = 1 << 24;
    static constexpr uint64_t NestedPaging = 1, ReadOnlyWalks = 1 << 6;

    /** A bit for each exit code. */
    std::array<uint32_t, 5> intercepts;
    uint8_t reserved1[44];
    uint64_t portMap, msrMap, tscOffset;
    uint32_t asid;
    uint8_t tlbControl;
    uint8_t reserved2[3];
    uint32_t interruptControl, virtualVector;
    uint64_t interruptShadow, exitCode, exitInfo1, exitInfo2, exitEvent,
        nestedControl;
    uint8_t reserved3[16];
    uint64_t injectedEvent, nestedCr3;
    uint8_t reserved4[16];
    uint64_t nextRip;
    uint8_t fetchedLength;
    uint8_t fetched[15];
    uint8_t reserved5[544];
    uint32_t targetCount;
    uint32_t reserved6;
    std::array<uint64_t, 16> targets;
};

constexpr uint64_t SaveAreaOffset = 0x400;
static_assert(offsetof(SaveArea, rip) == 0x178 &&
              offsetof(SaveArea, cr2) == 0x240);
static_assert(offsetof(ControlArea, nextRip) == 0xc8 &&
              offsetof(ControlArea, targets) == 0x308);

/**
 * All that gem5's own registers lack, or that only our instructions change.
 * RIP, RSP, RAX and RFLAGS are the thread's.
 */
struct State : SaveArea
{
    std::array<uint64_t, 4> breakpoints;
    uint64_t pat, tscAux, tscAdjustment, hostSaveArea, randomsDrawn;
    /** Counts of instructions: interrupts wait for one, and a step ends at the
     * other. */
    uint64_t shadowEnds, stepEnds;
    bool globalInterrupts, inGuest, hostInterrupts;
    uint64_t vmcb;
    /** As it was at the entry. All zero outside a guest. */
    ControlArea control;

    bool
    isProtected() const
    {
        return cr0 & Cr0Pe;
    }
    bool
    isLong() const
    {
        return efer & EferLma;
    }
    bool
    is64Bit() const
    {
        return isLong() && segments[Cs].has(Segment::Long);
    }
    bool
    lacksFloats() const
    {
        return cr0 & (Cr0Em | Cr0Ts);
    }
    bool
    isNested() const
    {
        return control.nestedControl & ControlArea::NestedPaging;
    }
    bool
    masksVirtually() const
    {
        return control.interruptControl & ControlArea::VirtualMasking;
    }
    bool
    intercepts(unsigned code) const
    {
        return control.intercepts[code / 32] >> code % 32 & 1;
    }

    uint64_t
    baseOf(unsigned segment) const
    {
        return is64Bit() && segment < Fs ? 0 : segments[segment].base;
    }
};

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_STATE_HH__
