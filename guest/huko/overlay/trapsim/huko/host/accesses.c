// SPDX-License-Identifier: GPL-2.0-only
/* The policy for each read and write that KVM's emulator makes in the guest's place. */
#include "huko.h"
#include "kvm_cache_regs.h"

struct target {
	enum row row;
	u64 class; /* 0 if no exception could name it */
	u64 offset;
};

static const struct piece *piece_around(const struct page_record *page, u64 from, u64 to)
{
	const struct piece *piece = page->pieces;

	while (piece && (from < piece->bytes.from || to > piece->bytes.to))
		piece = piece->next;
	return piece;
}

static struct target kernel_data_at(const struct page_record *page, u64 from, u64 to)
{
	const struct piece *piece = piece_around(page, from, to);
	u64 offset = page->offset + from;

	if (!piece)
		return (struct target){ OS_DATA, page->class,
					page->stride ? offset % page->stride : offset };
	if (piece->owner) {
		struct labelled owned = { HUKO_UNTRUSTED_EXTENSION, piece->owner };

		return (struct target){ huko_row_of(huko.running, owned) };
	}
	return (struct target){ OS_DATA, piece->class, piece->offset + from - piece->bytes.from };
}

static bool is_in_own_frames(const struct stack *stack, gpa_t address, int bytes)
{
	u64 first = stack->base + huko_offset_in_stack(stack, address);

	return huko_is_own_frame(stack, stack->depth, first) &&
	       huko_is_own_frame(stack, stack->depth, first + bytes - 1);
}

static struct target target_at(gpa_t address, int bytes, struct labelled labelled)
{
	const struct page_record *page = &huko.pages[gpa_to_gfn(address)];
	u64 from = offset_in_page(address);

	if (labelled.label == HUKO_OS_DATA || labelled.label == HUKO_MIXED)
		return kernel_data_at(page, from, from + bytes);
	if (labelled.label == HUKO_OS_CODE)
		return (struct target){ row_of_text(address + __START_KERNEL_map) };
	if (page->stack && is_in_own_frames(page->stack, address, bytes))
		return (struct target){ PRIVATE_FRAMES };
	return (struct target){ huko_row_of(huko.running, labelled) };
}

static bool is_allowed(gpa_t address, int bytes, enum access access)
{
	struct labelled labelled = huko_label_of(gpa_to_gfn(address));
	struct target target = target_at(address, bytes, labelled);
	enum action action = action_for(huko.running->subject, target.row, access);
	const struct span offsets = { target.offset, target.offset + bytes };
	u64 code = kvm_rip_read(huko.vcpu);

	if (action == AUDIT)
		huko_audit(access, target.row, address, code);
	else if (action == ALLOW && access == WRITES && labelled.label == HUKO_MIXED)
		huko_count(MIXED_WRITES);
	if (action != DENY)
		return true;

	if (access == WRITES && huko.running->subject == UNTRUSTED) {
		if (huko_is_excepted(WRITE_EXCEPTION, huko_place_of(code), target.class, offsets)) {
			huko_count(EXCEPTED_WRITES);
			return true;
		}
		if (huko.is_learning && target.class) {
			huko_learn(WRITE_EXCEPTION, huko_place_of(code), target.class, offsets);
			return true;
		}
	}
	huko_alarm(labelled.label == HUKO_OS_CODE ? ILLEGAL_CODE_ACCESS : ILLEGAL_DATA_ACCESS,
		   huko_row_names[target.row], address, huko_culprit(code));
	return huko.is_learning;
}

/* A write that is refused is dropped, and a read gives zeros. */
bool huko_takes_access(struct kvm_vcpu *vcpu, u64 address, void *data, int bytes, bool is_write)
{
	const struct stack *stack;

	if (vcpu != huko.vcpu || !huko.is_locked || gpa_to_gfn(address) >= huko.ram_pages)
		return false;
	stack = huko.running->private_stack;
	if (stack && huko.pages[gpa_to_gfn(address)].stack == stack) {
		void *copy = huko.private_copy + huko_offset_in_stack(stack, address);

		memcpy(is_write ? copy : data, is_write ? data : copy, bytes);
		return true;
	}
	if (is_allowed(address, bytes, is_write ? WRITES : READS))
		return false;
	if (!is_write)
		memset(data, 0, bytes);
	return true;
}
