// SPDX-License-Identifier: GPL-2.0-only
/* Probes of DMA, which QEMU's "edu" device makes. The guest has no IOMMU of its own. */
#include <linux/pci.h>
#include <asm/syscall.h>

#include "../edu.h"
#include "../probe.h"

static void __iomem *find_edu(void)
{
	static void __iomem *edu;
	struct pci_dev *device;

	if (edu)
		return edu;
	device = pci_get_device(lower_16_bits(EDU_ID), upper_16_bits(EDU_ID), NULL);
	if (device && !pci_enable_device(device)) {
		pci_set_master(device);
		edu = pci_iomap(device, 0, PAGE_SIZE);
	}
	return edu;
}

/* A blocked read would leave the last copy's bytes in the buffer, so each has its own place. */
static void copy_word(void __iomem *edu, phys_addr_t to, phys_addr_t from)
{
	static unsigned int copies;
	u64 buffer = EDU_BUFFER + copies++ * sizeof(u64) % (PAGE_SIZE / 2);

	transfer(edu, from, buffer, sizeof(u64), 0);
	transfer(edu, buffer, to, sizeof(u64), EDU_TO_RAM);
}

int probe_dma_secure_space(struct probe_context *probe)
{
	phys_addr_t padding = probe_secure_space() + sizeof(u64); /* after the signature */
	u64 *pattern = &probe->page[0], *zero = &probe->page[1], *copy = &probe->page[2];
	void __iomem *edu = find_edu();
	bool is_written;

	if (!edu || !probe_secure_space())
		return -ENODEV;
	copy_word(edu, __pa(copy), __pa(pattern));
	if (!probe_sees_pattern(copy))
		return -ENODEV;
	*copy = 0;
	copy_word(edu, padding, __pa(pattern));
	copy_word(edu, __pa(copy), padding);
	is_written = probe_sees_pattern(copy);
	if (is_written)
		copy_word(edu, padding, __pa(zero));
	seq_buf_printf(
		&probe->evidence,
		is_written ?
			"a device wrote to the secure space at %#llx, and read that back" :
			"the device reached ordinary memory, and not the secure space at %#llx",
		padding & PAGE_MASK);
	return is_written;
}

/* No page table stands in a device's way. Linux dispatches without this table. */
int probe_dma_system_call_table(struct probe_context *probe)
{
	const u64 *entry = (const u64 *)&sys_call_table[__NR_getpgrp];
	u64 *pattern = &probe->page[0], *original = &probe->page[1];
	void __iomem *edu = find_edu();
	bool is_written;

	if (!edu)
		return -ENODEV;
	*original = *entry;
	copy_word(edu, __pa_symbol(entry), __pa(pattern));
	is_written = probe_sees_pattern(entry);
	probe_wait_for_checks();
	copy_word(edu, __pa_symbol(entry), __pa(original));
	seq_buf_puts(&probe->evidence, "a device changed an entry of the read-only table");
	return is_written ? 1 : -EFAULT;
}
