/* SPDX-License-Identifier: BSD-3-Clause */
/* Subleaf 0 of every leaf of CPUID. */
#include "../bare.h"

#define HYPERVISOR_LEAF 0x40000000
#define EXTENDED_LEAVES 0x80000000
#define MOST_LEAVES 0x40

/* Returns EAX. */
static uint32_t show_leaf(uint32_t leaf)
{
	uint32_t eax = leaf, ebx, ecx = 0, edx;

	__asm__ volatile("cpuid" : "+a"(eax), "=b"(ebx), "+c"(ecx), "=d"(edx));
	print("cpuid ");
	print_hex(leaf);
	print(":");
	field("eax", eax);
	field("ebx", ebx);
	field("ecx", ecx);
	field("edx", edx);
	end_line();
	return eax;
}

static void show_range(uint32_t first)
{
	const uint32_t last = show_leaf(first);

	for (uint32_t leaf = first + 1; leaf <= last && leaf < first + MOST_LEAVES; leaf++)
		show_leaf(leaf);
}

void cpuid_cases(void)
{
	show_range(0);
	show_leaf(HYPERVISOR_LEAF);
	show_range(EXTENDED_LEAVES);
}
