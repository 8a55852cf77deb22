// SPDX-License-Identifier: GPL-2.0-only
/*
 * A new kernel page may become executable only if its hash is listed. The kernel's loader has
 * written to a module's code by then, so each such site is verified, and undone in a copy.
 */
#include <linux/module.h>
#include <asm/nops.h>
#include <asm/paravirt.h>
#include <asm/sections.h>
#include <asm/text-patching.h>

#include "kernel/module/internal.h"
#include "tool.h"

#define MOST_MODULES 4096 /* so that a list that loops ends */

enum target { TO_EXPORT, TO_PARAVIRT, TO_TEXT, TO_INIT_TEXT, TO_DATA, TO_PER_CPU };

/* A field of an instruction that holds an address. */
struct reference {
	const char *symbol;
	s32 addend;
	u32 extent; /* of the section of data that it is in */
	u8 at, bytes;
	bool is_relative;
	u8 target;
	u8 owner; /* which of the listed modules holds the target, unless the kernel does */
};

/* What a site may hold, before any padding. */
struct form {
	const u8 *code;
	const struct reference *references;
	u8 reference_count, length;
};

struct site {
	const struct form *forms; /* the first is the file's own */
	u8 form_count, length;
	u32 offset;
};

/* A site that is only a field. Most are, so it is small. */
struct relocation {
	u32 offset : 20;
	u32 kind : 12; /* in relocation_kinds */
	s32 addend;
};

struct digest {
	u8 bytes[SHA256_BYTES] __nonstring;
};

struct region {
	const struct digest *pages;
	u32 page_count;
	const struct site *sites;
	u32 site_count;
	const struct relocation *relocations;
	u32 relocation_count;
};

struct listed_module {
	const char *name;
	struct region text, init_text;
};

#include "listed-modules.inc"

struct placement {
	struct module_memory mem[MOD_MEM_NUM_TYPES];
	const void *percpu;
	size_t percpu_bytes;
};

/* Where each listed module lay when its last page passed, or where it lies while one is checked. */
static struct placement placements[ARRAY_SIZE(listed)];

/* A copy of what the kernel says of the module. It only chooses what a page is compared with. */
static struct module module;

static bool is_within(unsigned long start, size_t bytes, const void *base, size_t size)
{
	return bytes <= size && start - (unsigned long)base <= size - bytes;
}

static bool is_in_module(unsigned long start, size_t bytes, const struct module_memory *part)
{
	return is_within(start, bytes, part->base, part->size) &&
	       is_within(start, bytes, (void *)MODULES_VADDR, MODULES_LEN);
}

/* The tables are sorted by name, and read-only. */
static bool exports(const struct kernel_symbol *low, const struct kernel_symbol *high,
		    const char *name, unsigned long address)
{
	while (low < high) {
		const struct kernel_symbol *middle = low + (high - low) / 2;
		int order = strcmp(name, offset_to_ptr(&middle->name_offset));

		if (!order)
			return kernel_symbol_value(middle) == address;
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

static bool is_export(const char *name, unsigned long address)
{
	return exports(__start___ksymtab, __stop___ksymtab, name, address) ||
	       exports(__start___ksymtab_gpl, __stop___ksymtab_gpl, name, address);
}

static bool is_module_data(unsigned long start, size_t bytes, const struct placement *owner)
{
	for_class_mod_mem_type(type, data) {
		if (is_in_module(start, bytes, &owner->mem[type]))
			return true;
	}
	return false;
}

static bool is_start_of(unsigned long address, const struct module_memory *part)
{
	return address == (unsigned long)part->base && is_in_module(address, 1, part);
}

static long signed_field(const u8 *field, unsigned int bytes)
{
	unsigned int unused_bits = BITS_PER_LONG - bytes * BITS_PER_BYTE;
	unsigned long value = 0;

	memcpy(&value, field, bytes);
	return bytes ? (long)(value << unused_bits) >> unused_bits : 0;
}

/* A field of no bytes stands for a call that was dropped. */
static bool calls_its_operation(const struct reference *reference, unsigned long value)
{
	unsigned long operation =
		*(unsigned long *)((char *)&pv_ops + reference->addend + sizeof(s32));

	if (!reference->bytes)
		return operation == (unsigned long)nop_func;
	return value + sizeof(s32) == operation && is_within(operation, 1, _stext, _etext - _stext);
}

static bool has_its_target(const struct reference *reference, const u8 *code, unsigned long address)
{
	unsigned long value = signed_field(code + reference->at, reference->bytes) +
			      (reference->is_relative ? address + reference->at : 0);
	unsigned long base = value - reference->addend;
	const struct placement *owner = &placements[reference->owner];

	switch (reference->target) {
	case TO_EXPORT:
		return is_export(reference->symbol, base);
	case TO_PARAVIRT:
		return calls_its_operation(reference, value);
	case TO_TEXT:
		return is_start_of(base, &owner->mem[MOD_TEXT]);
	case TO_INIT_TEXT:
		return is_start_of(base, &owner->mem[MOD_INIT_TEXT]);
	case TO_DATA:
		return is_module_data(base, reference->extent, owner);
	default:
		return is_within(base, reference->extent, owner->percpu, owner->percpu_bytes);
	}
}

static size_t nop_length(const u8 *code, size_t most)
{
	static const u8 nops[ASM_NOP_MAX][ASM_NOP_MAX] = {
		{ BYTES_NOP1 }, { BYTES_NOP2 },	 { BYTES_NOP3 },  { BYTES_NOP4 },
		{ BYTES_NOP5 }, { BYTES_NOP6 },	 { BYTES_NOP7 },  { BYTES_NOP8 },
		{ BYTES_NOP9 }, { BYTES_NOP10 }, { BYTES_NOP11 },
	};

	for (size_t length = 1; length <= most && length <= ASM_NOP_MAX; length++) {
		if (!memcmp(code, nops[length - 1], length))
			return length;
	}
	return 0;
}

/* NOPs, or a jump over breakpoints. */
static bool is_padding(const u8 *code, size_t bytes)
{
	size_t at = 0, length;

	if (bytes > ASM_NOP_MAX && code[0] == JMP8_INSN_OPCODE &&
	    (s8)code[1] == bytes - JMP8_INSN_SIZE) {
		for (at = JMP8_INSN_SIZE; at < bytes && code[at] == INT3_INSN_OPCODE;)
			at++;
		return at == bytes;
	}
	while ((length = nop_length(code + at, bytes - at)))
		at += length;
	return at == bytes;
}

static bool has_form(const struct site *site, const struct form *form, const u8 *code,
		     unsigned long address)
{
	u8 bare[U8_MAX];

	memcpy(bare, code, form->length);
	for (int i = 0; i < form->reference_count; i++) {
		const struct reference *reference = &form->references[i];

		if (!has_its_target(reference, code, address))
			return false;
		memset(bare + reference->at, 0, reference->bytes);
	}
	return !memcmp(bare, form->code, form->length) &&
	       is_padding(code + form->length, site->length - form->length);
}

/*
 * @copy is of the page at @page. A site may lie partly in the next page or the one before.
 * That part counts as it is now, and is verified again with its own page.
 */
static bool undo_site(const struct site *site, unsigned long address, unsigned long page, u8 *copy)
{
	const struct form *original = site->forms;
	bool is_right = false;
	u8 code[U8_MAX];

	read_kernel(code, (void *)address, site->length);
	for (int at = 0; at < site->length; at++) {
		unsigned long offset = address + at - page;

		if (offset >= PAGE_SIZE)
			continue;
		code[at] = copy[offset];
		copy[offset] = at < original->length ? original->code[at] : BYTES_NOP1;
	}
	for (int i = 0; !is_right && i < site->form_count; i++)
		is_right = has_form(site, &site->forms[i], code, address);
	return is_right;
}

static bool undo_relocation(const struct relocation *relocation, unsigned long base,
			    unsigned long page, u8 *copy)
{
	static const u8 zeros[sizeof(u64)];
	struct reference reference = relocation_kinds[relocation->kind];
	const struct form form = { zeros, &reference, 1, reference.bytes };
	const struct site site = { &form, 1, reference.bytes };

	reference.addend = relocation->addend;
	return undo_site(&site, base + relocation->offset, page, copy);
}

static bool touches_page(unsigned long start, size_t bytes, unsigned long page)
{
	return start + bytes > page && start < page + PAGE_SIZE;
}

static const char *verify_page(const struct region *region, unsigned long base,
			       unsigned long address, u8 *copy)
{
	unsigned long offset = address - base;
	bool are_sites_right = true;
	struct digest digest;

	if (!PAGE_ALIGNED(offset) || offset / PAGE_SIZE >= region->page_count)
		return "code-is-listed";
	for (u32 i = 0; i < region->site_count; i++) {
		const struct site *site = &region->sites[i];

		if (touches_page(site->offset, site->length, offset))
			are_sites_right &= undo_site(site, base + site->offset, address, copy);
	}
	for (u32 i = 0; i < region->relocation_count; i++) {
		const struct relocation *field = &region->relocations[i];

		if (touches_page(field->offset, relocation_kinds[field->kind].bytes, offset))
			are_sites_right &= undo_relocation(field, base, address, copy);
	}
	hash_sha256(copy, PAGE_SIZE, digest.bytes);
	if (memcmp(&digest, &region->pages[offset / PAGE_SIZE], sizeof(digest)))
		return "code-is-listed";
	return are_sites_right ? NULL : "patches-are-the-loaders";
}

static bool find_owner(unsigned long address)
{
	const struct list_head *link = KERNEL_VALUE(modules.next);

	for (int i = 0; i < MOST_MODULES && link != &modules; i++, link = module.list.next) {
		if (!read_kernel(&module, container_of(link, struct module, list), sizeof(module)))
			return false;
		if (is_in_module(address, PAGE_SIZE, &module.mem[MOD_TEXT]) ||
		    is_in_module(address, PAGE_SIZE, &module.mem[MOD_INIT_TEXT]))
			return true;
	}
	return false;
}

static const char *verify_listed(size_t number, unsigned long address, const void *page)
{
	static u8 copy[PAGE_SIZE];
	bool is_init = is_in_module(address, PAGE_SIZE, &module.mem[MOD_INIT_TEXT]);
	struct placement *placement = &placements[number];
	const char *alarm;

	memcpy(placement->mem, module.mem, sizeof(module.mem));
	placement->percpu = module.percpu;
	placement->percpu_bytes = module.percpu_size;
	memcpy(copy, page, PAGE_SIZE);
	alarm = verify_page(is_init ? &listed[number].init_text : &listed[number].text,
			    (unsigned long)module.mem[is_init ? MOD_INIT_TEXT : MOD_TEXT].base,
			    address, copy);
	if (alarm)
		memset(placement, 0, sizeof(*placement));
	return alarm;
}

static const char *on_executable(unsigned long address, const void *page)
{
	if (!find_owner(address))
		return "code-is-listed";
	for (size_t number = 0; number < ARRAY_SIZE(listed); number++) {
		if (!strncmp(listed[number].name, module.name, sizeof(module.name)))
			return verify_listed(number, address, page);
	}
	return "code-is-listed";
}

const struct secpod_tool secpod_tool = { .on_executable = on_executable };
