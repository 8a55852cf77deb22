// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <deque>

#include "systemc-mbm/device/clocked.hpp"

namespace trapsim::mbm {

// Writes events to the ring buffer in memory, and interrupts while it holds any. The writes are
// posted, and the head passes an event once memory has it.
class Ring : public Clocked {
  public:
    tlm_utils::simple_initiator_socket<Ring, 64> memory{"memory"};
    sc_core::sc_out<bool> interrupt{"interrupt"};
    uint32_t head = 0;
    uint32_t tail = 0;

    Ring(const sc_core::sc_module_name& name, const Config& config, const Layout& layout,
         Counts& counts)
        : Clocked(name, config.period), layout_(layout), counts_(counts) {}

    bool is_writing() const { return landed_ != events_.size(); }
    const sc_core::sc_time& last_landing() const { return last_landing_; }
    uint64_t overflowed() const { return overflowed_; }

    void append(mbm_event event, const sc_core::sc_time& seen_at) {
        if (events_.size() + 1 >= layout_.ring_slots) {
            ++counts_.overflows;
            ++overflowed_;
            return;
        }
        const uint64_t slot = (tail + events_.size()) % layout_.ring_slots;
        const sc_core::sc_time delay =
            access(memory, payload_, tlm::TLM_WRITE_COMMAND, layout_.ring + slot * sizeof event,
                   &event, sizeof event);
        events_.push_back({seen_at, now() + delay});
        wake_after(delay);
    }

    // The tail never passes the head.
    void consume_until(uint64_t slot) {
        for (; tail != slot && landed_ != 0; --landed_) {
            ++counts_.delivered;
            counts_.delivery_time += (now() - events_.front().seen_at).to_double();
            events_.pop_front();
            tail = (tail + 1) % layout_.ring_slots;
        }
        wake_after();
    }

    void reset() {
        events_.clear();
        landed_ = head = tail = 0;
        wake_after();
    }

    void restore(uint32_t saved_head, uint32_t saved_tail, uint64_t lost) {
        head = saved_head;
        tail = saved_tail;
        overflowed_ = lost;
        landed_ = head >= tail ? head - tail : head + layout_.ring_slots - tail;
        events_.assign(landed_, {now(), now()});
        wake_after();
    }

  private:
    struct Event {
        sc_core::sc_time seen_at;
        sc_core::sc_time lands_at;
    };

    void on_edge() override {
        for (; is_writing() && events_[landed_].lands_at < now(); ++landed_) {
            last_landing_ = now();
            ++counts_.events;
            counts_.detection_time += (now() - events_[landed_].seen_at).to_double();
            head = (head + 1) % layout_.ring_slots;
        }
        if (is_writing()) wake_after(events_[landed_].lands_at - now());
        counts_.interrupts += static_cast<uint64_t>(landed_ != 0 && !interrupt.read());
        interrupt.write(landed_ != 0);
    }

    const Layout& layout_;
    Counts& counts_;
    tlm::tlm_generic_payload payload_;
    std::deque<Event> events_;  // from the tail on
    sc_core::sc_time last_landing_;
    size_t landed_ = 0;
    uint64_t overflowed_ = 0;
};

}  // namespace trapsim::mbm
