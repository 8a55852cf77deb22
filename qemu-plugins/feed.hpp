// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <atomic>
#include <chrono>
#include <fstream>
#include <thread>

#include "models/run/machine.hpp"
#include "qemu-plugins/block_store.hpp"
#include "qemu-plugins/champsim_trace.hpp"
#include "qemu-plugins/clock_watch.hpp"
#include "qemu-plugins/fast_forward.hpp"
#include "qemu-plugins/qemu_api.hpp"
#include "systemc-mbm/host/live.hpp"
#include "systemc-mbm/host/module_port.hpp"

namespace trapsim {

// Turns what QEMU reports into calls of the model.
//
// A block is timed when the next thing happens: another block, an exception or a halt. Only then
// are its accesses, its branch's target, and how far it got all known.
class Feed {
  public:
    // `folder` holds parameters.json, riders.json and any checkpoint to begin from. It receives
    // stdout.txt, progress.txt and result.json.
    explicit Feed(const std::string& folder);

    bool is_x86() const { return guest_.is_x86; }
    unsigned core() const { return cpu_->index(); }
    bool is_checking() const { return is_checking_; }
    bool has_monitor() const { return monitor_ != nullptr; }
    const Isa& isa() const { return cpu_->isa(); }

    Block& new_block(const void* host_address);
    void decode(std::span<const uint8_t> encoding, Block& block) const;
    Block& keep(const Block& draft);
    // For the block's last instruction, which ends at `end`.
    LineAccess& line_access(const Block& block, VirtAddr end);
    void forget_blocks();

    // Whether QEMU is in its set of translations for fast-forwarding.
    bool is_light() const { return is_light_; }
    void instrument_light(qemu_plugin_tb* block, qemu_plugin_vcpu_udata_cb_t on_due);

    // What must become of a block that is about to run.
    enum class Next : uint8_t { run, swap_translations, restore, yield };

    [[gnu::always_inline]] Next begin_block(const Block& block) {
        // Its records reach the host's cache while the last block is timed and this one runs.
        BlockStore::prefetch(block);
        if (pending_ != nullptr) time_block(pending_->length, *pc_);
        if (!cpu_->is_timing()) [[unlikely]] {
            if (is_to_restore_) return Next::restore;
            if (can_be_light()) return swap_translations();
        }
        if (cpu_->now() >= deadline_.load(std::memory_order_relaxed)) [[unlikely]] {
            if (has_several_cores_) return yield();
            pass_deadline();
        }
        pending_ = &block;
        pending_pc_ = *pc_;
        if (monitor_ && cpu_->now() >= monitor_->due()) [[unlikely]]
            run_monitor();
        return Next::run;
    }

    Next begin_light_block();

    // Until the checkpoint's moment. Every run pauses there, so that all go on alike.
    bool is_booting() const { return is_booting_; }
    void end_boot();
    void restore();

    // QEMU reports a pair or a vector in pieces, in rising order. They are one access here.
    Access& record(uint32_t instruction, uint64_t address, uint32_t bytes) {
        const VirtAddr start = canonical(address, ignored_address_bits_);
        if (last_access_->instruction != instruction) {
            ++last_access_;
            last_access_->address = start;
            last_access_->instruction = instruction;
        }
        last_access_->bytes = start.value + bytes - last_access_->address.value;
        return *last_access_;
    }

    // For an instruction that has ranges. The bytes lie in one page.
    void record_range(uint32_t instruction, VirtAddr address, PhysAddr actual, uint32_t bytes,
                      bool is_write);

    // The same, by the pending block's last instruction or by the delivery of an exception.
    void touch(VirtAddr address, PhysAddr actual, uint32_t bytes, bool is_write);

    // For the piece of a store that record() has just taken.
    void record_data(uint64_t address, const qemu_plugin_mem_value& value) {
        const uint64_t offset = (address - last_access_->address.value) % line_bytes;
        std::memcpy(&stored_[last_access_ - accesses_.data()][offset], &value.data,
                    sizeof value.data);
    }

    uint64_t read_monitor(uint64_t offset);
    void write_monitor(uint64_t offset, uint64_t value);
    void snoop_dma(PhysAddr address, uint64_t bytes);

    void note_mark(const void* entry);
    void dma(PhysAddr address, uint64_t bytes, bool is_write);

    void take_exception(const qemu_plugin_exception& raw);
    void settle();
    void rewind();
    void idle_until(int64_t nanoseconds);

    int choose(uint64_t awake);
    void send(unsigned core, uint32_t message);

    Cycle core_cycles() const { return now_ + cycles_untold(); }

    // The guest's clock.
    Cycle cycles();
    int64_t nanoseconds();
    int64_t server_nanoseconds();
    void set_deadline(int64_t nanoseconds);

    // Writes the result and ends QEMU.
    [[noreturn]] void finish(const std::string& error);

    // For a guest that shut down or panicked: what is known, with no status.
    void abandon();

  private:
    // Two for each of 512 instructions, and the pages of the longest run of a string.
    static constexpr size_t most_accesses = 2048;

    // A guest that hangs may have no timer set.
    static constexpr Cycle watchdog_period = 1 << 26;

    static constexpr const char* never_wakes =
        "the guest halted with no timer set, so it would never wake";

    Feed(const std::string& folder, const Parameters& parameters);

    void end_block(uint64_t next_pc);
    void end_stretch(uint64_t next_pc, bool is_cut_short);

    // The monitor must see every store, from when the guest first touches it.
    bool can_be_light() const { return !cpu_->needs_blocks() && (!monitor_ || is_booting_); }
    Next swap_translations();
    void set_budget();
    Cycle cycles_untold() const;
    void note_time();
    void resume_from(const std::string& devices);
    void report_progress();

    Next yield();
    void end_turn_at(Cycle time);
    void begin_turn(Cpu& core);
    void pass_event(Cycle event);
    void follow_turn(bool has_side_effects, bool is_at_spin_hint) {
        // A loop that is counting its way to a VM exit must go on running.
        const bool may_park = is_at_spin_hint && !guest_.is_counting_pauses();
        if (machine_.follow(has_side_effects, may_park, {*pc_}, guest_.registers)) end_turn_at(0);
    }

    [[gnu::always_inline]] void time_block(size_t completed, uint64_t next_pc) {
        const BlockRun run{
            *pending_, {pending_pc_}, completed, {&accesses_[1], last_access_ + 1}, {next_pc}};
        if (has_listeners_) [[unlikely]]
            tell_listeners(run);
        cpu_->execute(run);
        if (has_several_cores_) [[unlikely]]
            follow_turn(run.block.has_side_effects,
                        run.block.ends_in_spin_hint && completed == run.block.length);
        pending_ = nullptr;
        last_access_ = accesses_.data();
        now_.store(cpu_->now(), std::memory_order_relaxed);
        if (cpu_->ending()) [[unlikely]]
            finish("");
    }

    void start_traces(const Parameters& parameters);
    void attach_monitor(const Parameters& parameters, const std::vector<Parameters>& riders);
    [[gnu::noinline]] void tell_listeners(const BlockRun& run);
    [[gnu::noinline]] void run_monitor();
    [[gnu::noinline]] void pass_deadline();
    void tell_watchdog(const Exception& exception);
    void ask_watchdog();
    const Instruction* end_block_before(uint64_t pc);
    int64_t await_keys(int64_t deadline);
    Cycle cycle_at(int64_t nanoseconds) const;
    int64_t nanoseconds_at(Cycle cycle) const;

    const Block* pending_ = nullptr;
    uint64_t pending_pc_ = 0;
    Cpu* cpu_ = nullptr;  // whose turn it is
    const uint64_t* pc_ = nullptr;
    bool has_several_cores_;
    std::atomic<Cycle> now_ = 0;
    std::atomic<Cycle> deadline_ = 0;  // the earlier of the next two
    std::atomic<Cycle> timer_due_ = 0;
    std::atomic<Cycle> turn_ends_ = end_of_time;
    std::atomic<Cycle> latest_reading_ = 0;
    std::atomic<bool> has_timer_ = true;
    bool is_in_turn_ = true;
    // The first belongs to no instruction, so that there always is a last one.
    std::array<Access, most_accesses + 1> accesses_{};
    Access* last_access_ = accesses_.data();

    std::string folder_;
    uint64_t frequency_;
    bool is_checking_;
    bool is_interactive_;
    bool is_watched_;
    bool has_riders_ = false;
    bool has_listeners_ = false;  // riders, or a trace
    bool is_light_ = false;
    bool is_booting_;
    bool is_to_restore_;
    uint64_t seed_;
    std::string checkpoint_to_save_;
    std::string checkpoint_heading_;
    std::thread::id cpu_thread_ = std::this_thread::get_id();
    std::chrono::steady_clock::time_point reported_at_ = std::chrono::steady_clock::now();
    GuestCpu guest_;
    std::vector<GuestCpu> guests_;
    PhysicalMemory memory_;
    ClockWatch clocks_;
    std::ofstream output_;
    Machine machine_;
    unsigned ignored_address_bits_;
    BlockStore blocks_;
    FastForward light_;
    Block draft_;
    Block survivor_;
    std::unique_ptr<mbm::Live> monitor_;
    std::unique_ptr<mbm::ModulePort> module_;
    std::unique_ptr<ChampSimTrace> instruction_trace_;
    std::unique_ptr<TranslationTrace> translation_trace_;
    std::ostream nowhere_{nullptr};
    std::vector<std::unique_ptr<Cpu>> riders_;
    bool is_interrupting_ = false;
    // Each access's data, with room for the widest piece at its end.
    std::array<std::array<uint8_t, line_bytes + sizeof(qemu_plugin_mem_value::data)>,
               most_accesses + 1>
        stored_{};
};

}  // namespace trapsim
