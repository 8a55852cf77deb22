// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "models/branch/branch_predictor.hpp"
#include "models/core/block_clock.hpp"
#include "models/core/decoders.hpp"
#include "models/core/fetch_lead.hpp"
#include "models/mmu/mmu.hpp"

namespace trapsim {

// Fetch, prediction, decoding and dispatch: decides the cycle in which each instruction enters the
// core. While dispatch is held up the others run ahead of it, which hides their later delays.
class FrontEnd {
  public:
    using Outcome = BranchPredictor::Outcome;

    FrontEnd(const Parameters& parameters, Pmu& pmu, Mmu& mmu, Hierarchy& caches);

    BlockClock clock() { return {pmu_, dispatch_}; }

    void begin_block(BlockClock& clock, const BlockRun& run) {
        block_began_ = std::max(supplied_, ticks(clock.dispatch.next_cycle()) - queued_);
        const Ticks decoding = decoders_.time_for(run);
        supplied_ = block_began_ + decoding;
        // Its last slot is not dispatched before it is decoded.
        const Ticks first = std::max(block_began_, supplied_ - run.block.length * a_slot_);
        clock.dispatch.hold(cycle_of(first));
    }

    // How long the block has kept the front end, but for a redirection.
    Ticks time_in_block() const { return supplied_ - block_began_; }

    // How long the predictor took to find the last branch's target, if that was taken.
    Cycle time_predicting() const { return predicting_; }

    bool has_fetched(VirtAddr pc) const { return pc.line() == line_; }

    void fetch(BlockClock& clock, VirtAddr pc, const BlockRun& run) { fetch_line(clock, pc, run); }

    // The end of a branch may lie in a line that no later instruction fetches. Returns whether so.
    bool fetch_end(BlockClock& clock, const Instruction& branch, VirtAddr pc, const BlockRun& run) {
        const VirtAddr last = pc + (branch.length - 1);
        if (has_fetched(last)) [[likely]]
            return false;
        fetch_line(clock, last, run, last.page() == run.pc.page());
        return true;
    }

    Cycle next_dispatch() const { return dispatch_.next_cycle(); }

    // Holds dispatch until then, without charging: an older instruction is what it waits for.
    void hold(Cycle until) { dispatch_.hold(until); }

    // Nothing that was fetched before is kept.
    void stall(Cycle until, Metric cause) {
        hold(until);
        pmu_.wait(until, cause);
        restart_at(until);
    }

    // For a branch that has just been dispatched, and whose outcome is known at `resolved`.
    Outcome redirect(BlockClock& clock, const Instruction& branch, VirtAddr pc, VirtAddr next,
                     Cycle resolved) {
        pmu_.count(Metric::branches);
        const Outcome outcome = predictor_.resolve(branch, pc, next);
        predicting_ = 0;
        if (next != pc + branch.length) target_ = next;
        if (outcome == Outcome::mispredicted) {
            note_misprediction(clock.dispatch.next_cycle());
            clock.stall(resolved + mispredict_cycles_, Metric::cycles_branch);
            restart_at(resolved + mispredict_cycles_);
        } else if (outcome == Outcome::late_target) {
            const Cycle now = clock.dispatch.next_cycle();
            const Cycle found =
                cycle_of(std::max(supplied_, ticks(now) - queued_)) + late_target_cycles_;
            clock.wait(now, Metric::cycles_dispatch);
            clock.stall(found, Metric::cycles_branch);
            restart_at(found);
        } else if (next != pc + branch.length && !completes_pair(branch, outcome)) {
            const bool is_call =
                branch.has(flag::call | flag::returns) || predictor_.has_many_targets();
            predicting_ = taken_cycles_[size_t{outcome == Outcome::second_level}] +
                          call_cycles_ * Cycle{is_call};
            predicting_ = std::max(
                predicting_, indirect_cycles_ * Cycle{branch.has(flag::returns | flag::indirect)});
            const Ticks whole = (supplied_ + ticks_a_cycle - 1) & -ticks_a_cycle;
            supplied_ = std::max(whole, block_began_ + ticks(predicting_));
            asked_at_ += predicting_;
            if (thunk_cycles_ != 0 && branch.has(flag::returns) && !mmu_.is_user())
                supplied_ = std::max(supplied_, ticks(resolved + thunk_cycles_));
        }
        return outcome;
    }

    // Everything after the instruction that has just retired is fetched again.
    void squash(BlockClock& clock) {
        clock.stall(clock.now() + mispredict_cycles_, Metric::cycles_branch);
        restart_at(clock.now());
    }

    // Functional warming of all that fetch and prediction keep. The block's code ends at `end`.
    void warm(const BlockRun& run, VirtAddr end) {
        decoders_.time_for(run);
        for (VirtAddr pc = run.pc; pc < end; pc = {(pc.line() + 1) << line_shift}) {
            if (has_fetched(pc)) continue;
            line_ = pc.line();
            if (const Translation* page = mmu_.recent_code(pc)) [[likely]] {
                caches_.fetch({page->apply(pc.value)}, pmu_.now());
            } else {
                fetch_any(pc, pc.page() == run.pc.page() ? run.block.actual_address : unmapped,
                          pmu_.now());
            }
        }
        const Instruction& last = run.block.instructions[run.completed - 1];
        if (last.kind != Kind::branch) return;
        const VirtAddr pc{end.value - last.length};
        if (predictor_.resolve(last, pc, run.next_pc) == Outcome::mispredicted)
            note_misprediction(pmu_.now());
    }

    // Discards what was fetched: the next line is translated and read again.
    void refetch() { line_ = CacheLine::none; }

  private:
    enum class Pair : uint8_t { closed, after_branch, after_line };

    static Ticks ticks(Cycle cycles) { return static_cast<Ticks>(cycles) * ticks_a_cycle; }
    static Cycle cycle_of(Ticks time) { return static_cast<Cycle>(time) / ticks_a_cycle; }

    bool completes_pair(const Instruction& taken, Outcome outcome) {
        if (!takes_pairs_) return false;
        const bool completes = pair_ != Pair::closed && outcome == Outcome::predicted &&
                               !taken.has(flag::call | flag::returns | flag::indirect);
        pair_ = completes ? Pair::closed : Pair::after_branch;
        return completes;
    }

    // Running on into the next line is a prediction too, and no pair holds two of them.
    void cross_line() {
        const bool completes = pair_ == Pair::after_branch;
        pair_ = completes ? Pair::closed : Pair::after_line;
        if (completes) return;
        supplied_ += ticks(1);
        block_began_ += ticks(1);
    }

    void note_misprediction(Cycle time) {
        pmu_.count(Metric::branch_mispredictions);
        if (wrong_path_lines_ != 0) fetch_wrong_path(time);
    }

    void restart_at(Cycle cycle) {
        supplied_ = block_began_ = ticks(cycle);
        asked_at_ = cycle;
        pair_ = Pair::closed;
    }

    // The functional machine tells only where a block's first page is.
    void fetch_line(BlockClock& clock, VirtAddr pc, const BlockRun& run, bool is_placed = true) {
        if (counts_lines_ && pc.line() == line_ + 1 && pc != target_) cross_line();
        line_ = pc.line();
        const Cycle now = clock.dispatch.next_cycle();
        const Cycle start = now - std::min(now - std::min(asked_at_, now), lead_.longest);
        clock.wait(now, Metric::cycles_dispatch);
        Cycle ready = 0;
        if (const Translation* page = mmu_.recent_code(pc)) [[likely]] {
            const Cycle translated = std::max(start, page->ready);
            asked_at_ = std::min(translated, start + lead_.longest_translation);
            ready = await(clock, caches_.fetch({page->apply(pc.value)}, translated), translated);
        } else {
            const PhysAddr actual = is_placed ? run.block.actual_address : unmapped;
            ready = clock.pause([&] { return fetch_any(pc, actual, start); });
        }
        clock.dispatch.hold(ready);
        const Ticks delay = std::max<Ticks>(ticks(ready) - supplied_, 0) * Ticks{ready > start};
        supplied_ += delay;
        block_began_ += delay;
        if (!lead_.is_directed) asked_at_ = ready;
    }

    [[gnu::noinline]] Cycle fetch_any(VirtAddr pc, PhysAddr actual, Cycle time);
    [[gnu::noinline]] void fetch_wrong_path(Cycle time);

    // `clock` is the PMU, or a BlockClock.
    Cycle await(auto& clock, Response response, Cycle start) const {
        if (response.source == Metric::cycles_dram) [[unlikely]] {
            clock.wait(response.ready - caches_.time_in_dram(response, start),
                       Metric::cycles_fetch);
            clock.wait(response.ready, Metric::cycles_dram);
        }
        clock.wait(response.ready, Metric::cycles_fetch);
        return response.ready;
    }

    Pmu& pmu_;
    Mmu& mmu_;
    Hierarchy& caches_;
    Stage dispatch_;
    Cycle mispredict_cycles_;
    Cycle late_target_cycles_;
    std::array<Cycle, 2> taken_cycles_{};  // by the BTB's level
    Cycle call_cycles_ = 0;
    Cycle indirect_cycles_ = 0;
    Cycle thunk_cycles_ = 0;
    bool takes_pairs_ = false;
    bool counts_lines_ = false;
    Ticks a_slot_;
    FetchLead lead_;
    Ticks queued_ = 0;
    uint64_t wrong_path_lines_ = 0;

    uint64_t line_ = CacheLine::none;
    Cycle asked_at_ = 0;  // the earliest that the next line could be asked for
    Cycle predicting_ = 0;
    Pair pair_ = Pair::closed;
    VirtAddr target_;  // of the last taken branch
    Ticks block_began_ = 0;
    Ticks supplied_ = 0;  // when the next block can begin
    BranchPredictor predictor_;
    Decoders decoders_;
};

}  // namespace trapsim
