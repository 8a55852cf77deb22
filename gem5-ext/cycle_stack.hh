// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_CYCLE_STACK_HH__
#define __GEM5_EXT_CYCLE_STACK_HH__

#include "base/statistics.hh"
#include "gem5-ext/walk_timer.hh"

namespace gem5::trapsim
{

/** In the order of the names in cycle_stack.cc, and nearer memory first. */
enum class Cause
{
    Base,
    Execute,
    Dispatch,
    Branch,
    Fetch,
    L1d,
    L2,
    L3,
    Dram,
    Uncached,
    Device,
    Tlb,
    Walk,
    NestedWalk,
    TlbInvalidate,
    CacheMaintenance,
    Barrier,
    Serialise,
    SystemRegister,
    Exception,
    Exit,
    Idle,
};

/**
 * Gives each cycle one cause: what the oldest instruction waited for. Its
 * clock is the last cycle that has a cause, and never goes back.
 */
class CycleStack : public statistics::Group
{
  public:
    explicit CycleStack(statistics::Group *parent);

    uint64_t
    now() const
    {
        return clock;
    }
    void
    restartAt(uint64_t cycle)
    {
        clock = taken = cycle;
    }

    void wait(uint64_t until, Cause cause);
    /** For `length`, but not past `until`. */
    void wait(uint64_t until, Cause cause, uint64_t length);
    void wait(uint64_t until, const Waits &waits);
    /** The caller has charged every cycle before this one. */
    void retireAt(uint64_t cycle);

    /** Brings the total up to the clock. */
    void take();

  private:
    uint64_t clock = 0;
    uint64_t taken = 0;

    statistics::Scalar cycles;
    statistics::Vector causes;
};

} // namespace gem5::trapsim

#endif // __GEM5_EXT_CYCLE_STACK_HH__
