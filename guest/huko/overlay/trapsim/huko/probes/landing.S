/* SPDX-License-Identifier: GPL-2.0-only */
#include <linux/linkage.h>

/* Where the forged return goes. It notes that it ran, and goes on to the true address. */
SYM_CODE_START(huko_probe_landing)
	movb	$1, huko_probe_has_run(%rip)
	push	%rsi
	RET
SYM_CODE_END(huko_probe_landing)

/* Kernel code that nothing runs. */
	.balign	4
SYM_CODE_START(huko_probe_spare_code)
	.fill	4, 1, 0xcc
SYM_CODE_END(huko_probe_spare_code)
