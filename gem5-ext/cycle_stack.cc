// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/cycle_stack.hh"

#include <algorithm>
#include <utility>

namespace gem5::trapsim
{
namespace
{

// clang-format off
const char *const CauseNames[] = {
    "base", "execute", "dispatch", "branch", "fetch", "l1d", "l2", "l3",
    "dram", "uncached", "device", "tlb", "walk", "nested_walk",
    "tlb_invalidate", "cache_maintenance", "barrier", "serialise",
    "system_register", "exception", "exit", "idle",
};
// clang-format on

static_assert(std::size(CauseNames) == static_cast<size_t>(Cause::Idle) + 1);

} // anonymous namespace

CycleStack::CycleStack(statistics::Group *parent)
    : Group(parent, "stack"),
      ADD_STAT(cycles, statistics::units::Cycle::get(), "Cycles observed"),
      ADD_STAT(causes, statistics::units::Cycle::get(), "The same, by cause")
{
    causes.init(std::size(CauseNames));
    for (size_t index = 0; index < std::size(CauseNames); index++)
        causes.subname(index, CauseNames[index]);
}

void
CycleStack::wait(uint64_t until, Cause cause)
{
    if (until > clock)
        causes[static_cast<size_t>(cause)] +=
            until - std::exchange(clock, until);
}

void
CycleStack::wait(uint64_t until, Cause cause, uint64_t length)
{
    wait(std::min(until, clock + length), cause);
}

void
CycleStack::wait(uint64_t until, const Waits &waits)
{
    wait(until, Cause::NestedWalk, waits.nestedWalk);
    wait(until, Cause::Walk, waits.walk);
    wait(until, Cause::Tlb, waits.tlb);
}

void
CycleStack::retireAt(uint64_t cycle)
{
    // Not the difference: a cycle without a cause must show in the sum.
    if (cycle > clock) {
        causes[static_cast<size_t>(Cause::Base)]++;
        clock = cycle;
    }
}

void
CycleStack::take()
{
    cycles += clock - std::exchange(taken, clock);
}

} // namespace gem5::trapsim
