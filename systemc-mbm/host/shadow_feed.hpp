// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "systemc-mbm/host/shadow.hpp"

namespace trapsim::mbm {

// Hands each shadow what the real monitor is about to be given.
class ShadowFeed {
  public:
    ShadowFeed(const std::vector<Parameters>& designs, Bench& bench)
        : bench_(bench), all_(designs.begin(), designs.end()) {}

    const std::vector<Shadow>& all() const { return all_; }

    // `read_bits` gives a byte of the bitmap by its address.
    template <typename ReadBits>
    void write(Picoseconds gap, uint64_t address, uint64_t bytes, ReadBits read_bits) {
        if (all_.empty()) return;
        const Layout& layout = bench_.monitor().layout();
        if (layout.is_enabled == 0 || layout.is_in_bitmap(address) || !layout.covers(address))
            return pass(gap);
        const uint64_t place = layout.bitmap + (address - layout.ram_start) / burst_bytes;
        const uint64_t offset = address % burst_bytes;
        const unsigned words =
            (2U << (offset + bytes - 1) / word_bytes) - (1U << offset / word_bytes);
        const unsigned events = std::popcount(words & read_bits(place));
        for (Shadow& shadow : all_) shadow.write(gap, place, events, layout.ring_slots);
    }

    void write_register(Picoseconds gap, uint64_t offset, uint64_t value) {
        pass(gap);
        const uint64_t slots = bench_.monitor().layout().ring_slots;
        if (offset != MBM_TAIL || slots == 0) return;
        const uint64_t events =
            value < slots ? (value + slots - bench_.read_register(MBM_TAIL)) % slots : slots;
        for (Shadow& shadow : all_) shadow.consume(events);
    }

    void wait_until_idle(Picoseconds gap) {
        pass(gap);
        for (Shadow& shadow : all_) shadow.wait_until_idle();
    }

    void count_in(Picoseconds gap, const std::vector<std::string>& regions) {
        pass(gap);
        for (Shadow& shadow : all_) shadow.count_in(regions);
    }

  private:
    void pass(Picoseconds gap) {
        for (Shadow& shadow : all_) shadow.pass(gap);
    }

    Bench& bench_;
    std::vector<Shadow> all_;
};

}  // namespace trapsim::mbm
