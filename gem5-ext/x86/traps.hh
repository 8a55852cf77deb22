// SPDX-License-Identifier: BSD-3-Clause
#ifndef __GEM5_EXT_X86_TRAPS_HH__
#define __GEM5_EXT_X86_TRAPS_HH__

#include <cstdint>
#include <optional>

namespace gem5::trapsim_x86
{

enum class Access : uint8_t
{
    Read,
    Write,
    Execute
};

/** An access that translation refused. */
struct Refusal
{
    uint64_t address;
    Access access;
    uint64_t errorCode;
    /** If it was the nested tables that refused. */
    std::optional<uint64_t> guestPhysical{};
};

enum Vector : uint8_t
{
    DivideError = 0,
    DebugTrap = 1,
    NonMaskable = 2,
    Breakpoint = 3,
    Overflow = 4,
    InvalidOpcode = 6,
    DeviceNotAvailable = 7,
    DoubleFault = 8,
    InvalidTss = 10,
    NotPresent = 11,
    StackFault = 12,
    GeneralProtection = 13,
    PageFault = 14,
};

/** An exception or an interrupt. An instruction throws it, having changed
 * nothing. */
struct Trap
{
    /** As a VMCB numbers them. */
    enum Type : uint8_t
    {
        External = 0,
        Nmi = 2,
        Exception = 3,
        Software = 4
    };

    uint8_t vector;
    std::optional<uint32_t> errorCode{};
    Type type = Exception;
    /** Where the handler returns to, if not to the instruction. */
    std::optional<uint64_t> nextRip{};
    std::optional<Refusal> refusal{};
};

enum ExitCode : uint32_t
{
    ExitReadCr = 0x00,
    ExitWriteCr = 0x10,
    ExitReadDr = 0x20,
    ExitWriteDr = 0x30,
    ExitException = 0x40,
    ExitInterrupt = 0x60,
    ExitVirtualInterrupt = 0x64,
    ExitSelectiveCr0 = 0x65,
    ExitReadIdtr,
    ExitReadGdtr,
    ExitReadLdtr,
    ExitReadTr,
    ExitWriteIdtr,
    ExitWriteGdtr,
    ExitWriteLdtr,
    ExitWriteTr,
    ExitRdtsc,
    ExitRdpmc,
    ExitPushf,
    ExitPopf,
    ExitCpuid,
    ExitIret = 0x74,
    ExitSoftwareInterrupt,
    ExitInvd,
    ExitPause,
    ExitHlt,
    ExitInvlpg,
    ExitInvlpga,
    ExitPort,
    ExitMsr,
    ExitShutdown = 0x7f,
    ExitVmrun,
    ExitVmmcall,
    ExitVmload,
    ExitVmsave,
    ExitStgi,
    ExitClgi,
    ExitSkinit,
    ExitRdtscp,
    ExitIcebp,
    ExitWbinvd,
    ExitNestedFault = 0x400,
};

/** Thrown like a Trap. */
struct Exit
{
    static constexpr uint64_t Invalid = ~0ULL;

    uint64_t code;
    uint64_t info1 = 0;
    uint64_t info2 = 0;
    uint64_t nextRip = 0;
    std::optional<Refusal> refusal{};
    /** The one whose delivery it cut short. */
    std::optional<Trap> interrupted{};
};

inline Trap
protectionFault(uint32_t error_code = 0)
{
    return {GeneralProtection, error_code};
}

} // namespace gem5::trapsim_x86

#endif // __GEM5_EXT_X86_TRAPS_HH__
