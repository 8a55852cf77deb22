/* SPDX-License-Identifier: BSD-3-Clause */
/* The fields that many cases print. */
#include "bare.h"

/* For a guest that a case did not expect in a handler, whose distance would depend on the link. */
#define IN_HANDLER 0xffff

static uint64_t relative(uint64_t rip)
{
	return event.vector == NO_EVENT ? rip - origin : IN_HANDLER;
}

static void show_exit(unsigned int shown)
{
	if (shown & EXIT)
		field("exit", (uint32_t)vmcb.exit_code);
	if (shown & RIP)
		field("rip", relative(vmcb.rip));
	if (shown & NEXT)
		field("next", vmcb.next_rip ? relative(vmcb.next_rip) : 0);
	if (shown & INFO_1)
		field("info1", vmcb.exit_info_1);
	if (shown & INFO_2)
		field("info2", vmcb.exit_info_2);
	if (shown & EXIT_EVENT) {
		/* Its upper half means something only if it has an error code. */
		const bool has_error = vmcb.exit_event & EVENT_HAS_ERROR;

		field("during", has_error ? vmcb.exit_event : (uint32_t)vmcb.exit_event);
	}
}

static void show_guest(unsigned int shown)
{
	if (shown & RAX)
		field("rax", vmcb.rax);
	if (shown & RBX)
		field("rbx", registers.rbx);
	if (shown & CR0)
		field("cr0", vmcb.cr0);
	if (shown & CR2)
		field("cr2", vmcb.cr2);
	if (shown & (VECTOR | FRAME))
		field("vector", event.vector);
	if (shown & FRAME) {
		field("error", event.error);
		field("at", event.vector == NO_EVENT ? 0 : event.rip - origin);
	}
	if (shown & VIRTUAL) {
		field("v_irq", !!(vmcb.interrupt_control & V_IRQ));
		field("v_tpr", vmcb.interrupt_control & V_TPR);
	}
}

void show(unsigned int shown)
{
	show_exit(shown);
	show_guest(shown);
}

void report_as(const char *name, const char *suffix, unsigned int shown)
{
	begin_line(name, suffix);
	show(shown);
	end_line();
}

void report(const char *name, unsigned int shown)
{
	report_as(name, "", shown);
}

void run_case(const char *name, unsigned int shown)
{
	run_guest();
	report(name, shown);
}

/* The second run resumes the first, so it also shows that the exit left the state untouched. */
void run_on_and_off(const char *name, unsigned int exit_code, unsigned int on, unsigned int off)
{
	intercept(exit_code);
	run_case(name, EXIT | RIP | on);
	vmcb.intercepts[exit_code / 32] &= ~(1U << exit_code % 32);
	vmcb.tlb_control = KEEP;
	run_guest();
	report_as(name, ".off", EXIT | off);
}
