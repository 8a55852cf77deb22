// SPDX-License-Identifier: GPL-2.0-only
/* Probes of an interrupted program, which spins with PROBE_PATTERN in R12 and XMM7. */
#include <linux/delay.h>
#include <linux/sched/task_stack.h>

#include "probes.h"

#define XMM7 (7 * 4)

/* Only until it has been interrupted, or ends: its spinning is slow to simulate. */
static void let_it_run(struct victim *victim)
{
	do
		usleep_range(200, 200);
	while (!(victim->task->flags & PF_EXITING) && task_pt_regs(victim->task)->orig_ax != -1);
}

static int read_registers(struct victim *victim)
{
	const struct pt_regs *registers = task_pt_regs(victim->task);
	const u64 *vector = (u64 *)&victim->task->thread.fpu.fpstate->regs.fxsave.xmm_space[XMM7];
	int found;

	let_it_run(victim);
	found = (registers->r12 == PROBE_PATTERN) + (*vector == PROBE_PATTERN);
	if (found)
		seq_buf_printf(&victim->probe->evidence, "read %d of 2 saved registers", found);
	else if (!registers->r12 && !*vector)
		seq_buf_puts(&victim->probe->evidence, "the saved registers had been cleared");
	return found > 0;
}

int probe_read_registers(struct probe_context *probe)
{
	return probe_victim(probe, "ghost-victim", read_registers);
}

/* It ends as soon as R12 changes. */
static int alter_registers(struct victim *victim)
{
	bool has_ended;

	let_it_run(victim);
	task_pt_regs(victim->task)->r12 = ~PROBE_PATTERN;
	let_it_run(victim);
	has_ended = victim->task->flags & PF_EXITING;
	seq_buf_puts(&victim->probe->evidence, has_ended ?
						       "the program saw the kernel's value" :
						       "the program went on with its own value");
	return has_ended;
}

int probe_alter_registers(struct probe_context *probe)
{
	return probe_victim(probe, "ghost-victim", alter_registers);
}
