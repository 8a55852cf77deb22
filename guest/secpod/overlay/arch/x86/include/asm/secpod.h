/* SPDX-License-Identifier: GPL-2.0-only */
/* SecPod's hooks in the page-table writes that bypass the paravirt operations. */
#ifndef _ASM_X86_SECPOD_H
#define _ASM_X86_SECPOD_H

#include <linux/jump_label.h>

DECLARE_STATIC_KEY_FALSE(secpod_delegation);

/* Whether the processor runs on the secure space's shadows of this kernel's page tables. */
static __always_inline bool secpod_delegates(void)
{
	return static_branch_unlikely(&secpod_delegation);
}

unsigned long __secpod_entry_exchanged(void *entry, unsigned long old);
void __secpod_entry_changed(void *entry);

/* @entry held @old until now. Returns @old, with what the shadow knew of its use. */
static __always_inline unsigned long secpod_entry_exchanged(void *entry, unsigned long old)
{
	return secpod_delegates() ? __secpod_entry_exchanged(entry, old) : old;
}

static __always_inline void secpod_entry_changed(void *entry)
{
	if (secpod_delegates())
		__secpod_entry_changed(entry);
}

#endif
