/* SPDX-License-Identifier: GPL-2.0-only */
/* The secure space's parts. A check returns NULL, or the name of the alarm to raise. */
#ifndef SECPOD_SPACE_H
#define SECPOD_SPACE_H

#include <trapsim/marker.h>
#include <trapsim/secpod_abi.h>

#include "x86.h"

#define HOT __attribute__((hot))
#define COLD __attribute__((cold, noinline))

/* In the order of configs/systems/secpod.toml. */
enum counter {
	CROSSINGS,
	UPDATES,
	UP_CALLS,
	SWITCHES,
	FLUSHES,
	BATCHES_OF_1,
	BATCHES_OF_2_TO_7,
	BATCHES_OF_8_TO_63,
	BATCHES_OF_64_UP,
};

/* trapsim_count() without its five unused operands, which every crossing would pay to set. */
static inline void count(enum counter counter, unsigned long amount)
{
	__asm__ volatile(TRAPSIM_MARKER_INSTRUCTION
			 :
			 : "D"((unsigned long)TRAPSIM_COUNT), "S"(amount),
			   "d"((unsigned long)counter)
			 : "rax");
}

/* The kernel can write it, so whatever is checked is read once. */
#define shared ((volatile struct secpod_shared *)SECPOD_SHARED)

extern struct secpod_boot boot;

static inline void *own(uint64_t offset)
{
	return (void *)(SECPOD_BASE + offset);
}

static inline bool contains(struct secpod_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* services.c */
unsigned long serve(unsigned long service, unsigned long first, unsigned long second,
		    unsigned long flags);
/* Raises the alarm, if there is one. */
bool passes(const char *alarm);

/* boot.c */
unsigned long start(void);
unsigned long lock_down(const void *tool_bundle);

/* memory.c */
enum { SCRATCH_WINDOW }; /* and one for each level of tables */
void *open_window(unsigned int window, uint64_t frame, uint64_t rights);
void protect_own_pages(uint64_t start, uint64_t end, uint64_t rights);

/* pool.c */
struct table {
	uint64_t frame; /* of the kernel's table that it shadows */
	uint16_t next;	/* in its chain of the index, or in the free list */
	uint16_t parents, children;
	uint8_t level; /* 0 while it is free */
	bool is_kernel;
	union {
		uint64_t address;		    /* that a linked kernel table starts at */
		uint64_t in_use[USER_ENTRIES / 64]; /* of a root's entries */
	};
};

void pool_start(uint64_t offset);
struct table *pool_find(uint64_t frame);
struct table *pool_add(uint64_t frame, unsigned int level, bool is_kernel);
void pool_remove(struct table *table);
uint64_t *entries_of(const struct table *table);
uint64_t shadow_frame_of(const struct table *table);
struct table *linked_by(uint64_t shadow_entry);
bool pool_maps_writable(uint64_t frame);

/* shadow.c */
const char *shadow_kernel(void);
uint64_t shadow_update(struct secpod_update update);
void shadow_switch(uint64_t root);
bool shadow_age(uint64_t entry_address);
/* The shadow's entry for a kernel page, as if it were a 4K one, or 0. */
uint64_t kernel_page(uint64_t address);

/* policy.c */
uint64_t policy_start(uint64_t offset);
const char *check_user_leaf(uint64_t entry, uint64_t span);
const char *check_kernel_leaf(uint64_t address, uint64_t span, uint64_t old, uint64_t entry);
void forget_kernel_leaf(uint64_t address, uint64_t entry);
bool is_secure(uint64_t frame, uint64_t span);

/* text.c */
const char *patch_text(uint64_t address, size_t bytes);

/* traps.c */
const char *start_trapping(void);
void handle_up_call(void);

#endif
