// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_GATES_HH__
#define __GEM5_EXT_X86_GATES_HH__

#include "gem5-ext/x86/core.hh"

namespace gem5::trapsim_x86
{

/** Through the IDT, in any mode. It throws what goes wrong, with no register
 * changed. */
void enterHandler(Core &core, const Trap &trap);

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_GATES_HH__
