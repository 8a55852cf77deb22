/* SPDX-License-Identifier: GPL-2.0-only */
#include <trapsim/secpod_abi.h>

ENTRY(entry_gate)
SECTIONS
{
	.header SECPOD_BASE : { KEEP(*(.header)) }
	.gates SECPOD_GATES : AT(SECPOD_BASE + SECPOD_GATE_PAGE) { KEEP(*(.gates)) }
	.text SECPOD_BASE + SECPOD_CODE : AT(SECPOD_BASE + SECPOD_CODE) {
		*(.text.hot .text.hot.*)
		*(.text .text.*)
	}
	. = ALIGN(4096);
	code_end = .;
	.rodata : { *(.rodata .rodata.*) }
	. = ALIGN(4096);
	constants_end = .;
	/* An unmapped page, then SecPod's tool loader's large array, which only the boot uses. */
	.data . + 4096 : {
		*(.bss.objects.*)
		/* The stack's top shares a page with the variables: a page costs a crossing a walk. */
		. = ALIGN(4096) + 16384 + 1024;
		stack_top = .;
		*(.data .data.*)
		*(SORT_BY_ALIGNMENT(.bss*))
	}
	. = ALIGN(4096);
	data_end = .;
	ASSERT(data_end - stack_top < 4096, "The secure space's variables need a second page")
	ASSERT(data_end <= SECPOD_BASE + SECPOD_TOOLS, "The secure space's image is too large")
	/DISCARD/ : { *(.comment .note.* .eh_frame) }
}
