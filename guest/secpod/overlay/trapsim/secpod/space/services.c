// SPDX-License-Identifier: GPL-2.0-only
/* Where the entry gate leads. */
#include "space.h"
#include "tools.h"

static COLD void raise_alarm(const char *alarm)
{
	trapsim_alarm(alarm);
}

bool passes(const char *alarm)
{
	if (alarm)
		raise_alarm(alarm);
	return !alarm;
}

static enum counter counter_of_batch(unsigned int updates)
{
	if (updates == 1)
		return BATCHES_OF_1;
	if (updates < 8)
		return BATCHES_OF_2_TO_7;
	return updates < 64 ? BATCHES_OF_8_TO_63 : BATCHES_OF_64_UP;
}

/* Returns the accessed bit of the entry that the last update replaced. */
static uint64_t commit_batch(void)
{
	unsigned int updates = shared->pending;
	uint64_t replaced = 0;

	if (!updates)
		return 0;
	shared->pending = 0;
	if (!passes(updates > SECPOD_BATCH_UPDATES ? "well-formed-request" : NULL))
		return 0;
	for (unsigned int i = 0; i < updates; i++)
		replaced = shadow_update(shared->batch[i]);
	count(UPDATES, updates);
	count(counter_of_batch(updates), 1);
	return replaced & ACCESSED;
}

static COLD unsigned long serve_rare(unsigned long service, unsigned long first,
				     unsigned long second)
{
	switch (service) {
	case SECPOD_AGE:
		return shadow_age(first);
	case SECPOD_PATCH_TEXT:
		return !passes(patch_text(first, second));
	case SECPOD_IS_EXECUTABLE:
		return is_executable(kernel_page(first));
	case SECPOD_READ_FLAGS:
		return __builtin_ia32_readeflags_u64();
	case SECPOD_UP_CALL:
		handle_up_call();
		return 0;
	case SECPOD_STOP:
		/* With no IDT here, this is a triple fault. */
		__builtin_trap();
	case SECPOD_START:
		return start();
	case SECPOD_LOCK_DOWN:
		return lock_down((const void *)first);
	default:
		return !passes("well-formed-request");
	}
}

/* @flags is RFLAGS just before the gate's second CLI. */
HOT __attribute__((used, externally_visible)) unsigned long
serve(unsigned long service, unsigned long first, unsigned long second, unsigned long flags)
{
	uint64_t accessed;

	count(CROSSINGS, 1);
	if ((flags & INTERRUPTS_ON) && boot.is_enforcing)
		passes("gate-interrupts-off");
	accessed = commit_batch();
	if (service == SECPOD_COMMIT)
		return accessed;
	if (service == SECPOD_FLUSH) {
		count(FLUSHES, 1);
		return 0;
	}
	if (service == SECPOD_SWITCH) {
		count(SWITCHES, 1);
		shadow_switch(first);
		if (boot.is_enforcing)
			passes(tools_on_task_switch());
		return 0;
	}
	return serve_rare(service, first, second);
}
