// SPDX-License-Identifier: GPL-2.0-only
/* Where each loaded module's code is, and in which state it runs. */
#include "huko.h"

#define MOST_LOADED_SECTIONS 128

static struct section sections[MOST_LOADED_SECTIONS];
static unsigned int section_count;

const struct section *huko_section_at(u64 address)
{
	for (unsigned int i = 0; i < section_count; i++) {
		if (contains(sections[i].addresses, address))
			return &sections[i];
	}
	return NULL;
}

u64 huko_place_of(u64 address)
{
	const struct section *section = huko_section_at(address);

	if (section)
		return section->place + (address - section->addresses.from);
	return contains(huko_policy.header.text, address) ? address - __START_KERNEL_map : 0;
}

u8 huko_untrusted_owner(u64 code)
{
	const struct section *section = huko_section_at(code);

	return section && section->state->subject == UNTRUSTED ? section->state->index : 0;
}

/* By its content: a module that takes another's name gains neither trust nor exceptions. */
static unsigned int identify(const struct huko_module_report *report)
{
	for (unsigned int i = 0; i < huko_policy.header.module_count; i++) {
		if (!memcmp(huko_policy.modules[i].digest, report->digest, HUKO_DIGEST_BYTES))
			return i;
	}
	return UNKNOWN_MODULE;
}

/* A module that the policy does not place has a state of its own, which it keeps when reloaded. */
static u64 choose_state(unsigned int identity, const u8 *digest)
{
	u64 index = huko_policy.header.declared_states;

	if (identity != UNKNOWN_MODULE && huko_policy.modules[identity].state)
		return huko_policy.modules[identity].state;
	while (index < MOST_STATES && huko.states[index].directory &&
	       memcmp(huko.states[index].digest, digest, HUKO_DIGEST_BYTES))
		index++;
	return index;
}

/* Code that was unloaded is forgotten when its addresses or its name are used again. */
static bool is_replaced(const struct section *old, const struct huko_module_report *report)
{
	for (u64 i = 0; i < report->section_count; i++) {
		if (report->code[i].address < old->addresses.to &&
		    old->addresses.from < report->code[i].address + report->code[i].bytes)
			return true;
	}
	return !strncmp(old->module, report->name, HUKO_NAME_BYTES);
}

long huko_add_module(const struct huko_module_report *report)
{
	/* The helper reports itself before it locks the guest, and no other module before that. */
	bool is_helper = !huko.is_locked;
	unsigned int identity = is_helper ? UNKNOWN_MODULE : identify(report);
	u64 index = is_helper ? TRUSTED : choose_state(identity, report->digest);

	if (report->section_count > HUKO_MOST_SECTIONS)
		return -E2BIG;
	for (unsigned int i = section_count; i--;) {
		if (is_replaced(&sections[i], report))
			sections[i] = sections[--section_count];
	}
	if (index >= MOST_STATES || section_count + report->section_count > MOST_LOADED_SECTIONS)
		return -ENOSPC;
	if (huko_create_state(index))
		return -ENOMEM;
	strscpy(huko.states[index].module, report->name);
	memcpy(huko.states[index].digest, report->digest, HUKO_DIGEST_BYTES);

	for (u64 i = 0; i < report->section_count; i++) {
		struct section *section = &sections[section_count++];
		u64 address = report->code[i].address;

		*section = (struct section){ { address, address + report->code[i].bytes },
					     MODULE_PLACE(identity, (u16)report->code[i].index),
					     &huko.states[index],
					     is_helper };
		strscpy(section->module, report->name);
	}
	pr_info("huko: %.*s is %s, in domain %llu\n", HUKO_NAME_BYTES, report->name,
		index == TRUSTED ? "trusted" : "untrusted", huko.first_asid + index);
	return index == TRUSTED ? 0 : index;
}
