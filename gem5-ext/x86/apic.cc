// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/apic.hh"

#include "base/bitfield.hh"
#include "base/logging.hh"
#include "sim/core.hh"
#include "sim/cur_tick.hh"

namespace gem5::trapsim_x86
{

namespace
{

constexpr uint32_t Masked = 1 << 16, Periodic = 1 << 17;
constexpr uint32_t LocalVersion = 0x50014, IoVersion = 0x170020;
constexpr unsigned FirstRedirection = 0x10;

} // anonymous namespace

LocalApic::LocalApic()
{
    registers[Version] = LocalVersion;
    for (unsigned entry = TimerEntry; entry <= LastEntry; entry++)
        registers[entry] = Masked;
}

unsigned
LocalApic::highest(Register set) const
{
    for (int word = 7; word >= 0; word--) {
        if (registers[set + word])
            return word * 32 + findMsbSet(registers[set + word]);
    }
    return 0;
}

unsigned
LocalApic::priority() const
{
    return std::max(registers[TaskPriority] & 0xff, highest(InService) & 0xf0);
}

void
LocalApic::put(Register set, uint8_t vector, bool is_in)
{
    replaceBits(registers[set + vector / 32], vector % 32, is_in);
    isPending = highest(Requested) / 16 > priority() / 16;
}

void
LocalApic::request(uint8_t vector)
{
    put(Requested, vector, true);
}

uint8_t
LocalApic::acknowledge()
{
    const uint8_t vector = highest(Requested);
    put(Requested, vector, false);
    put(InService, vector, true);
    return vector;
}

Tick
LocalApic::countTicks() const
{
    const unsigned code =
        bits(registers[Divider], 3) << 2 | bits(registers[Divider], 1, 0);
    return sim_clock::as_int::ns << (code + 1) % 8;
}

uint32_t
LocalApic::read(unsigned index) const
{
    if (index == ProcessorPriority)
        return priority();
    if (index == CurrentCount)
        return timerEnds > curTick() ? (*timerEnds - curTick()) / countTicks()
                                     : 0;
    return index < Count ? registers[index] : 0;
}

void
LocalApic::write(unsigned index, uint32_t value)
{
    if (index == EndOfInterrupt)
        return put(InService, highest(InService), false);
    if (index == SelfInterrupt)
        return request(value);
    if (index >= Count || index == Version ||
        (index >= InService && index < Requested + 8))
        return;
    registers[index] = value;
    if (index == Command)
        send(value);
    if (index == InitialCount)
        timerEnds = value ? std::optional{curTick() + value * countTicks()}
                          : std::nullopt;
    put(Requested, 0, false); // the priority may have changed
}

/** Any destination but "all others" is this core. */
void
LocalApic::send(uint32_t command)
{
    constexpr unsigned AllOthers = 3, LastFixedMode = 1, NmiMode = 4;
    if (bits(command, 19, 18) == AllOthers)
        return;
    fatal_if(bits(command, 10, 8) == NmiMode,
             "The guest sent an NMI, which gem5 does not have.");
    if (bits(command, 10, 8) <= LastFixedMode)
        request(command);
}

void
LocalApic::expire()
{
    if (!(registers[TimerEntry] & Masked))
        request(registers[TimerEntry]);
    if (registers[TimerEntry] & Periodic)
        *timerEnds += registers[InitialCount] * countTicks();
    else
        timerEnds.reset();
}

IoApic::IoApic()
{
    registers[1] = IoVersion;
    for (unsigned index = FirstRedirection; index < registers.size();
         index += 2)
        registers[index] = Masked;
}

uint32_t
IoApic::read(Addr offset) const
{
    return offset == 0 ? selected : registers[selected];
}

void
IoApic::write(Addr offset, uint32_t value)
{
    constexpr Addr Window = 0x10;
    if (offset == 0)
        selected = value % registers.size();
    else if (offset == Window && selected != 1)
        registers[selected] = value;
}

std::optional<uint8_t>
IoApic::vectorOf(unsigned pin) const
{
    const uint32_t entry = registers[FirstRedirection + 2 * pin];
    return entry & Masked ? std::nullopt : std::optional<uint8_t>{entry};
}

} // namespace gem5::trapsim_x86
