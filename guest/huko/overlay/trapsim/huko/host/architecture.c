// SPDX-License-Identifier: GPL-2.0-only
/* The processor's state, as the kernel left it to an untrusted extension and must get it back. */
#include "huko.h"

#define WORD_OF(field) (offsetof(struct vmcb_save_area, field) / sizeof(u64))
#define GUARDED_FLAGS \
	(X86_EFLAGS_TF | X86_EFLAGS_DF | X86_EFLAGS_IOPL | X86_EFLAGS_NT | X86_EFLAGS_AC)

/* The segments and descriptor tables, the privilege, the control registers, and SYSCALL's MSRs. */
static const struct span guarded[] = {
	{ WORD_OF(es), WORD_OF(reserved_0xa0) },
	{ WORD_OF(cpl), WORD_OF(efer) + 1 },
	{ WORD_OF(cr4), WORD_OF(dr7) + 1 },
	{ WORD_OF(star), WORD_OF(sysenter_eip) + 1 },
};

static const u8 argument_registers[ARGUMENT_REGISTERS] = {
	VCPU_REGS_RDI, VCPU_REGS_RSI, VCPU_REGS_RDX, VCPU_REGS_RCX, VCPU_REGS_R8, VCPU_REGS_R9,
};
static const u8 preserved_registers[PRESERVED_REGISTERS] = {
	VCPU_REGS_RBX, VCPU_REGS_RBP, VCPU_REGS_R12, VCPU_REGS_R13, VCPU_REGS_R14, VCPU_REGS_R15,
};

static u64 saved[WORD_OF(sysenter_eip) + 1];
static u64 saved_flags;

static u64 *live_words(void)
{
	return (void *)guest_vmcb() + offsetof(struct vmcb, save);
}

void huko_save_architecture(void)
{
	const u64 *live = live_words();

	for (int i = 0; i < ARRAY_SIZE(guarded); i++) {
		for (u64 word = guarded[i].from; word < guarded[i].to; word++)
			saved[word] = live[word];
	}
	saved_flags = guest_vmcb()->save.rflags;
}

static noinline void refuse(u64 value)
{
	const struct activation *call = innermost(huko.running->private_stack);

	huko_alarm(ILLEGAL_STATE_CHANGE, "architectural-state", value, huko_culprit(call->entry));
	vmcb_mark_all_dirty(guest_vmcb());
}

/* Code that is interrupted may be in the middle of a backward copy. The kernel clears DF itself. */
void huko_restore_architecture(bool is_interrupted)
{
	struct vmcb_save_area *save = &guest_vmcb()->save;
	u64 flags = (save->rflags ^ saved_flags) & GUARDED_FLAGS;
	u64 *live = live_words();

	for (int i = 0; i < ARRAY_SIZE(guarded); i++) {
		for (u64 word = guarded[i].from; word < guarded[i].to; word++) {
			if (unlikely(live[word] != saved[word])) {
				refuse(live[word]);
				live[word] = saved[word];
			}
		}
	}
	flags = (flags & ~X86_EFLAGS_DF) | (is_interrupted ? 0 : save->rflags & X86_EFLAGS_DF);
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
