// SPDX-License-Identifier: GPL-2.0-only
/* An example: the machine must keep the name that it booted with. */
#include <linux/utsname.h>

#include "tool.h"

static char *boot_name;

static const char *start(void)
{
	size_t bytes = strlen(init_uts_ns.name.nodename) + 1;

	boot_name = malloc(bytes);
	if (!boot_name)
		return "no-room-for-hostname";
	memcpy(boot_name, init_uts_ns.name.nodename, bytes);
	return NULL;
}

static const char *on_period(void)
{
	return strcmp(boot_name, init_uts_ns.name.nodename) ? "hostname-unchanged" : NULL;
}

const struct secpod_tool secpod_tool = { .start = start, .on_period = on_period };
