// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fails the loading of a module whose code the secure space has not made executable. This is no
 * check: without it the kernel would call the code, and die of the fault.
 */
#include <linux/module.h>
#include <linux/notifier.h>
#include <trapsim/secure_space.h>

static bool can_run(const struct module *module)
{
	for_class_mod_mem_type(type, text) {
		const struct module_memory *code = &module->mem[type];

		for (unsigned int at = 0; at < code->size; at += PAGE_SIZE) {
			if (!space_is_executable((unsigned long)code->base + at))
				return false;
		}
	}
	return true;
}

static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	if (state != MODULE_STATE_COMING || !space_is_running() || can_run(module))
		return NOTIFY_DONE;
	pr_err("secure space: the code of %s may not run\n", module_name((struct module *)module));
	return notifier_from_errno(-EPERM);
}

static int __init watch_modules(void)
{
	static struct notifier_block first = { .notifier_call = on_module, .priority = INT_MAX };

	return register_module_notifier(&first);
}
late_initcall(watch_modules);
