// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <vector>

#include "models/core/instruction.hpp"
#include "models/core/tournament.hpp"
#include "models/parameters.hpp"

namespace trapsim {

// A tournament of a bimodal and a gshare table, a target buffer, an indirect-target table indexed
// by path, and a return stack. Nothing is tagged by address space, and no wrong path is fetched.
class BranchPredictor {
  public:
    enum class Outcome : uint8_t {
        predicted,
        late_target,  // the decoder finds the target
        mispredicted,
    };

    explicit BranchPredictor(const Parameters& parameters)
        : counter_mask_(parameters.number("branch.counters") - 1),
          history_mask_(low_bits(parameters.number("branch.history_bits"))),
          local_(counter_mask_ + 1, tournament::new_local),
          global_(counter_mask_ + 1, tournament::new_global),
          targets_(parameters.number("branch.targets")),
          indirect_targets_(parameters.number("branch.indirect_targets")),
          returns_(parameters.number("branch.return_stack")) {}

    // Predicts a branch, then learns what it did.
    Outcome resolve(const Instruction& branch, VirtAddr pc, VirtAddr next) {
        const VirtAddr fall_through = pc + branch.length;
        // Folded so that neither fixed nor variable instruction lengths waste index bits.
        const uint64_t key = pc.value ^ (pc.value >> 2);
        if (branch.has(flag::conditional)) {
            const bool taken = next != fall_through;
            const bool right = resolve_direction(key, taken);
            const bool has_target = !taken || exchange_target(targets_, key, pc, next);
            if (!right) return Outcome::mispredicted;
            return has_target ? Outcome::predicted : Outcome::late_target;
        }
        if (branch.has(flag::returns)) {
            return pop_return() == next ? Outcome::predicted : Outcome::mispredicted;
        }
        if (branch.has(flag::call)) push_return(fall_through);
        const bool has_target = exchange_target(targets_, key, pc, next);
        if (branch.has(flag::indirect)) {
            return resolve_indirect(key, pc, next, has_target) ? Outcome::predicted
                                                               : Outcome::mispredicted;
        }
        return has_target ? Outcome::predicted : Outcome::late_target;
    }

  private:
    struct Target {
        VirtAddr branch;
        VirtAddr target;
    };

    bool resolve_direction(uint64_t key, bool taken) {
        tournament::Local& local = local_[key & counter_mask_];
        tournament::Global& global = global_[(key ^ history_) & counter_mask_];
        history_ = (history_ << 1 | uint64_t{taken}) & history_mask_;
        return tournament::resolve(local, global, taken);
    }

    // The path's entry overrides the last target, and is made only when that was wrong.
    bool resolve_indirect(uint64_t key, VirtAddr pc, VirtAddr next, bool last_target_was_right) {
        Target& entry =
            indirect_targets_[(key ^ path_ ^ history_) & (indirect_targets_.size() - 1)];
        const bool right = entry.branch == pc ? entry.target == next : last_target_was_right;
        if (!right) entry = {pc, next};
        path_ = (path_ << 3) ^ (next.value >> 2);
        return right;
    }

    static bool exchange_target(std::vector<Target>& table, uint64_t key, VirtAddr pc,
                                VirtAddr next) {
        Target& entry = table[key & (table.size() - 1)];
        const bool right = entry.branch == pc && entry.target == next;
        entry = {pc, next};
        return right;
    }

    void push_return(VirtAddr address) {
        top_ = top_ + 1 == returns_.size() ? 0 : top_ + 1;
        returns_[top_] = address;
    }

    VirtAddr pop_return() {
        const VirtAddr address = returns_[top_];
        top_ = (top_ == 0 ? returns_.size() : top_) - 1;
        return address;
    }

    uint64_t counter_mask_;
    uint64_t history_mask_;
    uint64_t history_ = 0;
    uint64_t path_ = 0;
    size_t top_ = 0;
    std::vector<tournament::Local> local_;
    std::vector<tournament::Global> global_;
    std::vector<Target> targets_;
    std::vector<Target> indirect_targets_;
    std::vector<VirtAddr> returns_;
};

}  // namespace trapsim
