// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "models/memory/dram.hpp"
#include "systemc-mbm/host/bench.hpp"
#include "systemc-mbm/host/shadow_feed.hpp"
#include "systemc-mbm/host/trace.hpp"

namespace trapsim::mbm {

// The monitor on the bus of a running machine.
class Live final : public BusDevice, Memory {
  public:
    // Records a trace unless `trace_path` is empty.
    Live(const Parameters& parameters, Dram& dram, PhysAddr ram_start, std::span<uint8_t> ram,
         const std::string& trace_path, const std::vector<Parameters>& riders = {});

    Cycle snoop(const BusWrite& write, Cycle time) override;
    Cycle finish(Cycle time) override;
    void count_in(const std::vector<std::string>& regions, Cycle time) override;

    uint64_t read_register(uint64_t offset, Cycle time);
    void write_register(uint64_t offset, uint64_t value, Cycle time);

    // Until then, the interrupt stays as run_until() last gave it.
    Cycle due() const { return due_; }

    // Returns the interrupt's level.
    bool run_until(Cycle time);

    // Returns whether the trace, if there is one, is whole.
    bool close(Cycle time);

    const Bench& bench() const { return bench_; }
    const std::vector<Shadow>& riders() const { return shadows_.all(); }

  private:
    bool read(uint64_t address, std::span<uint8_t> bytes) override;
    bool write(uint64_t address, std::span<const uint8_t> bytes) override;
    uint8_t* reach(uint64_t address, size_t bytes);

    // Moves on to `time`, and returns the gap for the trace.
    Picoseconds begin(Cycle time) const;
    void end();
    void plan();
    void note_poll(Picoseconds gap, bool is_busy);
    Cycle cycle_at(Picoseconds time) const;

    uint64_t frequency_;
    Dram& dram_;
    PhysAddr ram_start_;
    std::span<uint8_t> ram_;
    Bench bench_;
    ShadowFeed shadows_;
    std::optional<TraceWriter> trace_;
    Picoseconds last_end_ = 0;
    std::optional<Picoseconds> first_poll_;  // its gap, while software waits
    Cycle due_ = ~Cycle{0};
    bool reported_level_ = false;
};

}  // namespace trapsim::mbm
