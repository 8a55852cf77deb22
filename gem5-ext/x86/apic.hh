// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_APIC_HH__
#define __GEM5_EXT_X86_APIC_HH__

#include <array>
#include <cstdint>
#include <optional>

#include "base/types.hh"

namespace gem5::trapsim_x86
{

/** The one core's local APIC. Its timer counts nanoseconds, as QEMU's does. */
class LocalApic
{
  public:
    static constexpr Addr Base = 0xfee00000;

    /** A register's offset in memory, over 16. Its x2APIC MSR is that past
     * 0x800. */
    enum Register : uint8_t
    {
        Version = 0x03,
        TaskPriority = 0x08,
        ProcessorPriority = 0x0a,
        EndOfInterrupt = 0x0b,
        InService = 0x10,
        Requested = 0x20,
        Command = 0x30,
        TimerEntry = 0x32,
        LastEntry = 0x37,
        InitialCount = 0x38,
        CurrentCount = 0x39,
        Divider = 0x3e,
        SelfInterrupt = 0x3f,
        Count = 0x40,
    };

    LocalApic();

    uint32_t read(unsigned index) const;
    void write(unsigned index, uint32_t value);

    void request(uint8_t vector);
    bool
    hasInterrupt() const
    {
        return isPending;
    }
    uint8_t acknowledge();

    std::optional<Tick>
    deadline() const
    {
        return timerEnds;
    }
    void expire();

    /** Its MSR: enabled, on the first core. */
    uint64_t base = Base | 0x900;

  private:
    unsigned highest(Register set) const;
    unsigned priority() const;
    void put(Register set, uint8_t vector, bool is_in);
    void send(uint32_t command);
    Tick countTicks() const;

    std::array<uint32_t, Count> registers{};
    std::optional<Tick> timerEnds;
    bool isPending = false;
};

/** Its only inputs are edges. */
class IoApic
{
  public:
    static constexpr Addr Base = 0xfec00000;

    IoApic();

    uint32_t read(Addr offset) const;
    void write(Addr offset, uint32_t value);
    std::optional<uint8_t> vectorOf(unsigned pin) const;

  private:
    std::array<uint32_t, 0x40> registers{};
    uint32_t selected = 0;
};

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_APIC_HH__
