// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_TLB_HH__
#define __GEM5_EXT_TLB_HH__

#include <functional>
#include <vector>

#include "arch/arm/tlb.hh"
#include "params/TrapsimTlb.hh"

namespace gem5::trapsim
{

/**
 * gem5's TLB is one list in the order of use. This one has sets: its list is
 * longer than it may stay, and trim() evicts what does not fit.
 */
class Tlb : public ArmISA::TLB
{
  public:
    using Entry = ArmISA::TlbEntry;

    PARAMS(TrapsimTlb);
    explicit Tlb(const Params &p);

    /** These three are statistics, and start again when those do. */
    Counter misses() const;
    Counter
    inserts() const
    {
        return stats.inserts.value();
    }
    Counter
    flushes() const
    {
        return stats.flushTlb.value();
    }

    Entry &
    newest()
    {
        return table[0];
    }
    unsigned
    tablesHeld() const
    {
        return tables;
    }

    void
    trim()
    {
        trim(params().tables);
    }
    void trim(unsigned most_tables);
    void dropIf(const std::function<bool(const Entry &)> &test);

  private:
    const unsigned ways;
    std::vector<unsigned> heldInSet;
    unsigned tables = 0;
};

} // namespace gem5::trapsim

#endif // __GEM5_EXT_TLB_HH__
