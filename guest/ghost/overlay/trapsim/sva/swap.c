// SPDX-License-Identifier: GPL-2.0-only
/*
 * Swapping ghost pages. Each swap has a number of its own, which is its nonce. The page's entry
 * keeps it, so no other page, and no older copy of this one, is taken back.
 */
#include "crypto.h"
#include "layer.h"

#define SWAPPED_OUT _PAGE_SOFTW1
#define MOST_SWAPS (PTE_PFN_MASK / PAGE_SIZE)

static const struct application *application_of(unsigned int number)
{
	return number - 1 < MOST_APPLICATIONS ? &layer.applications[number - 1] : NULL;
}

static u64 entry_for(const struct application *application, unsigned long address)
{
	bool is_page = application && is_ghost(address, PAGE_SIZE) && !(address % PAGE_SIZE);
	const u64 *entry = is_page ? ghost_entry(application, address) : NULL;

	return entry ? *entry : 0;
}

struct sva_tag layer_swap_out(unsigned int number, unsigned long address)
{
	const struct application *application = application_of(number);
	u64 entry = entry_for(application, address), swap = layer.swaps + 1;
	struct sva_tag tag = { { 1 } };

	if (!(entry & _PAGE_PRESENT) || swap > MOST_SWAPS)
		return (struct sva_tag){};
	layer.swaps = swap;
	set_ghost_entry(application, address,
			(entry & GHOST_RIGHTS) | SWAPPED_OUT | swap * PAGE_SIZE);
	if (layer.boot.is_enforcing) {
		chacha20poly1305_encrypt(layer.scratch, (u8 *)table_of(entry), PAGE_SIZE, NULL, 0,
					 swap, layer.swap_key);
		copy_words(table_of(entry), layer.scratch, ENTRIES);
		memcpy(&tag, layer.scratch + PAGE_SIZE, sizeof(tag));
	}
	return_frame(entry & PTE_PFN_MASK);
	return tag;
}

static bool decrypt(void *page, u64 swap, struct sva_tag tag)
{
	copy_words(layer.scratch, page, ENTRIES);
	memcpy(layer.scratch + PAGE_SIZE, &tag, sizeof(tag));
	return chacha20poly1305_decrypt(page, layer.scratch, sizeof(layer.scratch), NULL, 0, swap,
					layer.swap_key);
}

bool layer_swap_in(unsigned int number, unsigned long address, unsigned long frame,
		   struct sva_tag tag)
{
	const struct application *application = application_of(number);
	u64 entry = entry_for(application, address);

	if (!(entry & SWAPPED_OUT) || !passes(take_frame(frame, HIDDEN)))
		return false;
	/* It writes nothing unless the tag is right. */
	if (layer.boot.is_enforcing &&
	    !decrypt(at(frame), (entry & PTE_PFN_MASK) / PAGE_SIZE, tag)) {
		raise_alarm("swapped-page-is-authentic");
		return_frame(frame);
		return false;
	}
	set_ghost_entry(application, address, frame | GHOST_PAGE | (entry & GHOST_RIGHTS));
	return true;
}
