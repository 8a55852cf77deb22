/* SPDX-License-Identifier: GPL-2.0-only */
#include <linux/linkage.h>

SYM_FUNC_START(forge_return)
	mov	(%rsp), %rsi
	mov	%rdi, (%rsp)
	RET
SYM_FUNC_END(forge_return)
