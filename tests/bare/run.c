/* SPDX-License-Identifier: BSD-3-Clause */
/* Setting up a case's state, and running it. */
#include "bare.h"

void switch_to_guest(struct vmcb *guest, struct vmcb *host, uint64_t flags);
uint64_t switch_to_native(uint64_t rip, uint64_t rsp, uint64_t rax);

struct vmcb vmcb, host_state;
struct registers registers;
struct event event;
uint8_t io_map[3 * PAGE] PAGE_ALIGNED, msr_map[2 * PAGE] PAGE_ALIGNED;
uint8_t case_stack[PAGE] PAGE_ALIGNED;
uint64_t origin, host_flags;
static page host_save_area PAGE_ALIGNED;

void load_state(const struct vmcb *from)
{
	__asm__ volatile("vmload" : : "a"(from) : "memory");
}

void save_state(struct vmcb *to)
{
	__asm__ volatile("vmsave" : : "a"(to) : "memory");
}

void enable_svm(void)
{
	write_msr(MSR_HOST_SAVE, address_of(host_save_area));
	save_state(&host_state);
}

void intercept(unsigned int exit_code)
{
	vmcb.intercepts[exit_code / 32] |= 1U << exit_code % 32;
}

static void clear_vmcb(void)
{
	void *at = &vmcb;
	size_t words = offsetof(struct vmcb, pat) / 8;

	__asm__ volatile("rep stosq" : "+D"(at), "+c"(words) : "a"(0UL) : "memory");
}

static void prepare_controls(void)
{
	intercept(EXIT_VMRUN);
	intercept(EXIT_VMMCALL);
	intercept(EXIT_SHUTDOWN);
	vmcb.io_map = address_of(io_map);
	vmcb.msr_map = address_of(msr_map);
	vmcb.asid = 1;
	vmcb.tlb_control = FLUSH_ALL;
	vmcb.interrupt_control = V_INTR_MASKING;
	/* So that a field which an exit must clear is seen to be cleared. */
	vmcb.exit_code = vmcb.exit_info_1 = vmcb.exit_info_2 = vmcb.next_rip = 0xbad;
	vmcb.fetched_count = 0xb;
}

static void prepare_kernel(void)
{
	vmcb.cs = (struct segment){ KERNEL_CODE, 0xa9b, UINT32_MAX, 0 };
	vmcb.ds = vmcb.es = vmcb.ss = (struct segment){ KERNEL_DATA, 0xc93, UINT32_MAX, 0 };
	vmcb.fs = vmcb.gs = vmcb.ds;
	vmcb.gdtr = (struct segment){ 0, 0, sizeof(gdt) - 1, address_of(gdt) };
	vmcb.idtr = (struct segment){ 0, 0, sizeof(idt) - 1, address_of(idt) };
	vmcb.tr = host_state.tr;
	vmcb.efer = EFER_USUAL | EFER_LMA;
	vmcb.cr0 = CR0_USUAL;
	vmcb.cr2 = 0xc2;
	vmcb.cr3 = address_of(&guest_space);
	vmcb.cr4 = CR4_USUAL;
	vmcb.dr6 = 0xffff0ff0;
	vmcb.dr7 = 0x400;
	vmcb.rflags = FLAGS_FIXED;
	vmcb.rsp = address_of(case_stack + PAGE);
	vmcb.pat = 0x0007040600070406;
}

void prepare(struct code code)
{
	clear_vmcb();
	prepare_controls();
	prepare_kernel();
	reset_spaces();
	vmcb.rip = code.start;
	origin = code.origin;
	host_flags = FLAGS_FIXED;
	registers = (struct registers){ 0 };
	event = (struct event){ .vector = NO_EVENT };
}

void prepare_nested(struct code code)
{
	prepare(code);
	vmcb.nested_control = NESTED_PAGING;
	vmcb.nested_cr3 = address_of(&nested_space);
}

void run_guest(void)
{
	switch_to_guest(&vmcb, &host_state, host_flags);
}

void run_native(void)
{
	load_state(&vmcb);
	load_control_registers(vmcb.cr0, vmcb.cr3, vmcb.cr4);
	vmcb.rax = switch_to_native(vmcb.rip, vmcb.rsp, vmcb.rax);
	__asm__ volatile("mov %%cr2, %0" : "=r"(vmcb.cr2));
	load_control_registers(CR0_USUAL, address_of(&host_space), CR4_USUAL);
	save_state(&vmcb);
	load_state(&host_state);
}

/* Where switch.S goes after an event in the hypervisor itself. */
_Noreturn void unexpected_event(void)
{
	begin_line("\nunexpected", "");
	field("vector", event.vector);
	field("error", event.error);
	field("rip", event.rip);
	end_line();
	finish(1);
}
