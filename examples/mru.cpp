// SPDX-License-Identifier: BSD-3-Clause
#include "models/mmu/policy.hpp"

namespace trapsim {
namespace {

// Fills an empty way, or else evicts the entry that was used last.
class Mru final : public ReplacementPolicy {
  public:
    explicit Mru(const Parameters& /*parameters*/) {}

    Translation& victim(std::span<Translation> set, const Translation& /*incoming*/) override {
        Translation& oldest = least_recently_used(set);
        return oldest.is_valid() ? *std::ranges::max_element(set, {}, &Translation::last_use)
                                 : oldest;
    }
};

const bool registered = register_policy<Mru>("mru");

}  // namespace
}  // namespace trapsim
