/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SECPOD_TOOLS_INTERNAL_H
#define SECPOD_TOOLS_INTERNAL_H

#include <stdint.h>

#include "tools.h"

#define TOOL_PAGE_BYTES 4096UL

/* Fills @tools with the descriptor of each of the bundle's files. */
const char *link_tools(const struct tool_bundle *bundle, void *arena, size_t bytes,
		       struct tool_layout *layout, const struct secpod_tool **tools);

void heap_init(void *start, size_t bytes);

static inline uintptr_t aligned_up(uintptr_t value, uintptr_t alignment)
{
	return (value + alignment - 1) & -alignment;
}

#endif
