// SPDX-License-Identifier: GPL-2.0-only
/* Stands for a stray store in the kernel. The file exists only with trapsim_probes. */
#include <linux/cred.h>
#include <linux/init.h>
#include <linux/proc_fs.h>
#include <linux/string.h>

#include <trapsim/marker.h>

static ssize_t overwrite_user(struct file *file, const char __user *text, size_t bytes, loff_t *at)
{
	/* Anywhere but in the simulator this is undefined, and the caller dies here. */
	trapsim_warm();
	((struct cred *)current_cred())->euid = KUIDT_INIT(1234);
	return bytes;
}

static const struct proc_ops operations = { .proc_write = overwrite_user };

static int __init offer_probe(void)
{
	if (strstr(saved_command_line, "trapsim_probes"))
		proc_create("credguard_probe", 0600, NULL, &operations);
	return 0;
}
late_initcall(offer_probe);
