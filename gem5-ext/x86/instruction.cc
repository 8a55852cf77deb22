// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/instruction.hh"

#include "arch/x86/emulenv.hh"
#include "gem5-ext/x86/delivery.hh"

namespace gem5::trapsim_x86
{

Instruction::Instruction(Core &core, const X86ISA::ExtMachInst &encoding,
                         unsigned length)
    : core(core), state(core.state), encoding(encoding),
      nextRip(core.rip() + length), stack(core.reg(Rsp))
{
}

Addr
Instruction::address() const
{
    if (!hasMemory())
        throw Trap{InvalidOpcode};
    X86ISA::EmulEnv operand(0, 0, size(), encoding.addrSize,
                            encoding.stackSize);
    operand.doModRM(encoding);
    const auto value_of = [&](RegIndex index) {
        return index < 16 ? core.reg(index) : 0;
    };
    Addr offset = value_of(operand.base) +
                  operand.scale * value_of(operand.index) +
                  encoding.displacement;
    if (isRelative(encoding))
        offset += *nextRip;
    return inSegment(operand.seg, offset & mask(8 * encoding.addrSize));
}

uint64_t
Instruction::readOperand(unsigned bytes) const
{
    return hasMemory() ? load(address(), bytes)
                       : core.reg(rm()) & mask(8 * bytes);
}

void
Instruction::writeWord(uint64_t value) const
{
    if (hasMemory())
        store(address(), value, 2);
    else
        core.setReg(rm(), value, size());
}

uint64_t
Instruction::pop(unsigned bytes)
{
    const Addr top = std::exchange(stack, stack + bytes);
    return load(inSegment(Ss, top & mask(8 * encoding.stackSize)), bytes);
}

void
Instruction::requireKernel() const
{
    if (state.cpl != 0)
        throw protectionFault();
}

void
Instruction::exit(unsigned code, uint64_t info1, uint64_t info2) const
{
    throw Exit{code, info1, info2, *nextRip};
}

void
Instruction::interceptAs(unsigned code, uint64_t info) const
{
    if (state.intercepts(code))
        exit(code, info);
}

void
carryOut(Semantics semantics, Instruction instruction)
{
    const Completion completion = semantics(instruction);
    if (!instruction.nextRip)
        return;
    Core &core = instruction.core;
    core.jump(*instruction.nextRip);
    core.retire();
    core.follower->completed(completion);
}

} // namespace gem5::trapsim_x86
