// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "models/core/front_end.hpp"
#include "models/core/transfers.hpp"
#include "models/core/units.hpp"

namespace trapsim {

// What every core model shares: the front end, the load-store unit, and the instructions that run
// one at a time in any core.
class Core {
  public:
    Core(const Parameters& parameters, Pmu& pmu, Mmu& mmu, Hierarchy& caches);
    virtual ~Core() = default;

    // Times the completed instructions of a block, and retires them.
    virtual void run(const BlockRun& run) = 0;

    // Functional warming: only the caches, TLBs, prefetchers and predictors see the block, and no
    // time passes. Returns when its accesses would be done.
    Cycle warm(const BlockRun& run);

    // Empties the pipeline, and lets the next instruction in after `cycles`.
    void restart(Cycle cycles, Metric cause) {
        between_blocks([&] { refill(cycles, cause); });
    }

    // The accesses that delivering an exception made.
    void touch(std::span<const Access> ranges) {
        between_blocks([&] { front_.hold(transfers_.run(Kind::scattered, ranges)); });
    }

    // The lookups and the walk of an access that faulted.
    void fault(VirtAddr address, Rights needed, bool fills) {
        between_blocks([&] {
            Cycle time = pmu_.now();
            mmu_.fault(address, needed, time, fills);
        });
    }

    // Gives the PMU's stalls their final causes, before its counts are taken.
    virtual void settle_stack() = 0;

    // The next full barrier waits for the other cores to complete it.
    void note_broadcast() { acknowledged_ = pmu_.now() + broadcast_cycles_; }

    Cycle stores_done() const { return memory_.stores_done(); }

  protected:
    // Runs work that overlaps with no instruction.
    virtual void between_blocks(const std::function<void()>& work) { work(); }

    // Hands each instruction its access, if it made one.
    class AccessCursor {
      public:
        explicit AccessCursor(std::span<const Access> accesses)
            : next_(accesses.data()), end_(next_ + accesses.size()) {}

        // Of the next access, unless that instruction did not complete.
        std::optional<size_t> next_instruction(size_t completed) const {
            if (next_ == end_ || next_->instruction >= completed) return std::nullopt;
            return next_->instruction;
        }

        const Access* take(size_t instruction) {
            return next_ != end_ && next_->instruction == instruction ? next_++ : nullptr;
        }

        std::span<const Access> take_all(size_t instruction) {
            const Access* first = next_;
            while (take(instruction) != nullptr) continue;
            return {first, next_};
        }

      private:
        const Access* next_;
        const Access* end_;
    };

    Cycle latency_of(const Instruction& instruction) const {
        return latencies_[static_cast<size_t>(instruction.latency)];
    }

    // Executes an instruction that runs when oldest, and returns when it can retire.
    [[gnu::noinline]] Cycle execute_oldest(const Instruction& instruction,
                                           std::span<const Access> accesses);

    // What such an instruction does to the front end, once it has retired.
    [[gnu::noinline]] void after_oldest(const Instruction& instruction);

    Pmu& pmu_;
    FrontEnd front_;
    LoadStoreUnit memory_;

  private:
    void refill(Cycle cycles, Metric cause) {
        front_.stall(pmu_.now() + cycles, cause);
        front_.refetch();
    }

    Cycle occupy(Cycle start, Cycle cycles, Metric cause);
    Cycle maintain_line(const Instruction& instruction, const Access& access, Cycle time);

    Transfers transfers_;
    Mmu& mmu_;
    Hierarchy& caches_;
    std::array<Cycle, latency_count> latencies_;
    Cycle barrier_cycles_;
    Cycle full_barrier_cycles_;
    Cycle load_fence_cycles_;
    Cycle serialise_cycles_;
    Cycle system_write_cycles_;
    Cycle control_write_cycles_;
    Cycle translation_write_cycles_;
    Cycle invalidate_cycles_;
    Cycle flush_cycles_;
    Cycle maintenance_cycles_;
    Cycle slow_register_cycles_;
    Cycle guest_state_cycles_;
    Cycle broadcast_cycles_;
    Cycle acknowledged_ = 0;
};

std::unique_ptr<Core> make_out_of_order_core(const Parameters& parameters, Pmu& pmu, Mmu& mmu,
                                             Hierarchy& caches);
std::unique_ptr<Core> make_simple_core(const Parameters& parameters, Pmu& pmu, Mmu& mmu,
                                       Hierarchy& caches);

}  // namespace trapsim
