/* SPDX-License-Identifier: GPL-2.0-only */
/* What a security tool defines, and the library that it may call. */
#ifndef SECPOD_TOOL_H
#define SECPOD_TOOL_H

#ifndef __KERNEL__
#include <stdbool.h>
#include <stddef.h>
#endif

/* Each is optional, and returns NULL or the name of an alarm. */
struct secpod_tool {
	/* At the end of trusted boot, which an alarm stops. */
	const char *(*start)(void);
	/* Before a new kernel page becomes executable, which an alarm prevents. */
	const char *(*on_executable)(unsigned long address, const void *page);
	const char *(*on_task_switch)(void);
	/* At the first task switch of each period. */
	const char *(*on_period)(void);
	const char *(*on_trap)(const char *instruction, unsigned long address);
};

extern const struct secpod_tool secpod_tool;

#define SHA256_BYTES 32

void *malloc(size_t bytes);
void free(void *memory);

void *memcpy(void *to, const void *from, size_t bytes);
void *memmove(void *to, const void *from, size_t bytes);
void *memset(void *to, int value, size_t bytes);
int memcmp(const void *one, const void *other, size_t bytes);
size_t strlen(const char *text);
int strcmp(const char *one, const char *other);
int strncmp(const char *one, const char *other, size_t most);

void hash_sha256(const void *data, size_t bytes, unsigned char digest[SHA256_BYTES]);

/* From a seed that was drawn during trusted boot. */
unsigned long random_below(unsigned long limit);

/* Gives zeros and false unless all of it is mapped in the kernel's half. */
bool read_kernel(void *to, const void *from, size_t bytes);

/* Whether the kernel's half has a page there that is executable, or that it can only read. */
bool kernel_is_code(unsigned long address);
bool kernel_is_constant(unsigned long address);

/* The length of a kernel function that the tool names. Only for start(). */
size_t kernel_function_bytes(const void *function);

/* The value of @place, whose address came from the kernel and so may be anything; or zero. */
#define KERNEL_VALUE(place)                                     \
	({                                                      \
		__typeof__((void)0, place) value_;              \
		read_kernel(&value_, &(place), sizeof(value_)); \
		value_;                                         \
	})

#endif
