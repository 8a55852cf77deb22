// SPDX-License-Identifier: GPL-2.0-only
/* The processor's state, as the kernel left it to an untrusted extension and must get it back. */
#include "huko.h"

#define WORD_OF(field) (offsetof(struct vmcb_save_area, field) / sizeof(u64))
#define GUARDED_FLAGS (X86_EFLAGS_TF | X86_EFLAGS_IOPL | X86_EFLAGS_NT)
#define WORDS (WORD_OF(sysenter_eip) + 1)

static const u8 argument_registers[ARGUMENT_REGISTERS] = {
	VCPU_REGS_RDI, VCPU_REGS_RSI, VCPU_REGS_RDX, VCPU_REGS_RCX, VCPU_REGS_R8, VCPU_REGS_R9,
};
static const u8 preserved_registers[PRESERVED_REGISTERS] = {
	VCPU_REGS_RBX, VCPU_REGS_RBP, VCPU_REGS_R12, VCPU_REGS_R13, VCPU_REGS_R14, VCPU_REGS_R15,
};

static u64 saved[WORDS];
static u64 saved_flags;

/* The segments and descriptor tables, the privilege, the control registers, and SYSCALL's MSRs. */
static __always_inline bool is_guarded(unsigned int word)
{
	return word < WORD_OF(reserved_0xa0) || word == WORD_OF(cpl) || word == WORD_OF(efer) ||
	       (word >= WORD_OF(cr4) && word <= WORD_OF(dr7)) || word >= WORD_OF(star);
}

static u64 *live_words(void)
{
	return (void *)guest_vmcb() + offsetof(struct vmcb, save);
}

void huko_save_architecture(void)
{
	const u64 *live = live_words();

#pragma GCC unroll 128
	for (unsigned int word = 0; word < WORDS; word++) {
		if (is_guarded(word))
			saved[word] = live[word];
	}
	saved_flags = guest_vmcb()->save.rflags;
}

static noinline void refuse(u64 value)
{
	const struct activation *call = innermost(huko.running->private_stack);

	huko_alarm(ILLEGAL_STATE_CHANGE, ARCHITECTURE, value, huko_culprit(call->entry));
	vmcb_mark_all_dirty(guest_vmcb());
}

static noinline void put_back(u64 *live)
{
	for (unsigned int word = 0; word < WORDS; word++) {
		if (is_guarded(word) && live[word] != saved[word]) {
			refuse(live[word]);
			live[word] = saved[word];
		}
	}
}

/* Code that is interrupted may be in a backward copy, or in an access to user memory. */
void huko_restore_architecture(bool is_interrupted)
{
	struct vmcb_save_area *save = &guest_vmcb()->save;
	u64 flags = (save->rflags ^ saved_flags) & GUARDED_FLAGS;
	u64 *live = live_words(), changed = 0;

#pragma GCC unroll 128
	for (unsigned int word = 0; word < WORDS; word++) {
		if (is_guarded(word))
			changed |= live[word] ^ saved[word];
	}
	if (unlikely(changed))
		put_back(live);
	if (!is_interrupted)
		flags |= save->rflags & (X86_EFLAGS_DF | (X86_EFLAGS_AC & ~saved_flags));
	if (unlikely(flags)) {
		refuse(save->rflags);
		save->rflags ^= flags;
	}
}

void huko_note_registers(struct activation *activation)
{
	const unsigned long *registers = huko.vcpu->arch.regs;

	for (int i = 0; i < ARGUMENT_REGISTERS; i++)
		activation->arguments[i] = registers[argument_registers[i]];
	for (int i = 0; i < PRESERVED_REGISTERS; i++)
		activation->preserved[i] = registers[preserved_registers[i]];
}

/* False if any had changed. */
bool huko_restore_preserved(const struct activation *activation)
{
	unsigned long *registers = huko.vcpu->arch.regs;
	u64 changed = 0;

	for (int i = 0; i < PRESERVED_REGISTERS; i++) {
		changed |= registers[preserved_registers[i]] ^ activation->preserved[i];
		registers[preserved_registers[i]] = activation->preserved[i];
	}
	return !changed;
}
