/* SPDX-License-Identifier: GPL-2.0-only */
	.section ".rodata", "a"
	.balign	8
	.globl	secpod_blob, secpod_blob_end
secpod_blob:
	.incbin	"trapsim/secpod/secpod.bin"
secpod_blob_end:
