// SPDX-License-Identifier: GPL-2.0-only
/* Page tables. Until one is linked it is ordinary memory, which the kernel writes by itself. */
#include <linux/export.h>
#include <linux/mm.h>

#include "ghost.h"

unsigned long ghost_exchange_entry(void *entry, unsigned long value)
{
	unsigned long address = (unsigned long)entry;

	/* Splitting a huge page builds an entry on the stack. */
	if (sva_is_on && (address < VMALLOC_START || address >= __START_KERNEL_map)) {
		struct sva_exchange done = sva_exchange_entry(__pa(entry), value);

		if (done.is_table)
			return done.old;
	}
	swap(*(unsigned long *)entry, value);
	return value;
}
EXPORT_SYMBOL_GPL(ghost_exchange_entry);

bool ghost_add_root(void *root)
{
	return !sva_is_on || sva_add_root(__pa(root));
}

void ghost_drop_root(void *root)
{
	if (sva_is_on)
		sva_drop_root(__pa(root));
}
