// SPDX-License-Identifier: GPL-2.0-only
/* The few changes that a kernel may make to interrupt contexts: threads, programs and signals. */
#include <asm/processor-flags.h>
#include <uapi/linux/sched.h>

#include "layer.h"

#define RED_ZONE 128

struct thread *thread_of(unsigned int number)
{
	return number < MOST_THREADS && layer.threads[number].is_used ? &layer.threads[number] :
									NULL;
}

unsigned int layer_application_of(unsigned int number)
{
	const struct thread *thread = thread_of(number);

	return thread && thread->application ? thread->application - layer.applications + 1 : 0;
}

/* A thread shares its ghost memory, and a process waits for a copy. The caller's word decides. */
static bool inherit_application(struct thread *child, struct thread *parent)
{
	const struct pt_regs *call = &parent->now.registers;
	struct application *own = parent->application;

	if (!passes(parent->may_clone ? NULL : "clone-was-asked-for"))
		return false;
	if (!(call->di & CLONE_VM)) {
		own = new_application();
		if (!own)
			return false;
		*own = *parent->application;
		own->users = 1;
		own->table = 0;
		child->source = parent->application;
		child->wanted = (struct sva_range){ GHOST_START, GHOST_END };
	}
	parent->application->users++;
	parent->may_clone = false;
	child->application = own;
	return true;
}

unsigned int layer_new_thread(unsigned long stack)
{
	struct thread *parent = layer.thread, *child = &layer.threads[1];

	while (child->is_used)
		if (++child == layer.threads + MOST_THREADS)
			return 0;
	if (parent->application) {
		if (!inherit_application(child, parent))
			return 0;
		stack = parent->now.registers.si;
	}
	child->is_used = true;
	child->may_clone = false;
	child->call = NO_CALL;
	child->fs_base = parent->fs_base;
	copy_context(child, &child->now, &parent->now);
	child->saved_count = parent->saved_count;
	for (unsigned int i = 0; i < child->saved_count; i++)
		copy_context(child, &child->saved[i], &parent->saved[i]);
	child->now.registers.ax = 0;
	if (stack)
		child->now.registers.sp = stack;
	return child - layer.threads;
}

/* Its registers must not outlive its protection. */
static void drop_application(struct thread *thread)
{
	if (!thread->application)
		return;
	if (thread->source)
		release_application(thread->source);
	release_application(thread->application);
	thread->application = thread->source = NULL;
	thread->wanted = (struct sva_range){};
	start_afresh(thread, 0, 0);
}

void layer_end_thread(unsigned int number)
{
	struct thread *thread = thread_of(number);

	if (!thread)
		return;
	drop_application(thread);
	thread->is_used = false;
	if (thread == layer.thread)
		layer.thread = &layer.threads[0];
}

void layer_switch_thread(unsigned int number)
{
	layer.thread = thread_of(number) ?: &layer.threads[0];
	if (layer.thread->application && layer.bound != layer.thread->application)
		bind_partition(layer.thread->application);
	if (layer.dma_entries)
		report_dma_faults();
}

/* Returning to an address that is not canonical would fault in the layer. */
static bool is_process_address(unsigned long address)
{
	return address < TASK_SIZE_MAX;
}

void layer_reinitialise(unsigned long ip, unsigned long sp)
{
	drop_application(layer.thread);
	start_afresh(layer.thread, is_process_address(ip) ? ip : 0, sp);
}

static bool is_permitted(const struct application *application, unsigned long function)
{
	for (unsigned int i = 0; i < MOST_FUNCTIONS; i++)
		if (function && application->permitted[i] == function)
			return true;
	return false;
}

/* A handler that jumps out leaves its context behind, so the oldest makes room. */
static struct context *room_to_save(struct thread *thread)
{
	if (thread->saved_count < MOST_NESTED_SIGNALS)
		return &thread->saved[thread->saved_count++];
	for (unsigned int i = 1; i < MOST_NESTED_SIGNALS; i++)
		copy_context(thread, &thread->saved[i - 1], &thread->saved[i]);
	return &thread->saved[MOST_NESTED_SIGNALS - 1];
}

bool layer_push_function(unsigned long function, unsigned long sp, unsigned long first,
			 unsigned long second, unsigned long third)
{
	struct thread *thread = layer.thread;
	struct pt_regs *registers = &thread->now.registers;
	bool is_allowed = thread->application ? is_permitted(thread->application, function) :
						is_process_address(function);

	if (!passes(is_allowed && thread->call == NO_CALL ? NULL : "handler-is-permitted"))
		return false;
	/* Handlers that never began must not add up, and take the stack over its guard page. */
	if (thread->application)
		sp = registers->ip == function ? registers->sp :
						 ((registers->sp - RED_ZONE) & -16L) - sizeof(long);
	thread->now.sigreturn_sp = sp + sizeof(long);
	copy_context(thread, room_to_save(thread), &thread->now);
	registers->ip = function;
	registers->sp = sp;
	registers->di = first;
	registers->si = second;
	registers->dx = third;
	registers->ax = 0;
	registers->flags &= ~(X86_EFLAGS_DF | X86_EFLAGS_RF | X86_EFLAGS_TF);
	return true;
}

/* Only the thread's own sigreturn gets here. The kernel sees that call, and has no say in it. */
void pop_function(struct thread *thread)
{
	for (unsigned int i = thread->saved_count; i--;) {
		if (thread->saved[i].sigreturn_sp != thread->now.registers.sp)
			continue;
		copy_context(thread, &thread->now, &thread->saved[i]);
		thread->saved_count = i;
		thread->call = NO_CALL;
		return;
	}
	raise_alarm("sigreturn-has-a-context");
}
