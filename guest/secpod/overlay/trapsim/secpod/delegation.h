/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SECPOD_DELEGATION_H
#define SECPOD_DELEGATION_H

#include <trapsim/secpod.h>

#define shared_page ((struct secpod_shared *)SECPOD_SHARED)

extern const struct secpod_design *secpod_design;

/* Must come before the paravirt calls are patched into direct ones. */
void secpod_install_operations(void);

#endif
