// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_ISA_HH__
#define __GEM5_EXT_ISA_HH__

#include <functional>

#include "arch/arm/isa.hh"
#include "params/TrapsimIsa.hh"

namespace gem5::trapsim
{

/** Reports writes of system registers, by which exceptions are seen. */
class Isa : public ArmISA::ISA
{
  public:
    PARAMS(TrapsimIsa);
    explicit Isa(const Params &p) : ISA(p)
    {
        // KVM takes back no debug version under Armv8's, and gem5 gives 0.
        constexpr RegVal Armv8Debug = 0x00010066;
        InitReg(ArmISA::MISCREG_ID_DFR0).reset(Armv8Debug);
        clear();
    }

    std::function<void(RegIndex, RegVal)> onWrite;

    void
    setMiscReg(RegIndex index, RegVal value) override
    {
        ISA::setMiscReg(index, value);
        if (onWrite)
            onWrite(index, value);
    }
};

} // namespace gem5::trapsim

#endif // __GEM5_EXT_ISA_HH__
