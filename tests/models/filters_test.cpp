// SPDX-License-Identifier: BSD-3-Clause
// The short cuts of the hot path, against the plain rules that they stand for.
#include "models/core/tournament.hpp"
#include "tests/models/support.hpp"

namespace trapsim::testing {
namespace {

TEST(Tournament, StepsAsThreeSaturatingCountersDo) {
    for (unsigned seed = 0; seed < 8; ++seed) {
        std::mt19937 random{seed};
        tournament::Local local = tournament::new_local;
        std::array globals{tournament::new_global, tournament::new_global};
        int own = 1;
        int chooser = 1;
        std::array shared{1, 1};
        const auto train = [](int& counter, bool up) {
            counter += static_cast<int>(up && counter < 3) - static_cast<int>(!up && counter > 0);
        };
        for (int i = 0; i < 2000; ++i) {
            const size_t path = random() % 2;
            const bool taken = random() % 8 < (path == 0 ? seed : 8 - seed);
            const bool predicted = (chooser >= 2 ? shared[path] : own) >= 2;
            ASSERT_EQ(tournament::resolve(local, globals[path], taken), predicted == taken);
            if ((own >= 2) != (shared[path] >= 2)) train(chooser, (shared[path] >= 2) == taken);
            train(own, taken);
            train(shared[path], taken);
        }
    }
}

TEST(TlbFilter, ALargePageDoesNotHideASmallEntryWithinIt) {
    TlbFilter filter;
    Tlb small{4, 0, policies().at("lru")(parameters()), &filter};
    Tlb huge{4, 0, policies().at("lru")(parameters()), &filter};
    const Tag tag = Tag::of(0, 0, 1);
    small.insert({.input = two_megabytes, .tag = tag, .output = 0x5000});
    huge.insert({.input = two_megabytes, .tag = tag, .output = 0, .shift = 21});
    const Translation* found = filter.find(two_megabytes, tag);
    ASSERT_NE(found, nullptr);
    EXPECT_EQ(found->output, 0x5000);
}

TEST(Recorder, CodeIsAMonitorsExactlyWithinItsRangesAndAtItsPrivilege) {
    for (unsigned seed = 0; seed < 8; ++seed) {
        std::mt19937 random{seed};
        Board board;
        Ledger ledger;
        std::ostringstream output;
        const std::unique_ptr<Isa> isa = board.isa();
        Recorder recorder{parameters(), ledger, *isa, output};
        recorder.switch_to(isa->mode(std::nullopt));
        std::set<uint64_t> inside;
        bool is_kernel = true;
        for (int i = 0; i < 3000; ++i) {
            if (i % 700 == 100 && is_kernel) {
                const uint64_t start = random() % 64;
                const uint64_t end = start + 1 + random() % 12;
                recorder.apply({TRAPSIM_MONITOR, 0, {.words = {start, end}}});
                for (uint64_t at = start; at < end; ++at) inside.insert(at);
            } else if (random() % 50 == 0) {
                board.set_level(static_cast<uint32_t>(is_kernel = random() % 4 != 0));
                recorder.switch_to(isa->mode(std::nullopt));
            }
            const uint64_t pc = random() % 80;
            recorder.enter_code({pc});
            ASSERT_EQ(recorder.owner().context == Context::monitor,
                      is_kernel && inside.contains(pc));
        }
    }
}

}  // namespace
}  // namespace trapsim::testing
