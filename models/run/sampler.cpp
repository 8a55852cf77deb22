// SPDX-License-Identifier: BSD-3-Clause
#include "models/run/sampler.hpp"

#include <cmath>
#include <utility>

namespace trapsim {
namespace {

constexpr uint64_t warm_up = 20'000;
constexpr uint64_t shortest_window = 50'000;
// A shorter one is timed throughout.
constexpr uint64_t shortest_period = 250'000;
constexpr uint64_t windows_a_period = 200;
constexpr double fewest_periods = 100;
constexpr double most_periods = 5000;
// Of the error that is allowed, the part that the spread of the windows may take.
constexpr double spread_share = 0.7;
// The guest's clock follows the last few windows.
constexpr double cpi_memory = 4 * shortest_window;

constexpr std::array fixed_causes = {Metric::cycles_exception, Metric::cycles_exit,
                                     Metric::cycles_spin, Metric::cycles_idle};

double& at(Sampler::Values& values, Metric metric) { return values[static_cast<size_t>(metric)]; }

}  // namespace

Sampler::Sampler(Goal goal) : goal_(goal), random_(goal.seed) { begin_afresh(); }

bool Sampler::is_counted_exactly(Metric metric) {
    return (metric >= Metric::system_calls && metric <= Metric::exits_other) ||
           metric == Metric::instructions || metric == Metric::operations ||
           metric == Metric::tlb_flushes || metric == Metric::tlb_invalidations ||
           metric == Metric::tlb_shootdowns || metric == Metric::space_switches;
}

void Sampler::begin(Phase phase, uint64_t instructions) {
    phase_ = phase;
    left_ = length_ = instructions;
}

void Sampler::begin_afresh() {
    if (!is_on()) return;
    const uint64_t unmeasured = gap_ + (phase_ == Phase::measure ? 0 : length_ - left_);
    if (unmeasured != 0) samples_.back().stands_for += static_cast<double>(unmeasured);
    current_ = {};
    instructions_ = gap_ = 0;
    last_cpi_ = cpis_sum_ = squares_sum_ = window_cycles_ = 0;
    begin(Phase::measure, shortest_window);
}

void Sampler::end_phase(uint64_t last_instructions) {
    const uint64_t instructions = length_ - left_ + last_instructions;
    instructions_ += instructions;
    if (phase_ == Phase::measure) {
        end_window(instructions);
        return plan_period();
    }
    gap_ += instructions;
    if (phase_ == Phase::warm_up) return begin(Phase::measure, window_);
    if (phase_ == Phase::warm_late) {
        warming_length_.end_warming();
        return begin(Phase::warm_up, warm_up);
    }
    begin(phase_ == Phase::skip ? Phase::warm_early : Phase::warm_late, half_of_warming_);
}

void Sampler::end_window(uint64_t instructions) {
    const auto length = static_cast<double>(instructions);
    const auto gap = static_cast<double>(std::exchange(gap_, 0));
    const double cpi = std::exchange(window_cycles_, 0) / length;
    const double step = last_cpi_ == 0 ? 0 : cpi - last_cpi_;
    cpis_sum_ += (gap + length) * cpi;
    squares_sum_ += (gap + length) * step * step / 2;
    last_cpi_ = cpi;

    for (Cpi& own : cpis_) {
        if (own.instructions == 0) continue;
        own.each = own.cycles / own.instructions;
        own.instructions = std::min(own.instructions, cpi_memory);
        own.cycles = own.each * own.instructions;
    }

    // A window that stands for nothing is needed only as the neighbour of one that does.
    const size_t count = samples_.size();
    if (count >= 2 && samples_[count - 2].stands_for == 0 && samples_.back().stands_for == 0)
        samples_.erase(samples_.end() - 2);
    if (gap != 0) samples_.back().stands_for += gap / 2;
    current_.instructions = length;
    current_.stands_for = gap / 2;
    samples_.push_back(std::exchange(current_, {}));
}

// If every period is this share of all before it, the variance of the whole is a window's over
// twice the number.
double Sampler::periods_so_far() const {
    const double spread =
        squares_sum_ * static_cast<double>(instructions_) / std::max(cpis_sum_ * cpis_sum_, 1.0);
    const double allowed = spread_share * goal_.error / 1.96;
    return goal_.density *
           std::clamp(spread / (2 * allowed * allowed), fewest_periods, most_periods);
}

void Sampler::plan_period() {
    const auto period =
        static_cast<uint64_t>(static_cast<double>(instructions_) / periods_so_far());
    window_ = std::max(shortest_window, period / windows_a_period);
    if (period <= shortest_period) return begin(Phase::measure, window_);
    // Or the windows might keep step with a loop.
    const uint64_t mean = period - warm_up - window_;
    const uint64_t untimed = mean / 2 + random_() % mean;
    const uint64_t warming = std::min(untimed, warming_length_.for_period(period));
    half_of_warming_ = warming / 2;
    if (warming == untimed) return begin(Phase::warm_early, half_of_warming_);
    begin(Phase::skip, untimed - warming);
}

void Sampler::sift(Counters& counters, Owner owner,
                   std::span<const Regions::Region* const> regions) {
    std::array<Cycle, fixed_causes.size()> fixed{};
    for (size_t i = 0; i < fixed.size(); ++i)
        fixed[i] = std::exchange(fixed_[owner.core][fixed_causes[i]], 0);
    if (regions.empty()) return;

    if (is_warming()) warming_length_.note_warming(counters, phase_ == Phase::warm_late);
    if (phase_ != Phase::measure) {
        for (const Regions::Region* region : regions)
            totals_[{region, owner}].unmeasured += counters[Metric::instructions];
        for (size_t i = 0; i < counters.values.size(); ++i) {
            if (!is_counted_exactly(static_cast<Metric>(i))) counters.values[i] = 0;
        }
        for (size_t i = 0; i < fixed.size(); ++i)
            counters[Metric::cycles] += counters[fixed_causes[i]] = fixed[i];
        return;
    }

    warming_length_.note_window(counters);
    Values values{};
    std::ranges::copy(counters.values, values.begin());
    for (size_t i = 0; i < fixed.size(); ++i) {
        at(values, fixed_causes[i]) -= static_cast<double>(fixed[i]);
        at(values, Metric::cycles) -= static_cast<double>(fixed[i]);
    }
    for (const Regions::Region* region : regions) {
        for (Values* sum : {&totals_[{region, owner}].measured, &current_.parts[{region, owner}]})
            std::ranges::transform(*sum, values, sum->begin(), std::plus{});
    }
    Cpi& cpi = cpis_[owner.core * context_names.size() + static_cast<size_t>(owner.context)];
    cpi.cycles += at(values, Metric::cycles);
    cpi.instructions += at(values, Metric::instructions);
    window_cycles_ += at(values, Metric::cycles);
}

std::vector<Sampler::Sample> Sampler::samples() const {
    Sampler ended = *this;
    ended.begin_afresh();
    return std::move(ended.samples_);
}

}  // namespace trapsim
