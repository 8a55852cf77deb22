// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "models/miss_log.hpp"
#include "models/types.hpp"
#include "trapsim/marker.h"

namespace trapsim {

enum class Metric : uint8_t {
#define METRIC(identifier, name, unit, description) identifier,
#include "models/metrics.def"
#undef METRIC
};

inline constexpr std::array metric_names = {
#define METRIC(identifier, name, unit, description) std::string_view{name},
#include "models/metrics.def"
#undef METRIC
};

// Those that the chosen designs declare follow the model's own.
constexpr size_t most_design_counters = 16;
constexpr size_t metric_count = metric_names.size() + most_design_counters;

struct Counters {
    std::array<uint64_t, metric_count> values{};
    std::array<uint64_t, TRAPSIM_COUNTERS> of_guest{};  // what its markers count

    uint64_t& operator[](Metric metric) { return values[static_cast<size_t>(metric)]; }
    uint64_t operator[](Metric metric) const { return values[static_cast<size_t>(metric)]; }

    uint64_t sum_of_causes() const {
        return std::accumulate(&values[static_cast<size_t>(Metric::cycles_base)],
                               &values[static_cast<size_t>(Metric::cycles_idle) + 1], uint64_t{0});
    }
};

// The performance counters: the clock, the cause of each of its cycles, and the counts of events.
//
// Instructions are timed in program order, so the one being timed is the oldest that has not
// retired. Whatever it waits for beyond `now` is what the whole core waits for. Any latency that
// ends before `now` was hidden behind an older instruction, and is charged to nothing here: see
// core/cycle_stack.hpp for what it may still have cost.
class Pmu {
  public:
    Cycle now() const { return now_; }

    void wait(Cycle until, Metric cause) {
        const Cycle later = std::max(until, now_);
        counters_[cause] += later - now_;
        now_ = later;
    }

    // For one who has kept the clock for a while, and has counted each of its cycles.
    void resume_at(Cycle cycle) {
        assert(cycle >= now_);
        now_ = cycle;
    }

    // Waits for a result that is ready at `ready`, the cycle in which it can retire.
    void await(Cycle ready, Metric cause) { wait(ready - 1, cause); }

    // An instruction retires in this cycle or the next.
    void retire_at(Cycle cycle) {
        assert(cycle - now_ <= 1);
        // Not the difference: a cycle that nothing was charged for must show in the sum.
        counters_[Metric::cycles_base] += uint64_t{cycle != now_};
        now_ = cycle;
    }

    // Time that passes with the model off. It belongs to no region.
    void skip(Cycle cycles) {
        now_ += cycles;
        taken_at_ += cycles;
    }

    // For functional warming, whose waits are not the guest's.
    void take_back_waits(Cycle since) {
        taken_at_ -= now_ - since;
        now_ = since;
    }

    void count(Metric metric, uint64_t amount = 1) { counters_[metric] += amount; }

    void count_for_guest(size_t index, uint64_t amount) { counters_.of_guest[index] += amount; }

    // Two designs that name the same counter share it.
    Metric add_counter(const std::string& name) {
        const size_t index = std::ranges::find(added_, name) - added_.begin();
        if (index == most_design_counters)
            throw std::runtime_error("the designs have more than 16 counters in all");
        if (index == added_.size()) added_.push_back(name);
        return static_cast<Metric>(metric_names.size() + index);
    }
    // A design that cores share is made only once.
    void add_counters_of(const Pmu& other) { added_ = other.added_; }
    const std::vector<std::string>& added_counters() const { return added_; }

    // Since the last take().
    Counters& counters() { return counters_; }
    MissLog& misses() { return misses_; }

    bool has_run_since_taken() const {
        return now_ != taken_at_ || counters_[Metric::instructions] != 0;
    }

    // All that was counted since the last call. `cycles` comes from the clock, not the causes.
    Counters take() {
        Counters taken = counters_;
        taken[Metric::cycles] = now_ - taken_at_;
        taken_at_ = now_;
        counters_ = {};
        return taken;
    }

    // Only before anything has been timed.
    void persist(auto& archive) { archive(now_, taken_at_); }

  private:
    Cycle now_ = 0;
    Cycle taken_at_ = 0;
    Counters counters_;
    MissLog misses_;
    std::vector<std::string> added_;
};

}  // namespace trapsim
