// SPDX-License-Identifier: BSD-3-Clause
/*
 * ghost-install KEY-FILE PROGRAM...: signs the programs and their libraries for this machine.
 *
 * The programs share one new application key. KEY-FILE keeps it for further installs, and is for
 * the administrator to remove before the kernel is distrusted.
 */
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <trapsim/ghost_abi.h>

#define MACHINE_KEY "/etc/ghost-machine-key"
#define LINKER "/lib64/ld-linux-x86-64.so.2"
#define SECTION_NAME ".ghost"

struct image {
	char *data;
	size_t bytes;
	mode_t mode;
};

static void ask_layer(enum sva_service service, void *buffer, size_t bytes)
{
	if (!syscall(SVA_CALL, service, buffer, bytes))
		return;
	if (errno == EPERM)
		errx(1,
		     "nothing can be installed once a ghosting program has run, or except by root");
	err(1, "the SVA layer refused");
}

static struct image read_image(const char *path)
{
	FILE *file = fopen(path, "re");
	struct image image = { 0 };
	struct stat status;

	if (!file || fstat(fileno(file), &status))
		err(1, "%s", path);
	image = (struct image){ malloc(status.st_size), status.st_size, status.st_mode };
	if (!image.data || fread(image.data, 1, image.bytes, file) != image.bytes || fclose(file))
		err(1, "%s", path);
	return image;
}

/* The old file may be in use. */
static void write_image(const char *path, struct image image)
{
	char *real = realpath(path, NULL), *draft = NULL;
	int file = -1;

	if (asprintf(&draft, "%s.new", real ?: path) > 0)
		file = open(draft, O_WRONLY | O_CREAT | O_TRUNC, image.mode);
	if (file < 0 || write(file, image.data, image.bytes) != (ssize_t)image.bytes ||
	    close(file) || rename(draft, real ?: path))
		err(1, "%s", path);
	free(draft);
	free(real);
}

/* Returns whether the file is there, and has filled @key. */
static bool read_key(const char *path, void *key, size_t bytes)
{
	struct image image;

	if (access(path, F_OK))
		return false;
	image = read_image(path);
	if (image.bytes != bytes)
		errx(1, "%s is no key file", path);
	memcpy(key, image.data, bytes);
	free(image.data);
	return true;
}

static size_t append(struct image *image, const void *data, size_t bytes, size_t alignment)
{
	size_t start = (image->bytes + alignment - 1) & -alignment;

	image->data = realloc(image->data, start + bytes);
	if (!image->data)
		err(1, "realloc");
	memset(image->data + image->bytes, 0, start - image->bytes);
	memcpy(image->data + start, data, bytes);
	image->bytes = start + bytes;
	return start;
}

/* The sections' names and their table grow, so both move to the end, before the new section. */
static void add_section(struct image *image, const struct ghost_signature *signature)
{
	Elf64_Ehdr header = *(Elf64_Ehdr *)image->data;
	Elf64_Shdr sections[header.e_shnum + 1], *names = &sections[header.e_shstrndx];
	char *text;

	memcpy(sections, image->data + header.e_shoff, header.e_shnum * sizeof(*sections));
	text = malloc(names->sh_size + sizeof(SECTION_NAME));
	if (!text)
		err(1, "malloc");
	memcpy(mempcpy(text, image->data + names->sh_offset, names->sh_size), SECTION_NAME,
	       sizeof(SECTION_NAME));
	sections[header.e_shnum] = (Elf64_Shdr){ .sh_name = names->sh_size,
						 .sh_type = SHT_PROGBITS,
						 .sh_size = sizeof(*signature) };
	names->sh_size += sizeof(SECTION_NAME);
	names->sh_offset = append(image, text, names->sh_size, 1);
	free(text);
	header.e_shoff = (image->bytes + 7) & -8UL;
	sections[header.e_shnum].sh_offset = header.e_shoff + sizeof(sections);
	header.e_shnum++;
	append(image, sections, sizeof(sections), 8);
	append(image, signature, sizeof(*signature), 8);
	memcpy(image->data, &header, sizeof(header));
}

static void sign(const char *path, const struct ghost_signature *signature)
{
	struct image image = read_image(path);
	const Elf64_Ehdr *header = (Elf64_Ehdr *)image.data;
	unsigned long kind;

	if (image.bytes < sizeof(*header) + sizeof(*signature) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_DYN ||
	    header->e_shstrndx >= header->e_shnum ||
	    header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) > image.bytes)
		errx(1, "%s is not a position-independent ELF file with a table of sections", path);
	memcpy(&kind, image.data + image.bytes - sizeof(*signature), sizeof(kind));
	if (kind != GHOST_LIBRARY) {
		if (kind == GHOST_PROGRAM)
			image.bytes -= sizeof(*signature);
		if (kind == GHOST_PROGRAM)
			append(&image, signature, sizeof(*signature), 1);
		else
			add_section(&image, signature);
		ask_layer(SVA_SIGN, image.data, image.bytes);
		write_image(path, image);
	}
	free(image.data);
}

/* The dynamic linker lists them, itself too, each as "... PATH (ADDRESS)". */
static void sign_libraries(char *program)
{
	const struct ghost_signature signature = { .kind = GHOST_LIBRARY };
	char line[4096];
	FILE *list = NULL;
	int ends[2];

	if (!pipe(ends) && !fork()) {
		dup2(ends[1], STDOUT_FILENO);
		execl(LINKER, LINKER, "--list", program, NULL);
		err(1, LINKER);
	}
	if (close(ends[1]) || !(list = fdopen(ends[0], "r")))
		err(1, "cannot list the libraries of %s", program);
	while (fgets(line, sizeof(line), list)) {
		char *path = strchr(line, '/'), *end = strrchr(line, '(');

		if (path && end > path) {
			end[-1] = 0;
			sign(path, &signature);
		}
	}
	fclose(list);
	wait(NULL);
}

int main(int count, char **arguments)
{
	struct ghost_signature signature = { .kind = GHOST_PROGRAM };
	struct ghost_machine_key machine = { 0 };

	if (count < 3)
		errx(2, "usage: ghost-install KEY-FILE PATH-OF-PROGRAM...");
	if (!read_key(MACHINE_KEY, &machine, sizeof(machine))) {
		ask_layer(SVA_MAKE_MACHINE_KEY, &machine, sizeof(machine));
		write_image(MACHINE_KEY, (struct image){ (char *)&machine, sizeof(machine), 0600 });
	}
	ask_layer(SVA_LOAD_MACHINE_KEY, &machine, sizeof(machine));
	if (!read_key(arguments[1], signature.key, GHOST_KEY_BYTES)) {
		if (getrandom(signature.key, GHOST_KEY_BYTES, 0) != GHOST_KEY_BYTES)
			err(1, "getrandom");
		write_image(arguments[1],
			    (struct image){ (char *)signature.key, GHOST_KEY_BYTES, 0600 });
	}
	for (int i = 2; i < count; i++) {
		sign(arguments[i], &signature);
		sign_libraries(arguments[i]);
	}
	return 0;
}
