// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "models/core/branch_predictor.hpp"
#include "models/mmu/mmu.hpp"

namespace trapsim {

// Fetch, prediction and dispatch: decides the cycle in which each instruction enters the core.
// Fetch does not run ahead of dispatch, except through the prefetcher.
class FrontEnd {
  public:
    FrontEnd(const Parameters& parameters, Ledger& ledger, Mmu& mmu, Hierarchy& caches)
        : ledger_(ledger),
          mmu_(mmu),
          caches_(caches),
          dispatch_(parameters.number("core.width")),
          mispredict_cycles_(parameters.number("branch.mispredict_cycles")),
          late_target_cycles_(parameters.number("branch.late_target_cycles")),
          predictor_(parameters) {}

    void fetch(VirtAddr pc, const BlockRun& run) {
        if (pc.line() == line_) return;
        line_ = pc.line();
        fetch_line(pc, run.block.actual_address);
    }

    // The end of a branch may lie in a line that no later instruction fetches.
    void fetch_end(const Instruction& branch, VirtAddr pc, const BlockRun& run) {
        const VirtAddr last = pc + (branch.length - 1);
        if (last.line() == line_) [[likely]]
            return;
        fetch_straddled(last, last.page() == run.pc.page() ? run.block.actual_address : unmapped);
    }

    // Holds dispatch until then, without charging: an older instruction is what it waits for.
    void hold(Cycle until) { dispatch_.hold(until); }

    void stall(Cycle until, Metric cause) {
        hold(until);
        ledger_.wait(until, cause);
    }

    Cycle dispatch(Cycle earliest) { return dispatch_.pass(earliest); }

    // For a branch that has just been dispatched, and whose outcome is known at `resolved`.
    void redirect(const Instruction& branch, VirtAddr pc, VirtAddr next, Cycle resolved) {
        ledger_.count(Metric::branches);
        const BranchPredictor::Outcome outcome = predictor_.resolve(branch, pc, next);
        if (outcome == BranchPredictor::Outcome::mispredicted) {
            ledger_.count(Metric::branch_mispredictions);
            stall(resolved + mispredict_cycles_, Metric::cycles_branch);
        } else if (outcome == BranchPredictor::Outcome::late_target) {
            ledger_.wait(dispatch_.next_cycle(), Metric::cycles_dispatch);
            stall(dispatch_.next_cycle() + late_target_cycles_, Metric::cycles_branch);
        } else if (next != pc + branch.length) {
            hold(taken_branches_.pass(dispatch_.next_cycle()));
        }
    }

    // Discards what was fetched: the next line is translated and read again.
    void refetch() { line_ = CacheLine::none; }

  private:
    [[gnu::noinline]] void fetch_straddled(VirtAddr last, PhysAddr actual) {
        line_ = last.line();
        fetch_line(last, actual);
    }

    void fetch_line(VirtAddr pc, PhysAddr actual) {
        ledger_.wait(dispatch_.next_cycle(), Metric::cycles_dispatch);
        Cycle time = dispatch_.next_cycle();
        const Translation& page = mmu_.translate_code(pc, actual, time);
        if (page.type == MemoryType::cached) [[likely]] {
            time = caches_.fetch({page.apply(pc.value)}, time);
        } else {
            time = caches_.access_uncached(page.type, false, time).ready;
        }
        stall(time, Metric::cycles_fetch);
    }

    Ledger& ledger_;
    Mmu& mmu_;
    Hierarchy& caches_;
    Stage dispatch_;
    Cycle mispredict_cycles_;
    Cycle late_target_cycles_;
    Stage taken_branches_{1};
    uint64_t line_ = CacheLine::none;
    BranchPredictor predictor_;
};

}  // namespace trapsim
