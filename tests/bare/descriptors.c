/* SPDX-License-Identifier: BSD-3-Clause */
/* The TSS, the LDT and the IDT, which the host and its 64-bit guests share. */
#include "bare.h"

#define LDT_TYPE 0x82
#define TSS_TYPE 0x89
#define KERNEL_GATE 0x8e
#define USER_GATE 0xee

struct task_state {
	uint32_t unused_1;
	uint64_t rsp[3], unused_2, interrupt_stacks[7], unused_3;
	uint16_t unused_4, io_map;
} __attribute__((packed));

extern const uint8_t stubs[VECTORS][STUB_BYTES];

uint8_t kernel_stack[PAGE] PAGE_ALIGNED, interrupt_stack[PAGE] PAGE_ALIGNED;
uint64_t idt[2 * VECTORS] PAGE_ALIGNED;
static struct task_state task __attribute__((aligned(128)));
static uint64_t ldt[2];

static void describe(unsigned int selector, uint64_t type, uint64_t base, uint64_t bytes)
{
	gdt[selector / 8] = (bytes - 1) | (base & 0xffffff) << 16 | type << 40 | base >> 24 << 56;
}

static uint64_t gate(unsigned int vector)
{
	const uint64_t handler = address_of(stubs[vector]);
	const uint64_t type = vector == USER_VECTOR ? USER_GATE : KERNEL_GATE;
	const uint64_t stack = vector == INTERRUPT_STACK_VECTOR;

	return (handler & 0xffff) | KERNEL_CODE << 16 | stack << 32 | type << 40 |
	       handler >> 16 << 48;
}

void load_descriptors(void)
{
	const struct table_pointer pointer = { sizeof(idt) - 1, address_of(idt) };

	task.rsp[0] = address_of(kernel_stack + PAGE);
	task.interrupt_stacks[0] = address_of(interrupt_stack + PAGE);
	task.io_map = sizeof(task);
	describe(TASK, TSS_TYPE, address_of(&task), sizeof(task));
	describe(SPARE_TASK, TSS_TYPE, address_of(&task), sizeof(task));
	describe(LOCAL_TABLE, LDT_TYPE, address_of(ldt), sizeof(ldt));
	for (size_t vector = 0; vector < VECTORS; vector++)
		idt[2 * vector] = gate(vector);
	__asm__ volatile("lidt %0; ltr %w1; lldt %w2"
			 :
			 : "m"(pointer), "r"(TASK), "r"(0)
			 : "memory");
}
