// SPDX-License-Identifier: BSD-3-Clause
#include "models/run/estimates.hpp"

#include <cmath>

namespace trapsim {
namespace {

using Values = Sampler::Values;

constexpr auto instructions = static_cast<size_t>(Metric::instructions);
constexpr double deviations = 1.96;
// No spread shows what a warm-up leaves stale. This share of an estimate is allowed for it.
constexpr double warm_up_allowance = 0.01;

void add(Values& sum, const Values& values, double factor) {
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * values[i];
}

Values per_instruction(const Values& sum) {
    Values each{};
    if (sum[instructions] != 0) add(each, sum, 1 / sum[instructions]);
    return each;
}

}  // namespace

Estimates::Estimates(const Sampler& sampler) : samples_(sampler.samples()) {
    std::map<Sampler::Stratum, Values> weighted;
    for (const Sampler::Sample& sample : samples_) {
        for (const auto& [stratum, values] : sample.parts)
            add(weighted[stratum], values, sample.weight());
    }
    Values of_all{};
    for (const auto& [stratum, totals] : sampler.totals()) add(of_all, totals.measured, 1);
    for (const auto& [stratum, totals] : sampler.totals()) {
        const Values& own = weighted[stratum];
        // A stratum that no window met borrows a rate, from itself if it was ever timed.
        const Values& borrowed = totals.measured[instructions] != 0 ? totals.measured : of_all;
        rates_[stratum] = {per_instruction(own[instructions] != 0 ? own : borrowed),
                           static_cast<double>(totals.unmeasured), own[instructions]};
    }
}

Counters Estimates::completed(Counters known, Sampler::Stratum stratum) const {
    const auto found = rates_.find(stratum);
    if (found == rates_.end()) return known;
    const Rate& rate = found->second;
    for (size_t i = 0; i < known.values.size(); ++i) {
        const auto metric = static_cast<Metric>(i);
        if (metric == Metric::cycles || Sampler::is_counted_exactly(metric)) continue;
        const uint64_t more = std::llround(std::max(rate.each[i] * rate.unmeasured, 0.0));
        known[metric] += more;
        if (metric <= Metric::cycles_idle) known[Metric::cycles] += more;
    }
    return known;
}

// From the differences between neighbouring windows, so that a program's phases are not taken for
// noise.
Values Estimates::chance_margins(std::span<const Sampler::Stratum> strata) const {
    Values variance{};
    Values last{};
    for (const Sampler::Sample& sample : samples_) {
        Values residual{};
        for (const Sampler::Stratum& stratum : strata) {
            const auto part = sample.parts.find(stratum);
            if (part == sample.parts.end()) continue;
            const Rate& rate = rates_.at(stratum);
            if (rate.weighted_instructions == 0) continue;
            const double scale = rate.unmeasured / rate.weighted_instructions;
            add(residual, part->second, scale);
            add(residual, rate.each, -scale * part->second[instructions]);
        }
        const double weight = sample.weight();
        for (size_t i = 0; i < variance.size(); ++i)
            variance[i] += weight * (weight + 1) * std::pow(residual[i] - last[i], 2) / 2;
        last = residual;
    }
    for (double& each : variance) each = deviations * std::sqrt(each);
    return variance;
}

Values Estimates::margins(std::span<const Sampler::Stratum> strata) const {
    Values margins = chance_margins(strata);
    Values allowances{};
    for (const Sampler::Stratum& stratum : strata) {
        if (!rates_.contains(stratum)) continue;
        const Rate& rate = rates_.at(stratum);
        // A rate that is borrowed, or from one window, has no spread and may be wrong by all of
        // itself. The spread of a few windows says little more.
        const auto met = static_cast<double>(std::max<size_t>(windows({&stratum, 1}), 1));
        add(allowances, rate.each, rate.unmeasured * std::max(1 / met, warm_up_allowance));
    }
    for (size_t i = 0; i < margins.size(); ++i) {
        const bool is_exact = Sampler::is_counted_exactly(static_cast<Metric>(i));
        margins[i] = is_exact ? 0 : std::hypot(margins[i], allowances[i]);
    }
    return margins;
}

uint64_t Estimates::unmeasured(Sampler::Stratum stratum) const {
    return rates_.contains(stratum) ? static_cast<uint64_t>(rates_.at(stratum).unmeasured) : 0;
}

size_t Estimates::windows(std::span<const Sampler::Stratum> strata) const {
    return std::ranges::count_if(samples_, [&](const Sampler::Sample& sample) {
        const auto is_met = [&](const auto& stratum) { return sample.parts.contains(stratum); };
        return sample.stands_for != 0 && std::ranges::any_of(strata, is_met);
    });
}

}  // namespace trapsim
