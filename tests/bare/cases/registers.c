/* SPDX-License-Identifier: BSD-3-Clause */
/* Intercepts of the control and debug registers, and the CR3 target-list. */
#include "../bare.h"

#define DECODED (NEXT | INFO_1)

static void control_reads(void)
{
	prepare(ONLY("mov rbx, cr0"));
	run_on_and_off("cr0.read", EXIT_READ_CR + 0, DECODED, RBX);

	prepare(CODE("", "mov r9, cr3", "sub rbx, r9"));
	registers.rbx = vmcb.cr3;
	run_on_and_off("cr3.read", EXIT_READ_CR + 3, DECODED, RBX);

	prepare(ONLY("mov rax, cr4"));
	run_on_and_off("cr4.read", EXIT_READ_CR + 4, DECODED, RAX);

	prepare(ONLY("mov rbx, cr8"));
	vmcb.interrupt_control |= 5;
	run_on_and_off("cr8.read", EXIT_READ_CR + 8, DECODED, RBX);

	prepare(ONLY("smsw bx"));
	run_on_and_off("smsw", EXIT_READ_CR + 0, DECODED, RBX);

	prepare(ONLY("mov rbx, cr4"));
	intercept(EXIT_READ_CR + 0);
	intercept(EXIT_READ_CR + 3);
	intercept(EXIT_WRITE_CR + 4);
	run_case("cr4.read.other_intercepts", EXIT | RBX);
}

static void control_writes(void)
{
	prepare(ONLY("mov cr0, rbx"));
	registers.rbx = CR0_USUAL | CR0_AM;
	run_on_and_off("cr0.write", EXIT_WRITE_CR + 0, DECODED | CR0, CR0);

	prepare(CODE("", "mov cr3, rsi", "mov rax, [rbx]"));
	other_guest_space.window[0] = address_of(frames[1]) | OPEN;
	registers.rsi = address_of(&other_guest_space);
	registers.rbx = WINDOW;
	run_on_and_off("cr3.write", EXIT_WRITE_CR + 3, DECODED, RAX);

	prepare(CODE("", "mov cr4, r11", "mov rax, cr4"));
	registers.r11 = CR4_USUAL | CR4_OSFXSR;
	run_on_and_off("cr4.write", EXIT_WRITE_CR + 4, DECODED, RAX);

	prepare(ONLY("mov cr8, rdx"));
	registers.rdx = 9;
	run_on_and_off("cr8.write", EXIT_WRITE_CR + 8, DECODED | VIRTUAL, VIRTUAL);

	prepare(ONLY("clts"));
	vmcb.cr0 |= CR0_TS;
	run_on_and_off("clts", EXIT_WRITE_CR + 0, DECODED | CR0, CR0);

	prepare(ONLY("lmsw bx"));
	registers.rbx = CR0_TS | CR0_MP;
	run_on_and_off("lmsw", EXIT_WRITE_CR + 0, DECODED | CR0, CR0);
}

static void prepare_selective(struct code code, uint64_t operand)
{
	prepare(code);
	intercept(EXIT_SELECTIVE_CR0);
	registers.rbx = operand;
}

static void selective_writes(void)
{
	const struct code move = ONLY("mov cr0, rbx"), lmsw = ONLY("lmsw bx");

	prepare_selective(move, CR0_USUAL | CR0_AM);
	run_case("selective.other_bit", INSTRUCTION | INFO_1 | CR0);

	prepare_selective(move, CR0_USUAL | CR0_TS | CR0_MP);
	run_case("selective.ts_and_mp", EXIT | CR0);

	prepare_selective(move, CR0_USUAL);
	run_case("selective.no_change", EXIT | CR0);

	prepare_selective(move, CR0_USUAL | CR0_AM);
	intercept(EXIT_WRITE_CR + 0);
	run_case("selective.with_plain_intercept", EXIT);

	prepare_selective(lmsw, CR0_PE | CR0_TS);
	run_case("selective.lmsw_ts", EXIT | CR0);

	prepare_selective(lmsw, CR0_PE | CR0_EM);
	run_case("selective.lmsw_em", INSTRUCTION | CR0);

	prepare_selective(ONLY("clts"), 0);
	vmcb.cr0 |= CR0_TS;
	run_case("selective.clts", EXIT | CR0);
}

static void debug_registers(void)
{
	prepare(ONLY("mov dr0, rbx"));
	registers.rbx = 0x123456789a;
	run_on_and_off("dr0.write", EXIT_WRITE_DR + 0, DECODED, 0);

	/* Neither an entry nor an exit switches DR0. */
	prepare(ONLY("mov rax, dr0"));
	run_on_and_off("dr0.read", EXIT_READ_DR + 0, DECODED, RAX);

	prepare(ONLY("mov rbx, dr6"));
	vmcb.dr6 |= 1;
	run_on_and_off("dr6.read", EXIT_READ_DR + 6, DECODED, RBX);

	prepare(CODE("", "mov dr7, r11", "mov rax, dr7"));
	registers.r11 = 0x10400;
	run_on_and_off("dr7.write", EXIT_WRITE_DR + 7, DECODED, RAX);

	prepare(ONLY("mov rbx, dr7"));
	vmcb.dr7 = 0x30400;
	run_on_and_off("dr7.read", EXIT_READ_DR + 7, DECODED, RBX);
}

/* The guest moves to another space, which is target number @place, and reads through it. */
static void cr3_target(const char *name, unsigned int count, unsigned int place, uint64_t flags)
{
	prepare(CODE("mov rax, [rbx]", "mov cr3, rsi", "mov rax, [rbx]"));
	guest_space.window[0] = address_of(frames[0]) | OPEN;
	other_guest_space.window[0] = address_of(frames[1]) | OPEN;
	registers.rbx = WINDOW;
	registers.rsi = address_of(&other_guest_space) | flags;
	intercept(EXIT_WRITE_CR + 3);
	vmcb.cr3_target_count = count;
	for (unsigned int i = 0; i < count; i++)
		vmcb.cr3_targets[i] = address_of(&guest_space);
	vmcb.cr3_targets[place] = address_of(&other_guest_space);
	run_case(name, EXIT | RAX);
}

void register_cases(void)
{
	control_reads();
	control_writes();
	selective_writes();
	debug_registers();
	cr3_target("cr3_target.first", 1, 0, 0);
	cr3_target("cr3_target.last", 4, 3, 0);
	cr3_target("cr3_target.past_the_count", 3, 3, 0);
	cr3_target("cr3_target.other_low_bits", 1, 0, 0x8);
	cr3_target("cr3_target.count_0", 0, 0, 0);
}
