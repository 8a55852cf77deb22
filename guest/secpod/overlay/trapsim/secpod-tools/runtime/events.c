// SPDX-License-Identifier: GPL-2.0-only
/* The loaded tools: what they are told, and what they may ask about the kernel. */
#include "internal.h"

#define KERNEL_HALF 0xffff800000000000UL

static const struct secpod_tool *tools[MOST_TOOLS];
static size_t count;
static const struct kernel_import *imports; /* kernel memory, so dropped when trusted boot ends */
static uint64_t period_cycles, period_start;
static uint64_t seed, draws;

/* Every tool hears of the event. The first alarm is the one raised. */
#define TELL_TOOLS(event, ...)                                                                     \
	({                                                                                         \
		const char *first = NULL;                                                          \
		for (size_t i = 0; i < count; i++) {                                               \
			const char *alarm = tools[i]->event ? tools[i]->event(__VA_ARGS__) : NULL; \
			first = first ?: alarm;                                                    \
		}                                                                                  \
		first;                                                                             \
	})

const char *tools_load(const struct tool_bundle *bundle, void *arena, size_t bytes,
		       struct tool_layout *layout)
{
	const char *error = link_tools(bundle, arena, bytes, layout, tools);

	if (error)
		return error;
	heap_init(layout->data_end, (char *)arena + bytes - (char *)layout->data_end);
	count = bundle->count;
	imports = bundle->imports;
	period_cycles = bundle->period_cycles;
	seed = bundle->seed;
	return NULL;
}

const char *tools_start(void)
{
	const char *alarm = TELL_TOOLS(start);

	imports = NULL;
	return alarm;
}

const char *tools_on_executable(unsigned long address, const void *page)
{
	return TELL_TOOLS(on_executable, address, page);
}

const char *tools_on_trap(const char *instruction, unsigned long address)
{
	return TELL_TOOLS(on_trap, instruction, address);
}

const char *tools_on_task_switch(void)
{
	const char *each_time, *periodic;
	uint64_t now;

	if (!count)
		return NULL;
	each_time = TELL_TOOLS(on_task_switch);
	now = __builtin_ia32_rdtsc();
	/* Unsigned, so that setting the clock back ends the period too. */
	if (now - period_start < period_cycles)
		return each_time;
	period_start = now;
	periodic = TELL_TOOLS(on_period);
	return each_time ?: periodic;
}

unsigned long random_below(unsigned long limit)
{
	const uint64_t input[] = { seed, draws++ };
	uint64_t digest[SHA256_BYTES / sizeof(uint64_t)];

	hash_sha256(input, sizeof(input), (unsigned char *)digest);
	return limit ? digest[0] % limit : 0;
}

static bool is_in_kernel(uintptr_t start, size_t bytes)
{
	uintptr_t end = start + bytes;

	if (start < KERNEL_HALF || end < start || end > -TOOL_PAGE_BYTES)
		return false;
	for (uintptr_t page = start & -TOOL_PAGE_BYTES; page < end; page += TOOL_PAGE_BYTES) {
		if (!kernel_is_readable(page))
			return false;
	}
	return true;
}

bool read_kernel(void *to, const void *from, size_t bytes)
{
	if (!is_in_kernel((uintptr_t)from, bytes)) {
		memset(to, 0, bytes);
		return false;
	}
	memcpy(to, from, bytes);
	return true;
}

size_t kernel_function_bytes(const void *function)
{
	for (const struct kernel_import *import = imports; import && import->name; import++) {
		if (import->address == (uintptr_t)function)
			return import->bytes;
	}
	return 0;
}
