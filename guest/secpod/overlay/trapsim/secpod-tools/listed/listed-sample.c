// SPDX-License-Identifier: GPL-2.0-only
/*
 * A benign module that needs each kind of patch from the kernel's loader.
 * It sums the squares from 1 to 10, and logs the result.
 */
#include <linux/bitops.h>
#include <linux/irqflags.h>
#include <linux/jump_label.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <asm/cpufeature.h>

#define TERMS 10

static atomic_t total;
static DEFINE_PER_CPU(int, terms);
static DEFINE_STATIC_KEY_FALSE(counts_terms);

static int square(int number)
{
	return number * number;
}

static int (*term)(int number) = square;

/* Its call straddles the end of a page, and so does that call's relocation. */
unsigned long length_across_pages(const char *text);
asm(".pushsection .text.across, \"ax\"\n"
    ".balign 4096\n"
    ".skip 4093, 0xcc\n"
    ".type length_across_pages, @function\n"
    "length_across_pages: jmp strlen\n"
    ".size length_across_pages, . - length_across_pages\n"
    ".popsection");

static noinline void add_term(int number)
{
	unsigned long flags;

	local_irq_save(flags);			     /* paravirt calls */
	atomic_add(READ_ONCE(term)(number), &total); /* a retpoline and a LOCK prefix */
	if (static_branch_unlikely(&counts_terms))
		this_cpu_inc(terms);
	local_irq_restore(flags);
}

static int __init start(void)
{
	char *name = kstrdup(THIS_MODULE->name, GFP_KERNEL);

	if (!name)
		return -ENOMEM;
	/* This changes code that is executable already. */
	static_branch_enable(&counts_terms);
	for (int number = 1; number <= TERMS; number++)
		add_term(number);
	/* hweight32() and static_cpu_has() are alternatives. */
	pr_notice("%s: %d terms make %d, with %u bits set; its name has %lu letters; NX %d, LA57 "
		  "%d\n",
		  name, this_cpu_read(terms), atomic_read(&total), hweight32(atomic_read(&total)),
		  length_across_pages(name), _static_cpu_has(X86_FEATURE_NX),
		  _static_cpu_has(X86_FEATURE_LA57));
	kfree(name);
	return 0;
}
module_init(start);

static void __exit stop(void)
{
}
module_exit(stop);

MODULE_DESCRIPTION("A module that SecPod's code-integrity tool lists");
MODULE_LICENSE("GPL");
