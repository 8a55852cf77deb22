// SPDX-License-Identifier: BSD-3-Clause
#include "models/core/front_end.hpp"

namespace trapsim {

FrontEnd::FrontEnd(const Parameters& parameters, Pmu& pmu, Mmu& mmu, Hierarchy& caches)
    : pmu_(pmu),
      mmu_(mmu),
      caches_(caches),
      dispatch_(parameters[param::core_width]),
      mispredict_cycles_(parameters[param::branch_mispredict_cycles]),
      late_target_cycles_(parameters[param::branch_late_target_cycles]),
      a_slot_(time_at(parameters[param::core_width], 1)),
      predictor_(parameters, &pmu),
      decoders_(parameters) {
    if (parameters[param::core_model] == "simple") return;
    lead_ = FetchLead{parameters};
    queued_ = ticks(lead_.queued);
    const Cycle taken = parameters[param::branch_taken_cycles];
    taken_cycles_ = {taken, taken + parameters[param::branch_second_level_cycles]};
    call_cycles_ = parameters[param::branch_call_cycles];
    indirect_cycles_ = parameters[param::branch_indirect_cycles];
    takes_pairs_ = parameters[param::branch_taken_pairs];
    counts_lines_ = takes_pairs_ || parameters[param::branch_line_a_cycle];
    thunk_cycles_ = parameters[param::branch_kernel_return_cycles];
    wrong_path_lines_ = parameters[param::branch_wrong_path_lines];
}

Cycle FrontEnd::fetch_any(VirtAddr pc, PhysAddr actual, Cycle time) {
    const Cycle start = time;
    const Translation& page = mmu_.translate_code(pc, actual, time);
    asked_at_ = std::min(time, start + lead_.longest_translation);
    const PhysAddr line{page.apply(pc.value)};
    return await(pmu_,
                 page.type == MemoryType::cached
                     ? caches_.fetch(line, time)
                     : caches_.access_uncached(page.type, false, time, {line}),
                 time);
}

// Its branches are not known, so it runs straight on.
void FrontEnd::fetch_wrong_path(Cycle time) {
    VirtAddr pc = predictor_.wrong_path();
    for (uint64_t left = wrong_path_lines_; left != 0; --left, pc = pc + line_bytes) {
        if (has_fetched(pc)) continue;
        const Translation* page = mmu_.speculate(pc, Walker::Purpose::wrong_path, time);
        if (page == nullptr) break;
        caches_.fetch_early({page->apply(pc.value)}, time);
    }
    pmu_.misses().clear();
}

}  // namespace trapsim
