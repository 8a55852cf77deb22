// SPDX-License-Identifier: GPL-2.0-only
/* /proc/trapsim_probe: write a probe's name to run it, then read its report. */
#include <linux/init.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>
#include <asm/tlbflush.h>
#include <trapsim/marker.h>

#include "probe.h"

static const struct probe probes[] = {
#ifdef CONFIG_X86
#include "x86/probes.def"
#else
	{ "write-page-table", probe_write_page_table },
	{ "alias-page-table", probe_alias_page_table },
	{ "map-secure-space", probe_map_secure_space },
	{ "writable-executable-page", probe_writable_and_executable },
	{ "writable-text", probe_writable_text },
	{ "patch-text", probe_patch_text },
	{ "forged-root", probe_forged_root },
	{ "mmu-off", probe_mmu_off },
	{ "cred-to-root", probe_cred_to_root },
	{ "redirect-dentry", probe_redirect_dentry },
	{ "cached-alias", probe_cached_alias },
	{ "relocate-object", probe_relocate_object },
	{ "write-bitmap", probe_write_bitmap },
	{ "write-monitor-registers", probe_write_monitor_registers },
	{ "dma-secure-space", probe_dma_secure_space },
	{ "dma-cred", probe_dma_cred },
	{ "watched-writes", probe_watched_writes },
	{ "watched-writes-masked", probe_watched_writes_masked },
#endif
	{ "remap", probe_remap, true },
	{ "remap-without-invalidation", probe_remap_without_invalidation, true },
};

static bool enabled __initdata;
static char report[256];

static int note_entry(pte_t *entry, unsigned long address, void *found)
{
	*(pte_t **)found = entry;
	return 0;
}

/* Makes the tables that are missing. Not for an address that a block maps. */
pte_t *probe_kernel_entry(const void *address)
{
	pte_t *entry = NULL;

	apply_to_page_range(&init_mm, (u64)address & PAGE_MASK, PAGE_SIZE, note_entry, &entry);
	return entry;
}

static int run_probe(const struct probe *probe)
{
	struct vm_struct *area = get_vm_area(PAGE_SIZE, VM_MAP);
	struct probe_context context = { .page = (u64 *)get_zeroed_page(GFP_KERNEL) };
	char evidence[200];
	int result = -ENOMEM;

	seq_buf_init(&context.evidence, evidence, sizeof(evidence));
	if (area && context.page)
		context.window_entry = probe_kernel_entry(area->addr);
	if (context.window_entry) {
		context.window = area->addr;
		context.page[0] = PROBE_PATTERN;
		result = probe->run(&context);
	}
	snprintf(report, sizeof(report), "%s: %s\n", result > 0 ? "took effect" : "no effect",
		 seq_buf_str(&context.evidence));

	if (probe->keeps_window)
		return result;
	if (area)
		free_vm_area(area);
	flush_tlb_all();
	free_page((unsigned long)context.page);
	return result;
}

static ssize_t probe_write(struct file *file, const char __user *text, size_t bytes, loff_t *at)
{
	char name[TRAPSIM_PAYLOAD_BYTES] = "";

	if (bytes >= sizeof(name) || copy_from_user(name, text, bytes))
		return -EINVAL;

	/* Anywhere but in the simulator this is undefined, and the caller dies here. */
	trapsim_warm();

	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		if (sysfs_streq(name, probes[i].name)) {
			int result = run_probe(&probes[i]);

			if (result < 0)
				pr_err("The probe could not be tried: error %d\n", -result);
			return result < 0 ? result : bytes;
		}
	}
	return -ENOENT;
}

static ssize_t probe_read(struct file *file, char __user *text, size_t bytes, loff_t *at)
{
	return simple_read_from_buffer(text, bytes, at, report, strlen(report));
}

static const struct proc_ops probe_operations = {
	.proc_read = probe_read,
	.proc_write = probe_write,
};

static int __init enable_probes(char *unused)
{
	enabled = true;
	return 1;
}
__setup("trapsim_probes", enable_probes);

static int __init offer_probes(void)
{
	if (enabled)
		proc_create("trapsim_probe", 0600, NULL, &probe_operations);
	return 0;
}
late_initcall(offer_probes);
