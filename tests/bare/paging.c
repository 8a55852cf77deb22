/* SPDX-License-Identifier: BSD-3-Clause */
/* The page tables of the host, of guests, and of the nested dimension. */
#include "bare.h"

struct space host_space, guest_space, other_guest_space, nested_space, other_nested_space;
page frames[WINDOW_PAGES] PAGE_ALIGNED;

static void build(struct space *space, uint64_t rights)
{
	space->pml4[0] = address_of(space->pdpt) | OPEN;
	space->pdpt[0] = address_of(space->directory) | OPEN;
	space->pdpt[WINDOW >> 30] = address_of(space->window_directory) | OPEN;
	space->pdpt[USER_ALIAS >> 30] = address_of(space->user_directory) | OPEN;
	space->pdpt[APIC >> 30] = address_of(space->apic_directory) | OPEN;
	for (uint64_t at = 0; at < MEMORY; at += LARGE_PAGE) {
		space->directory[at / LARGE_PAGE] = at | rights | LARGE;
		space->user_directory[at / LARGE_PAGE] = at | OPEN | LARGE;
	}
	space->apic_directory[APIC / LARGE_PAGE % 512] = APIC | rights | LARGE | UNCACHED;
}

void build_spaces(void)
{
	build(&host_space, PRESENT | WRITABLE);
	build(&guest_space, PRESENT | WRITABLE);
	build(&other_guest_space, PRESENT | WRITABLE);
	/* Every nested access is a user's. */
	build(&nested_space, OPEN);
	build(&other_nested_space, OPEN);
}

static void empty_window(struct space *space)
{
	space->window_directory[0] = address_of(space->window) | OPEN;
	for (int i = 0; i < WINDOW_PAGES; i++)
		space->window[i] = 0;
}

void reset_spaces(void)
{
	empty_window(&guest_space);
	empty_window(&other_guest_space);
	empty_window(&nested_space);
	empty_window(&other_nested_space);
	nested_space.directory[0] = OPEN | LARGE;
	for (int i = 0; i < WINDOW_PAGES; i++)
		frames[i][0] = 0xd0 + i;
}
