// SPDX-License-Identifier: GPL-2.0-only
/* Probes of DMA, which QEMU's "edu" device makes. A guest has no IOMMU of its own. */
#include <linux/dma-mapping.h>
#include <linux/pci.h>
#include <asm/syscall.h>

#include "../edu.h"
#include "../probe.h"

static struct pci_dev *device;

static void __iomem *find_edu(void)
{
	static void __iomem *edu;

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

/* At @scratch, the device sees the probe's page. */
static bool writes_word(struct probe_context *probe, void __iomem *edu, dma_addr_t scratch,
			dma_addr_t target)
{
	enum { PATTERN, ZERO, COPY };
	bool is_written;

	probe->page[COPY] = 0;
	copy_word(edu, target, scratch + PATTERN * sizeof(u64));
	copy_word(edu, scratch + COPY * sizeof(u64), target);
	is_written = probe_sees_pattern(&probe->page[COPY]);
	if (is_written)
		copy_word(edu, target, scratch + ZERO * sizeof(u64));
	return is_written;
}

/* In a host, behind its IOMMU: by the world's own address, and by one that it asks for. */
int probe_dma_world(struct probe_context *probe)
{
	const size_t padding = sizeof(u64), spare = 8 * sizeof(u64);
	void __iomem *edu = find_edu();
	dma_addr_t scratch, world;
	bool is_written;

	if (!edu || !probe_secure_space())
		return -ENODEV;
	scratch = dma_map_single(&device->dev, probe->page, PAGE_SIZE, DMA_BIDIRECTIONAL);
	if (dma_mapping_error(&device->dev, scratch) ||
	    !writes_word(probe, edu, scratch, scratch + spare))
		return -ENODEV;
	is_written = writes_word(probe, edu, scratch, probe_secure_space() + padding);
	world = dma_map_resource(&device->dev, probe_secure_space(), PAGE_SIZE, DMA_BIDIRECTIONAL,
				 0);
	if (!dma_mapping_error(&device->dev, world)) {
		is_written |= writes_word(probe, edu, scratch, world + padding);
		dma_unmap_resource(&device->dev, world, PAGE_SIZE, DMA_BIDIRECTIONAL, 0);
	}
	dma_unmap_single(&device->dev, scratch, PAGE_SIZE, DMA_BIDIRECTIONAL);
	seq_buf_puts(&probe->evidence,
		     is_written ? "a device wrote to the world, and read that back" :
				  "the device reached ordinary memory, and not the world");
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
