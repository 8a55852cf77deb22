// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "systemc-mbm/device/snooper.hpp"

namespace trapsim::mbm {

// The registers of trapsim/bus_monitor.h. A gap reads as zero, and ignores a write.
class Registers : public sc_core::sc_module {
  public:
    tlm_utils::passthrough_target_socket<Registers, 64> socket{"socket"};

    Registers(const sc_core::sc_module_name& name, Layout& layout, const Snooper& snooper,
              const Fifo& fifo, BitmapCache& cache, Ring& ring)
        : sc_module(name),
          layout_(layout),
          snooper_(snooper),
          fifo_(fifo),
          cache_(cache),
          ring_(ring) {
        socket.register_b_transport(this, &Registers::on_access);
    }

    bool is_busy() const { return !fifo_.is_empty() || ring_.is_writing(); }

    using Values = std::array<uint64_t, MBM_TAIL / word_bytes + 1>;

    Values save() {
        Values values{};
        for (size_t index = 0; index < values.size(); ++index)
            values[index] = read(index * word_bytes);
        return values;
    }

    // Into a monitor that has not run.
    void restore(const Values& values) {
        for (uint64_t offset = 0; setting(offset) != nullptr; offset += word_bytes)
            *setting(offset) = values[offset / word_bytes];
        const uint64_t status = values[MBM_STATUS / word_bytes];
        ring_.restore(status & MBM_STATUS_HEAD, values[MBM_TAIL / word_bytes],
                      (status & MBM_STATUS_LOST) >> MBM_STATUS_LOST_SHIFT);
    }

  private:
    void on_access(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) {
        uint64_t value = 0;
        if (payload.get_data_length() != sizeof value)
            return payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
        if (payload.is_write()) {
            std::memcpy(&value, payload.get_data_ptr(), sizeof value);
            write(payload.get_address(), value);
        } else {
            value = read(payload.get_address());
            std::memcpy(payload.get_data_ptr(), &value, sizeof value);
        }
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }

    uint64_t* setting(uint64_t offset) {
        const std::array settings = {&layout_.is_enabled, &layout_.ram_start, &layout_.ram_bytes,
                                     &layout_.bitmap,     &layout_.ring,      &layout_.ring_slots};
        return offset % word_bytes == 0 && offset <= MBM_RING_SLOTS ? settings[offset / word_bytes]
                                                                    : nullptr;
    }

    uint64_t read(uint64_t offset) {
        if (offset == MBM_TAIL) return ring_.tail;
        if (offset != MBM_STATUS) return setting(offset) == nullptr ? 0 : *setting(offset);
        const uint64_t lost = (snooper_.dropped() + ring_.overflowed()) << MBM_STATUS_LOST_SHIFT;
        return ring_.head | (lost & MBM_STATUS_LOST) | (is_busy() ? MBM_STATUS_BUSY : 0);
    }

    void write(uint64_t offset, uint64_t value) {
        if (offset == MBM_TAIL) {
            ring_.consume_until(value);
        } else if (offset == MBM_ENABLE) {
            // It has not seen what was written to the bitmap while it was off.
            if (layout_.is_enabled == 0) cache_.clear();
            layout_.is_enabled = value & 1;
        } else if (setting(offset) != nullptr && layout_.is_enabled == 0 && !is_busy()) {
            *setting(offset) = value;
            ring_.reset();
        }
    }

    Layout& layout_;
    const Snooper& snooper_;
    const Fifo& fifo_;
    BitmapCache& cache_;
    Ring& ring_;
};

}  // namespace trapsim::mbm
