// SPDX-License-Identifier: BSD-3-Clause
#include "models/core/core.hpp"

namespace trapsim {

Core::Core(const Parameters& parameters, Pmu& pmu, Mmu& mmu, Hierarchy& caches)
    : pmu_(pmu),
      front_(parameters, pmu, mmu, caches),
      memory_(parameters, pmu, mmu, caches),
      transfers_(parameters, pmu, memory_),
      mmu_(mmu),
      caches_(caches),
      latencies_(latencies_of(parameters)),
      barrier_cycles_(parameters[param::core_barrier_cycles]),
      full_barrier_cycles_(parameters[param::core_full_barrier_cycles]),
      load_fence_cycles_(parameters[param::core_load_fence_cycles]),
      serialise_cycles_(parameters[param::core_serialise_cycles]),
      system_write_cycles_(parameters[param::core_system_write_cycles]),
      control_write_cycles_(system_write_cycles_ + parameters[param::core_control_write_extra]),
      translation_write_cycles_(parameters[param::core_translation_write_cycles]),
      invalidate_cycles_(parameters[param::tlb_invalidate_cycles]),
      flush_cycles_(parameters[param::tlb_flush_cycles]),
      maintenance_cycles_(parameters[param::cache_maintenance_cycles]),
      slow_register_cycles_(parameters[param::core_msr_cycles]),
      guest_state_cycles_(parameters[param::vm_state_cycles]),
      broadcast_cycles_(parameters[param::tlb_broadcast_cycles]) {}

[[gnu::flatten]] Cycle Core::warm(const BlockRun& run) {
    const Cycle start = pmu_.now();
    if (run.completed == 0) return start;
    front_.warm(run, run.pc_of(run.completed));
    Cycle done = start;
    AccessCursor accesses{run.accesses};
    while (const std::optional<size_t> index = accesses.next_instruction(run.completed)) {
        const Instruction& instruction = run.block.instructions[*index];
        if (runs_when_oldest(instruction.kind)) [[unlikely]] {
            done = std::max(done, execute_oldest(instruction, accesses.take_all(*index)));
        } else if (instruction.kind == Kind::prefetch) [[unlikely]] {
            done = std::max(done,
                            memory_.prefetch(instruction, accesses.take(*index)->address, start));
        } else {
            done = std::max(done, memory_.warm(instruction, *accesses.take(*index),
                                               [&] { return run.pc_of(*index); }));
        }
    }
    done = std::max(done, pmu_.now());
    pmu_.take_back_waits(start);
    if (!pmu_.misses().is_empty) pmu_.misses().clear();
    return done;
}

Cycle Core::occupy(Cycle start, Cycle cycles, Metric cause) {
    pmu_.await(start + cycles, cause);
    return start + cycles;
}

Cycle Core::execute_oldest(const Instruction& instruction, std::span<const Access> accesses) {
    const Access* access = accesses.empty() ? nullptr : accesses.data();
    if (instruction.has(flag::serialises)) memory_.drain(pmu_.now());
    const Cycle start = pmu_.now();
    switch (instruction.kind) {
        case Kind::atomic:
            // A store-exclusive that has lost its reservation touches no memory.
            return access == nullptr ? start + 1 : memory_.atomic(instruction, *access, start);
        case Kind::clean_line:
        case Kind::flush_line:
        case Kind::unify_line:
        case Kind::drop_code_line:
            return occupy(access == nullptr ? start : maintain_line(instruction, *access, start),
                          maintenance_cycles_, Metric::cycles_cache_maintenance);
        case Kind::drop_all_code:
            caches_.drop_all_code();
            return occupy(start, maintenance_cycles_, Metric::cycles_cache_maintenance);
        case Kind::order_loads:
        case Kind::order_memory:
        case Kind::complete_memory: {
            Cycle from = instruction.kind == Kind::order_loads ? start : memory_.drain(start);
            if (instruction.kind == Kind::complete_memory && acknowledged_ > from)
                pmu_.wait(from = acknowledged_, Metric::cycles_shootdown);
            const Cycle extra =
                instruction.kind == Kind::complete_memory ? full_barrier_cycles_ : 0;
            const Cycle done = occupy(from, barrier_cycles_ + extra, Metric::cycles_barrier);
            memory_.fence_loads(done);
            return done;
        }
        case Kind::await_older:
            return occupy(start, load_fence_cycles_, Metric::cycles_barrier);
        case Kind::write_system_register:
            return occupy(start, system_write_cycles_, Metric::cycles_system_register);
        case Kind::write_control_register:
            return occupy(start, control_write_cycles_, Metric::cycles_system_register);
        case Kind::write_translation_register:
            return occupy(start, translation_write_cycles_, Metric::cycles_system_register);
        case Kind::invalidate_tlb:
            return occupy(start, invalidate_cycles_, Metric::cycles_tlb_invalidate);
        case Kind::flush_tlb:
            return occupy(start, flush_cycles_, Metric::cycles_tlb_invalidate);
        case Kind::access_slow_register:
            return occupy(start, slow_register_cycles_, Metric::cycles_system_register);
        case Kind::move_guest_state:
            return occupy(start, guest_state_cycles_, Metric::cycles_exit);
        case Kind::access_port: {
            const Response done =
                caches_.access_uncached(MemoryType::device, false, memory_.drain(start));
            pmu_.await(done.ready, done.source);
            return done.ready;
        }
        case Kind::string:
        case Kind::scattered:
            return transfers_.run(instruction.kind, accesses) + 1;
        default:
            return start + 1;
    }
}

void Core::after_oldest(const Instruction& instruction) {
    if (instruction.kind == Kind::serialise) refill(serialise_cycles_, Metric::cycles_serialise);
    if (instruction.has(flag::serialises)) refill(0, Metric::cycles_serialise);
    if (instruction.kind == Kind::complete_memory || instruction.kind == Kind::await_older ||
        is_microcoded(instruction.kind))
        front_.hold(pmu_.now());
}

Cycle Core::maintain_line(const Instruction& instruction, const Access& access, Cycle time) {
    const Translation* page = mmu_.translate_if_mapped(access.address, access.actual_first, time);
    if (page == nullptr) return time;
    const PhysAddr line{page->apply(access.address.value)};
    if (instruction.kind == Kind::drop_code_line) {
        caches_.drop_code(line);
    } else if (instruction.kind != Kind::unify_line) {
        // The line is dealt with once the request has made its way there.
        const Cycle arrival = time + maintenance_cycles_;
        const Cycle done = caches_.clean(line, arrival, instruction.kind == Kind::flush_line);
        memory_.expect_write_back(done);
    }
    return time;
}

}  // namespace trapsim
