// SPDX-License-Identifier: BSD-3-Clause
/* The program's C library cannot be called: it is not loaded yet, or is in the midst of a call. */
#include "library.h"

void *memcpy(void *to, const void *from, size_t bytes)
{
	void *start = to;

	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
	return start;
}

void *memset(void *start, int value, size_t bytes)
{
	void *next = start;

	__asm__ volatile("rep stosb" : "+D"(next), "+c"(bytes) : "a"(value) : "memory");
	return start;
}

size_t text_length(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

bool is_same_text(const char *one, const char *other)
{
	for (; *one && *one == *other; one++)
		other++;
	return *one == *other;
}
