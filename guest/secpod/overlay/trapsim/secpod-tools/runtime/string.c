// SPDX-License-Identifier: GPL-2.0-only
#include "internal.h"

typedef uint64_t __attribute__((may_alias, aligned(1))) word;

/* Or the compiler would turn these loops into calls of the functions that hold them. */
#ifndef __clang__
#pragma GCC optimize("no-tree-loop-distribute-patterns")
#endif

/* Forwards, which memmove() relies on. A string instruction is slow to start, and most are short.
 */
void *memcpy(void *to, const void *from, size_t bytes)
{
	const char *source = from;
	char *target = to;
	size_t at = 0;

	for (; at + sizeof(word) <= bytes; at += sizeof(word))
		*(word *)(target + at) = *(const word *)(source + at);
	for (; at < bytes; at++)
		target[at] = source[at];
	return to;
}

void *memmove(void *to, const void *from, size_t bytes)
{
	if ((uintptr_t)to - (uintptr_t)from >= bytes)
		return memcpy(to, from, bytes);
	while (bytes--)
		((char *)to)[bytes] = ((const char *)from)[bytes];
	return to;
}

void *memset(void *to, int value, size_t bytes)
{
	uint64_t repeated = (unsigned char)value * 0x0101010101010101UL;
	char *target = to;
	size_t at = 0;

	for (; at + sizeof(word) <= bytes; at += sizeof(word))
		*(word *)(target + at) = repeated;
	for (; at < bytes; at++)
		target[at] = (char)value;
	return to;
}

int memcmp(const void *one, const void *other, size_t bytes)
{
	const unsigned char *left = one, *right = other;
	size_t at = 0;

	while (at + sizeof(word) <= bytes &&
	       *(const word *)(left + at) == *(const word *)(right + at))
		at += sizeof(word);
	for (; at < bytes; at++) {
		if (left[at] != right[at])
			return left[at] - right[at];
	}
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

int strncmp(const char *one, const char *other, size_t most)
{
	for (size_t at = 0; at < most; at++) {
		if (one[at] != other[at] || !one[at])
			return (unsigned char)one[at] - (unsigned char)other[at];
	}
	return 0;
}

int strcmp(const char *one, const char *other)
{
	return strncmp(one, other, SIZE_MAX);
}
