/* SPDX-License-Identifier: BSD-3-Clause */
/* From the PVH entry, in flat 32-bit protected mode, to main() in long mode. */
#include "x86.h"

#define PVH_ENTRY_NOTE 18

	.section .note.pvh, "a", @note
	.balign 4
	.long 4, 8, PVH_ENTRY_NOTE
	.asciz "Xen"
	.quad start

	.section .text.start, "ax"
	.code32
	.globl start
start:
	cli
	cld
	lgdt gdt_pointer
	mov $CR4_USUAL, %eax
	mov %eax, %cr4
	mov $first_pml4, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	mov $EFER_USUAL, %eax
	xor %edx, %edx
	wrmsr
	mov $CR0_USUAL, %eax
	mov %eax, %cr0
	ljmp $KERNEL_CODE, $1f

	.code64
1:	mov $KERNEL_DATA, %eax
	mov %eax, %ds
	mov %eax, %es
	mov %eax, %ss
	mov %eax, %fs
	mov %eax, %gs
	mov $stack_top, %esp
	call main
	ud2

	.data
	.balign PAGE
first_pml4:
	.quad first_pdpt + PRESENT + WRITABLE
	.balign PAGE
first_pdpt:
	.quad first_directory + PRESENT + WRITABLE
	.balign PAGE
first_directory:
	frame = 0
	.rept MEMORY / LARGE_PAGE
	.quad frame + PRESENT + WRITABLE + LARGE
	frame = frame + LARGE_PAGE
	.endr
	.balign PAGE
	.skip 2 * PAGE
stack_top:

	.globl gdt
gdt:
	.quad 0
	.quad 0x00af9b000000ffff	/* KERNEL_CODE */
	.quad 0x00cf93000000ffff	/* KERNEL_DATA */
	.quad 0x00cf9b000000ffff	/* KERNEL_CODE_32 */
	.quad 0x00cff3000000ffff	/* USER_DATA */
	.quad 0x00affb000000ffff	/* USER_CODE */
	.org gdt + GDT_BYTES
gdt_pointer:
	.word GDT_BYTES - 1
	.long gdt
