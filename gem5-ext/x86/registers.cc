// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/registers.hh"

namespace gem5::trapsim_x86
{

namespace
{

enum Msr : uint32_t
{
    TimeStamp = 0x10,
    ApicBase = 0x1b,
    SysenterCs = 0x174,
    SysenterEsp,
    SysenterEip,
    Pat = 0x277,
    FirstX2Apic = 0x800,
    Efer = 0xc0000080,
    Star,
    Lstar,
    Cstar,
    Sfmask,
    FsBase = 0xc0000100,
    GsBase,
    KernelGsBase,
    TscAux,
    HostSaveArea = 0xc0010117,
};

/** Null for an MSR that is not simply stored. */
uint64_t *
placeOf(Core &core, uint32_t msr)
{
    State &state = core.state;
    switch (msr) {
        case ApicBase:
            return &core.chipset.devices.apic.base;
        case SysenterCs:
        case SysenterEsp:
        case SysenterEip:
            return &state.sysenter[msr - SysenterCs];
        case Pat:
            return &state.pat;
        case Efer:
            return &state.efer;
        case Star:
            return &state.star;
        case Lstar:
            return &state.lstar;
        case Cstar:
            return &state.cstar;
        case Sfmask:
            return &state.sfmask;
        case FsBase:
            return &state.segments[Fs].base;
        case GsBase:
            return &state.segments[Gs].base;
        case KernelGsBase:
            return &state.kernelGsBase;
        case TscAux:
            return &state.tscAux;
        case HostSaveArea:
            return &state.hostSaveArea;
        default:
            return nullptr;
    }
}

void
require(bool is_allowed)
{
    if (!is_allowed)
        throw protectionFault();
}

void
setPriority(Core &core, uint64_t value)
{
    require(value <= ControlArea::VirtualTpr);
    if (core.state.inGuest)
        replaceBits(core.state.control.interruptControl, 3, 0, value);
    if (!core.state.masksVirtually())
        core.chipset.writeApic(LocalApic::TaskPriority, value << 4);
}

} // anonymous namespace

bool
isValidCr0(uint64_t value)
{
    return !(value >> 32) && (value & (Cr0Nw | Cr0Cd)) != Cr0Nw;
}

bool
isValidCr4(const Core &core, uint64_t value)
{
    constexpr uint64_t original = 0x7ff;
    return !(value &
             ~(original | Cr4Smep | (core.params.kernel_pcid ? Cr4Pcide : 0)));
}

void
deriveLongMode(State &state)
{
    const bool is_long = (state.efer & EferLme) && (state.cr0 & Cr0Pg);
    state.efer = (state.efer & ~EferLma) | (is_long ? EferLma : 0);
}

uint64_t
readControl(const Core &core, unsigned index)
{
    const State &state = core.state;
    switch (index) {
        case 0:
            return state.cr0;
        case 2:
            return state.cr2;
        case 3:
            return state.cr3;
        case 4:
            return state.cr4;
        default:
            return state.masksVirtually()
                       ? state.control.interruptControl &
                             ControlArea::VirtualTpr
                       : core.chipset.apic().read(LocalApic::TaskPriority) >>
                             4;
    }
}

Completion
writeControl(Core &core, unsigned index, uint64_t value)
{
    constexpr uint64_t keeps_entries = 1ULL << 63;
    State &state = core.state;
    Completion done{Kind::SystemWrite, value, readControl(core, index)};
    switch (index) {
        case 0:
            require(isValidCr0(value) && (value & (Cr0Pg | Cr0Pe)) != Cr0Pg);
            state.cr0 = value | Cr0Et;
            deriveLongMode(state);
            done.kind = Kind::WriteCr0;
            break;
        case 2:
            state.cr2 = value;
            return done;
        case 3:
            value &= state.cr4 & Cr4Pcide ? ~keeps_entries : ~0ULL;
            require(!(value >> PhysicalBits));
            state.cr3 = value;
            done.kind = Kind::WriteCr3;
            break;
        case 4:
            require(isValidCr4(core, value) &&
                    (!state.isLong() || (value & Cr4Pae)));
            state.cr4 = value;
            done.kind = Kind::WriteCr4;
            break;
        default:
            setPriority(core, value);
            return done;
    }
    core.translator.forget();
    core.publish();
    return done;
}

uint64_t &
debugRegister(State &state, unsigned index)
{
    if (index < state.breakpoints.size())
        return state.breakpoints[index];
    return index % 2 ? state.dr7 : state.dr6;
}

void
writeDebug(Core &core, unsigned index, uint64_t value)
{
    constexpr uint64_t enables = 0xff;
    if (index >= core.state.breakpoints.size()) {
        require(!(value >> 32));
        warn_if_once(index % 2 && (value & enables),
                     "The guest's hardware breakpoints never fire on gem5.");
        value |= index % 2 ? ResetDr7 : ResetDr6;
    }
    debugRegister(core.state, index) = value;
}

/** As on QEMU, an MSR that the processor lacks reads as zero and ignores
 * writes. */
uint64_t
readMsr(Core &core, uint32_t msr)
{
    if (msr == TimeStamp)
        return core.timeStamp();
    if (msr - FirstX2Apic < LocalApic::Count)
        return core.chipset.apic().read(msr - FirstX2Apic);
    const uint64_t *place = placeOf(core, msr);
    return place ? *place : 0;
}

void
writeMsr(Core &core, uint32_t msr, uint64_t value)
{
    if (msr == Efer)
        require(!(value & ~KnownEferBits));
    else if (msr == HostSaveArea)
        require(value % PageBytes == 0 && !(value >> PhysicalBits));
    else if (msr == TimeStamp)
        core.state.tscAdjustment += value - core.timeStamp();
    else if (msr - FirstX2Apic < LocalApic::Count)
        core.chipset.writeApic(msr - FirstX2Apic, value);

    if (uint64_t *place = placeOf(core, msr))
        *place = value;
    if (msr == FsBase || msr == GsBase)
        core.publishBase(msr == FsBase ? Fs : Gs);
    if (msr == Efer) {
        deriveLongMode(core.state);
        core.translator.forget();
        core.publish();
    }
}

} // namespace gem5::trapsim_x86
