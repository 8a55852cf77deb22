// SPDX-License-Identifier: BSD-3-Clause
// x86-64's decoders, moves, fences and flushes.
#include <queue>

#include "models/core/issue_queues.hpp"
#include "tests/models/x86_core_rig.hpp"

namespace trapsim::testing {
namespace {

constexpr auto move_there = "\x48\x89\xc1"sv;  // mov %rax, %rcx
constexpr auto move_back = "\x48\x89\xc8"sv;   // mov %rcx, %rax
constexpr auto long_nop = "\x0f\x1f\x84\x00\x00\x00\x00\x00"sv;
constexpr auto clflush = "\x0f\xae\x3b"sv;  // clflush (%rbx)
constexpr auto mfence = "\x0f\xae\xf0"sv;
constexpr auto lfence = "\x0f\xae\xe8"sv;

TEST(X86FrontEnd, DecodersLimitWhatTheOpCacheDoesNotHold) {
    const auto a_round = [](uint64_t width, uint64_t bytes, uint64_t cached) {
        return X86Machine{
            {{"core.decode_width", width}, {"core.decode_bytes", bytes}, {"core.op_cache", cached}}}
            .cycles_a_round(Code(8, long_nop));
    };
    EXPECT_NEAR(a_round(0, 0, 0), 2, 0.01);
    EXPECT_NEAR(a_round(4, 16, 0), 4, 0.01);
    EXPECT_NEAR(a_round(1, 16, 8), 8, 0.01);
    EXPECT_NEAR(a_round(1, 16, 16), 2, 0.01);
}

TEST(X86Core, AnEliminatedMoveTakesNoTime) {
    const Code chain{move_there, move_back, imul_rax};
    EXPECT_NEAR(X86Machine{}.cycles_a_round(chain), 7, 0.01);
    EXPECT_NEAR(X86Machine({{"core.eliminates_moves", 1U}}).cycles_a_round(chain), 5, 0.01);
}

TEST(X86Core, ComparisonsAndBitCountsMayHaveLatenciesOfTheirOwn) {
    // ucomisd %xmm1, %xmm0; setp %al; movq %rax, %xmm0
    const Code compares{"\x66\x0f\x2e\xc1"sv, "\x0f\x9a\xc0"sv, "\x66\x48\x0f\x6e\xc0"sv};
    const Code counts{"\xf3\x0f\xb8\xc0"sv};  // popcnt %eax, %eax
    const Overrides usual{{"core.latency.float", 4U}, {"core.latency.multiply32", 3U}};
    const Overrides own{{"core.latency.float_compare", 7U}, {"core.latency.bit_count", 1U}};
    EXPECT_NEAR(X86Machine{usual}.cycles_a_round(compares), 4 + 1 + 1, 0.01);
    EXPECT_NEAR(X86Machine{own}.cycles_a_round(compares), 7 + 1 + 1, 0.01);
    EXPECT_NEAR(X86Machine{usual}.cycles_a_round(counts), 3, 0.01);
    EXPECT_NEAR(X86Machine{own}.cycles_a_round(counts), 1, 0.01);
}

TEST(X86Core, RenamingReachesOperandsOnlyIfAskedAndNeverAVectorsStore) {
    const auto a_round = [](uint64_t has_operands, const Code& code) {
        return X86Machine{{{"core.renames_memory", 1U}, {"core.renames_operands", has_operands}}}
            .cycles_a_round(code);
    };
    // mov %rax, (%rbx); add (%rbx), %rax
    const Code operand{"\x48\x89\x03"sv, "\x48\x03\x03"sv, imul_rax};
    // movq %xmm0, (%rbx); mov (%rbx), %rax; movq %rax, %xmm0
    const Code vector{"\x66\x0f\xd6\x03"sv, "\x48\x8b\x03"sv, "\x66\x48\x0f\x6e\xc0"sv};
    EXPECT_NEAR(a_round(0, operand), 4 + 1 + 5, 0.01);
    EXPECT_NEAR(a_round(1, operand), 1 + 5, 0.01);
    EXPECT_NEAR(a_round(1, vector), 4 + 1, 0.01);
}

constexpr auto store_by_rbx = "\x48\x89\x03"sv;  // mov %rax, (%rbx)
constexpr auto load_by_rbx = "\x48\x8b\x03"sv;   // mov (%rbx), %rax
constexpr auto load_by_rsi = "\x48\x8b\x06"sv;   // mov (%rsi), %rax
constexpr double renamed = 5;                    // a multiply
constexpr double forwarded = renamed + 4;

// Of each copy of a chain through memory and a multiply.
double cycles_a_copy(Overrides limits, const Code& chain, size_t copies) {
    limits.insert({{"core.renames_memory", 1U}, {"core.renames_operands", 1U}});
    Code all;
    for (size_t copy = 0; copy < copies; ++copy) {
        all.insert(all.end(), chain.begin(), chain.end());
        all.push_back(imul_rax);
    }
    return X86Machine{limits}.cycles_a_round(all) / static_cast<double>(copies);
}

TEST(X86Core, RenamingAcrossRegistersNeedsAnEntryOfItsTable) {
    const Overrides two{{"core.renamed_loads", 2U}};
    const auto next_rbx = "\x48\x83\xc3\x08"sv;  // add $8, %rbx
    const auto next_rsp = "\x48\x83\xc4\x08"sv;  // add $8, %rsp
    const auto push_rax = "\x50"sv;
    const auto pop_rax = "\x58"sv;
    EXPECT_NEAR(cycles_a_copy({}, {store_by_rbx, load_by_rsi}, 3), renamed, 0.01);
    EXPECT_NEAR(cycles_a_copy(two, {store_by_rbx, load_by_rsi}, 2), renamed, 0.01);
    EXPECT_NEAR(cycles_a_copy(two, {store_by_rbx, load_by_rsi}, 3), forwarded, 0.01);
    EXPECT_NEAR(cycles_a_copy(two, {store_by_rbx, load_by_rbx}, 3), renamed, 0.01);
    EXPECT_NEAR(cycles_a_copy(two, {store_by_rbx, next_rbx, load_by_rbx}, 3), forwarded, 0.05);
    EXPECT_NEAR(cycles_a_copy(two, {push_rax, next_rsp, pop_rax}, 3), renamed, 0.01);
}

TEST(MemoryRenamer, ALoadTrainsAgainOnceItHasLeftTheTable) {
    MemoryRenamer renamer{parameters({{"core.renamed_loads", 1U}, {"core.renamed_after", 3U}})};
    const std::array<Cycle, register_count> written{};
    const auto untrained = [&](uint64_t pc) {
        renamer.begin({.kind = Kind::load}, {pc}, written);
        int forwards = 0;
        while (forwards < 10 && !renamer.renames(renamer.name(), 0)) ++forwards;
        return forwards;
    };
    EXPECT_EQ(untrained(0x100), 3);
    EXPECT_EQ(untrained(0x100), 0);
    EXPECT_EQ(untrained(0x200), 3);
    EXPECT_EQ(untrained(0x100), 3);
}

TEST(X86Core, RenamingReachesOnlyTheLatestStores) {
    const auto a_round = [](uint64_t reach) {
        X86Machine rig{{{"core.renames_memory", 1U},
                        {"core.renames_operands", 1U},
                        {"core.renamed_stores", reach}}};
        const Code elsewhere{"\x48\x89\x0e"sv};  // mov %rcx, (%rsi)
        const auto rounds = [&] {
            for (int i = 0; i < 1000; ++i) {
                rig.run({store_by_rbx});
                rig.word = data + 8;
                rig.run(elsewhere);
                rig.word = data;
                rig.run({load_by_rbx, imul_rax});
            }
        };
        rounds();
        return static_cast<double>(rig.measure(rounds)[Metric::cycles]) / 1000;
    };
    EXPECT_NEAR(a_round(2), renamed, 0.1);
    EXPECT_NEAR(a_round(1), forwarded, 0.1);
}

TEST(X86Core, VectorsMayHaveFewerLoadPorts) {
    const auto a_load = [](uint64_t ports, std::string_view load) {
        return X86Machine{{{"core.ports.load", 2U}, {"core.ports.vector_load", ports}}}
                   .cycles_a_round(Code(8, load)) /
               8;
    };
    const auto vector = "\x0f\x10\x03"sv;  // movups (%rbx), %xmm0
    EXPECT_NEAR(a_load(0, vector), 0.5, 0.01);
    EXPECT_NEAR(a_load(1, vector), 1, 0.01);
    EXPECT_NEAR(a_load(1, load_by_rbx), 0.5, 0.01);
    X86Machine split{{{"core.ports.load", 2U}, {"core.ports.vector_load", 1U}}};
    split.word = data + 60;
    EXPECT_NEAR(split.cycles_a_round({vector}), 2, 0.01);
}

TEST(X86FrontEnd, OnlyDirectJumpsPairAndOneTargetCostsNoMoreThanAJump) {
    const auto a_jump = [](uint64_t pairs, std::string_view jump) {
        X86Machine rig{
            {{"branch.taken_pairs", pairs}, {"branch.call_cycles", 2U}, {"core.ports.branch", 2U}}};
        const auto rounds = [&] {
            for (int i = 0; i < 1000; ++i) rig.run({jump}, {}, true);
        };
        rounds();
        return static_cast<double>(rig.measure(rounds)[Metric::cycles]) / 1000;
    };
    const auto direct = "\xeb\xfe"sv;
    const auto by_rax = "\xff\xe0"sv;
    EXPECT_NEAR(a_jump(0, direct), 1, 0.05);
    EXPECT_NEAR(a_jump(1, direct), 0.5, 0.05);
    EXPECT_NEAR(a_jump(1, by_rax), 1, 0.05);
}

TEST(X86FrontEnd, WhereJumpsPairEachLineOfALoopTakesACycle) {
    const auto widest_nop = "\x66\x66\x66\x66\x66\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"sv;
    X86Machine rig{{{"branch.taken_pairs", 1U}, {"core.width", 15U}, {"core.rob", 256U}}};
    Code four_lines(14, widest_nop);
    four_lines.push_back("\xeb\xfe"sv);
    const auto rounds = [&] {
        for (int i = 0; i < 1000; ++i) rig.run(four_lines, {}, true);
    };
    rounds();
    EXPECT_NEAR(static_cast<double>(rig.measure(rounds)[Metric::cycles]) / 1000, 3, 0.05);
}

TEST(X86FrontEnd, ALineACycleAndSlowIndirectJumpsEachTakeTheirTime) {
    const auto a_round = [](uint64_t is_by_line, size_t nops, std::string_view jump) {
        const auto widest_nop = "\x66\x66\x66\x66\x66\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"sv;
        X86Machine rig{{{"branch.line_a_cycle", is_by_line},
                        {"branch.indirect_cycles", 3U},
                        {"core.width", 15U},
                        {"core.rob", 256U}}};
        Code code(nops, widest_nop);
        code.push_back(jump);
        const auto rounds = [&] {
            for (int i = 0; i < 1000; ++i) rig.run(code, {}, true);
        };
        rounds();
        return static_cast<double>(rig.measure(rounds)[Metric::cycles]) / 1000;
    };
    const auto direct = "\xeb\xfe"sv;
    const auto by_rax = "\xff\xe0"sv;
    EXPECT_NEAR(a_round(1, 0, direct), 1, 0.05);
    EXPECT_NEAR(a_round(0, 0, by_rax), 3, 0.05);
    EXPECT_NEAR(a_round(0, 14, direct), 1, 0.05);
    EXPECT_NEAR(a_round(1, 14, direct), 4, 0.05);
    EXPECT_NEAR(a_round(1, 14, by_rax), 6, 0.05);
}

TEST(X86Core, FailedForwardsThatWaitForTheirStoresDoNotOverlap) {
    const auto a_round = [](uint64_t waits) {
        X86Machine rig{
            {{"core.forward_failure_cycles", 7U}, {"core.forward_failure_waits", waits}}};
        Block block;  // the rig's own accesses are all of one size
        for (const auto bytes : {"\x89\x0b"sv, load_by_rbx})  // mov %ecx, (%rbx)
            rig.machine.isa().decode({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()},
                                     block);
        const std::array<Access, 2> accesses{{{{data}, 0, 4}, {{data}, 1, 8}}};
        const auto rounds = [&] {
            for (int i = 0; i < 1000; ++i)
                rig.machine.execute({block, code, 2, accesses, code + block.bytes});
        };
        rounds();
        return static_cast<double>(rig.measure(rounds)[Metric::cycles]) / 1000;
    };
    EXPECT_LT(a_round(0), 4);
    EXPECT_NEAR(a_round(1), 4 + 7, 0.1);
}

TEST(X86Core, EntriesThatComeBackLateLimitEvenOperationsThatDoNotWait) {
    const auto an_operation = [](uint64_t addresses, const Code& code) {
        return X86Machine{{{"core.scheduler", 8U},
                           {"core.scheduler_release_cycles", 16U},
                           {"core.address_scheduler", addresses}}}
            .cycles_a_round(code);
    };
    const auto set_ecx = "\xb9\x01\x00\x00\x00"sv;  // mov $1, %ecx
    EXPECT_NEAR(an_operation(0, {set_ecx}), 2, 0.15);
    EXPECT_NEAR(an_operation(0, {set_ecx, zero_eax}), 2, 0.15);
    EXPECT_NEAR(an_operation(0, {set_ecx, load_by_rbx}), 4, 0.15);
    EXPECT_NEAR(an_operation(8, {set_ecx, load_by_rbx}), 2, 0.15);
}

TEST(IssueQueue, AgreesWithAHeapOfReleaseTimes) {
    std::mt19937_64 random{1};
    IssueQueue queue{5};
    std::priority_queue<Cycle, std::vector<Cycle>, std::greater<>> held;
    for (Cycle now = 0; now < 1'000'000;) {
        now += random() % 50 == 0 ? random() % 5000 : random() % 2;
        Cycle expected = now;
        if (held.size() == 5) {
            expected = std::max(now, held.top());
            held.pop();
        }
        now = queue.room_from(now);
        ASSERT_EQ(now, expected);
        const Cycle freed = now + 1 + random() % (random() % 8 == 0 ? 2000 : 20);
        held.push(freed);
        queue.take(now, freed);
    }
}

TEST(X86Core, EachFenceHasItsOwnCost) {
    const Overrides costs{{"core.full_barrier_cycles", 25U}, {"core.load_fence_cycles", 6U}};
    EXPECT_NEAR(X86Machine{costs}.cycles_a_round({mfence}), 8 + 25, 0.01);
    EXPECT_NEAR(X86Machine{costs}.cycles_a_round({lfence}), 6, 0.01);
}

TEST(X86Core, ALoadAfterClflushGoesToMemory) {
    X86Machine rig;
    rig.run({chase});
    const Counters counted = rig.measure([&] {
        for (int i = 0; i < 100; ++i) rig.run({clflush, mfence, chase});
    });
    EXPECT_EQ(counted[Metric::dram_reads], 100U);
}

TEST(X86Core, EachFormOfPrefetchNamesItsOwnAddress) {
    Pc pc;
    pc.gpr[x86_64::rbx] = 0x1000;
    pc.gpr[x86_64::r9] = 3;
    pc.state["gs_base"] = 0x50'0000;
    const auto isa = pc.isa();
    const std::map<std::string_view, uint64_t> forms{
        {"\x42\x0f\x18\x4c\x8b\xf8"sv, 0x1004},      // prefetcht0 -8(%rbx,%r9,4)
        {"\x65\x0f\x0d\x0b"sv, 0x50'1000},           // prefetchw %gs:(%rbx)
        {"\x0f\x18\x15\x10\x00\x00\x00"sv, 0x7010},  // prefetcht1 16(%rip)
        {clflush, 0x1000}};
    for (const auto& [bytes, address] : forms) {
        Block block;
        isa->decode({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, block);
        ASSERT_TRUE(names_a_line(block.instructions.back().kind));
        EXPECT_EQ(isa->line_operand(block, {0x7000}).address(), address);
    }
}

}  // namespace
}  // namespace trapsim::testing
