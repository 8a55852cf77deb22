// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/gates.hh"

#include "gem5-ext/x86/segments.hh"

namespace gem5::trapsim_x86
{

namespace
{

constexpr unsigned InterruptGate = 0xe, TrapGate = 0xf;
constexpr Addr FirstStack = 4, FirstInterruptStack = 0x24; // in the TSS

struct Gate
{
    uint16_t selector;
    Addr handler;
    bool disablesInterrupts = true;
    unsigned ownStack = 0;
};

struct Stack
{
    Segment segment;
    Addr top;
};

/** Of a frame. A gate has two such words. */
unsigned
wordBytes(const State &state)
{
    return state.isLong() ? 8 : state.isProtected() ? 4 : 2;
}

/** Task gates and 16-bit gates are refused. */
Gate
gateOf(Core &core, const Trap &trap)
{
    const State &state = core.state;
    const Segment &table = state.segments[Idtr];
    const unsigned bytes = 2 * wordBytes(state);
    const uint32_t error_code =
        trap.vector << 3 | 2 | (trap.type < Trap::Exception);
    if ((trap.vector + 1) * bytes - 1 > table.limit)
        throw protectionFault(error_code);
    const Addr place = table.base + trap.vector * bytes;
    const uint64_t gate = core.load(place, std::min(bytes, 8U), false);
    if (!state.isProtected())
        return {uint16_t(gate >> 16), bits(gate, 15, 0)};

    const Addr upper = state.isLong() ? core.load(place + 8, 4, false) : 0;
    const unsigned type = bits(gate, 44, 40);
    const bool is_asked = trap.type == Trap::Software;
    if ((type != InterruptGate && type != TrapGate) ||
        (is_asked && bits(gate, 46, 45) < state.cpl))
        throw protectionFault(error_code);
    if (!bits(gate, 47))
        throw Trap{NotPresent, error_code};
    return {uint16_t(gate >> 16),
            upper << 32 | bits(gate, 63, 48) << 16 | bits(gate, 15, 0),
            type == InterruptGate,
            state.isLong() ? unsigned(bits(gate, 34, 32)) : 0};
}

Stack
stackFor(Core &core, const Gate &gate, unsigned cpl)
{
    const State &state = core.state;
    Stack stack{state.segments[Ss], core.reg(Rsp)};
    if (gate.ownStack || cpl != state.cpl) {
        const Addr slot = gate.ownStack
                              ? FirstInterruptStack + 8 * (gate.ownStack - 1)
                              : FirstStack + 8 * cpl;
        stack.top = core.load(state.segments[Tr].base + slot, 8, false);
    }
    // Outside long mode, the selector follows the pointer.
    if (cpl != state.cpl)
        stack.segment = stackSegment(
            core, state.isLong() ? cpl : stack.top >> 32, cpl, state.isLong());
    stack.top &= state.isLong() ? ~Addr(0xf) : mask(32);
    return stack;
}

} // anonymous namespace

void
enterHandler(Core &core, const Trap &trap)
{
    State &state = core.state;
    const Gate gate = gateOf(core, trap);
    Segment code = codeSegment(core, gate.selector);
    if (code.dpl() > state.cpl || (state.isLong() && !code.has(Segment::Long)))
        throw protectionFault(code.selector & ~3);
    const unsigned cpl =
        code.has(Segment::Conforming) ? state.cpl : code.dpl();
    if (state.isProtected())
        code.selector = (code.selector & ~3) | cpl;

    Stack stack = stackFor(core, gate, cpl);
    const unsigned word = wordBytes(state);
    const unsigned pointer_bytes = state.isLong()                    ? 8
                                   : stack.segment.has(Segment::Big) ? 4
                                                                     : 2;
    const Addr base = state.isLong() ? 0 : stack.segment.base;
    const auto push = [&](uint64_t value) {
        stack.top = (stack.top - word) & mask(8 * pointer_bytes);
        core.store(base + stack.top, value, word, cpl == 3);
    };
    const uint64_t flags = core.flags();
    if (state.isLong() || cpl != state.cpl) {
        push(state.segments[Ss].selector);
        push(core.reg(Rsp));
    }
    push(flags);
    push(state.segments[Cs].selector);
    push(trap.nextRip.value_or(core.rip()));
    if (trap.errorCode && state.isProtected())
        push(*trap.errorCode);

    state.segments[Ss] = stack.segment;
    state.segments[Cs] = code;
    state.cpl = cpl;
    state.shadowEnds = state.stepEnds = 0;
    core.setReg(Rsp, stack.top, pointer_bytes);
    core.setFlags(flags & ~(FlagTrap | FlagNested |
                            (gate.disablesInterrupts ? FlagInterrupt : 0)));
    core.publish();
    core.jump(gate.handler);
    core.follower->arrived();
}

} // namespace gem5::trapsim_x86
