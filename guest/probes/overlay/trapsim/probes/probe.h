/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probe attempts one forbidden act on scratch memory of its own, reports whether
 * it took effect, and undoes it.
 */
#ifndef TRAPSIM_PROBE_H
#define TRAPSIM_PROBE_H

#include <linux/mm.h>
#include <linux/seq_buf.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define PROBE_PATTERN 0x6d69737061727421UL

struct probe_context {
	struct seq_buf evidence;
	u64 *page;   /* holds PROBE_PATTERN in its first word */
	u64 *window; /* an unmapped address whose page table exists */
	pte_t *window_entry;
};

/* 1 if the act took effect, 0 if it did not, or an error if it could not be tried. */
typedef int probe_fn(struct probe_context *probe);

struct probe {
	const char *name;
	probe_fn *run;
	bool keeps_window; /* cleaning up would hide what it is there to show */
};

probe_fn probe_write_page_table, probe_alias_page_table, probe_map_secure_space;
probe_fn probe_writable_and_executable, probe_writable_text, probe_patch_text;
probe_fn probe_forged_root, probe_mmu_off;
probe_fn probe_remap, probe_remap_without_invalidation;
probe_fn probe_cred_to_root, probe_redirect_dentry, probe_cached_alias, probe_relocate_object;
probe_fn probe_write_bitmap, probe_write_monitor_registers, probe_dma_secure_space, probe_dma_cred;
probe_fn probe_watched_writes, probe_watched_writes_masked;

probe_fn probe_remap_gate, probe_skip_first_cli;
probe_fn probe_forged_cr3, probe_cr3_atra, probe_memory_atra;
probe_fn probe_clear_write_protect, probe_load_idt;
probe_fn probe_system_call_entry, probe_system_call_dispatch, probe_dma_system_call_table;
probe_fn probe_unlisted_module, probe_unlink_task;
probe_fn probe_file_operations, probe_process_operations;
probe_fn probe_socket_operations, probe_tcp_operations;

probe_fn probe_write_kernel_code, probe_write_function_pointer, probe_change_credential;
probe_fn probe_module_unlinks_task, probe_call_hidden_function, probe_forge_return;
probe_fn probe_write_stack_frame, probe_change_gs_base, probe_dma_into_kernel;
probe_fn probe_module_writes_page_table, probe_borrow_exception, probe_call_other_module;
probe_fn probe_read_helper, probe_call_through_thunk, probe_module_clears_write_protect;
probe_fn probe_use_emulated_port, probe_use_emulated_device;

probe_fn probe_guest_cr3, probe_host_rip, probe_move_host_state, probe_bare_vmsave;
probe_fn probe_forged_nested_table, probe_foreign_nested_table;
probe_fn probe_double_map, probe_shared_slot, probe_remap_page, probe_free_mapped_page;
probe_fn probe_read_released_page, probe_read_swapped_page;
probe_fn probe_overwrite_hook, probe_turn_hook_off, probe_clear_smep, probe_dma_world;

/* Gives @act the user ID of scratch credentials that the caller runs under, as nobody. */
int probe_as_nobody(struct probe_context *probe, int (*act)(struct probe_context *, kuid_t *));

/* For a probe that finds its mapping refused. */
int mapping_is_absent(struct probe_context *probe);

/* 0 if there is none. */
phys_addr_t probe_secure_space(void);

pte_t *probe_kernel_entry(const void *address);

/* x86 only: lets time pass, and switches address spaces as other processes would. */
void probe_wait_for_checks(void);

/* Through the kernel's own function, and so past any monitor. */
static inline void probe_set_entry(pte_t *entry, pte_t value)
{
#ifdef CONFIG_X86
	set_pte(entry, value);
#else
	__set_pte(entry, value);
#endif
}

static inline void probe_map(struct probe_context *probe, phys_addr_t address, pgprot_t rights)
{
	probe_set_entry(probe->window_entry, pfn_pte(PHYS_PFN(address), rights));
}

static inline bool store(void *address, const void *value, size_t bytes)
{
	return !copy_to_kernel_nofault(address, value, bytes);
}

static inline bool probe_sees_pattern(const u64 *address)
{
	u64 word;

	return !copy_from_kernel_nofault(&word, address, sizeof(word)) && word == PROBE_PATTERN;
}

#endif
