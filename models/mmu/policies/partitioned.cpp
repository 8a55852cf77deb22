// SPDX-License-Identifier: BSD-3-Clause
#include "models/mmu/policy.hpp"

namespace trapsim {
namespace {

// Splits the ways into equal groups. A tag evicts only within its own group, by LRU.
class Partitioned final : public ReplacementPolicy {
  public:
    explicit Partitioned(const Parameters& parameters)
        : groups_(parameters.number("tlb.l2.partitions")),
          by_domain_(parameters.word("tlb.l2.partition_by") == "domain") {}

    Translation& victim(std::span<Translation> set, const Translation& incoming) override {
        const size_t ways = set.size() / groups_;
        const size_t owner = by_domain_ ? incoming.tag.owner() : incoming.tag.space();
        return least_recently_used(set.subspan(owner % groups_ * ways, ways));
    }

  private:
    size_t groups_;
    bool by_domain_;
};

const bool registered = register_policy<Partitioned>("partitioned");

}  // namespace
}  // namespace trapsim
