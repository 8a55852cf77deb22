/* SPDX-License-Identifier: GPL-2.0-only */
	.text
	.globl	sva_text_end
sva_text_end:
	int3

	.section .rodata
	.balign	8
	.globl	sva_library, sva_library_end
sva_library:
	.incbin	"trapsim/sva/library.bin"
sva_library_end:
