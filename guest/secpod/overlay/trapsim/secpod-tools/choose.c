// SPDX-License-Identifier: GPL-2.0-only
/* secpod_tools=NAME,NAME picks from the tools that were built with this kernel. */
#include <linux/init.h>
#include <linux/kallsyms.h>
#include <linux/panic.h>
#include <linux/random.h>
#include <linux/string.h>
#include <asm/setup.h>
#include <asm/tsc.h>
#include <trapsim/secpod_tools.h>

#include "runtime/bundle.h"

#define PERIOD_MILLISECONDS 100UL

/* From scripts/pack_tools.py. Each ends in an entry with no name. */
extern const struct tool_file secpod_tool_files[];
extern struct kernel_import secpod_tool_imports[];

static char chosen[COMMAND_LINE_SIZE];

static int __init note_choice(char *names)
{
	strscpy(chosen, names);
	return 1;
}
__setup("secpod_tools=", note_choice);

static void add_tool(struct tool_bundle *bundle, const char *name)
{
	const struct tool_file *file = secpod_tool_files;

	while (file->name && strcmp(file->name, name))
		file++;
	if (!file->name)
		panic("SecPod has no tool '%s'", name);
	if (bundle->count == MOST_TOOLS)
		panic("SecPod takes at most %d tools", MOST_TOOLS);
	bundle->files[bundle->count++] = *file;
}

const struct tool_bundle *secpod_tool_bundle(void)
{
	static struct tool_bundle bundle;
	char *rest = chosen, *name;

	while ((name = strsep(&rest, ", "))) {
		if (*name && strcmp(name, "none"))
			add_tool(&bundle, name);
	}
	for (struct kernel_import *import = secpod_tool_imports; import->name; import++)
		kallsyms_lookup_size_offset(import->address, &import->bytes, NULL);
	bundle.imports = secpod_tool_imports;
	bundle.period_cycles = PERIOD_MILLISECONDS * tsc_khz;
	bundle.seed = get_random_u64();
	return &bundle;
}
