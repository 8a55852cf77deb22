// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/tlb.hh"

#include <algorithm>

namespace gem5::trapsim
{

Tlb::Tlb(const Params &p)
    : TLB(p), ways(p.ways == 0 || p.entries == 0 ? p.entries : p.ways),
      heldInSet(p.entries == 0 ? 1 : p.entries / ways)
{
    fatal_if(p.entries + p.tables >= p.size, "%s: its size leaves no room",
             name());
}

Counter
Tlb::misses() const
{
    return stats.instMisses.value() + stats.readMisses.value() +
           stats.writeMisses.value();
}

void
Tlb::trim(unsigned most_tables)
{
    std::fill(heldInSet.begin(), heldInSet.end(), 0);
    tables = 0;
    Entry *kept = table;
    for (Entry *entry = table; entry != table + size; entry++) {
        if (!entry->valid)
            continue;
        unsigned &held =
            entry->partial ? tables : heldInSet[entry->vpn % heldInSet.size()];
        if (held == (entry->partial ? most_tables : ways)) {
            entry->valid = false;
            continue;
        }
        held++;
        // gem5 gives a stage-2 table the ASID of the walk that read it.
        entry->global |= isStage2;
        if (kept != entry) {
            *kept = *entry;
            entry->valid = false;
        }
        kept++;
    }
}

void
Tlb::dropIf(const std::function<bool(const Entry &)> &test)
{
    for (Entry *entry = table; entry != table + size; entry++)
        entry->valid = entry->valid && !test(*entry);
}

} // namespace gem5::trapsim
