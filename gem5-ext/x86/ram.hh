// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_RAM_HH__
#define __GEM5_EXT_X86_RAM_HH__

#include <vector>

#include "mem/physical.hh"
#include "sim/system.hh"

namespace gem5::trapsim_x86
{

/** Physical memory as the core sees it, with what the caches hold. It takes no
 * time. */
class Ram
{
  public:
    explicit Ram(System &system)
        : system(system), stores(system.getPhysMem().getBackingStore())
    {
    }

    /** Null outside RAM. Its bytes are current only while the caches are
     * bypassed. */
    uint8_t *
    hostOf(Addr address) const
    {
        for (const memory::BackingStoreEntry &store : stores) {
            if (store.range.contains(address))
                return store.pmem + (address - store.range.start());
        }
        return nullptr;
    }

    /** @{ Outside RAM, reads give ones and writes are lost. */
    void read(Addr address, void *data, size_t size) const;
    void write(Addr address, const void *data, size_t size) const;
    /** @} */

    template <typename Value>
    Value
    read(Addr address) const
    {
        Value value;
        read(address, &value, sizeof(value));
        return value;
    }

    template <typename Value>
    void
    write(Addr address, const Value &value) const
    {
        write(address, &value, sizeof(value));
    }

  private:
    bool
    holds(Addr address, size_t size) const
    {
        return hostOf(address) && hostOf(address + size - 1);
    }

    System &system;
    std::vector<memory::BackingStoreEntry> stores;
};

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_RAM_HH__
