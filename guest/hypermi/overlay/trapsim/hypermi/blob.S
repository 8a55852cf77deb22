/* SPDX-License-Identifier: GPL-2.0-only */
	.section ".rodata", "a"
	.balign	8
	.globl	hypermi_blob, hypermi_blob_end
hypermi_blob:
	.incbin	"trapsim/hypermi/hypermi.bin"
hypermi_blob_end:
