// SPDX-License-Identifier: BSD-3-Clause
#include "gem5-ext/x86/mmu.hh"

#include "gem5-ext/x86/processor.hh"
#include "gem5-ext/x86/recording.hh"
#include "gem5-ext/x86/turn.hh"

namespace gem5::trapsim_x86
{

Mmu::Mmu(const TrapsimX86MmuParams &p)
    : BaseMMU(p), timing(std::make_unique<Timing>(p, *this)),
      processor(*p.processor)
{
    timing->sequencer.onStep = [this](const Sequencer::Step &step,
                                      unsigned misses) {
        processor.recording->stepped(step, misses);
    };
    timing->sequencer.onIdle = [this] { signalDrainDone(); };
}

Mmu::~Mmu() = default;

Port &
Mmu::getPort(const std::string &name, PortID index)
{
    if (name == "walk_port")
        return timing->walkPort;
    return name == "system_port" ? timing->systemPort
                                 : BaseMMU::getPort(name, index);
}

DrainState
Mmu::drain()
{
    return timing->sequencer.isIdle() ? DrainState::Drained
                                      : DrainState::Draining;
}

Fault
Mmu::translateFunctional(const RequestPtr &req, ThreadContext *, Mode mode)
{
    Core &core = *processor.core;
    const Addr address = core.linear(req->getVaddr());
    const Translator::Page *page = core.translator.translate(
        address, accessOf(req->getFlags(), mode), core.isUser());
    if (!page)
        return refusalFault(core);
    req->setPaddr(page->frame + address % PageBytes);
    if (!page->host)
        req->setFlags(Request::UNCACHEABLE | Request::STRICT_ORDER);
    // The atomic CPU uses its requests again.
    req->setLocalAccessor(nullptr);
    if (!page->host && mode != Execute && Chipset::claims(req->getPaddr()))
        req->setLocalAccessor([&core](ThreadContext *, Packet *pkt) {
            core.chipset.access(*pkt);
            return Cycles(core.params.device_cycles);
        });
    return NoFault;
}

TranslationGenPtr
Mmu::translateFunctional(Addr start, Addr size, ThreadContext *tc, Mode mode,
                         Request::Flags flags)
{
    return std::make_unique<MMUTranslationGen>(PageBytes, start, size, tc,
                                               this, mode, flags);
}

Fault
Mmu::translateAtomic(const RequestPtr &req, ThreadContext *tc, Mode mode)
{
    if (mode == Execute)
        processor.recording->fetching(req->getPC());
    return translateFunctional(req, tc, mode);
}

void
Mmu::translateTiming(const RequestPtr &req, ThreadContext *tc,
                     Translation *translation, Mode mode)
{
    Core &core = *processor.core;
    Recording &recording = *processor.recording;
    if (mode == Execute)
        recording.fetching(req->getPC());
    else
        recording.catchUp();

    const Fault fault = translateFunctional(req, tc, mode);
    const Addr address = core.linear(req->getVaddr());
    if (fault == NoFault ||
        (!req->isPrefetch() && Translator::isCanonical(address)))
        timing->translate(address, accessOf(req->getFlags(), mode),
                          core.isUser(), fault == NoFault);

    const auto finish = [=, &recording] {
        if (fault == NoFault)
            recording.accessing(req);
        translation->finish(fault, req, tc, mode);
    };
    if (timing->sequencer.isIdle())
        return finish();
    translation->markDelayed();
    timing->sequencer.add({.call = finish});
}

} // namespace gem5::trapsim_x86
