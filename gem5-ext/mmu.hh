// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_MMU_HH__
#define __GEM5_EXT_MMU_HH__

#include "arch/arm/mmu.hh"

namespace gem5::trapsim
{

/** What the boot CPU's MMU and the timed one share. */
class Mmu : public ArmISA::MMU
{
  public:
    using ArmISA::MMU::MMU;

    /** Each of the two keeps its own ports, and starts empty. */
    void
    takeOverFrom(BaseMMU *old_mmu) override
    {
        flushAll();
        invalidateMiscReg();
    }

    /** Reads the registers again if they have changed. */
    const CachedState &
    refresh(ThreadContext *tc)
    {
        // gem5 would go on with the first VMID that stage 2 saw.
        if (!s1State.miscRegValid)
            s2State.miscRegValid = false;
        return updateMiscReg(tc, NormalTran, false);
    }
};

} // namespace gem5::trapsim

#endif // __GEM5_EXT_MMU_HH__
