// SPDX-License-Identifier: BSD-3-Clause
// An instruction-driven out-of-order core. It keeps times, not a pipeline: each instruction gets a
// dispatch, issue, completion and retirement cycle from those of the instructions before it.
// The reorder buffer is also the issue window.
#include "models/core/core.hpp"

namespace trapsim {
namespace {

class OutOfOrderCore final : public Core {
  public:
    OutOfOrderCore(const Parameters& parameters, Ledger& ledger, Mmu& mmu, Hierarchy& caches)
        : Core(parameters, ledger, mmu, caches),
          retirement_(parameters.number("core.width")),
          reorder_buffer_(parameters.number("core.rob")),
          load_queue_(parameters.number("core.load_queue")) {
        size_t index = 0;
        for (const char* port : {"integer", "multiply", "branch", "load", "store", "vector"}) {
            ports_[index++] = Stage{parameters.number(std::string{"core.ports."} + port)};
        }
        ports_[index] = Stage{parameters.number("core.width")};
    }

    [[gnu::flatten]] void run(const BlockRun& run) override {
        AccessCursor accesses{run.accesses};
        VirtAddr pc = run.pc;
        const Instruction* first = run.block.instructions.data();
        for (const Instruction& instruction : std::span{first, run.completed}) {
            front_.fetch(pc, run);
            if (instruction.kind == Kind::compute) [[likely]] {
                compute(instruction, schedule(instruction));
            } else if (instruction.kind == Kind::branch) {
                front_.fetch_end(instruction, pc, run);
                front_.redirect(instruction, pc, run.next_pc,
                                compute(instruction, schedule(instruction)));
            } else if (runs_when_oldest(instruction.kind)) [[unlikely]] {
                run_oldest(instruction, accesses.take_all(&instruction - first));
            } else {
                run_other(instruction, accesses.take(&instruction - first));
            }
            pc = pc + instruction.length;
        }
    }

  private:
    void run_other(const Instruction& instruction, const Access* access) {
        if (access == nullptr) [[unlikely]] {
            divide(instruction);
        } else if (instruction.kind == Kind::load) {
            load(instruction, *access);
        } else if (instruction.kind == Kind::load_compute) {
            load_and_compute(instruction, *access);
        } else {
            store(instruction, *access);
        }
    }

    struct Issue {
        Cycle dispatched;
        Cycle issued;
    };

    // A port hands out its turns in program order, from dispatch. That bounds its throughput
    // exactly, but instructions that wake together after a long wait do not compete again.
    Issue schedule(const Instruction& instruction) {
        return schedule(instruction, instruction.port);
    }

    Issue schedule(const Instruction& instruction, Port port) {
        const Cycle dispatched = front_.dispatch(reorder_buffer_.oldest());
        const Cycle turn = ports_[static_cast<size_t>(port)].pass(dispatched);
        const auto& [first, second, third] = instruction.sources;
        return {dispatched,
                std::max(std::max(turn, ready_[first]), std::max(ready_[second], ready_[third]))};
    }

    // Its operands were ready by now: the instructions that made them have retired.
    Cycle wait_for(Issue issue) {
        ledger_.wait(issue.dispatched, Metric::cycles_dispatch);
        ledger_.wait(issue.issued, Metric::cycles_ports);
        return issue.issued;
    }

    Cycle issue(const Instruction& instruction) {
        const Issue issue = schedule(instruction);
        return issue.issued > ledger_.now() ? wait_for(issue) : issue.issued;
    }

    Cycle compute(const Instruction& instruction, Issue issue) {
        const Cycle done = issue.issued + latency_of(instruction);
        ready_[instruction.results[0]] = done;
        ready_[instruction.results[1]] = done;
        if (done > ledger_.now() + 1) [[unlikely]] {
            wait_for(issue);
            ledger_.await(done, Metric::cycles_execute);
        }
        retire(done);
        return done;
    }

    [[gnu::noinline]] void divide(const Instruction& instruction) {
        Issue issue = schedule(instruction);
        issue.issued = std::max(issue.issued, divider_free_);
        divider_free_ = compute(instruction, issue);
    }

    void load(const Instruction& instruction, const Access& access) {
        front_.hold(load_queue_.oldest());
        const Cycle issued = issue(instruction);
        const Cycle done = memory_.load(instruction, access, issued);
        ready_[instruction.results[0]] = issued + 1;
        ready_[instruction.data[0]] = done;
        if (instruction.data_count > 1) {
            for (const Register loaded : instruction.data_registers()) ready_[loaded] = done;
        }
        retire(done);
        load_queue_.push(ledger_.now());
    }

    void load_and_compute(const Instruction& instruction, const Access& access) {
        front_.hold(load_queue_.oldest());
        const Issue loading = schedule(instruction, Port::load);
        const Cycle issued = loading.issued > ledger_.now() ? wait_for(loading) : loading.issued;
        Cycle ready = memory_.load(instruction, access, issued);
        ledger_.wait(ready, Metric::cycles_l1d);
        for (const Register source : instruction.data_registers())
            ready = std::max(ready, ready_[source]);
        const Cycle turn = ports_[static_cast<size_t>(instruction.port)].pass(loading.dispatched);
        compute(instruction, {loading.dispatched, std::max(ready, turn)});
        load_queue_.push(ledger_.now());
    }

    void store(const Instruction& instruction, const Access& access) {
        front_.stall(memory_.room().ready, memory_.room().source);
        Cycle time = issue(instruction);
        Cycle data_ready = 0;
        for (const Register stored : instruction.data_registers()) {
            data_ready = std::max(data_ready, ready_[stored]);
        }
        ready_[instruction.results[0]] = time + 1;
        const LoadStoreUnit::Placement placement =
            memory_.place(instruction, access, rights::write, time);
        data_ready = std::max(data_ready, time);
        retire(data_ready + 1);
        memory_.commit(instruction, access, placement, data_ready);
    }

    [[gnu::noinline]] void run_oldest(const Instruction& instruction,
                                      std::span<const Access> accesses) {
        ledger_.wait(front_.dispatch(reorder_buffer_.oldest()), Metric::cycles_dispatch);
        const Cycle done = execute_oldest(instruction, accesses);
        for (const Register result : instruction.results) ready_[result] = done;
        retire(done);
        after_oldest(instruction);
    }

    // The caller has charged every cycle before `done`.
    void retire(Cycle done) {
        const Cycle cycle = retirement_.pass(done);
        ledger_.retire_at(cycle);
        reorder_buffer_.push(cycle);
    }

    Stage retirement_;
    Cycle divider_free_ = 0;
    Ring<Cycle> reorder_buffer_;
    Ring<Cycle> load_queue_;
    std::array<Cycle, register_count> ready_{};
    std::array<Stage, static_cast<size_t>(Port::none) + 1> ports_;
};

}  // namespace

std::unique_ptr<Core> make_out_of_order_core(const Parameters& parameters, Ledger& ledger, Mmu& mmu,
                                             Hierarchy& caches) {
    return std::make_unique<OutOfOrderCore>(parameters, ledger, mmu, caches);
}

}  // namespace trapsim
