// SPDX-License-Identifier: BSD-3-Clause
#include "models/run/recorder.hpp"

#include <cmath>
#include <cstring>
#include <utility>

namespace trapsim {
namespace {

constexpr size_t most_monitor_ranges = 16;
constexpr size_t most_alarm_kinds = 64;
constexpr uint64_t most_alarms = 100'000;

std::string name_in(const trapsim_payload& payload) {
    return {payload.bytes, strnlen(payload.bytes, sizeof payload.bytes)};
}

size_t counter_at(uint64_t index) {
    if (index >= TRAPSIM_COUNTERS)
        throw std::runtime_error("the guest used a counter past the last, which is 15");
    return index;
}

}  // namespace

Recorder::Shared::Shared(const Parameters& parameters, std::ostream& output, bool counts_user,
                         Sampler::Goal goal)
    : window(parameters),
      sampler(goal),
      gem5_operations(regions, sampler.is_on()),
      outputs(output),
      counts_user(counts_user),
      is_always_on(parameters[param::model_always_on]),
      vm_count(parameters[param::vm_count]) {}

Recorder::Recorder(const Parameters& parameters, Pmu& pmu, Isa& isa, std::ostream& output,
                   bool counts_user, Sampler::Goal goal)
    : Recorder(std::make_shared<Shared>(parameters, output, counts_user, goal), pmu, isa) {}

Recorder::Recorder(const Recorder& first, Pmu& pmu, Isa& isa) : Recorder(first.shared_, pmu, isa) {}

Recorder::Recorder(std::shared_ptr<Shared> shared, Pmu& pmu, Isa& isa)
    : pmu_(pmu),
      isa_(isa),
      shared_(std::move(shared)),
      regions_(shared_->regions),
      window_(shared_->window),
      sampler_(shared_->sampler),
      owner_{.core = static_cast<uint8_t>(shared_->cores.size())} {
    shared_->cores.push_back(this);
    update_own_timing();
}

bool Recorder::apply(const Marker& marker) {
    if (!marker.is_ours()) {
        apply_gem5_operation(marker);
        return true;
    }
    switch (static_cast<trapsim_marker>(marker.kind)) {
        case TRAPSIM_WARM:
            shared_->warming_vms.insert(marking_vm());
            break;
        case TRAPSIM_BEGIN:
            begin_region(name_in(marker.payload));
            break;
        case TRAPSIM_END:
            end_region(marker.number);
            break;
        case TRAPSIM_MONITOR:
            declare_monitor(marker);
            break;
        case TRAPSIM_ALARM:
            raise_alarm(name_in(marker.payload));
            break;
        case TRAPSIM_OUTPUT:
            shared_->outputs.write(marking_vm(), {marker.payload.bytes,
                                                  std::min(marker.number, sizeof marker.payload)});
            break;
        case TRAPSIM_EXIT:
            end_program(marker.number);
            break;
        case TRAPSIM_COUNT:
        case TRAPSIM_SHORT_COUNT:
            count_for_guest(marker.payload.words[0], marker.number);
            return false;
        case TRAPSIM_COUNT_ONE:
            count_for_guest(marker.number, 1);
            return false;
        case TRAPSIM_START_CLOCK:
            clocks_started_[counter_at(marker.number)] = now();
            return false;
        case TRAPSIM_STOP_CLOCK:
            if (const auto start = std::exchange(clocks_started_[counter_at(marker.number)], {}))
                count_span_for_guest(marker.number, *start);
            return false;
        case TRAPSIM_CLOCK_EXIT:
            if (const size_t counter = counter_at(marker.number); exit_) exit_->counter = counter;
            return false;
        case TRAPSIM_CLIENT:
            turn_client(marker.number != 0);
            break;
    }
    update_timing();
    return true;
}

void Recorder::apply_gem5_operation(const Marker& marker) {
    settle_all();
    const size_t known = regions_.all().size();
    shared_->gem5_operations.apply(marker, marking_vm());
    if (marker.operation == Gem5Operation::work_begin) note_opening(known);
    update_timing();
}

void Recorder::count_for_guest(uint64_t index, uint64_t amount) {
    const size_t counter = counter_at(index);
    if (is_following_) pmu_.count_for_guest(counter, amount);
}

void Recorder::count_span_for_guest(size_t counter, Cycle start) {
    if (!is_following_) return;
    count_for_guest(counter,
                    shared_->guest_durations.of(counter, now() - start, was_timed_since(start)));
}

void Recorder::end_exit() {
    // A halt is mostly its wait, which the clock knows.
    const bool is_known = was_timed_since(exit_->time) || exit_->reason == Metric::exits_halt;
    const Cycle cycles = shared_->exit_durations.of(exit_->reason, now() - exit_->time, is_known);
    if (window_.phase() == Window::Phase::measure) regions_.add_exit(exit_->reason, cycles);
    if (exit_->counter) count_span_for_guest(*exit_->counter, exit_->time);
    exit_.reset();
}

// With one virtual machine, its regions and the host's are the same.
uint16_t Recorder::marking_vm() {
    return shared_->vm_count == 1 ? 0 : isa_.mode(std::nullopt).space.tag.domain();
}

void Recorder::declare_monitor(const Marker& marker) {
    const MonitorCode code{
        {marker.payload.words[0]}, {marker.payload.words[1]}, isa_.mode(std::nullopt).privilege};
    if (std::ranges::find(shared_->monitors, code) != shared_->monitors.end()) return;
    if (shared_->monitors.size() == most_monitor_ranges)
        throw std::runtime_error("too many ranges of monitor code");
    shared_->monitors.push_back(code);
    for (Recorder* core : shared_->cores) core->forget_code_range();
}

// An exit's cost leaves out the client's time, as the region's cycles do.
void Recorder::turn_client(bool is_client) {
    settle();
    if (exit_ && is_client_) exit_->time += now() - client_since_;
    client_cycles_ = client_cycles();
    is_client_ = is_client;
    client_since_ = now();
}

void Recorder::end_program(uint64_t status) {
    if (status != 0 || marking_vm() == 0 || ++shared_->vms_ended == shared_->vm_count)
        end({.status = status});
}

void Recorder::raise_alarm(const std::string& check) {
    const bool has_room =
        shared_->alarms.size() < most_alarm_kinds || shared_->alarms.contains(check);
    // A kernel whose page-table update is refused takes the same fault for ever.
    if (++shared_->alarms[has_room ? check : "others"] == most_alarms) {
        throw std::runtime_error("the guest is stuck: it keeps raising the alarm '" + check + "'");
    }
}

void Recorder::begin_region(const std::string& name) {
    settle_all();
    const size_t known = regions_.all().size();
    regions_.open(name, marking_vm());
    note_opening(known);
}

void Recorder::note_opening(size_t regions_before) {
    if (regions_.all().size() != regions_before) sampler_.begin_afresh();
    shared_->workload_is_in_vm = shared_->has_entered_guest || isa_.mode(std::nullopt).is_guest;
}

void Recorder::end_region(uint64_t operations) {
    if (!regions_.has_open(marking_vm()))
        throw std::runtime_error("the guest closed a region that was not open");
    settle_all();
    if (window_.is_whole_run() && operations != 0) {
        Counters counted;
        counted[Metric::operations] = operations;
        regions_.add_to_innermost(owner_, counted, marking_vm());
    }
    if (regions_.depth(marking_vm()) == 1) shared_->gem5_operations.end_command(marking_vm());
    regions_.close(marking_vm());
    shared_->warming_vms.erase(marking_vm());
}

void Recorder::end(Ending ending) {
    shared_->outputs.release();
    if (!shared_->ending) shared_->ending = ending;
}

void Recorder::end_phase(uint64_t instructions, uint64_t counted) {
    settle_all();
    const bool was_measuring = window_.phase() == Window::Phase::measure;
    window_.advance(counted);
    if (!was_measuring) {
        sampler_.begin_afresh();
    } else if (instructions >= sampler_.left_in_phase()) {
        sampler_.end_phase(instructions);
    } else {
        sampler_.advance(instructions);
    }
    if (window_.phase() == Window::Phase::done) end({.is_window_end = true});
    update_timing();
}

uint64_t Recorder::left_in_phase() const {
    constexpr uint64_t never = ~uint64_t{0};
    if (!is_in_region_) return never;
    return std::min(sampler_.left_in_phase(), is_counted_ ? window_.left_in_phase() : never);
}

Cycle Recorder::cycles_of(const Skipped& skipped) const {
    if (!is_following_) return skipped.instructions;
    const auto others = static_cast<double>(skipped.instructions - skipped.in_monitor);
    return std::llround(others * sampler_.cycles_an_instruction(context_of_mode_, owner_.core) +
                        static_cast<double>(skipped.in_monitor) *
                            sampler_.cycles_an_instruction(Context::monitor, owner_.core));
}

double Recorder::most_cycles_an_instruction() const {
    if (!is_following_) return 1;
    return std::max(sampler_.cycles_an_instruction(context_of_mode_, owner_.core),
                    sampler_.cycles_an_instruction(Context::monitor, owner_.core));
}

// The last to run stays the owner, of whatever event follows.
void Recorder::count(const Skipped& skipped) {
    for (const bool is_monitor : {!skipped.ends_in_monitor, skipped.ends_in_monitor}) {
        const uint64_t own =
            is_monitor ? skipped.in_monitor : skipped.instructions - skipped.in_monitor;
        if (own == 0) continue;
        set_owner(is_monitor ? Context::monitor : context_of_mode_, owner_.domain);
        pmu_.count(Metric::instructions, own);
    }
}

void Recorder::update_timing() {
    for (Recorder* core : shared_->cores) core->update_own_timing();
}

void Recorder::update_own_timing() {
    is_in_region_ = regions_.innermost() != nullptr;
    const bool is_wanted =
        (!shared_->warming_vms.empty() || is_in_region_) && window_.phase() != Window::Phase::skip;
    const bool is_between_samples = is_in_region_ && !sampler_.is_timing();
    const bool was_following = is_following_;
    if (!is_timing_) timing_since_ = now();
    is_timing_ = shared_->is_always_on || (is_wanted && !is_between_samples);
    is_warming_ = is_wanted && !is_timing_ && sampler_.is_warming();
    is_following_ = shared_->is_always_on || is_wanted || (is_in_region_ && shared_->counts_user);
    if (is_following_ && !was_following) {
        exit_.reset();
        clocks_started_ = {};
    }
}

std::vector<std::string> Recorder::counted_in() const {
    const bool is_measuring = window_.phase() == Window::Phase::measure;
    return is_measuring ? regions_.open_names() : std::vector<std::string>{};
}

void Recorder::note_exit(Metric reason) {
    if (context_of_mode_ != Context::hypervisor) exit_ = {reason, now()};
    pmu_.count(Metric::exits);
}

void Recorder::switch_to(const Mode& mode) {
    // When the workload runs in a virtual machine, all that runs outside one is its hypervisor.
    const bool is_host = shared_->workload_is_in_vm && !mode.is_guest && !is_client_;
    context_of_mode_ = mode.privilege == Privilege::user ? Context::user : Context::kernel;
    if (is_host || mode.privilege == Privilege::hypervisor) context_of_mode_ = Context::hypervisor;
    if (exit_ && context_of_mode_ != Context::hypervisor && !is_client_) end_exit();
    privilege_ = mode.privilege;
    is_counted_ = !shared_->counts_user || (context_of_mode_ == Context::user && !is_client_);
    forget_code_range();
    set_owner(context_of_mode_, mode.space.tag.owner());
}

const Recorder::MonitorCode* Recorder::monitor_at(VirtAddr pc) const {
    const auto found = std::ranges::find_if(shared_->monitors, [&](const MonitorCode& code) {
        return code.privilege == privilege_ && pc >= code.start && pc < code.end;
    });
    return found == shared_->monitors.end() ? nullptr : &*found;
}

bool Recorder::is_monitor_code(VirtAddr pc) const {
    return std::ranges::any_of(shared_->monitors, [&](const MonitorCode& code) {
        return pc >= code.start && pc < code.end &&
               code.privilege == isa_.mode(std::nullopt).privilege;
    });
}

void Recorder::forget_code_range() {
    if (shared_->monitors.empty()) return;
    same_owner_from_ = uint64_t{1} << 63;  // no code's address
    same_owner_span_ = 0;
}

void Recorder::cross_into(VirtAddr pc) {
    uint64_t last = ~uint64_t{0};
    same_owner_from_ = 0;
    for (const MonitorCode& code : shared_->monitors) {
        for (const VirtAddr edge : {code.start, code.end}) {
            if (edge <= pc) same_owner_from_ = std::max(same_owner_from_, edge.value);
            if (edge > pc) last = std::min(last, edge.value - 1);
        }
    }
    same_owner_span_ = last - same_owner_from_;
    set_owner(monitor_at(pc) != nullptr ? Context::monitor : context_of_mode_, owner_.domain);
}

void Recorder::set_owner(Context context, uint16_t domain) {
    const Owner owner{context, domain, owner_.core};
    if (owner == owner_) return;
    if (pmu_.has_run_since_taken()) settle();
    owner_ = owner;
    if (on_new_owner) on_new_owner();
}

void Recorder::settle_all() {
    for (Recorder* core : shared_->cores) {
        if (core != this && core->catch_up) core->catch_up(now());
        core->settle();
    }
}

void Recorder::settle() {
    if (before_settling) before_settling();
    Counters counters = pmu_.take();
    assert(counters[Metric::cycles] == counters.sum_of_causes());
    const bool is_measuring = window_.phase() == Window::Phase::measure;
    if (sampler_.is_on()) {
        sampler_.sift(counters, owner_,
                      is_measuring ? regions_.counting(is_client_) : std::span<Regions::Region*>{});
    }
    if (is_measuring) regions_.add(owner_, counters, is_client_);
}

}  // namespace trapsim
