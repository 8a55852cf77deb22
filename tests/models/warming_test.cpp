// SPDX-License-Identifier: BSD-3-Clause
// Functional warming, and its length.
#include "models/run/warming_length.hpp"
#include "tests/models/core_rig.hpp"

namespace trapsim::testing {
namespace {

constexpr uint64_t period = 10'000'000;

// Each block loads a new line, and the one that was new 64,000 instructions ago. That is longer
// than the detailed warm-up, so without functional warming both would miss.
TEST(Warming, AWindowFindsTheLinesThatWereLoadedBeforeItsWarmUp) {
    constexpr uint64_t length = 500;
    constexpr uint64_t lag = 128;
    constexpr uint64_t lines = (8U << 20) / line_bytes;
    CoreRig rig{
        {{"sample.error_ppm", 500'000U}, {"prefetch.data", "none"}, {"model.always_on", 0U}}};
    Block block;
    for (uint64_t index = 0; index < length; ++index) {
        const uint32_t word = index < 2 ? ldr(1 + index, 20) : nop;
        rig.machine.isa().decode({reinterpret_cast<const uint8_t*>(&word), sizeof word}, block);
    }
    const auto line = [](uint64_t number) { return VirtAddr{data + number % lines * line_bytes}; };
    uint64_t warmed = 0;
    rig.mark(TRAPSIM_BEGIN);
    for (uint64_t round = lag; round < 200'000; ++round) {
        const std::array<Access, 2> accesses{{{line(round), 0, 8}, {line(round - lag), 1, 8}}};
        warmed += uint64_t{rig.machine.recorder().is_warming()};
        rig.machine.execute({block, code, block.length, accesses, code});
    }
    EXPECT_GT(warmed, 100'000U);
    const Sampler::Sample last = rig.machine.recorder().sampler().samples().back();
    const Sampler::Values& counts = last.parts.begin()->second;
    EXPECT_NEAR(
        counts[static_cast<size_t>(Metric::l2_misses)] / counts[static_cast<size_t>(Metric::loads)],
        0.5, 0.02);
}

// A misprediction costs 10 cycles, and an instruction 1 in all. `rate` gives the mispredictions an
// instruction in a half of a warming of that length.
uint64_t settled_length(const std::function<double(uint64_t, bool)>& rate,
                        uint64_t code_misses = 0) {
    WarmingLength length;
    Counters window;
    window[Metric::instructions] = window[Metric::cycles] = 1000;
    window[Metric::branch_mispredictions] = 20;
    window[Metric::cycles_branch] = 200;
    window[Metric::l1i_misses] = code_misses;
    length.note_window(window);
    uint64_t sum = 0;
    constexpr uint64_t periods = 2000;
    for (uint64_t done = 0; done < periods; ++done) {
        const uint64_t instructions = length.for_period(period);
        sum += instructions;
        for (const bool is_late : {false, true}) {
            Counters half;
            half[Metric::instructions] = instructions / 2;
            half[Metric::branch_mispredictions] =
                std::llround(rate(instructions, is_late) * static_cast<double>(instructions) / 2);
            length.note_warming(half, is_late);
        }
        length.end_warming();
    }
    return sum / periods;
}

TEST(WarmingLength, PhasesLengthenItOnlyInLargeCode) {
    std::mt19937 random{1};
    std::uniform_real_distribution<double> rate{0.017, 0.023};
    const auto phases = [&](uint64_t, bool) { return rate(random); };
    EXPECT_LT(settled_length(phases), 150'000U);
    EXPECT_GT(settled_length(phases, 5), 3'000'000U);
}

// 500 mispredictions to learn cost 5,000 cycles, which is 0.5% of half of 2 million instructions.
TEST(WarmingLength, ItLastsUntilLearningCostsHalfAPercent) {
    const uint64_t length = settled_length([](uint64_t instructions, bool is_late) {
        return 0.02 + (is_late ? 0 : 1000.0 / static_cast<double>(instructions));
    });
    EXPECT_NEAR(static_cast<double>(length), 2e6, 2e5);
}

}  // namespace
}  // namespace trapsim::testing
