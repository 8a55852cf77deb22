/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of a kernel calls of its secure space. */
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

/* The pool numbers its tables in 16 bits. */
#define SECPOD_MOST_MEGABYTES 256

/* What runs in the secure space: SecPod's services in a guest, or HyperMI's world in a host. */
struct secpod_design {
	const char *name;
	const char *image, *image_end;
	const char *when_full;			/* the mend for a full pool */
	const void *(*prepare_lock_down)(void); /* returns that service's operand */
	bool is_enforcing;
	bool keeps_invlpg; /* which is enough if no update ever waits */
};

/* While the command line is read. */
void secpod_reserve(const struct secpod_design *design, unsigned long bytes);
void secpod_launch(void);

unsigned long secpod_call(unsigned long service, unsigned long first, unsigned long second);
void secpod_commit(void);
bool secpod_age(void *entry);
void secpod_patch_text(void *address, const void *text, size_t bytes);
/* Whether the shadow tables, which alone are in effect, let the kernel execute @address. */
bool secpod_is_executable(unsigned long address);
/* The kernel's own root, for which CR3 holds a stand-in. */
phys_addr_t secpod_loaded_root(void);

#endif
