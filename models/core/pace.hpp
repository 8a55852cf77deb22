// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "models/ledger.hpp"
#include "models/resources.hpp"

namespace trapsim {

// The ledger's clock and the dispatch stage, on loan for one block. Every instruction moves both,
// and only as local copies can the host keep them in registers.
class Pace {
  public:
    Pace(Ledger& ledger, Stage& lent)
        : dispatch(lent), now_(ledger.now()), ledger_(ledger), owner_(lent) {}
    Pace(const Pace&) = delete;
    Pace& operator=(const Pace&) = delete;
    [[gnu::always_inline]] ~Pace() { give_back(); }

    Cycle now() const { return now_; }

    void spend(Cycle cycles, Metric cause) {
        ledger_.count(cause, cycles);
        now_ += cycles;
    }

    // These three are as the ledger's.
    void wait(Cycle until, Metric cause) {
        const Cycle later = std::max(until, now_);
        ledger_.count(cause, later - now_);
        now_ = later;
    }
    void await(Cycle ready, Metric cause) { wait(ready - 1, cause); }
    void retire_at(Cycle cycle) {
        ledger_.count(Metric::cycles_base, uint64_t{cycle != now_});
        now_ = cycle;
    }

    void stall(Cycle until, Metric cause) {
        dispatch.hold(until);
        wait(until, cause);
    }

    // Runs code that uses the ledger or the front end directly, and returns the cycle that it does.
    template <typename Action>
    Cycle pause(Action action) {
        give_back();
        const Cycle result = action();
        now_ = ledger_.now();
        dispatch = owner_;
        return result;
    }

    Stage dispatch;

  private:
    void give_back() {
        ledger_.resume_at(now_);
        owner_ = dispatch;
    }

    Cycle now_;
    Ledger& ledger_;
    Stage& owner_;
};

}  // namespace trapsim
