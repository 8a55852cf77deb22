// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/svm.hh"

#include <algorithm>

#include "base/trace.hh"
#include "debug/TrapsimTraps.hh"
#include "gem5-ext/x86/delivery.hh"
#include "gem5-ext/x86/registers.hh"

namespace gem5::trapsim_x86
{

namespace
{

constexpr uint64_t EventIsValid = 1ULL << 31, EventHasErrorCode = 1 << 11;

/** What VMRUN and the exit switch. */
void
copySwitched(const SaveArea &from, SaveArea &to)
{
    for (const SegmentIndex index : {Es, Cs, Ss, Ds, Gdtr, Idtr})
        to.segments[index] = from.segments[index];
    to.cpl = from.cpl;
    for (auto field : {&SaveArea::efer, &SaveArea::cr0, &SaveArea::cr3,
                       &SaveArea::cr4, &SaveArea::dr6, &SaveArea::dr7})
        to.*field = from.*field;
}

/** What VMLOAD and VMSAVE do. */
void
copyHidden(const SaveArea &from, SaveArea &to)
{
    for (const SegmentIndex index : {Fs, Gs, Ldtr, Tr})
        to.segments[index] = from.segments[index];
    for (auto field : {&SaveArea::star, &SaveArea::lstar, &SaveArea::cstar,
                       &SaveArea::sfmask, &SaveArea::kernelGsBase})
        to.*field = from.*field;
    to.sysenter = from.sysenter;
}

void
saveWorld(Core &core, Addr page, uint64_t rip)
{
    auto area = core.ram.read<SaveArea>(page + SaveAreaOffset);
    copySwitched(core.state, area);
    area.cr2 = core.state.cr2;
    area.rflags = core.flags();
    area.rip = rip;
    area.rsp = core.reg(Rsp);
    area.rax = core.reg(Rax);
    core.ram.write(page + SaveAreaOffset, area);
}

void
loadWorld(Core &core, const SaveArea &area)
{
    State &state = core.state;
    copySwitched(area, state);
    state.cpl = state.isProtected() ? state.cpl & 3 : 0;
    deriveLongMode(state);
    state.shadowEnds = state.stepEnds = 0;
    core.setFlags(area.rflags);
    core.setReg(Rsp, area.rsp);
    core.setReg(Rax, area.rax);
    core.translator.forget();
    core.publish();
    core.jump(area.rip);
}

bool
isValidEvent(uint64_t event)
{
    const unsigned type = bits(event, 10, 8), vector = bits(event, 7, 0);
    if (type == Trap::Exception)
        return vector < 32 && vector != NonMaskable;
    return type == Trap::External || type == Trap::Nmi ||
           type == Trap::Software;
}

bool
isValid(const Core &core, const ControlArea &control, const SaveArea &guest)
{
    const bool is_long = (guest.efer & EferLme) && (guest.cr0 & Cr0Pg);
    if (is_long && (!(guest.cr4 & Cr4Pae) || !(guest.cr0 & Cr0Pe) ||
                    guest.cr3 >> PhysicalBits ||
                    guest.segments[Cs].has(Segment::Long | Segment::Big)))
        return false;
    if ((control.injectedEvent & EventIsValid) &&
        !isValidEvent(control.injectedEvent))
        return false;
    return (control.intercepts[ExitVmrun / 32] & 1) && control.asid != 0 &&
           control.targetCount <= core.params.vm_cr3_targets &&
           (guest.efer & EferSvme) && !(guest.efer & ~KnownEferBits) &&
           isValidCr0(guest.cr0) && isValidCr4(core, guest.cr4) &&
           !((guest.dr6 | guest.dr7) >> 32);
}

Trap
injectedTrap(const ControlArea &control)
{
    const uint64_t event = control.injectedEvent;
    Trap trap{.vector = uint8_t(event),
              .type = Trap::Type(bits(event, 10, 8))};
    if (trap.type == Trap::Nmi)
        trap.vector = NonMaskable;
    if (event & EventHasErrorCode)
        trap.errorCode = event >> 32;
    const bool is_trap =
        trap.type == Trap::Exception &&
        (trap.vector == Breakpoint || trap.vector == Overflow);
    if (trap.type == Trap::Software || (is_trap && control.nextRip))
        trap.nextRip = control.nextRip;
    return trap;
}

uint64_t
eventOf(const Trap &trap)
{
    const uint64_t error_code =
        trap.errorCode ? uint64_t(*trap.errorCode) << 32 | EventHasErrorCode
                       : 0;
    return EventIsValid | error_code | trap.type << 8 | trap.vector;
}

/** As far as its page goes. The hypervisor fetches the rest. */
void
fetchInstruction(Core &core, ControlArea &control)
{
    const Addr address = core.tc->pcState().instAddr(),
               offset = address % PageBytes;
    if (const auto *page = core.translator.translate(address, Access::Execute,
                                                     core.isUser())) {
        control.fetchedLength =
            std::min(sizeof(control.fetched), PageBytes - offset);
        core.ram.read(page->frame + offset, control.fetched,
                      control.fetchedLength);
    }
}

void
recordExit(Core &core, const Exit &exit)
{
    const State &state = core.state;
    auto control = core.ram.read<ControlArea>(state.vmcb);
    constexpr uint32_t written_back =
        ControlArea::VirtualTpr | ControlArea::VirtualIrq;
    control.interruptControl = (control.interruptControl & ~written_back) |
                               (state.control.interruptControl & written_back);
    control.interruptShadow = core.instructions() < state.shadowEnds;
    control.exitCode = exit.code;
    control.exitInfo1 = exit.info1;
    control.exitInfo2 = exit.info2;
    control.exitEvent = exit.interrupted ? eventOf(*exit.interrupted) : 0;
    control.nextRip = exit.interrupted ? exit.interrupted->nextRip.value_or(0)
                                       : exit.nextRip;
    control.injectedEvent = 0;
    control.fetchedLength = 0;
    if (exit.refusal && exit.refusal->access != Access::Execute)
        fetchInstruction(core, control);
    core.ram.write(state.vmcb, control);
}

bool
mapHasBit(const Core &core, Addr map, uint64_t first, unsigned count)
{
    return core.ram.read<uint16_t>((map & -PageBytes) + first / 8) >>
               first % 8 &
           mask(count);
}

} // anonymous namespace

void
enterGuest(Core &core, Addr vmcb, uint64_t next_rip)
{
    State &state = core.state;
    saveWorld(core, state.hostSaveArea, next_rip);
    const auto guest = core.ram.read<SaveArea>(vmcb + SaveAreaOffset);
    state.control = core.ram.read<ControlArea>(vmcb);
    state.vmcb = vmcb;
    state.hostInterrupts = core.hasFlag(FlagInterrupt);
    if (!isValid(core, state.control, guest))
        return leaveGuest(core, {Exit::Invalid});

    state.inGuest = state.globalInterrupts = true;
    state.cr2 = guest.cr2;
    loadWorld(core, guest);
    followTrapFlag(core);
    core.retire();
    if (state.control.interruptShadow & 1)
        state.shadowEnds = core.instructions() + 1;
    core.follower->completed({Kind::Vmrun});
    if (state.control.injectedEvent & EventIsValid)
        inject(core, injectedTrap(state.control));
}

void
leaveGuest(Core &core, const Exit &exit)
{
    State &state = core.state;
    DPRINTFR(TrapsimTraps, "%d: exit %#x at %#x, information %#x %#x\n",
             curTick(), exit.code, core.rip(), exit.info1, exit.info2);
    core.follower->leaving(exit);
    recordExit(core, exit);
    if (state.inGuest)
        saveWorld(core, state.vmcb, core.rip());

    state.control = {};
    state.inGuest = state.globalInterrupts = false;
    auto host = core.ram.read<SaveArea>(state.hostSaveArea + SaveAreaOffset);
    host.cpl = 0;
    host.dr6 = state.dr6;
    host.dr7 = ResetDr7;
    loadWorld(core, host);
    core.follower->arrived();
}

void
loadHiddenState(Core &core, Addr vmcb)
{
    copyHidden(core.ram.read<SaveArea>(vmcb + SaveAreaOffset), core.state);
    core.publish();
}

void
saveHiddenState(Core &core, Addr vmcb)
{
    auto area = core.ram.read<SaveArea>(vmcb + SaveAreaOffset);
    copyHidden(core.state, area);
    core.ram.write(vmcb + SaveAreaOffset, area);
}

bool
interceptsPorts(const Core &core, uint16_t first, unsigned count)
{
    return core.state.intercepts(ExitPort) &&
           mapHasBit(core, core.state.control.portMap, first, count);
}

bool
interceptsMsr(const Core &core, uint32_t msr, bool is_write)
{
    constexpr std::array<uint32_t, 3> ranges{0, 0xc0000000, 0xc0010000};
    constexpr uint32_t length = 0x2000;
    if (!core.state.intercepts(ExitMsr))
        return false;
    const auto range = std::find(ranges.begin(), ranges.end(), msr & -length);
    const uint64_t index = (range - ranges.begin()) * length + msr % length;
    return range == ranges.end() ||
           mapHasBit(core, core.state.control.msrMap, 2 * index + is_write, 1);
}

bool
isCr3Target(const State &state, uint64_t value)
{
    const auto first = state.control.targets.begin();
    return std::count(first, first + state.control.targetCount, value);
}

} // namespace gem5::trapsim_x86
