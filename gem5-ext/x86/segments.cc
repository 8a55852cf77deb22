// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/segments.hh"

namespace gem5::trapsim_x86
{

namespace
{

constexpr uint16_t InLocalTable = 1 << 2;
constexpr unsigned LocalTableType = 2, FreeTssType = 9, BusyTss = 2;
constexpr Addr AttributeByte = 5;

bool
isNull(uint16_t selector)
{
    return selector < InLocalTable;
}

Segment
realSegment(uint16_t selector, uint16_t attributes)
{
    return {selector, uint16_t(attributes & 0xff), 0xffff,
            Addr(selector) << 4};
}

const Segment &
tableOf(const Core &core, uint16_t selector)
{
    return core.state.segments[selector & InLocalTable ? Ldtr : Gdtr];
}

Addr
placeOf(const Core &core, uint16_t selector)
{
    return tableOf(core, selector).base + (selector & ~7);
}

/** `is_fit` says whether it is of a kind and a privilege that may be loaded.
 */
template <typename Test>
Segment
checked(Core &core, uint16_t selector, Vector if_absent, uint16_t mark,
        Test is_fit)
{
    std::optional<Segment> segment = describe(core, selector);
    if (!segment || !is_fit(*segment))
        throw protectionFault(selector & ~3);
    if (!segment->has(Segment::Present))
        throw Trap{if_absent, selector & ~3};
    if (!segment->has(mark)) {
        segment->attributes |= mark;
        core.store(placeOf(core, selector) + AttributeByte,
                   segment->attributes, 1, false);
    }
    return *segment;
}

} // anonymous namespace

std::optional<Segment>
describe(Core &core, uint16_t selector)
{
    if (isNull(selector) || (selector | 7U) > tableOf(core, selector).limit)
        return std::nullopt;
    const uint64_t raw = core.load(placeOf(core, selector), 8, false);
    Segment segment{selector,
                    uint16_t(bits(raw, 55, 52) << 8 | bits(raw, 47, 40)),
                    uint32_t(bits(raw, 51, 48) << 16 | bits(raw, 15, 0)),
                    bits(raw, 63, 56) << 24 | bits(raw, 39, 16)};
    if (segment.has(Segment::Granular))
        segment.limit = segment.limit << 12 | 0xfff;
    return segment;
}

Segment
dataSegment(Core &core, uint16_t selector)
{
    if (!core.state.isProtected())
        return realSegment(selector, Segment::FlatData);
    if (isNull(selector))
        return {selector, 0, 0, 0};
    const unsigned privilege =
        std::max<unsigned>(core.state.cpl, selector & 3);
    return checked(core, selector, NotPresent, Segment::Accessed,
                   [&](const Segment &found) {
                       const bool is_readable = !found.has(Segment::Code) ||
                                                found.has(Segment::Writable);
                       return found.has(Segment::NotSystem) && is_readable &&
                              (found.dpl() >= privilege ||
                               found.has(Segment::Code | Segment::Conforming));
                   });
}

Segment
stackSegment(Core &core, uint16_t selector, unsigned cpl, bool may_be_null)
{
    if (!core.state.isProtected())
        return realSegment(selector, Segment::FlatData);
    if (isNull(selector) && may_be_null && cpl != 3)
        return {selector, uint16_t(cpl << 5), 0, 0};
    return checked(core, selector, StackFault, Segment::Accessed,
                   [&](const Segment &found) {
                       return found.has(Segment::NotSystem |
                                        Segment::Writable) &&
                              !found.has(Segment::Code) &&
                              found.dpl() == cpl && (selector & 3) == cpl;
                   });
}

Segment
codeSegment(Core &core, uint16_t selector)
{
    if (!core.state.isProtected())
        return realSegment(selector, Segment::FlatCode);
    return checked(core, selector, NotPresent, Segment::Accessed,
                   [](const Segment &found) {
                       return found.has(Segment::NotSystem | Segment::Code);
                   });
}

void
loadSystemSegment(Core &core, SegmentIndex index, uint16_t selector)
{
    Segment segment{selector, 0, 0, 0};
    if (index == Tr || !isNull(selector)) {
        const unsigned type = index == Tr ? FreeTssType : LocalTableType;
        segment = checked(
            core, selector, NotPresent, index == Tr ? BusyTss : 0,
            [&](const Segment &found) {
                return found.type() == type && !(selector & InLocalTable);
            });
        if (core.state.isLong())
            segment.base |= core.load(placeOf(core, selector) + 8, 4, false)
                            << 32;
    }
    core.state.segments[index] = segment;
}

void
dropInnerSegments(State &state)
{
    for (const SegmentIndex index : {Es, Ds, Fs, Gs}) {
        Segment &segment = state.segments[index];
        if (!isNull(segment.selector) && segment.dpl() < state.cpl &&
            !segment.has(Segment::Code | Segment::Conforming)) {
            segment = {0, 0, segment.limit, segment.base};
        }
    }
}

} // namespace gem5::trapsim_x86
