/* SPDX-License-Identifier: GPL-2.0-only */
/* The virtual machine control block, from appendix B of AMD's manual, volume 2. */
#ifndef HYPERMI_VMCB_H
#define HYPERMI_VMCB_H

#include "x86.h"

#define SEGMENT_WORDS 20 /* ES, CS, SS, DS, FS, GS, GDTR, LDTR, IDTR and TR */
#define SYSTEM_CALL_MSRS 8

struct vmcb {
	uint64_t intercepts[3];
	uint32_t reserved_018[9], pause_filter;
	uint64_t port_map, msr_map, tsc_offset;
	uint32_t asid, tlb_control;
	uint64_t interrupt_control, interrupt_state;
	uint64_t exit_code, exit_info[2], exit_event;
	uint64_t nested_paging, reserved_098[2];
	uint64_t injected_event, nested_root, extensions;
	uint32_t clean, reserved_0c4;
	uint64_t next_rip, instruction[2];
	uint64_t reserved_0e0[100];

	uint64_t segments[SEGMENT_WORDS];
	uint64_t reserved_4a0[5];
	uint64_t privilege; /* CPL is its fourth byte */
	uint64_t efer, reserved_4d8[14];
	uint64_t cr4, cr3, cr0, dr7, dr6, rflags, rip;
	uint64_t reserved_580[11];
	uint64_t rsp, reserved_5e0[3], rax;
	uint64_t system_call_msrs[SYSTEM_CALL_MSRS];
	uint64_t cr2, reserved_648[4], pat;
};

_Static_assert(offsetof(struct vmcb, exit_code) == 0x70, "");
_Static_assert(offsetof(struct vmcb, next_rip) == 0xc8, "");
_Static_assert(offsetof(struct vmcb, efer) == 0x4d0, "");
_Static_assert(offsetof(struct vmcb, rip) == 0x578, "");
_Static_assert(offsetof(struct vmcb, pat) == 0x668, "");

/* From 0 to EXIT_SKINIT, an exit's code is also its bit in the intercepts. */
enum exit_code {
	EXIT_WRITE_CR0 = 0x10,
	EXIT_WRITE_CR4 = 0x14,
	EXIT_INTR = 0x60,
	EXIT_NMI,
	EXIT_CHANGE_CR0 = 0x65,
	EXIT_INVD = 0x76,
	EXIT_INVLPGA = 0x7a,
	EXIT_PORT,
	EXIT_MSR,
	EXIT_SHUTDOWN = 0x7f,
	EXIT_VMRUN,
	EXIT_VMLOAD = 0x82,
	EXIT_VMSAVE,
	EXIT_STGI,
	EXIT_CLGI,
	EXIT_SKINIT,
	EXIT_NESTED_FAULT = 0x400,
};

#define LONGEST_INSTRUCTION 15

/* The processor refused the VMCB, and the guest never ran. */
static inline bool has_entry_failed(const struct vmcb *vmcb)
{
	return (int32_t)vmcb->exit_code == -1;
}

#endif
