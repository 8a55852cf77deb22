// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <ostream>

#include "models/core/core.hpp"
#include "models/explain/profiler.hpp"
#include "models/explain/timeline.hpp"
#include "models/explain/translation_trace.hpp"
#include "models/isa/isa.hpp"
#include "models/run/recorder.hpp"
#include "models/run/task_watch.hpp"
#include "models/run/tick_watch.hpp"
#include "models/run/untimed_stores.hpp"
#include "models/run/watchdog.hpp"

namespace trapsim {

// One timed core with its caches and MMU. A functional machine tells it what has happened, a block
// at a time, and it answers with the time.
class Cpu {
  public:
    using Ending = Recorder::Ending;

    // Every core but the first is given that one.
    Cpu(const Parameters& parameters, std::unique_ptr<Isa> isa, PhysicalMemory memory,
        std::ostream& output, const Cpu* first = nullptr);

    unsigned index() const { return owner().core; }

    const Isa& isa() const { return *isa_; }
    Cycle now() const { return pmu_.now(); }
    uint64_t frequency() const { return frequency_; }
    Cycle tick_period() const { return tick_period_; }
    bool is_timing() const { return is_timing_; }
    // Whether execute() must be given every block, since it is timed or warms the model.
    bool needs_blocks() const { return is_timing_ || is_warming_; }
    Cycle client_cycles() const { return recorder_.client_cycles(); }

    // From now on every store's Access must hold its data.
    void attach(BusDevice& device);

    // Turns on the profile and the timeline.
    void explain(std::shared_ptr<Symbols> symbols);
    const Profiler* profiler() const { return profiler_.get(); }
    const Timeline& timeline() const { return timeline_; }

    void log_walks() { mmu_.log_walks_to(walk_log_.emplace()); }
    const std::optional<WalkLog>& walk_log() const { return walk_log_; }

    // Writes each translation that misses an L1 TLB.
    void trace_translations(TranslationTrace& trace);
    const AddressSpace& space() const { return mmu_.space(); }
    // Whether what runs now is timed, and counted in a region.
    bool is_measuring() const {
        return is_timing_ && recorder_.is_in_region() && !recorder_.is_client() &&
               recorder_.window().phase() == Window::Phase::measure;
    }

    Pmu& pmu() { return pmu_; }
    Dram& dram() { return caches_.dram(); }
    CoherenceDomain& coherence() { return caches_.domain(); }

    // When an access to a device's register, if it were the next instruction, would leave the core.
    Cycle device_access_time() const { return std::max(now(), core_->stores_done()); }

    [[gnu::always_inline]] void execute(const BlockRun& run) {
        const uint64_t retired = run.retired();
        if (is_timing_) [[likely]] {
            recorder_.enter_code(run.pc);
            if (profiler_) [[unlikely]]
                profile(run);
            core_->run(run);
            pmu_.count(Metric::instructions, retired);
        } else {
            run_untimed(run);
        }
        if (recorder_.advance(retired)) [[unlikely]]
            end_phase();
        if ((run.block.ends_in_change || run.block.may_change_mode) &&
            run.completed == run.block.length) {
            apply_last_instruction(run.block);
        }
        if (profiler_ && is_timing_) [[unlikely]]
            profiler_->follow(isa_->call_frame());
    }

    // In place of execute(), for any number of blocks, while nothing is timed and no device
    // watches. `ending` is the last one's last instruction, if that may have changed the machine.
    void fast_forward(const Recorder::Skipped& skipped, const Block* ending);

    // `interrupted` is the instruction that raised it, if one did.
    void take(const Exception& exception, const Instruction* interrupted);

    // Follows an exception that settles later, with the accesses that its delivery made.
    void enter_handler(std::span<const Access> accesses);

    void idle_until(Cycle time) { wait(time, Metric::cycles_idle); }

    // Of several cores, one that waits keeps its clock until it next runs, or a region turns.
    void halt();
    void spin_until(Cycle time);
    void wake_at(Cycle time) { waits_until_ = std::min(waits_until_, time); }
    bool is_halted() const { return waits_until_ == end_of_time; }
    bool is_spinning() const { return !was_halted_ && waits_until_ > now(); }
    Cycle resumes_at() const { return std::max(now(), waits_until_); }
    void resume();

    void note_ipi(Cycle time);

    // A walk has set the accessed or dirty bit of that entry.
    void note_mark(PhysAddr entry) {
        if (is_timing_) mmu_.note_mark(entry);
    }

    void dma(PhysAddr address, uint64_t bytes, bool is_write) {
        if (needs_blocks()) caches_.dma(address, bytes, is_write, now());
    }

    const Recorder& recorder() const { return recorder_; }
    const std::optional<Ending>& ending() const { return recorder_.ending(); }
    const Regions& regions() const { return recorder_.regions(); }
    const TaskWatch& tasks() const { return tasks_; }
    Watchdog& watchdog() { return shared_->watchdog; }
    const TickWatch& ticks() const { return ticks_; }
    Checker* checker() { return mmu_.checker(); }

    // All that a machine knows before its first warm-up or region.
    void persist(auto& archive) {
        pmu_.persist(archive);
        recorder_.persist(archive);
        ticks_.persist(archive);
        shared_->watchdog.persist(archive);
        archive(waits_until_, was_halted_);
    }
    void follow_loaded_state() { switch_untimed_mode(); }

  private:
    struct Shared {
        Watchdog watchdog;
        KernelVisits visits;
        std::vector<Cpu*> cores;
    };

    Owner owner() const { return recorder_.owner(); }

    void wait(Cycle until, Metric cause);
    void catch_up(Cycle time);
    void invalidate(const Invalidation& invalidation);
    void leave_user(bool is_call);

    [[gnu::noinline]] void end_phase();
    [[gnu::noinline]] void run_untimed(const BlockRun& run);
    void warm(const BlockRun& run);
    void skip(const Recorder::Skipped& skipped);
    void stall(Cycle cycles, Metric cause);
    [[gnu::noinline]] void apply_last_instruction(const Block& block);
    void apply(const Marker& marker);
    bool is_user_in_region() const;
    bool has_left_hypervisor();
    void cross_privilege(Kind kind);
    void switch_mode(std::optional<Privilege> privilege = std::nullopt);
    [[gnu::noinline]] void profile(const BlockRun& run);
    void follow_regions();
    void update_timing();
    void update_own_timing();
    void switch_untimed_mode(std::optional<Privilege> privilege = std::nullopt);

    Pmu pmu_;
    bool is_timing_ = false;
    bool is_warming_ = false;
    bool is_following_ = false;
    bool is_in_guest_ = false;
    std::unique_ptr<Isa> isa_;
    Hierarchy caches_;
    Mmu mmu_;
    std::unique_ptr<Core> core_;
    Recorder recorder_;
    PhysicalMemory memory_;
    BusDevice* device_ = nullptr;
    std::optional<UntimedStores> untimed_;
    std::unique_ptr<Profiler> profiler_;
    Timeline timeline_;
    std::optional<WalkLog> walk_log_;
    std::optional<Metric> being_delivered_;
    Ticks ticks_owed_ = 0;  // to the guest's clock, by functional warming

    uint64_t frequency_;
    Cycle tick_period_;
    Cycle entry_cycles_;
    Cycle fault_cycles_;
    Cycle return_cycles_;
    Cycle system_call_cycles_;
    Cycle vmfunc_cycles_;
    Cycle exit_cycles_;
    Cycle reentry_cycles_;

    TickWatch ticks_;
    TaskWatch tasks_;
    std::shared_ptr<Shared> shared_;
    Cycle waits_until_ = 0;
    bool was_halted_ = false;
    // Of the host and of a guest, in the process that the interrupt came in.
    std::array<bool, 2> is_in_handler_{};
    std::array<uint64_t, 2> process_{};
};

}  // namespace trapsim
