// SPDX-License-Identifier: BSD-3-Clause
#include "models/run/machine.hpp"

#include <utility>

namespace trapsim {
namespace {

constexpr size_t most_monitor_ranges = 16;
constexpr size_t most_alarm_kinds = 64;
constexpr uint64_t most_alarms = 100'000;

std::string text_of(const trapsim_payload& payload) {
    return {payload.bytes, strnlen(payload.bytes, sizeof payload.bytes)};
}

size_t counter_at(uint64_t index) {
    if (index >= TRAPSIM_COUNTERS)
        throw std::runtime_error("the guest used a counter past the last, which is 15");
    return index;
}

}  // namespace

Machine::Machine(const Parameters& parameters, std::unique_ptr<Isa> isa, PhysicalMemory memory,
                 std::ostream& output)
    : isa_(std::move(isa)),
      caches_(parameters, ledger_),
      mmu_(parameters, ledger_, caches_, memory),
      core_(parameters.word("core.model") == "simple"
                ? make_simple_core(parameters, ledger_, mmu_, caches_)
                : make_out_of_order_core(parameters, ledger_, mmu_, caches_)),
      window_(parameters),
      outputs_(output),
      memory_(memory),
      frequency_(parameters.number("core.frequency")),
      entry_cycles_(parameters.number("exception.entry_cycles")),
      return_cycles_(parameters.number("exception.return_cycles")),
      system_call_cycles_(parameters.number("exception.system_call_cycles")),
      exit_cycles_(parameters.number("vm.exit_cycles")),
      reentry_cycles_(parameters.number("vm.entry_cycles")),
      is_always_on_(parameters.flag("model.always_on")),
      vm_count_(parameters.number("vm.count")) {
    update_timing();
}

void Machine::attach(BusDevice& device) {
    device_ = &device;
    caches_.dram().attach(device);
    untimed_.emplace(device, ledger_, caches_, memory_);
    update_timing();
}

void Machine::explain(Symbols symbols) {
    profiler_ = std::make_unique<Profiler>(std::move(symbols), memory_);
    update_timing();
}

void Machine::apply_last_instruction(const Block& block) {
    const Kind kind = block.instructions.back().kind;
    if (kind == Kind::marker) return apply(isa_->marker());
    has_entered_guest_ |= kind == Kind::enter_guest;
    if (!is_timing_) return switch_untimed_mode();
    if (const auto invalidation = isa_->invalidation(block.last_encoding)) {
        timeline_.add({Timeline::Event::Kind::flush, now(), owner_,
                       invalidation->address ? Metric::tlb_invalidations : Metric::tlb_flushes});
        mmu_.invalidate(*invalidation);
    }
    if (kind == Kind::invalidate_tlb) {
        if (profiler_) profiler_->switch_to(isa_->mode(std::nullopt));
        return;
    }
    cross_privilege(kind);
    switch_mode();
}

void Machine::cross_privilege(Kind kind) {
    if (kind == Kind::system_call) {
        ledger_.count(Metric::system_calls);
        timeline_.add({Timeline::Event::Kind::trap, now(), owner_, Metric::system_calls});
    }
    if (kind == Kind::system_call || kind == Kind::return_from_system_call) {
        core_->restart(system_call_cycles_, Metric::cycles_exception);
    } else if (kind == Kind::enter_guest ||
               (kind == Kind::return_from_exception && privilege_ == Privilege::hypervisor)) {
        core_->restart(reentry_cycles_, Metric::cycles_exit);
    } else if (kind == Kind::return_from_exception) {
        core_->restart(return_cycles_, Metric::cycles_exception);
    }
}

void Machine::take(const Exception& exception, const Instruction* interrupted) {
    if (exception.reason == Metric::interrupts || exception.reason == Metric::exits_interrupt)
        ticks_.note_interrupt(now());
    if (!is_timing_) return switch_untimed_mode(exception.target);
    if (exception.fault) {
        const bool as_user = interrupted != nullptr && interrupted->has(flag::as_user);
        Cycle time = ledger_.now();
        // An entry that the fault would drop at once must not evict another first.
        mmu_.fault(exception.fault->address, mmu_.needed(exception.fault->wanted, as_user), time,
                   !exception.dropped[0]);
    }
    for (const auto& dropped : exception.dropped) {
        if (dropped) mmu_.drop(*dropped);
    }
    // A delivery that itself exits is begun again, and must count once.
    being_delivered_.reset();
    if (exception.settles_later && !exception.is_exit) {
        being_delivered_ = exception.reason;
    } else {
        ledger_.count(exception.reason);
    }
    timeline_.add({Timeline::Event::Kind::trap, now(), owner_, exception.reason});
    if (exception.is_exit) {
        if (context_of_mode_ != Context::hypervisor) exit_ = {exception.reason, now()};
        ledger_.count(Metric::exits);
        core_->restart(exit_cycles_, Metric::cycles_exit);
    } else {
        core_->restart(entry_cycles_, Metric::cycles_exception);
    }
    settle();
    if (exception.settles_later) return;
    switch_mode(exception.target);
    if (profiler_) profiler_->follow(isa_->call_frame());
}

void Machine::enter_handler(std::span<const Access> accesses) {
    if (!is_timing_) return;
    if (being_delivered_) {
        ledger_.count(*being_delivered_);
        settle();
    }
    switch_mode();
    core_->touch(accesses);
    if (profiler_) profiler_->follow(isa_->call_frame());
}

void Machine::idle_until(Cycle time) {
    const Cycle cycles = time > now() ? time - now() : 0;
    if (is_timing_) {
        core_->restart(cycles, Metric::cycles_idle);
    } else {
        ledger_.skip(cycles);
    }
}

void Machine::apply(const Marker& marker) {
    switch (marker.kind) {
        case TRAPSIM_WARM:
            warming_vms_.insert(marking_vm());
            break;
        case TRAPSIM_BEGIN:
            settle();
            ticks_.note_edge(now());
            regions_.open(text_of(marker.payload), marking_vm());
            workload_is_in_vm_ = has_entered_guest_ || isa_->mode(std::nullopt).is_guest;
            break;
        case TRAPSIM_END:
            end_region(marker.number);
            break;
        case TRAPSIM_MONITOR:
            declare_monitor(marker);
            break;
        case TRAPSIM_ALARM:
            raise_alarm(text_of(marker.payload));
            break;
        case TRAPSIM_OUTPUT:
            outputs_.write(marking_vm(),
                           {marker.payload.bytes, std::min(marker.number, sizeof marker.payload)});
            break;
        case TRAPSIM_EXIT:
            end_program(marker.number);
            break;
        case TRAPSIM_COUNT:
            return count_for_guest(marker.payload.words[0], marker.number);
        case TRAPSIM_COUNT_ONE:
            return count_for_guest(marker.number, 1);
        case TRAPSIM_START_CLOCK:
            clocks_started_[counter_at(marker.number)] = now();
            return;
        case TRAPSIM_STOP_CLOCK:
            if (const auto start = std::exchange(clocks_started_[counter_at(marker.number)], {}))
                count_for_guest(marker.number, now() - *start);
            return;
        case TRAPSIM_CLOCK_EXIT:
            if (const size_t counter = counter_at(marker.number); exit_) exit_->counter = counter;
            return;
        case TRAPSIM_CLIENT:
            turn_client(marker.number != 0);
            break;
        default:
            throw std::runtime_error("the guest executed an unknown marker, " +
                                     std::to_string(marker.kind));
    }
    update_timing();
}

void Machine::count_for_guest(uint64_t index, uint64_t amount) {
    const size_t counter = counter_at(index);
    if (is_timing_) ledger_.count_for_guest(counter, amount);
}

// With one virtual machine, its regions and the host's are the same.
uint16_t Machine::marking_vm() {
    return vm_count_ == 1 ? 0 : isa_->mode(std::nullopt).space.tag.domain();
}

void Machine::declare_monitor(const Marker& marker) {
    const MonitorCode code{
        {marker.payload.words[0]}, {marker.payload.words[1]}, isa_->mode(std::nullopt).privilege};
    if (std::ranges::find(monitors_, code) != monitors_.end()) return;
    if (monitors_.size() == most_monitor_ranges)
        throw std::runtime_error("too many ranges of monitor code");
    monitors_.push_back(code);
}

// An exit's cost leaves out the client's time, as the region's cycles do.
void Machine::turn_client(bool is_client) {
    settle();
    if (exit_ && is_client_) exit_->time += now() - client_since_;
    client_cycles_ = client_cycles();
    is_client_ = is_client;
    client_since_ = now();
}

void Machine::end_program(uint64_t status) {
    if (status != 0 || marking_vm() == 0 || ++vms_ended_ == vm_count_) end({.status = status});
}

void Machine::raise_alarm(const std::string& check) {
    const bool has_room = alarms_.size() < most_alarm_kinds || alarms_.contains(check);
    // A kernel whose page-table update is refused takes the same fault for ever.
    if (++alarms_[has_room ? check : "others"] == most_alarms) {
        throw std::runtime_error("the guest is stuck: it keeps raising the alarm '" + check + "'");
    }
}

void Machine::end_region(uint64_t operations) {
    if (!regions_.has_open(marking_vm()))
        throw std::runtime_error("the guest closed a region that was not open");
    settle();
    if (window_.is_whole_run()) {
        Counters counted;
        counted[Metric::operations] = operations;
        regions_.add_to_innermost(owner_, counted, marking_vm());
    }
    ticks_.note_edge(now());
    regions_.close(marking_vm());
    warming_vms_.erase(marking_vm());
}

void Machine::end(Ending ending) {
    if (Checker* checker = mmu_.checker()) checker->fall_due();
    outputs_.release();
    if (!ending_) ending_ = ending;
}

void Machine::end_window_phase(uint64_t instructions) {
    settle();
    ticks_.note_edge(now());
    window_.advance(instructions);
    if (window_.phase() == Window::Phase::done) end({.is_window_end = true});
    update_timing();
}

void Machine::update_timing() {
    is_in_region_ = regions_.innermost() != nullptr;
    const bool is_wanted = !warming_vms_.empty() || is_in_region_;
    const bool was_timing = is_timing_;
    is_timing_ = is_always_on_ || (is_wanted && window_.phase() != Window::Phase::skip);
    follow_regions();
    if (!is_timing_) return switch_untimed_mode();
    if (!was_timing) {
        mmu_.forget();
        exit_.reset();
        clocks_started_ = {};
        core_->restart(0, Metric::cycles_serialise);
    }
    switch_mode();
}

void Machine::follow_regions() {
    if (device_ == nullptr && !profiler_) return;
    const bool is_measuring = window_.phase() == Window::Phase::measure;
    auto regions = is_measuring ? regions_.open_names() : std::vector<std::string>{};
    if (device_ != nullptr) device_->count_in(regions, now());
    if (!profiler_) return;
    for (std::string& name : regions) name += is_client_ ? Regions::client_suffix : "";
    profiler_->count_in(regions, now());
    timeline_.turn(!regions.empty(), owner_, now());
}

void Machine::switch_untimed_mode(std::optional<Privilege> privilege) {
    if (untimed_) untimed_->switch_to(isa_->mode(privilege).space);
}

void Machine::switch_mode(std::optional<Privilege> privilege) {
    const Mode mode = isa_->mode(privilege);
    mmu_.switch_to(mode.space, mode.privilege);
    if (profiler_) profiler_->switch_to(mode);

    // When the workload runs in a virtual machine, all that runs outside one is its hypervisor.
    const bool is_host = workload_is_in_vm_ && !mode.is_guest && !is_client_;
    context_of_mode_ = mode.privilege == Privilege::user ? Context::user : Context::kernel;
    if (is_host || mode.privilege == Privilege::hypervisor) context_of_mode_ = Context::hypervisor;
    if (is_in_region_ && context_of_mode_ == Context::user && mode.process != last_process_) {
        process_switches_ += static_cast<uint64_t>(last_process_.has_value());
        last_process_ = mode.process;
    }
    if (exit_ && context_of_mode_ != Context::hypervisor && !is_client_) {
        if (window_.phase() == Window::Phase::measure)
            regions_.add_exit(exit_->reason, now() - exit_->time);
        if (exit_->counter) ledger_.count_for_guest(*exit_->counter, now() - exit_->time);
        exit_.reset();
    }
    privilege_ = mode.privilege;
    set_owner({context_of_mode_, mode.space.tag.owner()});
}

const Machine::MonitorCode* Machine::monitor_at(VirtAddr pc) const {
    const auto found = std::ranges::find_if(monitors_, [&](const MonitorCode& code) {
        return code.privilege == privilege_ && pc >= code.start && pc < code.end;
    });
    return found == monitors_.end() ? nullptr : &*found;
}

void Machine::enter_code(VirtAddr pc) {
    set_owner({monitor_at(pc) != nullptr ? Context::monitor : context_of_mode_, owner_.domain});
}

void Machine::profile(const BlockRun& run) {
    const MonitorCode* monitor = monitor_at(run.pc);
    profiler_->enter(owner_.context, run.pc,
                     monitor == nullptr ? std::nullopt : std::optional{monitor->start},
                     run.retired(), now());
}

void Machine::set_owner(Owner owner) {
    if (owner == owner_) return;
    if (ledger_.has_run_since_taken()) settle();
    owner_ = owner;
    if (profiler_) profiler_->enter(owner.context, now());
    timeline_.add({Timeline::Event::Kind::run, now(), owner});
}

void Machine::settle() {
    const Counters counters = ledger_.take();
    if (window_.phase() == Window::Phase::measure) regions_.add(owner_, counters, is_client_);
}

}  // namespace trapsim
