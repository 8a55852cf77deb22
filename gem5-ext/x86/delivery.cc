// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/delivery.hh"

#include "base/trace.hh"
#include "debug/TrapsimTraps.hh"
#include "gem5-ext/x86/gates.hh"
#include "gem5-ext/x86/svm.hh"

namespace gem5::trapsim_x86
{

namespace
{

enum class Interruption
{
    None,
    Step,
    Physical,
    Virtual
};

constexpr uint64_t SingleStepped = 1 << 14; // in DR6

Interruption
interruptionOf(const Core &core)
{
    const State &state = core.state;
    if (state.stepEnds && core.instructions() >= state.stepEnds)
        return Interruption::Step;
    const uint32_t control = state.control.interruptControl;
    const bool is_physical = core.chipset.apic().hasInterrupt();
    if (!is_physical && !(control & ControlArea::VirtualIrq))
        return Interruption::None;
    if (!state.globalInterrupts || core.instructions() < state.shadowEnds)
        return Interruption::None;

    const bool is_enabled = core.hasFlag(FlagInterrupt);
    if (is_physical &&
        (state.masksVirtually() ? state.hostInterrupts : is_enabled))
        return Interruption::Physical;
    const bool is_urgent =
        (control & ControlArea::IgnoreTpr) ||
        bits(control, 19, 16) > (control & ControlArea::VirtualTpr);
    const bool is_virtual =
        (control & ControlArea::VirtualIrq) && is_enabled && is_urgent;
    return is_virtual ? Interruption::Virtual : Interruption::None;
}

std::optional<Exit>
interceptOf(const State &state, const Trap &trap)
{
    // INT3 and INTO are software's, and yet are intercepted as exceptions.
    if (trap.vector >= 32 || !state.intercepts(ExitException + trap.vector))
        return std::nullopt;
    return Exit{ExitException + trap.vector, trap.errorCode.value_or(0),
                trap.refusal ? trap.refusal->address : 0,
                trap.nextRip.value_or(0), trap.refusal};
}

bool
isContributory(const Trap &trap)
{
    return trap.type == Trap::Exception &&
           (trap.vector == DivideError ||
            (trap.vector >= InvalidTss && trap.vector <= GeneralProtection));
}

bool
isException(const Trap &trap, Vector vector)
{
    return trap.type == Trap::Exception && trap.vector == vector;
}

/** What is delivered when the delivery of `first` raises `second`. Throws if
 * it exits. */
Trap
escalate(Core &core, const Trap &first, const Trap &second)
{
    if (const std::optional<Exit> exit = interceptOf(core.state, second))
        throw *exit;
    if (isException(first, DoubleFault))
        throw Exit{ExitShutdown};
    const bool is_double =
        isException(first, PageFault)
            ? isContributory(second) || isException(second, PageFault)
            : isContributory(first) && isContributory(second);
    if (!is_double)
        return second;
    if (second.refusal)
        core.state.cr2 = second.refusal->address;
    const Trap double_fault{DoubleFault, 0};
    if (const std::optional<Exit> exit = interceptOf(core.state, double_fault))
        throw *exit;
    return double_fault;
}

} // anonymous namespace

void
inject(Core &core, Trap trap)
{
    try {
        for (;;) {
            try {
                DPRINTFR(TrapsimTraps,
                         "%d: vector %d at %#x, error %#x, address %#x\n",
                         curTick(), trap.vector, core.rip(),
                         trap.errorCode.value_or(0),
                         trap.refusal ? trap.refusal->address : 0);
                core.follower->taking(trap);
                if (trap.refusal)
                    core.state.cr2 = trap.refusal->address;
                return enterHandler(core, trap);
            } catch (const Trap &second) {
                trap = escalate(core, trap, second);
            }
        }
    } catch (Exit &exit) {
        if (exit.code == ExitShutdown && !core.state.intercepts(ExitShutdown))
            return core.follower->stopped("");
        exit.interrupted = trap;
        leaveGuest(core, exit);
    }
}

void
raise(Core &core, const Trap &trap)
{
    if (const std::optional<Exit> exit = interceptOf(core.state, trap))
        leaveGuest(core, *exit);
    else
        inject(core, trap);
}

bool
hasInterruption(const Core &core)
{
    return interruptionOf(core) != Interruption::None;
}

void
interrupt(Core &core)
{
    State &state = core.state;
    switch (interruptionOf(core)) {
        case Interruption::Step:
            state.dr6 |= SingleStepped;
            return raise(core, {DebugTrap});
        case Interruption::Physical:
            if (state.intercepts(ExitInterrupt))
                return leaveGuest(core, {ExitInterrupt});
            return inject(
                core,
                {core.chipset.devices.apic.acknowledge(), {}, Trap::External});
        case Interruption::Virtual:
            if (state.intercepts(ExitVirtualInterrupt))
                return leaveGuest(core, {ExitVirtualInterrupt});
            state.control.interruptControl &= ~ControlArea::VirtualIrq;
            return inject(
                core,
                {uint8_t(state.control.virtualVector), {}, Trap::External});
        case Interruption::None:
            break;
    }
}

bool
isStepping(const Core &core)
{
    return core.state.stepEnds || core.instructions() < core.state.shadowEnds;
}

void
followTrapFlag(Core &core)
{
    // The instruction that sets the flag has yet to retire, and does not trap.
    if (!core.state.stepEnds && core.hasFlag(FlagTrap))
        core.state.stepEnds = core.instructions() + 2;
}

} // namespace gem5::trapsim_x86
