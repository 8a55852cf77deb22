// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <random>

#include "models/run/regions.hpp"
#include "models/run/warming_length.hpp"

namespace trapsim {

// --sample: which instructions are timed, and what the timed ones say of the rest.
//
// A region begins timed throughout. Once it is long, each period is fast-forwarded but for its
// end, where functional warming and a short detailed warm-up lead to one measured window. Periods
// grow with the instructions so far, since nobody knows how many will follow. Events, and the
// instructions of each owner, are counted in every phase.
class Sampler {
  public:
    enum class Phase : uint8_t { skip, warm_early, warm_late, warm_up, measure };

    struct Goal {
        double error = 0;  // of a region's cycles, relative. 0 times everything.
        double density = 1;
        uint64_t seed = 0;
    };

    // What an owner did in a region. Each is estimated from its own instructions.
    using Stratum = std::pair<const Regions::Region*, Owner>;
    // Counts, less the cycles that events cost by the machine's file, which need no estimate.
    using Values = std::array<double, metric_count>;

    struct Totals {
        uint64_t unmeasured = 0;  // instructions
        Values measured{};
    };
    struct Sample {
        double instructions = 0;
        double stands_for = 0;  // unmeasured instructions
        std::map<Stratum, Values> parts;

        double weight() const { return stands_for / instructions; }
    };

    explicit Sampler(Goal goal);

    static bool is_counted_exactly(Metric metric);

    bool is_on() const { return goal_.error != 0; }
    Phase phase() const { return phase_; }
    bool is_warming() const { return phase_ == Phase::warm_early || phase_ == Phase::warm_late; }
    bool is_timing() const { return phase_ >= Phase::warm_up; }
    uint64_t left_in_phase() const { return left_; }

    // These may not complete the phase.
    void advance(uint64_t instructions) { left_ -= instructions; }
    void end_phase(uint64_t last_instructions);

    // A region that has not been seen before may be short, so all is timed again.
    void begin_afresh();

    void note_fixed(Metric cause, Cycle cycles, size_t core = 0) { fixed_[core][cause] += cycles; }

    // Takes note of what an owner has counted, and leaves in `counters` what is known exactly.
    void sift(Counters& counters, Owner owner, std::span<const Regions::Region* const> regions);

    // For the guest's clock, while nothing is timed.
    double cycles_an_instruction(Context context, size_t core = 0) const {
        return cpis_[core * context_names.size() + static_cast<size_t>(context)].each;
    }

    const std::map<Stratum, Totals>& totals() const { return totals_; }

    // The instructions since the last window have only that one to stand for them.
    std::vector<Sample> samples() const;

  private:
    struct Cpi {
        double cycles = 0;
        double instructions = 0;
        double each = 1;
    };

    void begin(Phase phase, uint64_t instructions);
    void end_window(uint64_t instructions);
    void plan_period();
    double periods_so_far() const;

    Goal goal_;
    std::mt19937_64 random_;
    Phase phase_ = Phase::measure;
    uint64_t left_ = ~uint64_t{0};
    uint64_t length_ = 0;  // of this phase
    WarmingLength warming_length_;
    uint64_t half_of_warming_ = 0;
    uint64_t window_ = 0;
    uint64_t instructions_ = 0;  // since it last began afresh
    uint64_t gap_ = 0;           // since the last window

    std::array<Counters, most_cores> fixed_;
    std::map<Stratum, Totals> totals_;
    Sample current_;
    std::vector<Sample> samples_;

    std::array<Cpi, most_cores * context_names.size()> cpis_;
    // Of the windows' cycles an instruction, each weighted by its period.
    double window_cycles_ = 0;
    double last_cpi_ = 0;
    double cpis_sum_ = 0;
    double squares_sum_ = 0;
};

}  // namespace trapsim
