/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel hands to the tool loader, while the kernel is still trusted. */
#ifndef SECPOD_BUNDLE_H
#define SECPOD_BUNDLE_H

#define MOST_TOOLS 8

struct tool_file {
	const char *name;
	const void *elf;
	unsigned long bytes;
};

struct kernel_import {
	const char *name;
	unsigned long address;
	unsigned long bytes; /* of a function */
};

struct tool_bundle {
	struct tool_file files[MOST_TOOLS];
	unsigned long count;
	const struct kernel_import *imports; /* up to one with no name */
	unsigned long period_cycles;
	unsigned long seed;
};

#endif
