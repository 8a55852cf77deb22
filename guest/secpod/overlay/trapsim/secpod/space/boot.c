// SPDX-License-Identifier: GPL-2.0-only
/* The two services of the trusted boot. Each works once. */
#include "space.h"
#include "tools.h"

struct secpod_boot boot;

static enum { BUILT, STARTED, LOCKED } stage;

static unsigned long report(const char *failure)
{
	size_t length = 0;

	if (!failure)
		return 0;
	for (; failure[length] && length < sizeof(shared->failure) - 1; length++)
		shared->failure[length] = failure[length];
	shared->failure[length] = 0;
	return 1;
}

unsigned long start(void)
{
	if (stage != BUILT)
		return !passes("stays-locked");
	stage = STARTED;
	boot = shared->boot;
	trapsim_monitor((void *)SECPOD_GATES, (void *)SECPOD_SHARED);
	trapsim_monitor(own(0), own(SECPOD_TOOLS_END));
	pool_start(policy_start(SECPOD_POOL));
	return report(shadow_kernel());
}

static const char *load_tools(const void *bundle)
{
	uint64_t arena = SECPOD_BASE + SECPOD_TOOLS;
	struct tool_layout layout;
	const char *failure =
		tools_load(bundle, own(SECPOD_TOOLS), SECPOD_TOOLS_END - SECPOD_TOOLS, &layout);

	if (failure)
		return failure;
	protect_own_pages(arena, (uint64_t)layout.text_end, 0);
	protect_own_pages((uint64_t)layout.text_end, (uint64_t)layout.rodata_end, NO_EXECUTE);
	return tools_start();
}

unsigned long lock_down(const void *tool_bundle)
{
	const char *failure;

	if (stage != STARTED)
		return !passes("stays-locked");
	stage = LOCKED;
	failure = load_tools(tool_bundle);
	if (!failure && boot.is_enforcing)
		failure = start_trapping();
	return report(failure);
}
