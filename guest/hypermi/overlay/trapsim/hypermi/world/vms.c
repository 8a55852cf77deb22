// SPDX-License-Identifier: GPL-2.0-only
/* The VM-Mark table, which binds each VM to its VMCB and its nested tables. */
#include "world.h"

#define REGISTER_BYTES (GENERAL_REGISTERS * sizeof(uint64_t))

static struct vm *vms;

void start_vm_marks(void)
{
	vms = claim(HYPERMI_MOST_VMS * sizeof(*vms));
	for (unsigned int i = 0; i < HYPERMI_MOST_VMS; i++)
		vms[i].vmcb = claim(PAGE_BYTES);
}

HOT struct vm *vm_of(uint64_t id)
{
	return id - 1 < HYPERMI_MOST_VMS && vms[id - 1].id ? &vms[id - 1] : NULL;
}

/* The linear map never shows the world, and shows the host's code read-only. */
static bool is_hosts(uint64_t address, uint64_t bytes)
{
	return contains(boot.linear_map, address) && contains(boot.linear_map, address + bytes);
}

unsigned int create_vm(uint64_t copy, uint64_t registers)
{
	bool is_sound = is_hosts(copy, PAGE_BYTES) && is_hosts(registers, REGISTER_BYTES);

	if (!passes(is_sound ? NULL : "well-formed-request"))
		return 0;
	for (struct vm *vm = vms; vm < vms + HYPERMI_MOST_VMS; vm++) {
		if (vm->id)
			continue;
		vm->id = vm - vms + 1;
		vm->has_run = false;
		vm->copy = (struct vmcb *)copy;
		vm->registers = (uint64_t *)registers;
		return vm->id;
	}
	return 0;
}

static void unbind(struct vm *vm, const struct table *root)
{
	for (unsigned int i = 0; i < MOST_ROOTS; i++)
		if (vm->roots[i] == root)
			vm->roots[i] = NULL;
	if (vm->loaded_root == root)
		vm->loaded_root = NULL;
}

void drop_root(uint64_t frame)
{
	struct table *root = find_nested(frame);

	if (!root || root->level != ROOT_LEVEL)
		return;
	unbind(vm_of(root->vm), root);
	drop_nested(root);
}

const char *destroy_vm(struct vm *vm)
{
	if (!vm)
		return "well-formed-request";
	for (unsigned int i = 0; i < MOST_ROOTS; i++)
		if (vm->roots[i])
			drop_root(vm->roots[i]->frame);
	release_all_pages(vm);
	clear_words(vm->vmcb, PAGE_BYTES / sizeof(uint64_t));
	vm->id = 0;
	return NULL;
}

const char *add_root(struct vm *vm, uint64_t frame)
{
	for (unsigned int i = 0; vm && i < MOST_ROOTS; i++)
		if (!vm->roots[i])
			return add_nested(vm, frame, ROOT_LEVEL, &vm->roots[i]);
	return "well-formed-request";
}

HOT struct table *root_of(const struct vm *vm, uint64_t frame)
{
	for (unsigned int i = 0; i < MOST_ROOTS; i++)
		if (vm->roots[i] && !((vm->roots[i]->frame ^ frame) & FRAME_MASK))
			return vm->roots[i];
	return NULL;
}
