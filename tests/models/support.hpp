// SPDX-License-Identifier: BSD-3-Clause
// A small machine with round numbers, and page tables built by hand.
#pragma once

#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "models/run/machine.hpp"

namespace trapsim::testing {

using Overrides = std::map<std::string, std::variant<uint64_t, std::string>>;

constexpr Cycle l1_latency = 4;
constexpr Cycle l2_latency = 20;
constexpr Cycle dram_latency = 200;

inline Parameters parameters(const Overrides& overrides = {}) {
    std::istringstream defaults{R"(
        seed 1  check 0  model.always_on 1  window.skip 0  window.warmup 0  window.measure 0
        window.counts_user 0  sample.error_ppm 0  sample.density 1  kernel.tick 100
        cpu.count 1  cpu.quantum 100  cpu.ipi_cycles 300  cache.transfer_latency 60
        tlb.broadcast_cycles 90
        core.model ooo  core.frequency 1000000000  core.width 4  core.rob 64
        core.load_queue 16  core.store_queue 8  core.barrier_cycles 8  core.serialise_cycles 12
        core.system_write_cycles 3  core.control_write_extra 0  core.translation_write_cycles 9
        core.ports.integer 4  core.ports.multiply 1  core.ports.branch 1  core.ports.load 1
        core.ports.store 1  core.ports.vector 2
        core.latency.shift 2  core.latency.multiply32 3  core.latency.multiply64 5
        core.latency.divide32 19  core.latency.divide64 35  core.latency.vector 3
        core.latency.float 5  core.latency.float_fused 9  core.latency.float_divide 17
        core.latency.system_read 3
        branch.mispredict_cycles 10  branch.late_target_cycles 5  branch.counters 1024
        branch.history_bits 8  branch.targets 256  branch.indirect_targets 64  branch.return_stack 8
        cache.l1i.size 4096  cache.l1i.ways 2  cache.l1d.size 4096  cache.l1d.ways 2
        cache.l1d.latency 4  cache.l1d.miss_registers 8  cache.maintenance_cycles 4
        cache.l2.size 65536  cache.l2.ways 4  cache.l2.latency 20
        cache.l3.size 0  cache.l3.ways 8  cache.l3.latency 50
        prefetch.data_lines 0  prefetch.instruction_lines 0
        dram.latency 200  dram.bandwidth 64000000000  device.latency 100
        tlb.l1i.entries 8  tlb.l1i.ways 0  tlb.l1d.entries 8  tlb.l1d.ways 0
        tlb.l2.entries 64  tlb.l2.ways 4  tlb.l2.latency 7  tlb.l2.policy lru
        tlb.l2.partitions 2  tlb.l2.partition_by domain  tlb.tagging asid  tlb.invalidate_cycles 20
        walk_cache.entries 0  nested_tlb.entries 0  walk.concurrent 1  walk.first_cache l2
        exception.entry_cycles 30  exception.return_cycles 25
        vm.exit_cycles 70  vm.entry_cycles 65  vm.count 1  vm.state_cycles 2
        tlb.l1i.huge_entries 0  tlb.l1i.huge_ways 0  tlb.l1d.huge_entries 0  tlb.l1d.huge_ways 0
        tlb.l2i.entries 0  tlb.l2i.ways 0  tlb.l2.holds_huge 1  tlb.flush_cycles 400
        walk.start_cycles 0  core.msr_cycles 100  core.string_start_cycles 30  core.string_bytes 16
        exception.system_call_cycles 35  tlb.ideal 0  vm.vmfunc_cycles 150
        core.bundles 0  core.scheduler 0  core.fetch_ahead 0  core.loads_pass_stores 1
        core.forward_cycles 0  core.forward_failure_cycles 0  core.renames_memory 0
        core.ports.unified 0  core.ports.shift 0  core.ports.float 0  core.eliminates_moves 0
        core.latency.indexed_load_extra 0  core.latency.vector_load_extra 0  core.latency.select 1
        core.latency.transfer 1  core.latency.float_multiply_extra 0  core.float_divide_interval 0
        core.renames_operands 0  core.latency.float_compare 0  core.latency.bit_count 0
        core.disambiguation_loads 0  tlb.l1i.miss_interval 0  core.ports.vector_load 0
        branch.indirect_history 12  branch.taken_pairs 0  core.renamed_loads 0
        core.renamed_stores 0  core.renamed_after 1  core.forward_failure_waits 0
        core.scheduler_release_cycles 0  core.address_scheduler 0
        core.full_barrier_cycles 0  core.load_fence_cycles 4
        core.decode_width 0  core.decode_bytes 0  core.op_cache 0
        branch.taken_cycles 1  branch.predictor tournament  branch.tables 4  branch.first_targets 0
        branch.second_level_cycles 0  branch.wrong_path_lines 0
        cache.l2.bytes_a_cycle 0  cache.l2.policy lru  cache.l3.bytes_a_cycle 0  cache.l3.policy lru
        cache.l3.inclusion inclusive  cache.write_stream_lines 0
        prefetch.l2_lines 0  prefetch.strides 0  prefetch.longest_stride 2048  prefetch.pairs 0
        prefetch.crosses_pages 0  prefetch.directed_cycles 0
        dram.banks 0  dram.row_size 8192  dram.row_open 0  dram.row_cycle 0
        tlb.l1.page_sizes any  tlb.l1.policy lru  tlb.l2.page_sizes any
        walk_cache.upper_entries 0  walk_cache.top_entries 0  walk_cache.in_l2_tlb 0
        walk_cache.nested_apart 0  walk_cache.latency 0  walk.step_cycles 0  walk.update_cycles 0
        nested_tlb.page_sizes any  nested_tlb.in_l2_tlb 0  nested_tlb.latency 0  nested_tlb.ways 0
        exception.fault_cycles 0  walk_cache.holds_huge 0  branch.call_cycles 0
        branch.indirect_cycles 0  branch.line_a_cycle 0
        branch.kernel_return_cycles 0  core.ports.address 0  cache.l3.lifetime 0
        walk.design radix  tlb.prefetcher none  tlb.prefetcher.entries 64  prefetch.data streams
        tlb.sequential.degree 1  tlb.stride.entries 256  tlb.distance.entries 256
        walk.hashed.size 1048576  walk.pom.size 65536  walk.ranges.entries 4  walk.coalesced.pages 4)"};
    Parameters result{overrides};
    for (std::string name, value; defaults >> name >> value;) {
        if (std::isdigit(value[0]) != 0) {
            result.values.emplace(name, std::stoull(value));
        } else {
            result.values.emplace(name, value);
        }
    }
    return result;
}

// Lists the lines written, and holds the bus for a while after each.
struct Tap final : BusDevice {
    Cycle snoop(const BusWrite& write, Cycle time) override {
        seen.push_back(write.address.value);
        return time + hold;
    }
    Cycle finish(Cycle time) override { return time; }
    void count_in(const std::vector<std::string>& /*regions*/, Cycle /*time*/) override {}

    std::vector<uint64_t> seen;
    Cycle hold = 0;
};

// Fields of an Arm descriptor.
constexpr uint64_t accessed = 1U << 10;
constexpr uint64_t user_page = accessed | 1U << 6 | 1U << 11;  // not global
constexpr uint64_t kernel_page = accessed;
constexpr uint64_t read_only = 1U << 7;
constexpr uint64_t nested_page = accessed | 0xfc;  // read, write, cached

constexpr uint64_t two_megabytes = 1U << 21;

// The registers and RAM of an AArch64 processor, as the functional machine would hold them.
class Board {
  public:
    static constexpr uint64_t ram_bytes = 32U << 20;

    // Both in address bits. With no nested bits, stage 2 is off.
    explicit Board(unsigned address_bits = 39, unsigned nested_bits = 0)
        : levels_((address_bits - 4) / 9),
          nested_levels_(nested_bits == 0 ? 0 : (nested_bits - 5) / 9) {
        registers_["sctlr_el1"] = 1;
        registers_["mair_el1"] = 0x00'44'ff;
        registers_["tcr_el1"] = (64 - address_bits) | 1U << 23 | uint64_t{1} << 36;
        registers_["ttbr0_el1"] = root_ = allocate();
        if (nested_bits == 0) return;
        registers_["hcr_el2"] = 1;
        registers_["vtcr_el2"] = (64 - nested_bits) | (nested_levels_ - 2) << 6;
        registers_["vttbr_el2"] = nested_root_ = allocate(16);
    }

    void map(uint64_t address, uint64_t target, uint64_t attributes, unsigned shift = page_shift) {
        entry(root_, levels_, address, shift, false) = leaf(target, attributes, shift);
    }

    void map_nested(uint64_t address, uint64_t target, unsigned shift,
                    uint64_t attributes = nested_page) {
        entry(nested_root_, nested_levels_, address, shift, true) = leaf(target, attributes, shift);
    }

    // Guest-physical addresses equal physical ones.
    void map_all_nested(unsigned shift) {
        for (uint64_t at = 0; at < ram_bytes; at += uint64_t{1} << shift) map_nested(at, at, shift);
    }

    void set_asid(uint64_t asid) { registers_["ttbr0_el1"] = root_ | asid << 48; }
    void set_vmid(uint64_t vmid) { registers_["vttbr_el2"] = nested_root_ | vmid << 48; }
    void set_level(uint32_t level) { pstate_ = level << 2; }
    uint64_t& x(size_t index) { return x_.at(index); }

    PhysicalMemory memory() const {
        return {{0}, {reinterpret_cast<const uint8_t*>(ram_.data()), ram_bytes}};
    }

    std::unique_ptr<Isa> isa() {
        return make_aarch64(
            [this](const std::string& name) -> const void* {
                if (name == "pstate") return &pstate_;
                return name == "x" ? x_.data() : &registers_[name];
            },
            true);
    }

  private:
    static uint64_t leaf(uint64_t target, uint64_t attributes, unsigned shift) {
        return target | attributes | (shift == page_shift ? 3 : 1);
    }

    uint64_t allocate(uint64_t pages = 1) {
        const uint64_t bytes = pages * page_bytes;
        next_table_ = (next_table_ + bytes - 1) / bytes * bytes + bytes;
        return next_table_ - bytes;
    }

    uint64_t& entry(uint64_t table, unsigned levels, uint64_t address, unsigned leaf_shift,
                    bool is_wide) {
        for (unsigned shift = page_shift + 9 * (levels - 1);; shift -= 9, is_wide = false) {
            uint64_t& found = ram_.at(table / 8 + (address >> shift) % (is_wide ? 8192 : 512));
            if (shift == leaf_shift) return found;
            if (found == 0) found = allocate() | 3;
            table = found & ~low_bits(page_shift);
        }
    }

    unsigned levels_;
    unsigned nested_levels_;
    uint64_t next_table_ = 28U << 20;
    uint64_t root_ = 0;
    uint64_t nested_root_ = 0;
    uint32_t pstate_ = 1U << 2;
    std::array<uint64_t, 32> x_{};
    std::map<std::string, uint64_t> registers_;
    std::vector<uint64_t> ram_ = std::vector<uint64_t>(ram_bytes / 8);
};

}  // namespace trapsim::testing
