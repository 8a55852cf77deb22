// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_REGISTERS_HH__
#define __GEM5_EXT_X86_REGISTERS_HH__

#include "gem5-ext/x86/core.hh"

namespace gem5::trapsim_x86
{

constexpr uint64_t KnownEferBits =
    EferSce | EferLme | EferLma | EferNxe | EferSvme;
constexpr uint64_t ResetDr6 = 0xffff0ff0, ResetDr7 = 0x400;

bool isValidCr0(uint64_t value);
bool isValidCr4(const Core &core, uint64_t value);
void deriveLongMode(State &state);

/** @{ Past the intercepts. A write throws if the value is not allowed. */
uint64_t readControl(const Core &core, unsigned index);
Completion writeControl(Core &core, unsigned index, uint64_t value);
uint64_t &debugRegister(State &state, unsigned index);
void writeDebug(Core &core, unsigned index, uint64_t value);
uint64_t readMsr(Core &core, uint32_t msr);
void writeMsr(Core &core, uint32_t msr, uint64_t value);
/** @} */

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_REGISTERS_HH__
