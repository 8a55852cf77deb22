/* SPDX-License-Identifier: BSD-3-Clause */
/* Into a case's code and back, as a guest or natively, and the handler of every vector. */
#include "x86.h"

/* In the order of struct registers. */
.macro each_register action
	offset = 0
	.irp name, rbx, rcx, rdx, rsi, rdi, r11
	\action %\name
	offset = offset + 8
	.endr
.endm

.macro load name
	mov registers + offset, \name
.endm

.macro store name
	mov \name, registers + offset
.endm

	.text
/* void switch_to_guest(struct vmcb *guest, struct vmcb *host, uint64_t host_flags) */
	.globl switch_to_guest
switch_to_guest:
	push %rbx
	push %rsi
	movq $stop_guest, after_event
	clgi
	push %rdx
	popf
	mov %rdi, %rax
	each_register load
	vmload
	vmrun
	vmsave
	each_register store
	pop %rax
	vmload
	cli
	stgi
	movq $unexpected_event, after_event
	pop %rbx
	ret

stop_guest:
	vmmcall

/* uint64_t switch_to_native(uint64_t rip, uint64_t rsp, uint64_t rax): until the first event. */
	.globl switch_to_native
switch_to_native:
	push %rbx
	mov %rsp, host_rsp
	movq $1f, after_event
	mov %rdi, %r8
	mov %rsi, %rsp
	mov %rdx, %rax
	each_register load
	jmp *%r8
1:	each_register store
	mov $KERNEL_DATA, %ecx
	mov %ecx, %ss
	mov host_rsp, %rsp
	cld
	movq $unexpected_event, after_event
	pop %rbx
	ret

	.balign STUB_BYTES
	.globl stubs
stubs:
	vector = 0
	.rept VECTORS
	.if vector != 8 && (vector < 10 || vector > 14) && vector != 17
	push $0
	.endif
	push $vector
	jmp record_event
	.balign STUB_BYTES
	vector = vector + 1
	.endr

/* Fills struct event, and changes no register but RSP. */
record_event:
	.irp word, 0, 1, 2, 3, 4, 5, 6
	popq event + 8 * \word
	.endr
	mov %rsp, event + 8 * 7
	jmp *after_event

	.data
	.balign 8
after_event:
	.quad unexpected_event
host_rsp:
	.quad 0
