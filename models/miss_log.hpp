// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <array>
#include <span>

#include "models/types.hpp"

namespace trapsim {

// What one access asked of the TLBs and of the memory beyond the L1 caches. Each latency leaves out
// the wait for a walker or a miss register, so that the access can be timed again under other
// loads.
struct MissLog {
    // The links from the L2 and the L3 cache.
    static constexpr uint8_t links = 2;

    struct Walks {
        Cycle latency = 0;
        Cycle queued = 0;
        Cycle nested = 0;   // of the latency
        Cycle in_dram = 0;  // of the latency
        uint64_t transfers = 0;

        void operator+=(const Walks& more) {
            *this = {latency + more.latency, queued + more.queued, nested + more.nested,
                     in_dram + more.in_dram, transfers + more.transfers};
        }
    };

    struct Fill {
        uint64_t line = 0;  // its number
        Cycle latency = 0;
        Cycle in_dram = 0;
        bool takes_miss_register = false;
        int64_t for_walks =
            0;                 // of the latency, because the lines of walks pushed it out of the L2
        uint8_t link = links;  // which it waited for, if either
        // A prefetch may lie in another page than the access, and have waited for a walk of its
        // own.
        bool is_virtual = false;
        Cycle translated_in = 0;
    };

    void add(const Fill& fill) {
        is_empty = false;
        if (fill_count < all_fills.size()) all_fills[fill_count++] = fill;
    }

    void add_lookup(Cycle cycles) {
        is_empty = false;
        lookup += cycles;
    }

    // The lines that it read, from `first_fill` on, are part of its latency.
    void add(const Walks& walk, size_t first_fill) {
        is_empty = false;
        fill_count = first_fill;
        walks += walk;
    }

    std::span<const Fill> fills() const { return {all_fills.data(), fill_count}; }

    void clear() {
        is_empty = true;
        lookup = uncached = transfers = fill_count = 0;
        // Apart, since the host stalls on copying what narrower stores have just written.
        walks = {};
        early_walks = {};
        crossings = {};
    }

    bool is_empty = true;
    Cycle lookup = 0;  // in the L2 TLB
    Walks walks;
    Walks early_walks;  // of prefetches, which the access did not wait for
    Cycle uncached = 0;
    uint64_t transfers = 0;                   // lines on DRAM's bus, the walks' among them
    std::array<uint32_t, links> crossings{};  // lines on each link, but for the walks'
    size_t fill_count = 0;
    std::array<Fill, 36> all_fills{};  // two lines, and the prefetches of each
};

}  // namespace trapsim
