// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_WORKLOAD_HH__
#define __GEM5_EXT_X86_WORKLOAD_HH__

#include "params/TrapsimX86Workload.hh"
#include "sim/workload.hh"

namespace gem5::trapsim_x86
{

/** Loads an ELF kernel and its initramfs, and enters it as PVH says, with no
 * firmware. */
class Workload : public StubWorkload
{
  public:
    PARAMS(TrapsimX86Workload);
    explicit Workload(const Params &p) : StubWorkload(p) {}

    loader::Arch
    getArch() const override
    {
        return loader::X86_64;
    }
    void initState() override;

  private:
    /** Returns its entry. */
    Addr loadKernel();
    void describeMachine();
    void reset(Addr entry);
};

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_WORKLOAD_HH__
