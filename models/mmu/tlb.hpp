// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <array>
#include <vector>

#include "models/mmu/policy.hpp"

namespace trapsim {

// An array of translations of mixed sizes: a TLB, a nested TLB or a walk cache.
class Tlb {
  public:
    // No ways means fully associative. No entries means that nothing ever hits.
    Tlb(size_t entries, size_t ways, std::unique_ptr<ReplacementPolicy> policy);
    Tlb(const Tlb&) = delete;
    Tlb& operator=(const Tlb&) = delete;

    bool is_present() const { return !entries_.empty(); }

    // The filter: the entry that last served this page, if it still does.
    const Translation* recent(uint64_t address, Tag tag) {
        Translation* entry = hint(address);
        if (!entry->matches(address, tag)) return nullptr;
        entry->last_use = ++uses_;
        return entry;
    }

    // The smallest entry that holds the address.
    const Translation* find(uint64_t address, Tag tag);

    // Returns the tag of the entry that made room, if one had to.
    std::optional<Tag> insert(const Translation& translation);
    void invalidate(const Invalidation& invalidation);

  private:
    Translation*& hint(uint64_t address) { return hints_[(address >> page_shift) % hints_.size()]; }
    std::span<Translation> set_of(uint64_t address, unsigned shift);

    size_t ways_;
    uint64_t set_mask_;
    uint64_t shifts_ = 0;  // one bit for each size ever inserted
    uint64_t uses_ = 0;
    std::vector<Translation> entries_;
    std::unique_ptr<ReplacementPolicy> policy_;
    Translation never_matches_;
    std::array<Translation*, 512> hints_{};
};

}  // namespace trapsim
