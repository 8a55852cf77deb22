// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_DELIVERY_HH__
#define __GEM5_EXT_X86_DELIVERY_HH__

#include "gem5-ext/x86/core.hh"

namespace gem5::trapsim_x86
{

/** Runs its handler, or exits if the guest's exception is intercepted. */
void raise(Core &core, const Trap &trap);

/** The same, past the intercepts. */
void inject(Core &core, Trap trap);

/** @{ What may come between two instructions: a single step, or an interrupt.
 */
bool hasInterruption(const Core &core);
void interrupt(Core &core);
/** @} */

/** Whether the next instruction may change hasInterruption() without the
 * Core's help. */
bool isStepping(const Core &core);

/** After RFLAGS has been loaded whole. */
void followTrapFlag(Core &core);

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_DELIVERY_HH__
