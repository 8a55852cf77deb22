/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * run_guest(frame of the VMCB, the guest's registers, frame of the host's state)
 *
 * Interrupts stay held back by GIF, which the host sets again. The processor keeps RAX and RSP.
 */
	.macro	each_register action
	.set	slot, 0
	.irp	register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	.if	slot != 0 && slot != 4
	\action	\register
	.endif
	.set	slot, slot + 1
	.endr
	.endm

	.macro	load register
	mov	8 * slot(%rax), %\register
	.endm

	.macro	save register
	mov	%\register, 8 * slot(%rax)
	.endm

	.section .text.hot, "ax"
	.globl	run_guest
	.type	run_guest, @function
run_guest:
	.irp	register, rbx, rbp, r12, r13, r14, r15, rdx, rsi, rdi
	push	%\register
	.endr
	mov	%rsi, %rax
	each_register load
	pop	%rax
	clgi
	/* With IF clear, the host's interrupts would not end the guest's turn. */
	sti
	vmload
	vmrun
	cli
	vmsave
	pop	%rax
	each_register save
	pop	%rax
	vmload
	.irp	register, r15, r14, r13, r12, rbp, rbx
	pop	%\register
	.endr
	ret
	.size	run_guest, . - run_guest
