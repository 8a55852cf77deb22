// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <ostream>
#include <set>

#include "models/core/core.hpp"
#include "models/explain/profiler.hpp"
#include "models/explain/timeline.hpp"
#include "models/isa/isa.hpp"
#include "models/run/outputs.hpp"
#include "models/run/regions.hpp"
#include "models/run/tick_watch.hpp"
#include "models/run/untimed_stores.hpp"
#include "models/run/window.hpp"

namespace trapsim {

// One timed core with its caches and MMU. A functional machine tells it what has happened, a block
// at a time, and it answers with the time.
class Machine {
  public:
    struct Ending {
        uint64_t status = 0;  // the workload's
        bool is_window_end = false;
    };

    Machine(const Parameters& parameters, std::unique_ptr<Isa> isa, PhysicalMemory memory,
            std::ostream& output);

    const Isa& isa() const { return *isa_; }
    Cycle now() const { return ledger_.now(); }
    uint64_t frequency() const { return frequency_; }
    bool is_timing() const { return is_timing_; }
    // All the time that a network's client has had the core.
    Cycle client_cycles() const {
        return client_cycles_ + (is_client_ ? now() - client_since_ : 0);
    }

    // From now on every store's Access must hold its data.
    void attach(BusDevice& device);

    // Turns on the profile and the timeline.
    void explain(Symbols symbols);
    const Profiler* profiler() const { return profiler_.get(); }
    const Timeline& timeline() const { return timeline_; }

    Dram& dram() { return caches_.dram(); }

    // When an access to a device's register, if it were the next instruction, would leave the core.
    Cycle device_access_time() const { return std::max(now(), core_->stores_done()); }

    [[gnu::always_inline]] void execute(const BlockRun& run) {
        const uint64_t retired = run.retired();
        if (is_timing_) [[likely]] {
            if (!monitors_.empty()) enter_code(run.pc);
            if (profiler_) [[unlikely]]
                profile(run);
            core_->run(run);
            ledger_.count(Metric::instructions, retired);
        } else {
            ledger_.skip(retired);  // one cycle each
            if (untimed_) untimed_->run(run);
        }
        if (is_in_region_) advance_window(retired);
        if ((run.block.ends_in_change || run.block.may_change_mode) &&
            run.completed == run.block.length) {
            apply_last_instruction(run.block);
        }
        if (profiler_ && is_timing_) [[unlikely]]
            profiler_->follow(isa_->call_frame());
    }

    // `interrupted` is the instruction that raised it, if one did.
    void take(const Exception& exception, const Instruction* interrupted);

    // Follows an exception that settles later, with the accesses that its delivery made.
    void enter_handler(std::span<const Access> accesses);

    void idle_until(Cycle time);

    const std::optional<Ending>& ending() const { return ending_; }
    const Regions& regions() const { return regions_; }
    const Window& window() const { return window_; }
    const std::map<std::string, uint64_t>& alarms() const { return alarms_; }
    // How often the user code that ran in regions was another process's than the last.
    uint64_t process_switches() const { return process_switches_; }
    const TickWatch& ticks() const { return ticks_; }
    const Checker* checker() { return mmu_.checker(); }

  private:
    struct MonitorCode {
        VirtAddr start;
        VirtAddr end;
        Privilege privilege;

        bool operator==(const MonitorCode&) const = default;
    };

    struct Exit {
        Metric reason;
        Cycle time;
        std::optional<size_t> counter = std::nullopt;  // of the guest's, for its cycles
    };

    void advance_window(uint64_t instructions) {
        if (window_.ends_phase(instructions)) [[unlikely]] {
            end_window_phase(instructions);
        } else {
            window_.advance(instructions);
        }
    }

    [[gnu::noinline]] void end_window_phase(uint64_t instructions);
    [[gnu::noinline]] void apply_last_instruction(const Block& block);
    void apply(const Marker& marker);
    void cross_privilege(Kind kind);
    void count_for_guest(uint64_t index, uint64_t amount);
    void declare_monitor(const Marker& marker);
    void turn_client(bool is_client);
    void end_program(uint64_t status);
    uint16_t marking_vm();
    void raise_alarm(const std::string& check);
    void end_region(uint64_t operations);
    void end(Ending ending);
    void switch_mode(std::optional<Privilege> privilege = std::nullopt);
    const MonitorCode* monitor_at(VirtAddr pc) const;
    [[gnu::noinline]] void enter_code(VirtAddr pc);
    [[gnu::noinline]] void profile(const BlockRun& run);
    void follow_regions();
    void set_owner(Owner owner);
    void settle();
    void update_timing();
    void switch_untimed_mode(std::optional<Privilege> privilege = std::nullopt);

    Ledger ledger_;
    bool is_timing_ = false;
    bool is_in_region_ = false;
    std::unique_ptr<Isa> isa_;
    Hierarchy caches_;
    Mmu mmu_;
    std::unique_ptr<Core> core_;
    Regions regions_;
    Window window_;
    Outputs outputs_;
    PhysicalMemory memory_;
    BusDevice* device_ = nullptr;
    std::optional<UntimedStores> untimed_;
    std::unique_ptr<Profiler> profiler_;
    Timeline timeline_;
    std::optional<Exit> exit_;  // that the guest has not yet come back from
    std::optional<Metric> being_delivered_;
    std::array<std::optional<Cycle>, TRAPSIM_COUNTERS> clocks_started_;

    uint64_t frequency_;
    Cycle entry_cycles_;
    Cycle return_cycles_;
    Cycle system_call_cycles_;
    Cycle exit_cycles_;
    Cycle reentry_cycles_;
    bool is_always_on_;
    uint64_t vm_count_;

    std::set<uint16_t> warming_vms_;
    bool has_entered_guest_ = false;
    bool workload_is_in_vm_ = false;
    bool is_client_ = false;
    Cycle client_since_ = 0;
    Cycle client_cycles_ = 0;  // until then
    uint64_t vms_ended_ = 0;
    Privilege privilege_ = Privilege::kernel;
    Owner owner_;
    TickWatch ticks_;
    std::optional<uint64_t> last_process_;
    uint64_t process_switches_ = 0;
    Context context_of_mode_ = Context::kernel;
    std::vector<MonitorCode> monitors_;
    std::map<std::string, uint64_t> alarms_;
    std::optional<Ending> ending_;
};

}  // namespace trapsim
