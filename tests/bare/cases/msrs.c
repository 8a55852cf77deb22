/* SPDX-License-Identifier: BSD-3-Clause */
/* The intercept of MSRs, and its map. */
#include "../bare.h"

#define OUTSIDE 0x40000000
#define RANGE_BYTES 0x800

enum marks { READS = 1, WRITES = 2 };

static uint8_t *byte_of(uint32_t msr)
{
	const size_t range = msr >= 0xc0010000 ? 2 : msr >= 0xc0000000;

	return &msr_map[range * RANGE_BYTES + (msr & 0x1fff) / 4];
}

static void run_marked(struct code code, uint32_t msr, uint32_t marked, unsigned int marks)
{
	prepare(code);
	intercept(EXIT_MSR);
	registers.rcx = msr;
	*byte_of(marked) = marks << marked % 4 * 2;
	run_guest();
	*byte_of(marked) = 0;
}

static void in_range(const char *name, uint32_t msr)
{
	const struct code read = ONLY("rdmsr"), write = CODE("rdmsr", "wrmsr", "");

	run_marked(read, msr, msr, READS);
	report_as(name, ".read", INSTRUCTION | INFO_1);
	run_marked(write, msr, msr, WRITES);
	report_as(name, ".write", INSTRUCTION | INFO_1);
	run_marked(read, msr, msr, WRITES);
	report_as(name, ".read_unmarked", EXIT | VECTOR);
	run_marked(write, msr, msr ^ 1, READS | WRITES);
	report_as(name, ".neighbour_marked", EXIT | VECTOR);
}

void msr_cases(void)
{
	in_range("msr.low", MSR_SYSENTER_CS);
	in_range("msr.middle", MSR_LSTAR);
	in_range("msr.high", MSR_HOST_SAVE);

	run_marked(ONLY("rdmsr"), OUTSIDE, 0, 0);
	report("msr.outside.read", INSTRUCTION | INFO_1);
	run_marked(ONLY("wrmsr"), 0x2000, 0, 0);
	report("msr.outside.write", INSTRUCTION | INFO_1);

	prepare(CODE("", "wrmsr", "xor eax, eax; rdmsr"));
	vmcb.rax = 0x4321;
	registers.rcx = MSR_LSTAR;
	*byte_of(MSR_LSTAR) = 0xff;
	run_case("msr.off", EXIT | RAX);
	*byte_of(MSR_LSTAR) = 0;
}
