/* SPDX-License-Identifier: BSD-3-Clause */
/* The local APIC, the only source of physical interrupts. */
#include "bare.h"

enum apic_register {
	TASK_PRIORITY = 0x80,
	END_OF_INTERRUPT = 0xb0,
	SPURIOUS = 0xf0,
	REQUESTS = 0x200,
	COMMAND = 0x300,
	TIMER = 0x320,
	LINE_0 = 0x350,
	LINE_1 = 0x360,
	TIMER_COUNT = 0x380,
	TIMER_DIVISOR = 0x3e0,
};

#define ENABLED 0x100
#define MASKED 0x10000
#define TO_SELF 0x44000
#define DIVIDE_BY_1 0xb
#define MOST_POLLS 1000

static volatile uint32_t *apic(unsigned int offset)
{
	return (volatile uint32_t *)APIC + offset / 4;
}

void enable_apic(void)
{
	*apic(SPURIOUS) = ENABLED | 0xff;
	*apic(LINE_0) = MASKED;
	*apic(LINE_1) = MASKED;
	*apic(TASK_PRIORITY) = 0;
	*apic(TIMER_DIVISOR) = DIVIDE_BY_1;
}

bool is_pending(uint8_t vector)
{
	return *apic(REQUESTS + vector / 32 * 16) >> vector % 32 & 1;
}

void interrupt_self(uint8_t vector)
{
	*apic(COMMAND) = TO_SELF | vector;
	for (int polls = 0; polls < MOST_POLLS && !is_pending(vector); polls++)
		continue;
}

void start_timer(uint8_t vector, uint32_t nanoseconds)
{
	*apic(TIMER) = vector;
	*apic(TIMER_COUNT) = nanoseconds;
}

void end_interrupt(void)
{
	*apic(END_OF_INTERRUPT) = 0;
}
