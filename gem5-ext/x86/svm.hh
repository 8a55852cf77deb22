// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_SVM_HH__
#define __GEM5_EXT_X86_SVM_HH__

#include "gem5-ext/x86/core.hh"

namespace gem5::trapsim_x86
{

/** VMRUN. It retires the instruction itself, since the guest may exit at once.
 */
void enterGuest(Core &core, Addr vmcb, uint64_t next_rip);
void leaveGuest(Core &core, const Exit &exit);

/** @{ VMLOAD and VMSAVE. */
void loadHiddenState(Core &core, Addr vmcb);
void saveHiddenState(Core &core, Addr vmcb);
/** @} */

bool interceptsPorts(const Core &core, uint16_t first, unsigned count);
bool interceptsMsr(const Core &core, uint32_t msr, bool is_write);
bool isCr3Target(const State &state, uint64_t value);

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_SVM_HH__
