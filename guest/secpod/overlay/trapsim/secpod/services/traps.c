// SPDX-License-Identifier: GPL-2.0-only
/* Execution trapping: the verdict on each sensitive instruction that KVM hands up. */
#include "services.h"

static const char *const names[SECPOD_INSTRUCTIONS] = {
	[SECPOD_LGDT] = "lgdt",	      [SECPOD_LLDT] = "lldt",	    [SECPOD_LIDT] = "lidt",
	[SECPOD_LTR] = "ltr",	      [SECPOD_LMSW] = "lmsw",	    [SECPOD_MOV_CR0] = "mov-cr0",
	[SECPOD_MOV_CR3] = "mov-cr3", [SECPOD_MOV_CR4] = "mov-cr4", [SECPOD_MOV_CR8] = "mov-cr8",
	[SECPOD_WRMSR] = "wrmsr",     [SECPOD_SVM] = "svm",
};

const char *start_trapping(void)
{
	uint64_t entry;

	/* The gates lie beyond a 32-bit address. */
	__asm__("movabs $up_call_entry, %0" : "=r"(entry));
	if (hypercall(SECPOD_TRAP_FROM_NOW, boot.secure_space.start, boot.secure_space.end, entry))
		return "KVM refused; it needs secpod_host, nested paging and decode assists";
	return NULL;
}

/* KVM takes the verdict straight back to the kernel, unless the up-call was not its own. */
void handle_up_call(void)
{
	uint64_t instruction = shared->trap.instruction;
	uint64_t msr = shared->trap.msr, value = shared->trap.value;

	count(UP_CALLS, 1);
	if (instruction < SECPOD_INSTRUCTIONS) {
		bool is_allowed = passes(check_instruction(instruction, msr, value));

		is_allowed &= passes(tools_on_trap(names[instruction], shared->trap.address));
		hypercall(is_allowed ? SECPOD_ALLOW : SECPOD_SKIP, instruction, msr, value);
	}
	passes("well-formed-request");
}
