/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of HyperMI's world that other secure spaces do not have. */
#ifndef HYPERMI_WORLD_H
#define HYPERMI_WORLD_H

#include <trapsim/hypermi_abi.h>

#include "space.h"
#include "vmcb.h"

/* In the order of system.toml. */
enum counter {
	SWITCHES,
	ENTRIES_TO_VMS,
	NESTED_UPDATES,
	HOST_UPDATES,
	PAGES_MARKED,
	PAGES_ZEROED,
};

#define MOST_ROOTS 8
#define GENERAL_REGISTERS 16

/* A row of the VM-Mark table. */
struct vm {
	unsigned int id; /* 0 while the row is free */
	bool has_run;
	uint64_t owned_pages;
	struct vcpu *vcpus;
	/* KVM keeps an old nested table for a while after it has begun a new one. */
	struct table *roots[MOST_ROOTS];
};

/* While it runs, its core uses it without the lock, and others touch only the first part. */
struct vcpu {
	_Alignas(64) struct vm *vm; /* NULL while it is free */
	struct vcpu *next;	    /* of the same VM */
	struct table *loaded_root;
	const struct core *core; /* that runs it, or did last */
	bool is_running, needs_flush;

	bool has_run, has_operand;
	unsigned int id, asked_asid; /* the first is its ASID */
	struct vmcb *vmcb;
	/* The host's memory. */
	volatile struct vmcb *copy;
	uint64_t *registers;
	/* As the guest left them, while has_operand: the next entry must check a write. */
	uint64_t registers_at_exit[GENERAL_REGISTERS];
};

static inline bool is_running(const struct vcpu *vcpu)
{
	return __atomic_load_n(&vcpu->is_running, __ATOMIC_ACQUIRE);
}

extern struct hypermi_boot host;

static inline uint64_t own_frame(const void *address)
{
	return boot.secure_space.start + ((uint64_t)address - SPACE_BASE);
}

/* setup.c: whole pages, filled with zeros. Only while the world starts. */
void *claim(uint64_t bytes);

/* vms.c */
void start_vm_marks(void);
/* NULL if there is none such. */
struct vm *vm_of(uint64_t id);
struct vcpu *vcpu_of(uint64_t id);
unsigned int create_vcpu(uint64_t copy_and_sibling, uint64_t registers);
const char *destroy_vcpu(struct vcpu *vcpu);
const char *add_root(const struct vcpu *vcpu, uint64_t frame);
void drop_root(uint64_t frame);
struct table *root_of(const struct vm *vm, uint64_t frame);

/* nested.c */
struct table *find_nested(uint64_t frame);
const char *add_nested(const struct vm *vm, uint64_t frame, unsigned int level,
		       struct table **added);
void drop_nested(struct table *table);
const char *set_nested(uint64_t entry_address, uint64_t value);

/* pages.c */
void start_page_marks(void);
const char *check_pages(const struct vm *vm, uint64_t entry, uint64_t span);
void mark_mapped(struct vm *vm, uint64_t entry, uint64_t span);
void mark_unmapped(uint64_t entry, uint64_t span);
uint64_t release_pages(uint64_t frame, uint64_t bytes);
void release_all_pages(const struct vm *vm);

/* entry.c */
void start_entries(void);
void take_host_state_area(void);
/* It takes the lock itself, and gives it up before the guest runs. */
const char *run_vcpu(uint64_t id, bool has_host_changed);

/* shootdown.c */
void note_apic_id(void);
/* Afterwards, no vCPU can reach a page that has left the VM's nested tables. */
void stop_stale_vcpus(const struct vm *vm);

/* guest_state.c */
const char *take_first_state(struct vcpu *vcpu);
const char *take_changed_state(struct vcpu *vcpu);
void show_state(struct vcpu *vcpu);

/* instructions.c */
void take_instructions(void);
const char *execute(uint64_t instruction, uint64_t value);

#endif
