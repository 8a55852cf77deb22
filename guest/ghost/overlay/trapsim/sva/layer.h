/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The SVA layer. All that it can change lies in the partition, so it has no variables but `layer`.
 * It uses Linux's headers, and calls no compiled code of the kernel's. A check returns NULL, or the
 * name of the alarm to raise.
 *
 * One lock covers all of it, except that a core enters and leaves its current thread without.
 */
#ifndef SVA_LAYER_H
#define SVA_LAYER_H

#include <linux/cache.h>
#include <linux/errno.h>
#include <linux/string.h>
#include <asm/barrier.h>
#include <asm/processor.h>
#include <trapsim/marker.h>
#include <trapsim/sva.h>

#define MOST_APPLICATIONS 64
#define MOST_FUNCTIONS 8

#define ROOT_LEVEL 4
#define ENTRIES 512
#define PARTITION_ENTRY index_of(GHOST_PARTITION, ROOT_LEVEL)
#define USER_LINK (_PAGE_PRESENT | _PAGE_RW | _PAGE_USER | _PAGE_ACCESSED)

/* In the order of system.toml. */
enum counter { USER_ENTRIES, MMU_UPDATES };

/* A table's kind is its level. */
enum kind { ORDINARY, CONSTANT = ROOT_LEVEL + 1, MODULE_CODE, HIDDEN };

struct frame {
	unsigned long address; /* that a table starts at */
	u32 mappings;	       /* besides the linear map's */
	u16 unmapped_in;       /* the epoch in which a process last lost it */
	u8 kind;
};

struct application {
	unsigned int users;
	unsigned long table; /* the frame of its part of the partition, once it has one */
	unsigned long permitted[MOST_FUNCTIONS];
	bool has_key;
	u8 key[GHOST_KEY_BYTES];
};

enum call {
	NO_CALL,
	KERNELS_CALL,
	LAYERS_CALL,
	OPENED, /* in a call or not, the kernel has all its registers */
};

struct thread {
	struct application *application;
	bool is_used, is_current, may_clone, is_interrupted;
	u8 call; /* the enum call that it is in */
	unsigned long shown_ip;
	/* The ghost memory that it waits for, and for a fork, whose to fill it from. */
	struct sva_range wanted;
	struct application *source;
	struct pt_regs registers;

	/* Linux keeps these for a thread that has no ghost memory. */
	unsigned long fs_base;
	struct ghost_stack signal_stack;
	struct ghost_interruption interruption;
	u8 vectors[1024] __aligned(64);
};

struct core {
	struct thread *thread;
	unsigned long root;
	struct application *bound; /* whose table that root has */
	/* The thread has gone to user mode on this root, so no other core may bind it anew. */
	bool is_admitted;
	bool has_order ____cacheline_aligned;
	struct thread nobody; /* current for a kernel thread */
};

/* What the lock's holder asks of other cores. */
struct order {
	unsigned long page; /* to invalidate */
	bool flushes_processes;
};

struct state {
	u32 next_ticket, served_ticket; /* the lock, which gates.S finds here */
	struct order order ____cacheline_aligned;
	bool holds_cores;

	struct thread *threads ____cacheline_aligned;
	unsigned int thread_count, first_spare; /* all before that one are in use */
	u16 epoch; /* counts the flushes of processes' TLB entries on all cores */
	bool is_started, is_sealed, has_machine_key;
	struct sva_boot boot;
	u64 *dma_entries;

	u8 storage_key[GHOST_KEY_BYTES], machine_key[GHOST_KEY_BYTES], swap_key[GHOST_KEY_BYTES];
	u64 swaps;
	u8 scratch[PAGE_SIZE + sizeof(struct sva_tag)];
	u8 clean_vectors[1024] __aligned(64);
	struct application applications[MOST_APPLICATIONS];
	struct frame frames[];
};

#define layer (*(struct state *)SVA_SHARED)

static inline struct core *core_at(unsigned int index)
{
	return (struct core *)(SVA_ENTRY_TOP + index * SVA_CORE_BYTES);
}

/* It lies between the core's stacks. */
static inline struct core *this_core(void)
{
	return (struct core *)((current_stack_pointer & -SVA_CORE_BYTES) + SVA_ENTRY_TOP - SVA_OWN);
}

#define CORES (layer.boot.core_count)

/* gates.S */
void sva_take_lock(void);

static inline void lock_layer(void)
{
	if (sva_has_cores)
		sva_take_lock();
}

static inline void unlock_layer(void)
{
	if (sva_has_cores)
		smp_store_release(&layer.served_ticket, layer.served_ticket + 1);
}

static inline void *at(unsigned long physical)
{
	return (void *)(SVA_PHYSICAL + physical);
}

static inline unsigned long span_of(unsigned int level)
{
	return PAGE_SIZE << 9 * (level - 1);
}

static inline unsigned int index_of(unsigned long address, unsigned int level)
{
	return (address >> (3 + 9 * level)) % ENTRIES;
}

static inline u64 *table_of(u64 entry)
{
	return at(entry & PTE_PFN_MASK);
}

static inline bool is_link(u64 entry, unsigned int level)
{
	return (entry & _PAGE_PRESENT) && level > 1 &&
	       (level == ROOT_LEVEL || !(entry & _PAGE_PSE));
}

/* NULL for a device's. */
static inline struct frame *frame_at(unsigned long physical)
{
	return physical < layer.boot.memory_end ? &layer.frames[physical / PAGE_SIZE] : NULL;
}

static inline bool is_ghost(unsigned long address, unsigned long bytes)
{
	return address >= GHOST_START && address <= GHOST_END && bytes <= GHOST_END - address;
}

static inline void clear_words(void *start, size_t words)
{
	asm volatile("rep stosq" : "+D"(start), "+c"(words) : "a"(0UL) : "memory");
}

static inline void copy_words(void *to, const void *from, size_t words)
{
	asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(words) : : "memory");
}

static inline void invalidate_page(unsigned long address)
{
	asm volatile("invlpg (%0)" : : "r"(address) : "memory");
}

/* start.c: raises the alarm, if there is one. */
void raise_alarm(const char *alarm);
const char *layer_start(const struct sva_boot *boot);
bool layer_is_sealed(void);

static inline bool passes(const char *alarm)
{
	if (unlikely(alarm))
		raise_alarm(alarm);
	return !alarm;
}

/* cores.c. A set of cores has a bit for each. This core is left out of any that is given. */
#define ALL_CORES (~0U)
void send_order(unsigned int cores, struct order order);
/* Between these two, the other cores run nothing. */
void hold_cores(void);
void release_cores(void);
void layer_take_nmi(unsigned long *ip);
void layer_write_apic(u32 offset, u32 value);

/* When it returns, they have done it. */
static inline void shoot_down(unsigned int cores, unsigned long page, bool flushes_processes)
{
	if (sva_has_cores)
		send_order(cores, (struct order){ page, flushes_processes });
}

static inline unsigned int cores_bound_to(const struct application *application)
{
	unsigned int cores = 0;

	for (unsigned int i = 0; i < CORES; i++)
		cores |= (core_at(i)->bound == application) << i;
	return cores;
}

/* frames.c */
/* Of this core. */
void flush_processes(void);
/* The leaf for a kernel address, with its level, or NULL. */
u64 *kernel_leaf(unsigned long address, unsigned int *level);
const char *take_frame(unsigned long physical, unsigned int kind);
void return_frame(unsigned long physical);
/* NULL, and an alarm, unless it lies in one frame that the kernel could write by itself. */
void *kernels_buffer(unsigned long physical, size_t bytes);

/* tables.c */
const char *adopt_kernel_tables(void);
struct sva_exchange layer_exchange_entry(unsigned long physical, unsigned long value,
					 unsigned long expected);
bool layer_add_root(unsigned long frame);
void layer_drop_root(unsigned long frame);
void layer_checked_load_root(unsigned long root);
/* To this core's root. False if another core runs some other application's thread on that. */
bool bind_partition(struct application *application);
/* Wherever @old is bound. */
void rebind_partition(const struct application *old, struct application *application);

/* iommu.c */
unsigned long iommu_bytes(unsigned long memory_end);
void start_iommu(unsigned long physical);
void set_dma_rights(unsigned long physical, unsigned int kind);
void report_dma_faults(void);

/* text.c */
bool layer_write(unsigned long address, unsigned long value, unsigned int bytes);

/* context.c */
void start_contexts(void);
void start_afresh(struct thread *thread, unsigned long ip, unsigned long sp);
void set_registers(struct thread *thread, const struct pt_regs *wanted);
struct pt_regs *layer_enter_call(struct pt_regs *shown);
void layer_enter_interrupt(struct pt_regs *shown);
struct pt_regs *layer_leave(const struct pt_regs *shown);
void layer_finish_call(unsigned long ip, unsigned long result);
bool layer_open_context(unsigned int number, unsigned long physical);

/* threads.c */
unsigned int layer_new_thread(unsigned long stack);
void layer_end_thread(unsigned int number);
void layer_switch_thread(unsigned int number);
void layer_reinitialise(unsigned long ip, unsigned long sp);
bool layer_push_function(unsigned long function, unsigned long physical);
unsigned int layer_application_of(unsigned int number);
/* NULL if there is no such thread. */
struct thread *thread_of(unsigned int number);
/* NULL too, with an alarm, if it is current on another core. */
struct thread *thread_at_hand(unsigned int number);

/* services.c: returns whether the kernel has a part in it. */
bool serve(struct thread *thread);

/* memory.c */
#define GHOST_RIGHTS (_PAGE_USER | _PAGE_RW | _PAGE_NX)
#define GHOST_PAGE (_PAGE_PRESENT | _PAGE_ACCESSED | _PAGE_DIRTY)
struct application *new_application(void);
void release_application(struct application *application);
/* NULL if a table is missing. */
u64 *ghost_entry(const struct application *application, unsigned long address);
void set_ghost_entry(const struct application *application, unsigned long address, u64 value);
void free_ghost_pages(const struct application *application, struct sva_range range);
void protect_ghost_pages(const struct application *application, struct sva_range range, u64 rights);
bool layer_wants_frame(unsigned int number);
unsigned long layer_give_frame(unsigned int number, unsigned long frame);

/* swap.c */
struct sva_tag layer_swap_out(unsigned int application, unsigned long address);
bool layer_swap_in(unsigned int application, unsigned long address, unsigned long frame,
		   struct sva_tag tag);

/* keys.c */
void draw_random(void *buffer, size_t bytes);
void start_keys(void);
/* @bytes counts the struct ghost_seal at the end. The first @plain bytes are only covered. */
void seal(const u8 *key, void *buffer, size_t plain, size_t bytes);
bool unseal(const u8 *key, void *buffer, size_t plain, size_t bytes);
const char *authenticate(struct application *application, void *file, size_t bytes);
long layer_administer(enum sva_service service, void *buffer, unsigned long bytes);

#endif
