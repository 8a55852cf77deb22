// SPDX-License-Identifier: BSD-3-Clause
// Sampling made-up programs, whose true counts are known.
#include <gtest/gtest.h>

#include <cmath>
#include <utility>

#include "models/run/durations.hpp"
#include "models/run/estimates.hpp"

namespace trapsim {
namespace {

constexpr uint64_t step = 10'000;
constexpr Owner user{Context::user};
constexpr Owner hypervisor{Context::hypervisor};

struct Sampled {
    double truth = 0;
    double estimate = 0;
    double margin = 0;
    uint64_t exits = 0;
    uint64_t timed = 0;
};

// Phases and noise in user code, and now and then an exit whose handler is slow.
Sampled sample(uint64_t seed, uint64_t instructions, double error) {
    Sampler sampler{{error, 1, seed}};
    Regions regions;
    regions.open("main");
    std::mt19937_64 random{seed + 1000};
    Sampled result;
    uint64_t noise = 0;
    for (uint64_t done = 0; done < instructions; done += step) {
        if (done % (20 * step) == 0) noise = random() % step;
        const bool is_exit = random() % 100 == 0;
        const uint64_t phase = done / 70'000'000 % 3;
        Counters counters;
        counters[Metric::instructions] = step;
        counters[Metric::exits] = uint64_t{is_exit};
        counters[Metric::cycles_exit] = is_exit ? 50'000 : 0;
        counters[Metric::cycles_base] = is_exit ? 10 * step : step + phase * step / 2 + noise;
        counters[Metric::cycles] = counters[Metric::cycles_base] + counters[Metric::cycles_exit];
        result.truth += static_cast<double>(counters[Metric::cycles]);
        result.exits += counters[Metric::exits];
        result.timed += sampler.is_timing() ? step : 0;
        sampler.note_fixed(Metric::cycles_exit, counters[Metric::cycles_exit]);
        sampler.sift(counters, is_exit ? hypervisor : user, regions.counting(false));
        regions.add(is_exit ? hypervisor : user, counters);
        step < sampler.left_in_phase() ? sampler.advance(step) : sampler.end_phase(step);
    }
    const Estimates estimates{sampler};
    std::vector<Sampler::Stratum> strata;
    uint64_t exits = 0;
    for (const Regions::Account& account : regions.all()[0].accounts) {
        strata.emplace_back(regions.innermost(), account.owner);
        const Counters all = estimates.completed(account.counters, strata.back());
        EXPECT_EQ(all[Metric::cycles], all[Metric::cycles_base] + all[Metric::cycles_exit]);
        EXPECT_EQ(all[Metric::cycles_exit], 50'000 * all[Metric::exits]);
        result.estimate += static_cast<double>(all[Metric::cycles]);
        exits += all[Metric::exits];
    }
    EXPECT_EQ(exits, result.exits);
    result.margin = estimates.margins(strata)[static_cast<size_t>(Metric::cycles)];
    return result;
}

TEST(Sampler, IntervalsHoldAndAreNotFarWiderThanTheErrors) {
    constexpr int runs = 100;
    int held = 0;
    double errors = 0;
    double margins = 0;
    for (int seed = 0; seed < runs; ++seed) {
        const Sampled run = sample(seed, 400'000'000, 0.2);
        held += int{std::abs(run.estimate - run.truth) <= run.margin};
        errors += std::abs(run.estimate - run.truth);
        margins += run.margin;
    }
    EXPECT_GE(held, 90);
    EXPECT_LT(margins, 5 * errors);
}

TEST(Sampler, ASmallerErrorTakesMoreWindows) {
    const Sampled loose = sample(1, 2'000'000'000, 0.2);
    const Sampled tight = sample(1, 2'000'000'000, 0.02);
    EXPECT_LT(loose.timed, 2'000'000'000U / 10);
    EXPECT_GT(tight.timed, 2 * loose.timed);
    EXPECT_LT(tight.margin, 0.02 * tight.truth);
}

TEST(Sampler, AShortRunIsExact) {
    const Sampled run = sample(1, 20'000'000, 0.02);
    EXPECT_EQ(run.estimate, run.truth);
    EXPECT_EQ(run.margin, 0);
}

TEST(Sampler, ARateFromOneWindowIsNotTrusted) {
    Sampler sampler{{0.2, 1, 1}};
    Regions regions;
    regions.open("main");
    bool has_met = false;
    uint64_t unmeasured = 0;
    for (uint64_t done = 0; done < 100'000'000; done += step) {
        const bool is_measured = sampler.phase() == Sampler::Phase::measure;
        const bool is_rare = done > 50'000'000 && !(is_measured && std::exchange(has_met, true));
        Counters counters;
        counters[Metric::instructions] = counters[Metric::cycles] = step;
        unmeasured += is_rare && !is_measured ? step : 0;
        sampler.sift(counters, is_rare ? hypervisor : user, regions.counting(false));
        step < sampler.left_in_phase() ? sampler.advance(step) : sampler.end_phase(step);
    }
    const Sampler::Stratum rare{regions.innermost(), hypervisor};
    EXPECT_NEAR(Estimates{sampler}.margins({&rare, 1})[static_cast<size_t>(Metric::cycles)],
                static_cast<double>(unmeasured), 1);
}

TEST(Durations, ASpanThatWasNotTimedTakesTheMeanOfItsKind) {
    Durations<int> durations;
    EXPECT_EQ(durations.of(1, 70, false), 70U);
    EXPECT_EQ(durations.of(1, 100, true), 100U);
    EXPECT_EQ(durations.of(1, 300, true), 300U);
    EXPECT_EQ(durations.of(2, 9000, true), 9000U);
    EXPECT_EQ(durations.of(1, 70, false), 200U);
}

}  // namespace
}  // namespace trapsim
