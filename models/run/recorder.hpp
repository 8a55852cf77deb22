// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <ostream>
#include <set>

#include "models/isa/isa.hpp"
#include "models/run/durations.hpp"
#include "models/run/gem5_operations.hpp"
#include "models/run/outputs.hpp"
#include "models/run/regions.hpp"
#include "models/run/sampler.hpp"
#include "models/run/window.hpp"

namespace trapsim {

// What the guest's markers mean, and whose a core's counts are. It times nothing itself.
class Recorder {
  public:
    struct Ending {
        uint64_t status = 0;  // the workload's
        bool is_window_end = false;
    };

    struct MonitorCode {
        VirtAddr start;
        VirtAddr end;
        Privilege privilege;

        bool operator==(const MonitorCode&) const = default;
    };

    // Instructions that were run untimed, all in one mode.
    struct Skipped {
        uint64_t instructions = 0;
        uint64_t in_monitor = 0;
        bool ends_in_monitor = false;
    };

    // With `counts_user`, the window counts only the workload's user instructions.
    Recorder(const Parameters& parameters, Pmu& pmu, Isa& isa, std::ostream& output,
             bool counts_user = false, Sampler::Goal goal = {});
    // For a further core, which shares the regions.
    Recorder(const Recorder& first, Pmu& pmu, Isa& isa);
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    // Returns false for a marker that only counts.
    bool apply(const Marker& marker);

    // Returns whether these instructions have ended a phase, of the window or of sampling.
    bool advance(uint64_t instructions) {
        if (!is_in_region_) return false;
        const uint64_t counted = is_counted_ ? instructions : 0;
        if (window_.ends_phase(counted) || instructions >= sampler_.left_in_phase()) [[unlikely]] {
            end_phase(instructions, counted);
            return true;
        }
        window_.advance(counted);
        sampler_.advance(instructions);
        return false;
    }

    // How many instructions in this mode would end one.
    uint64_t left_in_phase() const;

    // What the guest's clock gives them.
    Cycle cycles_of(const Skipped& skipped) const;
    double cycles_an_instruction() const {
        return sampler_.cycles_an_instruction(owner_.context, owner_.core);
    }
    double most_cycles_an_instruction() const;
    void count(const Skipped& skipped);

    // An event cost that much, whether or not the core was timed.
    void note_fixed(Metric cause, Cycle cycles) { sampler_.note_fixed(cause, cycles, owner_.core); }

    void note_entry() { shared_->has_entered_guest = true; }
    void note_exit(Metric reason);
    void switch_to(const Mode& mode);

    void enter_code(VirtAddr pc) {
        if (pc.value - same_owner_from_ > same_owner_span_) [[unlikely]]
            cross_into(pc);
    }

    // Gives what the PMU holds to the owner, in the regions that are open.
    void settle();

    bool is_timing() const { return is_timing_; }
    bool is_warming() const { return is_warming_; }
    // Whether modes are followed and events counted, as they may be while nothing is timed.
    bool is_following() const { return is_following_; }
    bool is_in_region() const { return is_in_region_; }
    bool is_client() const { return is_client_; }
    const MonitorCode* monitor_at(VirtAddr pc) const;
    bool is_monitor_code(VirtAddr pc) const;  // in the machine's present mode
    Owner owner() const { return owner_; }
    Context context_of_mode() const { return context_of_mode_; }
    Privilege privilege() const { return privilege_; }
    std::vector<std::string> counted_in() const;

    // All the time that a network's client has had the core.
    Cycle client_cycles() const {
        return client_cycles_ + (is_client_ ? now() - client_since_ : 0);
    }

    const Pmu& pmu() const { return pmu_; }
    const Isa& isa() const { return isa_; }
    const std::optional<Ending>& ending() const { return shared_->ending; }
    const Regions& regions() const { return regions_; }
    const Window& window() const { return window_; }
    const Sampler& sampler() const { return sampler_; }
    const std::map<std::string, uint64_t>& alarms() const { return shared_->alarms; }

    // Only before the first warm-up or region.
    void persist(auto& archive) {
        archive(shared_->monitors, shared_->alarms, shared_->has_entered_guest, shared_->vms_ended,
                is_client_, client_since_, client_cycles_);
        shared_->outputs.persist(archive);
        forget_code_range();
    }

    std::function<void()> on_new_owner;
    std::function<void(Cycle)> catch_up;    // for a core that waits, when another settles them all
    std::function<void()> before_settling;  // for counts that are kept elsewhere

  private:
    struct Exit {
        Metric reason;
        Cycle time;
        std::optional<size_t> counter = std::nullopt;  // of the guest's, for its cycles
    };

    struct Shared {
        Shared(const Parameters& parameters, std::ostream& output, bool counts_user,
               Sampler::Goal goal);

        Regions regions;
        Window window;
        Sampler sampler;
        Gem5Operations gem5_operations;
        Outputs outputs;
        bool counts_user;
        bool is_always_on;
        uint64_t vm_count;
        std::vector<Recorder*> cores;
        Durations<Metric> exit_durations;
        Durations<size_t> guest_durations;
        std::set<uint16_t> warming_vms;
        bool has_entered_guest = false;
        bool workload_is_in_vm = false;
        uint64_t vms_ended = 0;
        std::vector<MonitorCode> monitors;
        std::map<std::string, uint64_t> alarms;
        std::optional<Ending> ending;
    };

    Recorder(std::shared_ptr<Shared> shared, Pmu& pmu, Isa& isa);

    Cycle now() const { return pmu_.now(); }

    bool was_timed_since(Cycle start) const { return is_timing_ && start >= timing_since_; }
    void count_span_for_guest(size_t counter, Cycle start);
    void end_exit();
    void count_for_guest(uint64_t index, uint64_t amount);
    void declare_monitor(const Marker& marker);
    void turn_client(bool is_client);
    void end_program(uint64_t status);
    uint16_t marking_vm();
    void raise_alarm(const std::string& check);
    void begin_region(const std::string& name);
    void note_opening(size_t regions_before);
    void apply_gem5_operation(const Marker& marker);
    void end_region(uint64_t operations);
    void end(Ending ending);
    [[gnu::noinline]] void end_phase(uint64_t instructions, uint64_t counted);
    [[gnu::noinline]] void cross_into(VirtAddr pc);
    void forget_code_range();
    void set_owner(Context context, uint16_t domain);
    void settle_all();
    void update_timing();
    void update_own_timing();

    Pmu& pmu_;
    Isa& isa_;
    bool is_timing_ = false;
    bool is_warming_ = false;
    bool is_following_ = false;
    bool is_in_region_ = false;
    bool is_counted_ = true;  // by the window
    // No range of monitor code begins or ends among these addresses.
    uint64_t same_owner_from_ = 0;
    uint64_t same_owner_span_ = ~uint64_t{0};
    std::shared_ptr<Shared> shared_;
    Regions& regions_;
    Window& window_;
    Sampler& sampler_;
    std::optional<Exit> exit_;  // that the guest has not yet come back from
    std::array<std::optional<Cycle>, TRAPSIM_COUNTERS> clocks_started_;
    Cycle timing_since_ = 0;
    bool is_client_ = false;
    Cycle client_since_ = 0;
    Cycle client_cycles_ = 0;  // until then
    Privilege privilege_ = Privilege::kernel;
    Owner owner_;
    Context context_of_mode_ = Context::kernel;
};

}  // namespace trapsim
