// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <vector>

#include "models/ledger.hpp"
#include "models/mmu/translation.hpp"

namespace trapsim {

// The first page walks of the regions, step by step.
class WalkLog {
  public:
    static constexpr size_t most_walks = 2000;

    struct Step {
        enum class Kind : uint8_t { reference, walk_cache, nested_tlb };

        Kind kind = Kind::reference;
        bool is_nested = false;
        uint8_t shift = page_shift;  // what the entry covers
        uint64_t input = 0;          // the address being translated
        uint64_t entry = 0;          // where a reference read
        uint64_t output = 0;         // the table or the page that it led to
        Metric source = Metric::cycles_walk;
        Cycle cycles = 0;
    };

    struct Walk {
        VirtAddr address;
        bool is_fetch = false;
        std::vector<Step> steps;
        std::optional<Translation> result;
        Cycle cycles = 0;
    };

    void turn(bool is_on) { is_on_ = is_on; }

    void add(const Step& step) {
        if (is_recording()) steps_.push_back(step);
    }

    void finish(VirtAddr address, bool is_fetch, const std::optional<Translation>& result,
                Cycle cycles) {
        if (is_recording()) walks_.push_back({address, is_fetch, steps_, result, cycles});
        steps_.clear();
    }

    const std::vector<Walk>& walks() const { return walks_; }

  private:
    bool is_recording() const { return is_on_ && walks_.size() < most_walks; }

    bool is_on_ = false;
    std::vector<Step> steps_;
    std::vector<Walk> walks_;
};

}  // namespace trapsim
