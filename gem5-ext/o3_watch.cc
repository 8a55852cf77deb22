// SPDX-License-Identifier: BSD-3-Clause
#include <algorithm>
#include <utility>

#include "cpu/o3/dyn_inst.hh"
#include "gem5-ext/observer.hh"
#include "gem5-ext/watch.hh"

namespace gem5::trapsim
{
namespace
{

using o3::DynInstPtr;

/**
 * The cycles between two commits belong to the second instruction: those
 * before its dispatch to what kept it from being fetched, and the rest to
 * what kept it from completing.
 */
class O3Watch : public Watch
{
  public:
    explicit O3Watch(Observer &observer) : Watch(observer)
    {
        BaseCPU &cpu = observer.cpu;
        listen<RequestPtr>(cpu, "FetchRequest",
                           [this](auto &req) { requested(req); });
        listen<PacketPtr>(cpu, "InstAccessComplete",
                          [this](auto &pkt) { arrived(*pkt); });
        listen<DynInstPtr>(cpu, "Fetch", [this](auto &inst) {
            lifeOf(inst->seqNum) = {std::exchange(line, {})};
        });
        listen<DynInstPtr>(cpu, "Dispatch", [this](auto &inst) {
            lifeOf(inst->seqNum).dispatched = now();
        });
        listen<std::pair<DynInstPtr, PacketPtr>>(
            cpu, "DataAccessComplete",
            [this](auto &access) { served(*access.first, *access.second); });
        listen<DynInstPtr>(cpu, "Commit",
                           [this](auto &inst) { committed(*inst); });
    }

    void
    delayed(const RequestPtr &req, const Waits &waits) override
    {
        if (req->isInstFetch()) {
            line = {req.get(), waits};
        } else if (req->hasInstSeqNum()) {
            Life &life = lifeOf(req->getReqInstSeqNum());
            life.waits = waits;
            life.translated = now();
        }
    }

  private:
    /** From dispatch to the cycle before commit, for the quickest. */
    static constexpr uint64_t ShortestTrip = 2;

    /** What the first instruction of a line waited for. */
    struct Line
    {
        const Request *request = nullptr;
        Waits waits{};
        uint64_t requested = 0;
        uint64_t missCycles = 0;
    };

    struct Life
    {
        Line line;
        uint64_t dispatched = 0;
        uint64_t translated = 0;
        Waits waits{};
        Cause source = Cause::L1d;
    };

    uint64_t
    now() const
    {
        return observer.cpu.curCycle();
    }
    Life &
    lifeOf(InstSeqNum number)
    {
        return lives[number % lives.size()];
    }

    void
    requested(const RequestPtr &req)
    {
        if (req.get() != line.request)
            line = {req.get()};
        line.requested = now();
    }

    void
    arrived(const Packet &pkt)
    {
        if (pkt.req.get() == line.request && pkt.req->getAccessDepth() > 0)
            line.missCycles = now() - line.requested;
    }

    void
    served(const o3::DynInst &inst, const Packet &pkt)
    {
        unsigned misses = pkt.req->getAccessDepth();
        // It missed once, but joined a miss that was on its way further out.
        const auto &latencies = observer.params().outer_latencies;
        const uint64_t taken =
            observer.cpu.ticksToCycles(curTick() - pkt.req->time());
        while (misses > 0 && misses <= latencies.size() &&
               taken - sum(lifeOf(inst.seqNum).waits) >
                   3 * latencies[misses - 1])
            misses++;
        const Cause source = sourceOf(*pkt.req, misses);
        lifeOf(inst.seqNum).source = source;
        if (inst.isStore() && source != Cause::L1d) {
            slowStore = source;
            slowStoreDone = now();
        }
    }

    static uint64_t
    sum(const Waits &waits)
    {
        return waits.tlb + waits.walk + waits.nestedWalk;
    }

    void
    committed(o3::DynInst &inst)
    {
        const Addr pc = inst.pcState().instAddr();
        observer.enter(pc);
        const Life &life = lifeOf(inst.seqNum);
        const StaticInst &kind = *inst.staticInst;
        const std::optional<Cause> own = causeOf(kind);
        if (const uint64_t last = now() - 1; last > observer.stack.now()) {
            chargeArrival(std::min(life.dispatched + ShortestTrip, last), life,
                          kind, own);
            chargeCompletion(last, life, kind, own);
        }

        const bool is_wrong = kind.isControl() && inst.mispredicted();
        restart = is_wrong ? Cause::Branch : own;
        if (!restart && kind.isStoreConditional())
            restart = Cause::Serialise;
        observer.accessed(kind.isLoad(), kind.isStore());
        observer.retire(pc, kind, is_wrong);
    }

    void
    chargeArrival(uint64_t until, const Life &life, const StaticInst &kind,
                  std::optional<Cause> own)
    {
        CycleStack &stack = observer.stack;
        stack.wait(until, life.line.waits);
        stack.wait(until, Cause::Fetch, life.line.missCycles);
        if (restart)
            return stack.wait(until, *restart);
        // The store queue was full.
        if (kind.isStore() && slowStoreDone > stack.now())
            stack.wait(until, slowStore);
        const bool waits_for_all = kind.isSerializeBefore() && own;
        stack.wait(until, waits_for_all ? *own : Cause::Dispatch);
    }

    void
    chargeCompletion(uint64_t until, const Life &life, const StaticInst &kind,
                     std::optional<Cause> own)
    {
        CycleStack &stack = observer.stack;
        stack.wait(std::min(life.translated, until), life.waits);
        // gem5 runs these only when every older store is done.
        if (kind.isNonSpeculative() || kind.isStoreConditional() ||
            kind.isReadBarrier() || kind.isWriteBarrier())
            stack.wait(std::min(slowStoreDone, until), slowStore);
        stack.wait(until, own.value_or(kind.isMemRef() ? life.source
                                                       : Cause::Execute));
    }

    std::vector<Life> lives = std::vector<Life>(1 << 14);
    Line line;
    Cause slowStore = Cause::L1d;
    uint64_t slowStoreDone = 0;
};

} // anonymous namespace

std::unique_ptr<Watch>
watchO3(Observer &observer)
{
    return std::make_unique<O3Watch>(observer);
}

} // namespace gem5::trapsim
