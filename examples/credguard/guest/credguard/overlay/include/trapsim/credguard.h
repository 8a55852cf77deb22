/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRAPSIM_CREDGUARD_H
#define TRAPSIM_CREDGUARD_H

#include <linux/jump_label.h>
#include <asm/syscall.h>

DECLARE_STATIC_KEY_FALSE(credguard_key);

long credguard_call(struct pt_regs *regs, syscall_fn_t call);

#endif
