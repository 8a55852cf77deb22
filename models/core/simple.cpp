// SPDX-License-Identifier: BSD-3-Clause
// An in-order core that finishes each instruction before it starts the next. Only stores overlap.
#include "models/core/core.hpp"

namespace trapsim {
namespace {

class SimpleCore final : public Core {
  public:
    using Core::Core;

    void run(const BlockRun& run) override {
        AccessCursor accesses{run.accesses};
        VirtAddr pc = run.pc;
        for (size_t index = 0; index < run.completed; ++index) {
            const Instruction& instruction = run.block.instructions[index];
            front_.hold(ledger_.now());
            front_.fetch(pc, run);
            if (instruction.kind == Kind::branch) front_.fetch_end(instruction, pc, run);
            execute(instruction, accesses.take_all(index));
            if (instruction.kind == Kind::branch) {
                front_.hold(ledger_.now());
                front_.redirect(instruction, pc, run.next_pc, ledger_.now());
            }
            pc = pc + instruction.length;
        }
    }

  private:
    void execute(const Instruction& instruction, std::span<const Access> accesses) {
        const Access* access = accesses.empty() ? nullptr : accesses.data();
        if (runs_when_oldest(instruction.kind)) {
            execute_oldest(instruction, accesses);
            ledger_.retire_at(ledger_.now() + 1);
            after_oldest(instruction);
        } else if (access == nullptr) {
            ledger_.await(ledger_.now() + latency_of(instruction), Metric::cycles_execute);
            ledger_.retire_at(ledger_.now() + 1);
        } else if (instruction.kind == Kind::load) {
            memory_.load(instruction, *access, ledger_.now());
            ledger_.retire_at(ledger_.now() + 1);
        } else if (instruction.kind == Kind::load_compute) {
            ledger_.wait(memory_.load(instruction, *access, ledger_.now()), Metric::cycles_l1d);
            ledger_.await(ledger_.now() + latency_of(instruction), Metric::cycles_execute);
            ledger_.retire_at(ledger_.now() + 1);
        } else {
            ledger_.wait(memory_.room().ready, memory_.room().source);
            Cycle time = ledger_.now();
            const LoadStoreUnit::Placement placement =
                memory_.place(instruction, *access, rights::write, time);
            ledger_.retire_at(ledger_.now() + 1);
            memory_.commit(instruction, *access, placement, time);
        }
    }
};

}  // namespace

std::unique_ptr<Core> make_simple_core(const Parameters& parameters, Ledger& ledger, Mmu& mmu,
                                       Hierarchy& caches) {
    return std::make_unique<SimpleCore>(parameters, ledger, mmu, caches);
}

}  // namespace trapsim
