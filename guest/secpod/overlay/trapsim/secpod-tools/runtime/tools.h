/* SPDX-License-Identifier: GPL-2.0-only */
/* How the secure space runs its tools. Each function returns NULL or the name of an alarm. */
#ifndef SECPOD_TOOLS_H
#define SECPOD_TOOLS_H

#include "bundle.h"
#include "tool.h"

/* In this order from the arena's start, on page boundaries. The heap follows the data. */
struct tool_layout {
	void *text_end, *rodata_end, *data_end;
};

/* @arena is zeroed, and low enough that 32 bits reach the kernel's data backwards from it. */
const char *tools_load(const struct tool_bundle *bundle, void *arena, size_t bytes,
		       struct tool_layout *layout);
/* Once the layout's rights are in force. */
const char *tools_start(void);

const char *tools_on_executable(unsigned long address, const void *page);
const char *tools_on_task_switch(void);
const char *tools_on_trap(const char *instruction, unsigned long address);

/* The secure space defines this. */
bool kernel_is_readable(unsigned long address);

#endif
