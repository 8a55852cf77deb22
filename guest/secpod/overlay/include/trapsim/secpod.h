/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of the guest's kernel calls of SecPod. */
#ifndef TRAPSIM_SECPOD_H
#define TRAPSIM_SECPOD_H

#include <linux/types.h>
#include <asm/secpod.h>
#include <trapsim/secpod_abi.h>

/* The physical address of the secure space, or 0 until it has started. */
extern phys_addr_t secpod_secure_space;

static __always_inline bool secpod_is_running(void)
{
	return secpod_delegates() && secpod_secure_space;
}

void secpod_launch(void);

unsigned long secpod_call(enum secpod_service service, unsigned long first, unsigned long second);
void secpod_commit(void);
bool secpod_age(void *entry);
void secpod_patch_text(void *address, const void *text, size_t bytes);
/* Whether the shadow tables, which alone are in effect, let the kernel execute @address. */
bool secpod_is_executable(unsigned long address);
/* The kernel's own root, for which CR3 holds a stand-in. */
phys_addr_t secpod_loaded_root(void);

#endif
