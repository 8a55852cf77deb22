// SPDX-License-Identifier: GPL-2.0-or-later
#include "qemu-plugins/feed.hpp"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "models/parameter_file.hpp"
#include "qemu-plugins/result.hpp"
#include "qemu-plugins/riders.hpp"

namespace trapsim {
namespace {

using Wide = unsigned __int128;
constexpr uint64_t second = 1'000'000'000;

PhysicalMemory guest_ram() {
    uint64_t base = 0;
    uint64_t size = 0;
    const uint8_t* bytes = qemu_plugin_ram(&base, &size);
    return {{base}, {bytes, size}, qemu_plugin_low_ram_size()};
}

std::unique_ptr<Isa> isa_of(const Parameters& parameters, unsigned core = 0) {
    const auto state = [core](const char* name) { return qemu_plugin_cpu_state(core, name); };
    if (parameters[param::isa] == "x86_64")
        return make_x86_64(state, parameters[param::tlb_tagging] != "asid",
                           parameters[param::paging_levels]);
    return make_aarch64(state, parameters[param::tlb_contiguous_hint]);
}

}  // namespace

Feed::Feed(const std::string& folder)
    : Feed(folder, read_parameters(folder + "/parameters.json")) {}

Feed::Feed(const std::string& folder, const Parameters& parameters)
    : has_several_cores_(parameters[param::cpu_count] > 1),
      folder_(folder),
      frequency_(parameters[param::core_frequency]),
      is_checking_(parameters[param::check]),
      is_interactive_(parameters[param::interactive]),
      is_watched_(parameters[param::watchdog]),
      is_booting_(!parameters[param::model_always_on]),
      is_to_restore_(std::filesystem::is_symlink(folder + "/checkpoint")),
      seed_(parameters[param::seed]),
      checkpoint_to_save_(parameters[param::checkpoint_path]),
      checkpoint_heading_(parameters[param::checkpoint_heading]),
      guest_(parameters[param::isa], 0),
      memory_(guest_ram()),
      clocks_(guest_, memory_),
      output_(folder + "/stdout.txt", std::ios::binary),
      machine_(
          parameters, [&](unsigned core) { return isa_of(parameters, core); }, memory_, output_),
      ignored_address_bits_(machine_.first().isa().ignored_address_bits()),
      light_(has_several_cores_) {
    cpu_ = &machine_.first();
    pc_ = guest_.pc;
    for (const auto& core : machine_.cores())
        guests_.emplace_back(parameters[param::isa], core->index());
    accesses_.front().instruction = ~uint32_t{0};
    // What was printed before a hang must survive the kill.
    output_ << std::unitbuf;
    if (parameters[param::profile]) {
        std::ifstream symbols{folder + "/symbols.bin", std::ios::binary};
        const auto shared = std::make_shared<Symbols>(symbols);
        for (const auto& core : machine_.cores()) core->explain(shared);
    }
    start_traces(parameters);
    if (parameters[param::bus_device] != "none") {
        module_ = std::make_unique<mbm::ModulePort>("bus", Setup{parameters, &cpu_->pmu()},
                                                    cpu_->dram(), memory_);
    }
    // With the monitor they differ only in it, and so share the core.
    const std::vector<Parameters> riders = read_parameter_list(folder + "/riders.json");
    has_riders_ = !riders.empty();
    has_listeners_ = has_riders_ || instruction_trace_;
    if (parameters[param::bus_monitor]) {
        attach_monitor(parameters, riders);
        return;
    }
    for (const Parameters& own : riders)
        riders_.push_back(std::make_unique<Cpu>(own, isa_of(own), memory_, nowhere_));
}

void Feed::start_traces(const Parameters& parameters) {
    if (parameters[param::trace_walks]) cpu_->log_walks();
    if (parameters[param::trace_champsim])
        instruction_trace_ = std::make_unique<ChampSimTrace>(folder_ + "/trace.champsimtrace.gz");
    if (parameters[param::trace_translations]) {
        translation_trace_ = std::make_unique<TranslationTrace>(folder_);
        cpu_->trace_translations(*translation_trace_);
    }
}

void Feed::attach_monitor(const Parameters& parameters, const std::vector<Parameters>& riders) {
    uint64_t base = 0;
    uint64_t size = 0;
    uint8_t* ram = qemu_plugin_ram(&base, &size);
    const std::string trace = parameters[param::trace_bus] ? folder_ + "/bus-trace.gz" : "";
    monitor_ = std::make_unique<mbm::Live>(parameters, cpu_->dram(), PhysAddr{base},
                                           std::span{ram, size}, trace, riders);
    for (const auto& core : machine_.cores()) core->attach(*monitor_);
    for (size_t i = 0; i < accesses_.size(); ++i) accesses_[i].data = stored_[i].data();
}

Block& Feed::new_block(const void* host_address) {
    draft_.instructions.clear();
    return draft_ = {.actual_address = memory_.address_of(host_address),
                     .instructions = std::move(draft_.instructions)};
}

void Feed::decode(std::span<const uint8_t> encoding, Block& block) const {
    if (has_riders_) clocks_.inspect(encoding, block);
    if (instruction_trace_) instruction_trace_->describe(isa(), encoding, block);
    isa().decode(encoding, block);
}

Block& Feed::keep(const Block& draft) {
    Block& block = blocks_.keep(draft);
    if (instruction_trace_) instruction_trace_->assign(block);
    return block;
}

LineAccess& Feed::line_access(const Block& block, VirtAddr end) {
    LineAccess& named = blocks_.new_line_access(block.length - 1, machine_.cores().size());
    for (const auto& core : machine_.cores())
        named.operands[core->index()] = core->isa().line_operand(block, end);
    return named;
}

// QEMU has dropped its translations, perhaps between a block's end and its timing.
void Feed::forget_blocks() {
    if (instruction_trace_) instruction_trace_->forget_blocks(pending_, survivor_);
    if (pending_ != nullptr) {
        survivor_ = Block{*pending_};
        pending_ = &survivor_;
    }
    blocks_.clear();
    light_.forget_blocks();
}

void Feed::instrument_light(qemu_plugin_tb* block, qemu_plugin_vcpu_udata_cb_t on_due) {
    light_.instrument(block, cpu_->recorder(), is_watched_ && isa().is_user(), on_due);
}

Feed::Next Feed::swap_translations() {
    is_light_ = !is_light_;
    set_budget();
    return Next::swap_translations;
}

Feed::Next Feed::begin_light_block() {
    end_block(*pc_);
    if (!can_be_light()) return swap_translations();
    if (cpu_->now() >= deadline_) {
        if (has_several_cores_) return yield();
        pass_deadline();
    }
    set_budget();
    return Next::run;
}

void Feed::end_stretch(uint64_t next_pc, bool is_cut_short) {
    const auto [skipped, change, has_side_effects, ends_in_spin_hint] =
        light_.take(next_pc, is_cut_short);
    if (has_riders_ && why_none_can_ride(*cpu_, clocks_) == nullptr) {
        for (const auto& rider : riders_) rider->fast_forward(skipped, change);
    }
    cpu_->fast_forward(skipped, change);
    if (has_several_cores_) follow_turn(has_side_effects, ends_in_spin_hint);
    note_time();
    if (cpu_->ending()) finish("");
}

// The next light block calls back at the deadline or the phase's end, or at once if it is to be
// timed.
void Feed::set_budget() {
    if (!is_light_) return;
    const Recorder& recorder = cpu_->recorder();
    const Cycle cycles = std::max<Cycle>(deadline_, cpu_->now()) - cpu_->now();
    const auto to_deadline = static_cast<uint64_t>(
        std::ceil(static_cast<double>(cycles) / recorder.most_cycles_an_instruction()));
    light_.allow(can_be_light() ? std::min(to_deadline, recorder.left_in_phase()) : 0);
}

// Of the light blocks that the machine has not heard of. Only the vCPU's thread may look at those.
Cycle Feed::cycles_untold() const {
    if (std::this_thread::get_id() != cpu_thread_ || !is_light_) return 0;
    return cpu_->recorder().cycles_of(light_.so_far());
}

void Feed::note_time() {
    now_.store(cpu_->now(), std::memory_order_relaxed);
    set_budget();
}

void Feed::set_deadline(int64_t nanoseconds) {
    has_timer_ = nanoseconds != std::numeric_limits<int64_t>::max();
    timer_due_ = std::min(cycle_at(nanoseconds), cycles() + watchdog_period);
    deadline_ = std::min<Cycle>(timer_due_, turn_ends_);
    if (std::this_thread::get_id() == cpu_thread_) set_budget();
}

void Feed::end_block(uint64_t next_pc) {
    if (pending_ != nullptr) time_block(pending_->length, next_pc);
    if (light_.pending() != nullptr) end_stretch(next_pc, false);
}

// Times the pending block up to the instruction at `pc`, and returns it if it is in the block.
const Instruction* Feed::end_block_before(uint64_t pc) {
    if (light_.pending() != nullptr) end_stretch(pc, true);
    if (pending_ == nullptr) return nullptr;
    const std::span<const Instruction> instructions = pending_->instructions;
    size_t completed = 0;
    for (uint64_t at = pending_pc_; at != pc && completed < instructions.size(); ++completed) {
        at += instructions[completed].length;
    }
    // What a string moved before it faulted stays moved, and took its time.
    const bool has_moved =
        pc - pending_pc_ == pending_->resumed_at && last_access_->instruction == completed;
    time_block(completed + size_t{has_moved}, pc);
    return completed < instructions.size() ? &instructions[completed] : nullptr;
}

void Feed::record_range(uint32_t instruction, VirtAddr address, PhysAddr actual, uint32_t bytes,
                        bool is_write) {
    // A copy's reads and writes come in turn, so either of the last two may go on.
    for (Access* range : {last_access_, std::max(last_access_ - 1, accesses_.data())}) {
        const uint64_t end = range->address.value + range->bytes;
        if (range->instruction == instruction && range->is_write == is_write &&
            range->address.page() == address.page() && address.value <= end &&
            address + bytes >= range->address) {
            range->address = std::min(range->address, address);
            range->bytes = std::max(end, address.value + bytes) - range->address.value;
            return;
        }
    }
    if (last_access_ == &accesses_.back()) throw std::runtime_error("a block has too many ranges");
    *++last_access_ = {address, instruction, bytes, actual, actual, nullptr, is_write};
}

void Feed::touch(VirtAddr address, PhysAddr actual, uint32_t bytes, bool is_write) {
    if (is_light_ && !cpu_->needs_blocks()) return;
    record_range(pending_ == nullptr ? 0 : pending_->length - 1, address, actual, bytes, is_write);
}

void Feed::settle() {
    if (pending_ != nullptr || light_.pending() != nullptr)
        return end_block(*pc_);  // it entered a guest
    const std::span<const Access> accesses{&accesses_[1], last_access_ + 1};
    cpu_->enter_handler(accesses);
    for (const auto& rider : riders_) rider->enter_handler(accesses);
    last_access_ = accesses_.data();
    note_time();
}

void Feed::note_mark(const void* entry) {
    cpu_->note_mark(memory_.address_of(entry));
    for (const auto& rider : riders_) rider->note_mark(memory_.address_of(entry));
}

void Feed::dma(PhysAddr address, uint64_t bytes, bool is_write) {
    cpu_->dma(address, bytes, is_write);
    if (monitor_ && is_write) snoop_dma(address, bytes);
    for (const auto& rider : riders_) rider->dma(address, bytes, is_write);
}

void Feed::take_exception(const qemu_plugin_exception& raw) {
    const Exception exception = isa().classify({raw.kind == QEMU_PLUGIN_EXCEPTION_INTERRUPT,
                                                raw.target_level, raw.syndrome, raw.fault_address});
    if (is_watched_ && isa().is_user()) tell_watchdog(exception);
    if (exception.is_between_instructions) end_block(*pc_);
    const Instruction* interrupted = end_block_before(*pc_);
    last_access_ = accesses_.data();  // a delivery may have faulted part way
    cpu_->take(exception, interrupted);
    for (const auto& rider : riders_) rider->take(exception, interrupted);
    note_time();
}

void Feed::rewind() { end_block_before(*pc_); }

void Feed::tell_listeners(const BlockRun& run) {
    if (instruction_trace_ && cpu_->is_measuring()) instruction_trace_->add(run, cpu_->space());
    if (!has_riders_) return;
    clocks_.watch(run, *cpu_);
    if (why_none_can_ride(*cpu_, clocks_) != nullptr) return;
    for (const auto& rider : riders_) rider->execute(run);
}

void Feed::pass_deadline() {
    qemu_plugin_run_timers();
    ask_watchdog();
    report_progress();
}

void Feed::report_progress() {
    const auto now = std::chrono::steady_clock::now();
    if (now - reported_at_ < std::chrono::seconds{1}) return;
    reported_at_ = now;
    std::ofstream{folder_ + "/progress.txt"} << cpu_->recorder().window().instructions() << '\n';
}

// Before the block that user code last ran has been timed.
void Feed::tell_watchdog(const Exception& exception) {
    auto entry = Watchdog::Entry::from_work;
    if (exception.reason != Metric::system_calls && !exception.is_between_instructions)
        entry = Watchdog::Entry::by_fault;
    if (exception.fault) entry = Watchdog::Entry::by_fault;
    const FastForward::LightBlock* light = light_.pending();
    if (entry == Watchdog::Entry::from_work && exception.is_between_instructions &&
        ((pending_ != nullptr && pending_pc_ == *pc_ && !pending_->may_store()) ||
         (light != nullptr && light->offset_of(*pc_) == 0 && !light->may_store)))
        entry = Watchdog::Entry::from_storeless_loop;
    const std::string_view registers{reinterpret_cast<const char*>(guest_.registers.data()),
                                     guest_.registers.size_bytes()};
    cpu_->watchdog().note_entry(cycles(), entry, std::hash<std::string_view>{}(registers) ^ *pc_);
}

void Feed::ask_watchdog() {
    if (!is_watched_) return;
    if (const auto verdict = cpu_->watchdog().verdict(now_)) {
        finish("the guest makes no progress: " + *verdict +
               ". If it is meant to, give --timeout, which takes the place of this limit");
    }
}

void Feed::run_monitor() {
    const bool level = monitor_->run_until(now_);
    if (level != is_interrupting_) qemu_plugin_set_interrupt(is_interrupting_ = level);
}

uint64_t Feed::read_monitor(uint64_t offset) {
    return monitor_->read_register(offset, cpu_->device_access_time());
}

void Feed::write_monitor(uint64_t offset, uint64_t value) {
    monitor_->write_register(offset, value, cpu_->device_access_time());
}

void Feed::snoop_dma(PhysAddr address, uint64_t bytes) {
    while (bytes != 0) {
        const uint64_t piece = std::min(bytes, line_bytes - address.value % line_bytes);
        monitor_->snoop({address, piece}, cpu_->now());
        address = address + piece;
        bytes -= piece;
    }
}

// A guest that waits for a person idles at about the host's pace. Returns how far it may go.
int64_t Feed::await_keys(int64_t deadline) {
    constexpr int64_t millisecond = 1'000'000;
    constexpr int64_t longest = 10 * millisecond;
    const int64_t wait = deadline < 0 ? longest : std::min(deadline - nanoseconds(), longest);
    if (wait >= millisecond) qemu_plugin_await_host(static_cast<int>(wait / millisecond));
    return nanoseconds() + wait;
}

void Feed::idle_until(int64_t nanoseconds) {
    end_block(*pc_);
    if (is_interactive_ && cpu_->is_timing()) nanoseconds = await_keys(nanoseconds);
    // QEMU asks again if this step of the monitor does not wake the processor.
    if (monitor_ && monitor_->due() < (nanoseconds < 0 ? ~Cycle{0} : cycle_at(nanoseconds))) {
        cpu_->watchdog().note_idle(std::max(monitor_->due(), cpu_->now()) - cpu_->now());
        cpu_->idle_until(monitor_->due());
        note_time();
        return run_monitor();
    }
    if (nanoseconds < 0) finish(never_wakes);
    const Cycle halted = cpu_->now();
    cpu_->idle_until(cycle_at(nanoseconds));
    cpu_->watchdog().note_idle(cpu_->now() - halted);
    for (const auto& rider : riders_) rider->idle_until(rider->now() + (cpu_->now() - halted));
    note_time();
    ask_watchdog();
}

// Linux needs a clock that never goes back, so a core that lags is told what one ahead of it was.
Cycle Feed::cycles() {
    const Cycle own = core_cycles();
    if (!has_several_cores_) return own;
    const Cycle reading = std::max<Cycle>(own, latest_reading_);
    if (std::this_thread::get_id() == cpu_thread_)
        latest_reading_.store(reading, std::memory_order_relaxed);
    return reading;
}

int64_t Feed::nanoseconds() { return nanoseconds_at(cycles()); }

int64_t Feed::nanoseconds_at(Cycle cycle) const {
    return static_cast<int64_t>(Wide{cycle} * second / frequency_);
}

int64_t Feed::server_nanoseconds() {
    if (has_several_cores_) return nanoseconds();
    const Cycle untold = cpu_->recorder().is_client() ? 0 : cycles_untold();
    return nanoseconds_at(cpu_->now() - cpu_->client_cycles() + untold);
}

// The first cycle at which nanoseconds() has reached the time.
Cycle Feed::cycle_at(int64_t nanoseconds) const {
    const Wide cycle =
        (Wide{static_cast<uint64_t>(nanoseconds)} * frequency_ + second - 1) / second;
    return static_cast<Cycle>(std::min<Wide>(cycle, ~Cycle{0}));
}

void Feed::finish(const std::string& error) {
    std::string reason = error;
    if (reason.empty() && !output_.good()) reason = "cannot write the workload's output";
    if (monitor_ && !monitor_->close(cpu_->now()) && reason.empty())
        reason = "cannot write the bus trace";
    if (instruction_trace_ && !instruction_trace_->close() && reason.empty())
        reason = "cannot write the trace of instructions";
    if (translation_trace_ && !translation_trace_->close() && reason.empty())
        reason = "cannot write the trace of translations";
    const bool is_written =
        write_result(folder_ + "/result.json", &machine_, reason, monitor_.get(),
                     {riders_, why_none_can_ride(*cpu_, clocks_)});
    _exit(is_written ? 0 : 1);
}

void Feed::abandon() { write_result(folder_ + "/result.json", &machine_, ""); }

}  // namespace trapsim
