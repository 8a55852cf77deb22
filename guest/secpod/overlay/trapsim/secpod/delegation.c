// SPDX-License-Identifier: GPL-2.0-only
/* Nothing turns the key on yet. */
#include <linux/export.h>
#include <asm/secpod.h>

DEFINE_STATIC_KEY_FALSE(secpod_delegation);
EXPORT_SYMBOL_GPL(secpod_delegation);

unsigned long __secpod_entry_exchanged(void *entry, unsigned long old)
{
	return old;
}
EXPORT_SYMBOL_GPL(__secpod_entry_exchanged);

void __secpod_entry_changed(void *entry)
{
}
EXPORT_SYMBOL_GPL(__secpod_entry_changed);
