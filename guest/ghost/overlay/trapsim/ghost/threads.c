// SPDX-License-Identifier: GPL-2.0-only
/* Threads, programs and signals, whose registers are the layer's to change. */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <asm/sighandling.h>

#include "ghost.h"

static int copy_space(struct ghost_space *parent, struct thread_struct *child)
{
	struct ghost_page *page;
	unsigned long number;

	child->ghost_space = ghost_new_space(sva_application_of(child->ghost_thread));
	if (!child->ghost_space)
		return -ENOMEM;
	guard(mutex)(&parent->lock);
	xa_for_each(&parent->pages, number,
		    page) if (!page->frame && ghost_swap_in(parent, number)) return -ENOMEM;
	return ghost_lend_frames(child->ghost_space, child->ghost_thread);
}

int ghost_copy_thread(struct task_struct *child, const struct kernel_clone_args *arguments)
{
	struct ghost_space *space = current->thread.ghost_space;
	struct thread_struct *own = &child->thread;
	int error;

	own->ghost_thread = 0;
	own->ghost_space = NULL;
	if (!sva_is_on || arguments->fn)
		return 0;
	own->ghost_thread = sva_new_thread(arguments->stack);
	if (!own->ghost_thread || !space)
		return own->ghost_thread ? 0 : -EAGAIN;
	if (sva_application_of(own->ghost_thread) == space->application) {
		refcount_inc(&space->threads);
		own->ghost_space = space;
		return 0;
	}
	error = copy_space(space, own);
	if (error)
		ghost_exit_thread(child);
	return error;
}

/* The layer must have let go of its frames. */
static void leave_space(struct thread_struct *thread)
{
	if (thread->ghost_space)
		ghost_put_space(thread->ghost_space);
	thread->ghost_space = NULL;
}

void ghost_start_thread(unsigned long ip, unsigned long sp)
{
	if (!sva_is_on)
		return;
	if (!current->thread.ghost_thread) {
		current->thread.ghost_thread = sva_new_thread(0);
		sva_switch_thread(current->thread.ghost_thread);
	}
	sva_reinitialise(ip, sp);
	leave_space(&current->thread);
}

void ghost_exit_thread(struct task_struct *task)
{
	if (task->thread.ghost_thread)
		sva_end_thread(task->thread.ghost_thread);
	task->thread.ghost_thread = 0;
	leave_space(&task->thread);
}

void ghost_switch_thread(struct task_struct *next)
{
	if (sva_is_on)
		sva_switch_thread(next->thread.ghost_thread);
}

/* Its stack is out of reach, so it gets what a frame would hold in registers. */
static bool push_ghosting_handler(const struct ksignal *signal)
{
	const kernel_siginfo_t *info = &signal->info;
	unsigned long cause = signal->sig | (u16)info->si_code << 8 | (long)info->si_status << 32;

	return sva_push_function((unsigned long)signal->ka.sa.sa_handler, 0, cause,
				 (u32)info->si_pid | (long)info->si_uid << 32,
				 sigmask_to_save()->sig[0]);
}

int ghost_send_signal(struct ksignal *signal, struct pt_regs *registers)
{
	int error;

	if (!sva_is_on)
		return x64_setup_rt_frame(signal, registers);
	sva_finish_call(registers->ip, registers->ax);
	if (current->thread.ghost_space)
		return push_ghosting_handler(signal) ? 0 : -EPERM;
	error = x64_setup_rt_frame(signal, registers);
	if (!error && !sva_push_function(registers->ip, registers->sp, registers->di, registers->si,
					 registers->dx))
		return -EFAULT;
	return error;
}

/* The layer has restored the registers already. */
bool ghost_signal_return(struct pt_regs *registers)
{
	sigset_t blocked = { { registers->di } };

	if (!current->thread.ghost_space)
		return false;
	set_current_blocked(&blocked);
	registers->orig_ax = -1;
	return true;
}
