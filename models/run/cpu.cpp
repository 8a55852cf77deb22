// SPDX-License-Identifier: BSD-3-Clause
#include "models/run/cpu.hpp"

#include <utility>

namespace trapsim {
namespace {

// The cycles by which warming's accesses may be ahead of the clock. A longer queue for memory might
// outlast the detailed warm-up, and be measured.
constexpr int64_t most_backlog = 2000;

Sampler::Goal sampling_goal(const Parameters& parameters) {
    return {static_cast<double>(parameters[param::sample_error_ppm]) / 1e6,
            static_cast<double>(parameters[param::sample_density]), parameters[param::seed]};
}

Pmu pmu_after(const Pmu* first) {
    Pmu pmu;
    if (first != nullptr) pmu.add_counters_of(*first);
    return pmu;
}

}  // namespace

Cpu::Cpu(const Parameters& parameters, std::unique_ptr<Isa> isa, PhysicalMemory memory,
         std::ostream& output, const Cpu* first)
    : pmu_(pmu_after(first != nullptr ? &first->pmu_ : nullptr)),
      isa_(std::move(isa)),
      caches_(parameters, pmu_, first != nullptr ? &first->caches_ : nullptr),
      mmu_(parameters, pmu_, caches_, memory),
      core_(parameters[param::core_model] == "simple"
                ? make_simple_core(parameters, pmu_, mmu_, caches_)
                : make_out_of_order_core(parameters, pmu_, mmu_, caches_)),
      recorder_(first != nullptr
                    ? Recorder{first->recorder_, pmu_, *isa_}
                    : Recorder{parameters, pmu_, *isa_, output,
                               parameters[param::window_counts_user], sampling_goal(parameters)}),
      memory_(memory),
      frequency_(parameters[param::core_frequency]),
      tick_period_(frequency_ / parameters[param::kernel_tick]),
      entry_cycles_(parameters[param::exception_entry_cycles]),
      fault_cycles_(parameters[param::exception_fault_cycles]),
      return_cycles_(parameters[param::exception_return_cycles]),
      system_call_cycles_(parameters[param::exception_system_call_cycles]),
      vmfunc_cycles_(parameters[param::vm_vmfunc_cycles]),
      exit_cycles_(parameters[param::vm_exit_cycles]),
      reentry_cycles_(parameters[param::vm_entry_cycles]),
      shared_(first != nullptr
                  ? first->shared_
                  : std::make_shared<Shared>(Shared{{frequency_, memory.bytes.size()},
                                                    {parameters[param::cpu_count], frequency_}})) {
    shared_->cores.push_back(this);
    if (Checker* checker = mmu_.checker()) checker->heed(shared_->visits, index());
    recorder_.catch_up = [this](Cycle time) { catch_up(time); };
    recorder_.before_settling = [this] {
        if (is_timing_) core_->settle_stack();
    };
    recorder_.on_new_owner = [this] {
        if (profiler_) profiler_->enter(owner().context, now());
        timeline_.add({Timeline::Event::Kind::run, now(), owner()});
    };
    update_own_timing();
}

void Cpu::attach(BusDevice& device) {
    device_ = &device;
    caches_.dram().attach(device);
    untimed_.emplace(device, pmu_, caches_, memory_);
    update_timing();
}

void Cpu::explain(std::shared_ptr<Symbols> symbols) {
    profiler_ = std::make_unique<Profiler>(std::move(symbols), memory_);
    update_timing();
}

void Cpu::trace_translations(TranslationTrace& trace) {
    log_walks();
    walk_log_->listener = [this, &trace](const WalkLog::Miss& miss) {
        if (!is_measuring()) return;
        trace.add(miss, {recorder_.window().instructions(), now(), regions().innermost()->name,
                         owner(), space().tag});
    };
}

void Cpu::warm(const BlockRun& run) {
    recorder_.enter_code(run.pc);
    const uint64_t retired = run.retired();
    pmu_.count(Metric::instructions, retired);
    const Cycle done = core_->warm(run);
    ticks_owed_ += static_cast<Ticks>(static_cast<double>(retired * ticks_a_cycle) *
                                      recorder_.cycles_an_instruction());
    const int64_t cycles = std::max(
        {ticks_owed_ / ticks_a_cycle, static_cast<int64_t>(done - now()) - most_backlog, 0L});
    ticks_owed_ -= cycles * ticks_a_cycle;
    pmu_.skip(cycles);
}

void Cpu::run_untimed(const BlockRun& run) {
    if (is_warming_) return warm(run);
    const bool is_monitor = is_following_ && recorder_.monitor_at(run.pc) != nullptr;
    skip({run.retired(), is_monitor ? run.retired() : 0, is_monitor});
    if (untimed_) untimed_->run(run);
}

void Cpu::skip(const Recorder::Skipped& skipped) {
    pmu_.skip(recorder_.cycles_of(skipped));
    if (is_following_) recorder_.count(skipped);
}

void Cpu::fast_forward(const Recorder::Skipped& skipped, const Block* ending) {
    skip(skipped);
    if (recorder_.advance(skipped.instructions)) end_phase();
    if (ending != nullptr) apply_last_instruction(*ending);
}

void Cpu::stall(Cycle cycles, Metric cause) {
    recorder_.note_fixed(cause, cycles);
    if (is_timing_) return core_->restart(cycles, cause);
    pmu_.wait(now() + cycles, cause);
}

void Cpu::apply_last_instruction(const Block& block) {
    const Kind kind = block.instructions.back().kind;
    if (kind == Kind::marker) {
        Marker marker = isa_->marker();
        marker.operation = operation_in(block.last_encoding);
        return apply(marker);
    }
    if (kind == Kind::system_call) shared_->watchdog.note_work(now());
    if (kind == Kind::enter_guest) recorder_.note_entry();
    if (!is_following_) return switch_untimed_mode();
    if (const auto invalidation = isa_->invalidation(block.last_encoding))
        invalidate(*invalidation);
    if (kind == Kind::invalidate_tlb) {
        if (profiler_) profiler_->switch_to(isa_->mode(std::nullopt));
        return;
    }
    cross_privilege(kind);
    switch_mode();
}

void Cpu::invalidate(const Invalidation& invalidation) {
    timeline_.add({Timeline::Event::Kind::flush, now(), owner(),
                   invalidation.address ? Metric::tlb_invalidations : Metric::tlb_flushes});
    mmu_.invalidate(invalidation);
    if (shared_->cores.size() == 1) return;
    if (invalidation.is_broadcast) {
        core_->note_broadcast();
        for (Cpu* other : shared_->cores) {
            if (other == this) continue;
            other->mmu_.shoot_down(invalidation);
            other->timeline_.add(
                {Timeline::Event::Kind::flush, now(), other->owner(), Metric::tlb_shootdowns});
        }
    } else if (is_in_handler_[size_t{is_in_guest_}] &&
               isa_->mode(std::nullopt).process == process_[size_t{is_in_guest_}]) {
        pmu_.count(Metric::tlb_shootdowns);
    }
}

void Cpu::leave_user(bool is_call) {
    if (is_user_in_region()) tasks_.leave_user(isa_->stack_pointer());
    if (is_call && mmu_.checker() != nullptr)
        shared_->visits.call_kernel(index(), isa_->stack_pointer(), now());
}

void Cpu::cross_privilege(Kind kind) {
    if (kind == Kind::return_from_exception || kind == Kind::return_from_system_call)
        is_in_handler_[size_t{is_in_guest_}] = false;
    if (kind == Kind::system_call) {
        leave_user(true);
        pmu_.count(Metric::system_calls);
        timeline_.add({Timeline::Event::Kind::trap, now(), owner(), Metric::system_calls});
    }
    if (kind == Kind::system_call || kind == Kind::return_from_system_call) {
        stall(system_call_cycles_, Metric::cycles_exception);
    } else if (kind == Kind::enter_guest ||
               (kind == Kind::return_from_exception && has_left_hypervisor())) {
        stall(reentry_cycles_, Metric::cycles_exit);
    } else if (kind == Kind::return_from_exception) {
        stall(return_cycles_, Metric::cycles_exception);
    } else if (kind == Kind::switch_nested_root) {
        pmu_.count(Metric::vmfuncs);
        stall(vmfunc_cycles_, Metric::cycles_system_register);
    }
}

// A hypervisor may be a part of its host's kernel.
bool Cpu::has_left_hypervisor() {
    return recorder_.privilege() == Privilege::hypervisor ||
           (!is_in_guest_ && isa_->mode(std::nullopt).is_guest);
}

void Cpu::take(const Exception& exception, const Instruction* interrupted) {
    if (exception.reason == Metric::interrupts || exception.reason == Metric::exits_interrupt)
        ticks_.note_interrupt(now());
    if (!is_following_) return switch_untimed_mode(exception.target);
    if (isa_->is_user()) leave_user(!exception.is_exit && exception.reason != Metric::interrupts);
    if (exception.reason == Metric::interrupts) is_in_handler_[size_t{is_in_guest_}] = true;
    if (exception.fault && is_timing_) {
        const bool as_user = interrupted != nullptr && interrupted->has(flag::as_user);
        // An entry that the fault would drop at once must not evict another first.
        core_->fault(exception.fault->address, mmu_.needed(exception.fault->wanted, as_user),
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
        pmu_.count(exception.reason);
    }
    timeline_.add({Timeline::Event::Kind::trap, now(), owner(), exception.reason});
    if (exception.is_exit) {
        recorder_.note_exit(exception.reason);
        stall(exit_cycles_, Metric::cycles_exit);
    } else {
        stall(entry_cycles_ + (exception.fault ? fault_cycles_ : 0), Metric::cycles_exception);
    }
    recorder_.settle();
    if (exception.settles_later) return;
    switch_mode(exception.target);
    if (profiler_) profiler_->follow(isa_->call_frame());
}

void Cpu::enter_handler(std::span<const Access> accesses) {
    if (!is_following_) return;
    if (being_delivered_) {
        pmu_.count(*being_delivered_);
        recorder_.settle();
    }
    switch_mode();
    if (is_timing_) core_->touch(accesses);
    if (profiler_) profiler_->follow(isa_->call_frame());
}

void Cpu::wait(Cycle until, Metric cause) {
    const Cycle cycles = until > now() ? until - now() : 0;
    if (is_following_) {
        stall(cycles, cause);
    } else {
        pmu_.skip(cycles);
    }
}

void Cpu::halt() {
    waits_until_ = end_of_time;
    was_halted_ = true;
    shared_->visits.halt(index());
}

void Cpu::spin_until(Cycle time) { waits_until_ = time; }

void Cpu::catch_up(Cycle time) {
    if (const Cycle until = std::min(time, waits_until_); until > now())
        wait(until, was_halted_ ? Metric::cycles_idle : Metric::cycles_spin);
}

void Cpu::resume() {
    catch_up(waits_until_);
    caches_.dram().count_in(pmu_);
    // It may have been reset meanwhile, or its untimed translations shot down.
    if (std::exchange(was_halted_, false) && is_following_) return switch_mode();
    if (!is_timing_) switch_untimed_mode();
}

void Cpu::note_ipi(Cycle time) {
    if (!is_following_) return;
    pmu_.count(Metric::ipis);
    timeline_.add({Timeline::Event::Kind::trap, time, owner(), Metric::ipis});
}

void Cpu::apply(const Marker& marker) {
    if (marker.is(TRAPSIM_BEGIN) || marker.is(TRAPSIM_END) || !marker.is_ours())
        ticks_.note_edge(now());
    if (marker.is(TRAPSIM_WARM) || marker.is(TRAPSIM_END)) shared_->watchdog.note_step(now());
    if (recorder_.apply(marker)) update_timing();
}

void Cpu::end_phase() {
    ticks_.note_edge(now());
    update_timing();
}

void Cpu::update_timing() {
    for (Cpu* core : shared_->cores) core->update_own_timing();
}

void Cpu::update_own_timing() {
    if (Checker* checker = mmu_.checker(); checker != nullptr && ending()) checker->fall_due();
    const bool was_timing = std::exchange(is_timing_, recorder_.is_timing());
    const bool was_following = std::exchange(is_following_, recorder_.is_following());
    is_warming_ = recorder_.is_warming();
    ticks_owed_ = 0;
    follow_regions();
    if (!is_following_) return switch_untimed_mode();
    if (!was_following) mmu_.forget();
    if (is_timing_ && !was_timing) core_->restart(0, Metric::cycles_serialise);
    switch_mode();
}

void Cpu::follow_regions() {
    if (walk_log_) walk_log_->turn(!recorder_.counted_in().empty());
    if (device_ == nullptr && !profiler_) return;
    std::vector<std::string> regions = recorder_.counted_in();
    if (device_ != nullptr && index() == 0) device_->count_in(regions, now());
    if (!profiler_) return;
    for (std::string& name : regions) name += recorder_.is_client() ? Regions::client_suffix : "";
    profiler_->count_in(regions, now());
    timeline_.turn(!regions.empty(), owner(), now());
}

void Cpu::switch_untimed_mode(std::optional<Privilege> privilege) {
    if (untimed_) untimed_->switch_to(isa_->mode(privilege).space);
}

void Cpu::switch_mode(std::optional<Privilege> privilege) {
    const Mode mode = isa_->mode(privilege);
    mmu_.switch_to(mode.space, mode.privilege);
    if (profiler_) profiler_->switch_to(mode);
    if (untimed_ && !is_timing_) untimed_->switch_to(mode.space);

    is_in_guest_ = mode.is_guest;
    process_[size_t{is_in_guest_}] = mode.process;
    if (mmu_.checker() != nullptr && !was_halted_) {
        mode.privilege == Privilege::user
            ? shared_->visits.run_user(index(), mode.root, isa_->stack_pointer(), now())
            : shared_->visits.run_kernel(index());
    }
    recorder_.switch_to(mode);
    if (is_user_in_region()) tasks_.resume_user(mode.process, isa_->stack_pointer());
}

bool Cpu::is_user_in_region() const {
    return recorder_.is_in_region() && recorder_.context_of_mode() == Context::user;
}

void Cpu::profile(const BlockRun& run) {
    const Recorder::MonitorCode* monitor = recorder_.monitor_at(run.pc);
    profiler_->enter(owner().context, run.pc,
                     monitor == nullptr ? std::nullopt : std::optional{monitor->start},
                     run.retired(), now());
}

}  // namespace trapsim
