/* SPDX-License-Identifier: GPL-2.0-only */
/* How the kernel writes its page tables, which only the SVA layer can do under Virtual Ghost. */
#ifndef _ASM_X86_GHOST_H
#define _ASM_X86_GHOST_H

/* Returns what the entry held. */
unsigned long ghost_exchange_entry(void *entry, unsigned long value);
void sva_load_root(unsigned long root);

#ifdef CONFIG_GHOST

#define xchg_entry(entry, value)                                              \
	({                                                                    \
		union {                                                       \
			typeof(*(entry)) typed;                               \
			unsigned long number;                                 \
		} __entry = { .typed = (value) };                             \
		__entry.number = ghost_exchange_entry(entry, __entry.number); \
		__entry.typed;                                                \
	})
#define write_entry(entry, value) ((void)xchg_entry(entry, value))
/* With one processor, no process can use an entry while the kernel changes it. */
#define try_cmpxchg_entry(entry, old, value) (write_entry(entry, value), true)
#define test_and_clear_entry_bit(bit, entry) \
	(xchg_entry(entry, *(entry) & ~(1UL << (bit))) >> (bit)&1)

#else

#define xchg_entry xchg
#define write_entry(entry, value) WRITE_ONCE(*(entry), value)
#define try_cmpxchg_entry try_cmpxchg
#define test_and_clear_entry_bit test_and_clear_bit

#endif
#endif
