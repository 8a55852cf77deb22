// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_TURN_HH__
#define __GEM5_EXT_X86_TURN_HH__

#include "gem5-ext/x86/core.hh"
#include "sim/faults.hh"

namespace gem5::trapsim_x86
{

/** A fault is the one thing that stops every CPU model between two
 * instructions. */
template <typename Action> class Turn : public FaultBase
{
  public:
    Turn(Core &core, Action action) : core(core), action(std::move(action)) {}

    FaultName
    name() const override
    {
        return "turn of trapsim's core";
    }
    void
    invoke(ThreadContext *, const StaticInstPtr &) override
    {
        core.takeTurn(std::ref(action));
    }

  private:
    Core &core;
    Action action;
};

template <typename Action>
Fault
turnFor(Core &core, Action action)
{
    return std::make_shared<Turn<Action>>(core, std::move(action));
}

/** For the access that translation has just refused. */
inline Fault
refusalFault(Core &core)
{
    return turnFor(
        core, [refusal = core.translator.refusal] { Core::refuse(refusal); });
}

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_TURN_HH__
