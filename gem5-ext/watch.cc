// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/watch.hh"

#include "gem5-ext/encodings.hh"
#include "gem5-ext/observer.hh"
#include "sim/system.hh"

namespace gem5::trapsim
{

std::optional<Cause>
Watch::causeOf(const StaticInst &inst)
{
    const Encoding encoding{inst};
    if (inst.isQuiesce())
        return Cause::Idle;
    if (encoding.isTlbInvalidation())
        return Cause::TlbInvalidate;
    if (encoding.isCacheMaintenance() && !encoding.isZeroing())
        return Cause::CacheMaintenance;
    if (encoding.isRegisterAccess() || encoding.isStateWrite())
        return Cause::SystemRegister;
    if (inst.isMemRef())
        return std::nullopt;
    if (inst.isReadBarrier() || inst.isWriteBarrier())
        return Cause::Barrier;
    if (inst.isSquashAfter() || inst.isSerializing())
        return Cause::Serialise;
    return std::nullopt;
}

Cause
Watch::sourceOf(const Request &req, unsigned misses) const
{
    if (req.isUncacheable()) {
        const bool is_ram = observer.cpu.system->isMemAddr(req.getPaddr());
        return is_ram ? Cause::Uncached : Cause::Device;
    }
    if (misses > observer.params().outer_caches.size())
        return Cause::Dram;
    return misses == 0 ? Cause::L1d : misses == 1 ? Cause::L2 : Cause::L3;
}

} // namespace gem5::trapsim
