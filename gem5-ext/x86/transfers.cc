// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/delivery.hh"
#include "gem5-ext/x86/instruction.hh"
#include "gem5-ext/x86/segments.hh"

namespace gem5::trapsim_x86
{

namespace
{

unsigned
ioPrivilege(const Core &core)
{
    return bits(core.flags(), 13, 12);
}

/** Of a far jump or return, which runs at `cpl` from then on. */
Segment
targetOf(Instruction &in, uint16_t selector, unsigned cpl)
{
    Segment code = codeSegment(in.core, selector);
    if (!in.state.isProtected())
        return code;
    if (cpl < in.state.cpl ||
        (code.has(Segment::Conforming) ? code.dpl() > cpl : code.dpl() != cpl))
        throw protectionFault(selector & ~3);
    code.selector = (selector & ~3) | cpl;
    return code;
}

void
transfer(Instruction &in, const Segment &code, unsigned cpl, uint64_t rip)
{
    in.state.segments[Cs] = code;
    in.state.cpl = cpl;
    in.core.publish();
    in.nextRip = rip;
}

/** Those that the present privilege may change. */
void
loadFlags(Instruction &in, uint64_t value)
{
    uint64_t kept = ~mask(8 * std::min(in.size(), 4U));
    kept |= in.state.cpl > 0 ? FlagIopl : 0;
    kept |= in.state.cpl > ioPrivilege(in.core) ? FlagInterrupt : 0;
    in.core.setFlags((in.core.flags() & kept) | (value & ~kept));
    followTrapFlag(in.core);
}

/** What RETF and IRET share, once they have popped. */
void
returnTo(Instruction &in, uint64_t rip, uint16_t selector,
         std::optional<uint64_t> flags)
{
    State &state = in.state;
    const unsigned cpl = state.isProtected() ? selector & 3 : 0;
    const Segment code = targetOf(in, selector, cpl);
    if (!Translator::isCanonical(rip))
        throw protectionFault();
    if (cpl != state.cpl || (flags && state.is64Bit())) {
        const uint64_t stack = in.pop(in.size());
        state.segments[Ss] =
            stackSegment(in.core, in.pop(in.size()), cpl,
                         state.isLong() && code.has(Segment::Long));
        in.stack = stack;
    }
    in.commitPops();
    if (flags)
        loadFlags(in, *flags);
    const bool is_outward = cpl != std::exchange(state.cpl, cpl);
    if (is_outward)
        dropInnerSegments(state);
    transfer(in, code, cpl, rip);
}

void
blockInterruptsOnce(Core &core)
{
    core.state.shadowEnds = core.instructions() + 2;
}

void
loadSegment(Instruction &in, unsigned index, uint16_t selector)
{
    if (index == Cs || index > Gs)
        throw Trap{InvalidOpcode};
    State &state = in.state;
    state.segments[index] =
        index == Ss
            ? stackSegment(in.core, selector, state.cpl, state.is64Bit())
            : dataSegment(in.core, selector);
    if (index == Ss)
        blockInterruptsOnce(in.core);
    in.core.publish();
}

void
requireSystemCalls(const Instruction &in)
{
    if (!(in.state.efer & EferSce) || !in.state.isLong())
        throw Trap{InvalidOpcode};
}

} // anonymous namespace

Completion
farJump(Instruction &in)
{
    constexpr unsigned direct = 0xea;
    const unsigned size = std::min(in.size(), 4U);
    const uint64_t pointer = in.opcode() == direct
                                 ? in.encoding.immediate
                                 : in.load(in.address(), size + 2);
    const Segment code = targetOf(in, pointer >> 8 * size, in.state.cpl);
    transfer(in, code, in.state.cpl, pointer & mask(8 * size));
    return {};
}

Completion
farReturn(Instruction &in)
{
    const uint64_t rip = in.pop(in.size()), selector = in.pop(in.size());
    in.stack += uint16_t(in.encoding.immediate);
    returnTo(in, rip, selector, std::nullopt);
    return {};
}

Completion
interruptReturn(Instruction &in)
{
    in.interceptAs(ExitIret);
    if (in.core.hasFlag(FlagNested))
        throw protectionFault();
    const uint64_t rip = in.pop(in.size()), selector = in.pop(in.size()),
                   flags = in.pop(in.size());
    returnTo(in, rip, selector, flags);
    return {Kind::Iret};
}

Completion
softwareInterrupt(Instruction &in)
{
    constexpr unsigned int3 = 0xcc, icebp = 0xf1;
    if (in.opcode() == int3)
        throw Trap{Breakpoint, {}, Trap::Software, in.nextRip};
    if (in.opcode() == icebp) {
        in.interceptAs(ExitIcebp);
        throw Trap{DebugTrap, {}, Trap::Exception, in.nextRip};
    }
    const uint8_t vector = in.encoding.immediate;
    in.interceptAs(ExitSoftwareInterrupt, vector);
    inject(in.core,
           {vector, {}, Trap::Software, std::exchange(in.nextRip, {})});
    return {};
}

Completion
systemCall(Instruction &in)
{
    requireSystemCalls(in);
    Core &core = in.core;
    State &state = in.state;
    const uint16_t selector = bits(state.star, 47, 32) & ~3;
    core.setReg(Rcx, *in.nextRip);
    core.setReg(R11, core.flags());
    core.setFlags(core.flags() & ~state.sfmask);
    state.stepEnds = 0;
    state.segments[Ss] = Segment::flat(selector + 8, Segment::FlatData);
    transfer(in, Segment::flat(selector, Segment::LongCode), 0,
             state.is64Bit() ? state.lstar : state.cstar);
    return {Kind::Syscall};
}

Completion
systemReturn(Instruction &in)
{
    requireSystemCalls(in);
    in.requireKernel();
    const uint16_t selector = bits(in.state.star, 63, 48) | 3;
    const bool is_long = in.size() == 8;
    loadFlags(in, in.core.reg(R11));
    in.state.segments[Ss] = Segment::flat(selector + 8, Segment::FlatData, 3);
    const Segment code =
        is_long ? Segment::flat(selector + 16, Segment::LongCode, 3)
                : Segment::flat(selector, Segment::FlatCode, 3);
    transfer(in, code, 3, in.core.reg(Rcx) & mask(is_long ? 64 : 32));
    return {Kind::Sysret};
}

Completion
popFlags(Instruction &in)
{
    in.interceptAs(ExitPopf);
    const uint64_t value = in.pop(in.stackSlot());
    in.commitPops();
    loadFlags(in, value);
    return {Kind::SystemWrite};
}

/** CLI and STI. */
Completion
setInterruptFlag(Instruction &in)
{
    if (in.state.cpl > ioPrivilege(in.core))
        throw protectionFault();
    const uint64_t flags = in.core.flags(),
                   enabled = in.opcode() % 2 ? FlagInterrupt : 0;
    if (enabled & ~flags)
        blockInterruptsOnce(in.core);
    in.core.setFlags((flags & ~FlagInterrupt) | enabled);
    return {};
}

Completion
moveToSegment(Instruction &in)
{
    loadSegment(in, in.encoding.modRM.reg, in.readOperand(2));
    return {};
}

Completion
popSegment(Instruction &in)
{
    loadSegment(in, bits(in.opcode(), 5, 3), in.pop(in.stackSlot()));
    in.commitPops();
    return {};
}

Completion
swapGs(Instruction &in)
{
    in.requireKernel();
    std::swap(in.state.segments[Gs].base, in.state.kernelGsBase);
    in.core.publishBase(Gs);
    return {Kind::SystemWrite};
}

} // namespace gem5::trapsim_x86
