// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/ram.hh"

#include <cstring>

#include "cpu/thread_context.hh"
#include "mem/port_proxy.hh"

namespace gem5::trapsim_x86
{

void
Ram::read(Addr address, void *data, size_t size) const
{
    if (!holds(address, size))
        std::memset(data, 0xff, size);
    else if (system.bypassCaches())
        std::memcpy(data, hostOf(address), size);
    else
        PortProxy(system.threads[0], system.cacheLineSize())
            .readBlob(address, data, size);
}

void
Ram::write(Addr address, const void *data, size_t size) const
{
    if (!holds(address, size))
        return;
    if (system.bypassCaches())
        std::memcpy(hostOf(address), data, size);
    else
        PortProxy(system.threads[0], system.cacheLineSize())
            .writeBlob(address, data, size);
}

} // namespace gem5::trapsim_x86
