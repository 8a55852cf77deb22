/* SPDX-License-Identifier: BSD-3-Clause */
/* Output and the end of the run, by markers. */
#include <trapsim/marker.h>

#include "bare.h"

static union trapsim_payload chunk;
static unsigned long used;

static void flush(void)
{
	trapsim_marker(TRAPSIM_OUTPUT, used, &chunk);
	used = 0;
}

static void put(char character)
{
	chunk.bytes[used++] = character;
	if (used == sizeof(chunk) || character == '\n')
		flush();
}

void print(const char *text)
{
	while (*text)
		put(*text++);
}

void print_hex(uint64_t value)
{
	if (value >> 4)
		print_hex(value >> 4);
	put("0123456789abcdef"[value & 0xf]);
}

void begin_line(const char *name, const char *suffix)
{
	print(name);
	print(suffix);
	put(':');
}

void field(const char *key, uint64_t value)
{
	put(' ');
	print(key);
	put('=');
	print_hex(value);
}

void end_line(void)
{
	put('\n');
}

void finish(uint64_t status)
{
	for (;;)
		trapsim_marker(TRAPSIM_EXIT, status, &chunk);
}
