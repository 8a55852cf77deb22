/* SPDX-License-Identifier: BSD-3-Clause */
#include <sys/syscall.h>
#include <trapsim/ghost_abi.h>

#define RED_ZONE 128
#define FUTEX_WAKE_PRIVATE 129

	.macro	function name
	.globl	\name
	.hidden	\name
	.type	\name, @function
\name:
	.endm

	.section .entries, "ax"
function start_entry
	call	start

/* RAX has the call's number, and RCX where it returns to. */
	.org	GHOST_LIBRARY_CALL - GHOST_LIBRARY_START
function call_entry
	lea	-RED_ZONE(%rsp), %rsp
	.irp	register, rcx, r9, r8, r10, rdx, rsi, rdi, rax, rbx, rbp, r12, r13, r14, r15
	push	%\register
	.endr
	mov	%rsp, %rbx
	mov	%rsp, %rdi
	and	$-16, %rsp
	call	dispatch
finish_call:
	mov	%rbx, %rsp
	.irp	register, r15, r14, r13, r12, rbp, rbx, r11, rdi, rsi, rdx, r10, r8, r9, rcx
	pop	%\register
	.endr
	lea	RED_ZONE(%rsp), %rsp
	jmp	*%rcx

	.text
function call_kernel
	mov	%rdi, %rax
	mov	0(%rsi), %rdi
	mov	16(%rsi), %rdx
	mov	24(%rsi), %r10
	mov	32(%rsi), %r8
	mov	40(%rsi), %r9
	mov	8(%rsi), %rsi
	syscall
	ret

	.macro	clear registers:vararg
	.irp	register, \registers
	xor	%\register, %\register
	.endr
	.endm

/* The new thread's stack starts with a copy of the call, from which it returns too. */
function start_thread
	mov	$SYS_clone, %eax
	clear	edx, r10d, r8d, r9d
	syscall
	test	%rax, %rax
	jz	1f
	ret
1:	mov	%rsp, %rbx
	mov	%rsp, %rdi
	and	$-16, %rsp
	call	begin_thread
	clear	eax
	jmp	finish_call

/* Once its number is cleared, another thread may free its stack. */
function end_thread
	mov	%rdx, %rbx
	movl	$0, (%rdi)
	lock incl (%rsi)
	mov	%rsi, %rdi
	mov	$FUTEX_WAKE_PRIVATE, %esi
	mov	$0x7fffffff, %edx
	clear	r10d, r8d, r9d
	mov	$SYS_futex, %eax
	syscall
	mov	%rbx, %rdi
	mov	$SYS_exit, %eax
	syscall

function enter_program
	mov	%rsi, %rsp
	clear	edx, ebp
	jmp	*%rdi

/* The one function that the kernel may have pushed. RDX has the signal mask to restore. */
function signal_entry
	push	%rdx
	mov	%rdx, %rbx
	call	run_handler
	add	$16, %rsp
	mov	%rbx, %rdi
	clear	esi, edx, r10d, r8d, r9d
	mov	$SYS_rt_sigreturn, %eax
	syscall
	ud2
