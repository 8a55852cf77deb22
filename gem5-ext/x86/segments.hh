// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_SEGMENTS_HH__
#define __GEM5_EXT_X86_SEGMENTS_HH__

#include "gem5-ext/x86/core.hh"

namespace gem5::trapsim_x86
{

/** @{ Each checks a selector, and gives what it would load. None changes a
 * register. */
Segment dataSegment(Core &core, uint16_t selector);
Segment stackSegment(Core &core, uint16_t selector, unsigned cpl,
                     bool may_be_null);
Segment codeSegment(Core &core, uint16_t selector);
/** @} */

/** Nothing if the selector is null, or past its table. */
std::optional<Segment> describe(Core &core, uint16_t selector);

/** For LLDT and LTR. */
void loadSystemSegment(Core &core, SegmentIndex index, uint16_t selector);

/** Takes the data segments away that an outer privilege may not use. */
void dropInnerSegments(State &state);

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_SEGMENTS_HH__
