// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_MMU_HH__
#define __GEM5_EXT_X86_MMU_HH__

#include <memory>

#include "arch/generic/mmu.hh"
#include "params/TrapsimX86Mmu.hh"

namespace gem5::trapsim_x86
{

class Processor;
class Timing;

/** It asks the Core where an access goes. In gem5's timing mode it also makes
 * that take time. */
class Mmu : public BaseMMU
{
  public:
    explicit Mmu(const TrapsimX86MmuParams &p);
    ~Mmu() override;

    Port &getPort(const std::string &name, PortID index) override;
    DrainState drain() override;
    void
    takeOverFrom(BaseMMU *) override
    {
    }

    Fault translateAtomic(const RequestPtr &req, ThreadContext *tc,
                          Mode mode) override;
    void translateTiming(const RequestPtr &req, ThreadContext *tc,
                         Translation *translation, Mode mode) override;
    Fault translateFunctional(const RequestPtr &req, ThreadContext *tc,
                              Mode mode) override;
    TranslationGenPtr translateFunctional(Addr start, Addr size,
                                          ThreadContext *tc, Mode mode,
                                          Request::Flags flags) override;

    std::unique_ptr<Timing> timing;

  private:
    Processor &processor;
};

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_MMU_HH__
