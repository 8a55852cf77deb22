// SPDX-License-Identifier: GPL-2.0-only
/* Lays relocatable ELF objects out in the arena, and links them to the library and the kernel. */
#include "internal.h"

#define MOST_SECTIONS 64

/* The magic number, 64 bits, little-endian. */
#define ELF_IDENTITY "\177ELF\2\1"
enum { ET_REL = 1, EM_X86_64 = 62 };
enum { SHT_SYMTAB = 2, SHT_RELA = 4, SHT_NOBITS = 8 };
enum { SHF_WRITE = 1, SHF_ALLOC = 2, SHF_EXECINSTR = 4 };
enum { SHN_UNDEF = 0, SHN_ABS = 0xfff1 };
enum { R_64 = 1, R_PC32 = 2, R_PLT32 = 4, R_32 = 10, R_32S = 11, R_PC64 = 24 };

struct elf_header {
	char identity[16];
	uint16_t type, machine;
	uint32_t version;
	uint64_t entry, programs, sections;
	uint32_t flags;
	uint16_t bytes, program_bytes, program_count, section_bytes, section_count, names;
};

struct elf_section {
	uint32_t name, type;
	uint64_t flags, address, offset, bytes;
	uint32_t link, info;
	uint64_t alignment, entry_bytes;
};

struct elf_symbol {
	uint32_t name;
	uint8_t info, other;
	uint16_t section;
	uint64_t value, bytes;
};

struct elf_relocation {
	uint64_t offset;
	uint32_t type, symbol;
	int64_t addend;
};

struct object {
	const char *file;
	const struct elf_section *sections;
	const struct elf_symbol *symbols;
	const char *names;
	size_t section_count, symbol_count, name_bytes;
	char *placed[MOST_SECTIONS];
};

static const char malformed[] = "tool-is-malformed";

static const char *check_section(const struct elf_section *section, size_t file_bytes)
{
	if (section->type != SHT_NOBITS &&
	    (section->offset > file_bytes || section->bytes > file_bytes - section->offset))
		return malformed;
	if (section->alignment > TOOL_PAGE_BYTES || section->alignment & (section->alignment - 1))
		return malformed;
	if (section->flags & SHF_WRITE && section->flags & SHF_EXECINSTR)
		return "tool-is-writable-and-executable";
	return NULL;
}

static const char *find_symbols(struct object *object)
{
	for (size_t i = 0; i < object->section_count; i++) {
		const struct elf_section *table = &object->sections[i], *names;

		if (table->type != SHT_SYMTAB || table->link >= object->section_count)
			continue;
		names = &object->sections[table->link];
		if (names->type == SHT_NOBITS || !names->bytes)
			break;
		object->symbols = (const void *)(object->file + table->offset);
		object->symbol_count = table->bytes / sizeof(*object->symbols);
		object->names = object->file + names->offset;
		object->name_bytes = names->bytes;
		return object->names[names->bytes - 1] ? malformed : NULL;
	}
	return malformed;
}

static const char *open_object(struct object *object, const struct tool_file *file)
{
	const struct elf_header *header = file->elf;

	if (file->bytes < sizeof(*header) ||
	    memcmp(header->identity, ELF_IDENTITY, sizeof(ELF_IDENTITY) - 1) ||
	    header->type != ET_REL || header->machine != EM_X86_64 ||
	    header->sections > file->bytes ||
	    header->section_count > (file->bytes - header->sections) / sizeof(struct elf_section))
		return malformed;
	if (header->section_count > MOST_SECTIONS)
		return "tool-has-too-many-sections";

	*object = (struct object){ .file = file->elf, .section_count = header->section_count };
	object->sections = (const void *)(object->file + header->sections);
	for (size_t i = 0; i < object->section_count; i++) {
		const char *error = check_section(&object->sections[i], file->bytes);

		if (error)
			return error;
	}
	return find_symbols(object);
}

/* Copies the sections that have these rights. Returns their end, or NULL if they do not fit. */
static char *place(struct object *object, uint64_t rights, char *next, const char *end)
{
	for (size_t i = 0; i < object->section_count; i++) {
		const struct elf_section *section = &object->sections[i];

		if ((section->flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) !=
		    (SHF_ALLOC | rights))
			continue;
		next = (char *)aligned_up((uintptr_t)next, section->alignment ?: 1);
		if (section->bytes > (size_t)(end - next))
			return NULL;
		if (section->type != SHT_NOBITS)
			memcpy(next, object->file + section->offset, section->bytes);
		object->placed[i] = next;
		next += section->bytes;
	}
	return next;
}

static char *place_all(struct object *objects, size_t count, uint64_t rights, char *next,
		       const char *end)
{
	for (size_t i = 0; next && i < count; i++)
		next = place(&objects[i], rights, next, end);
	return (char *)aligned_up((uintptr_t)next, TOOL_PAGE_BYTES);
}

static const char *name_of(const struct object *object, const struct elf_symbol *symbol)
{
	return symbol->name < object->name_bytes ? object->names + symbol->name : "";
}

static char *own_address(const struct object *object, const struct elf_symbol *symbol)
{
	if (symbol->section >= object->section_count || !object->placed[symbol->section])
		return NULL;
	return object->placed[symbol->section] + symbol->value;
}

static uintptr_t library_address(const char *name)
{
#define OFFER(function)               \
	if (!strcmp(name, #function)) \
		return (uintptr_t)function;
#include "library.def"
#undef OFFER
	return 0;
}

static const char *resolve(const struct object *object, const struct elf_relocation *relocation,
			   const struct kernel_import *imports, uint64_t *address)
{
	const struct elf_symbol *symbol;

	if (relocation->symbol >= object->symbol_count)
		return malformed;
	symbol = &object->symbols[relocation->symbol];
	if (symbol->section != SHN_UNDEF) {
		*address = symbol->section == SHN_ABS ? symbol->value :
							(uintptr_t)own_address(object, symbol);
		return *address || symbol->section == SHN_ABS ? NULL : malformed;
	}
	*address = library_address(name_of(object, symbol));
	if (*address)
		return NULL;
	for (; imports->name; imports++) {
		if (strcmp(imports->name, name_of(object, symbol)))
			continue;
		*address = imports->address;
		/* The kernel is not executable here. */
		return relocation->type == R_PLT32 ? "tool-calls-the-kernel" : NULL;
	}
	return "tool-needs-an-unknown-symbol";
}

static const char *apply(const struct elf_relocation *relocation, uint64_t value, char *section,
			 size_t section_bytes)
{
	uint32_t type = relocation->type;
	bool is_relative = type == R_PC32 || type == R_PLT32 || type == R_PC64;
	size_t bytes = type == R_64 || type == R_PC64 ? sizeof(uint64_t) : sizeof(uint32_t);

	if (!is_relative && type != R_64 && type != R_32 && type != R_32S)
		return "tool-needs-an-unknown-relocation";
	if (relocation->offset > section_bytes || bytes > section_bytes - relocation->offset)
		return malformed;
	value += relocation->addend - (is_relative ? (uintptr_t)section + relocation->offset : 0);
	if (bytes == sizeof(uint32_t) &&
	    value != (type == R_32 ? (uint32_t)value : (uint64_t)(int32_t)value))
		return "tool-cannot-reach-a-symbol";
	memcpy(section + relocation->offset, &value, bytes);
	return NULL;
}

static const char *relocate(const struct object *object, const struct elf_section *table,
			    const struct kernel_import *imports)
{
	const struct elf_relocation *entries = (const void *)(object->file + table->offset);
	const char *error = NULL;

	if (table->info >= object->section_count)
		return malformed;
	if (!object->placed[table->info])
		return NULL;
	for (size_t i = 0; !error && i < table->bytes / sizeof(*entries); i++) {
		uint64_t address;

		error = resolve(object, &entries[i], imports, &address) ?:
				apply(&entries[i], address, object->placed[table->info],
				      object->sections[table->info].bytes);
	}
	return error;
}

static const char *link_object(const struct object *object, const struct kernel_import *imports,
			       const struct secpod_tool **tool)
{
	for (size_t i = 0; i < object->section_count; i++) {
		const struct elf_section *section = &object->sections[i];
		const char *error =
			section->type == SHT_RELA ? relocate(object, section, imports) : NULL;

		if (error)
			return error;
	}
	*tool = NULL;
	for (size_t i = 0; i < object->symbol_count; i++) {
		const struct elf_symbol *symbol = &object->symbols[i];

		if (!strcmp(name_of(object, symbol), "secpod_tool") &&
		    symbol->bytes == sizeof(**tool))
			*tool = (const void *)own_address(object, symbol);
	}
	return *tool ? NULL : "tool-lacks-its-descriptor";
}

const char *link_tools(const struct tool_bundle *bundle, void *arena, size_t bytes,
		       struct tool_layout *layout, const struct secpod_tool **tools)
{
	static struct object objects[MOST_TOOLS];
	const char *end = (char *)arena + bytes, *error = NULL;
	size_t count = bundle->count;

	if (count > MOST_TOOLS)
		return "tools-are-too-many";
	for (size_t i = 0; !error && i < count; i++)
		error = open_object(&objects[i], &bundle->files[i]);
	if (error)
		return error;

	layout->text_end = place_all(objects, count, SHF_EXECINSTR, arena, end);
	layout->rodata_end = place_all(objects, count, 0, layout->text_end, end);
	layout->data_end = place_all(objects, count, SHF_WRITE, layout->rodata_end, end);
	if (!layout->data_end)
		return "tools-are-too-large";

	for (size_t i = 0; !error && i < count; i++)
		error = link_object(&objects[i], bundle->imports, &tools[i]);
	return error;
}
