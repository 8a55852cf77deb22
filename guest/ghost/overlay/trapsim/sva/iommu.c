// SPDX-License-Identifier: GPL-2.0-only
/* The layer's own IOMMU, of Intel's kind. Devices see physical addresses, less what is protected.
 */
#include <linux/math.h>

#include "layer.h"

#define CAPABILITIES 0x08
#define EXTENDED_CAPABILITIES 0x10
#define COMMAND 0x18
#define STATUS 0x1c
#define ROOT_TABLE 0x20
#define FAULT_STATUS 0x34

#define TRANSLATE BIT(31)
#define SET_ROOT_TABLE BIT(30)
#define INVALIDATE BIT(63)
#define INVALIDATE_ALL (INVALIDATE | BIT(60))
#define FAULT_OVERFLOW BIT(0)
#define FAULT_RECORDED BIT(63)

#define READ BIT(0)
#define WRITE BIT(1)
#define PRESENT BIT(0)
#define THREE_LEVELS_IN_DOMAIN_1 0x101
#define BUSES 256
#define DEVICES 256

/* Its memory. All buses share one table of contexts, and all devices one translation. */
struct tables {
	u64 buses[BUSES][2], contexts[DEVICES][2];
	u64 top[ENTRIES];
	u64 rest[]; /* the middle level, and then the last */
};

#define register32(offset) (*(volatile u32 *)at(layer.boot.iommu + (offset)))
#define register64(offset) (*(volatile u64 *)at(layer.boot.iommu + (offset)))

static unsigned long tables_for(unsigned long memory_end, unsigned int level)
{
	return DIV_ROUND_UP(memory_end, span_of(level + 1));
}

unsigned long iommu_bytes(unsigned long memory_end)
{
	return sizeof(struct tables) +
	       (tables_for(memory_end, 2) + tables_for(memory_end, 1)) * PAGE_SIZE;
}

static u64 dma_entry(unsigned long physical, unsigned int kind)
{
	return kind == HIDDEN ? 0 : physical | READ | (kind == ORDINARY ? WRITE : 0);
}

static u64 physical_of(const void *address)
{
	return (unsigned long)address - SVA_PHYSICAL;
}

static void link_tables(u64 *entries, const u64 *tables, unsigned long count)
{
	for (unsigned long i = 0; i < count; i++)
		entries[i] = physical_of(tables + i * ENTRIES) | READ | WRITE;
}

static void command(u32 bit)
{
	register32(COMMAND) = bit;
	while (!(register32(STATUS) & bit))
		continue;
}

void start_iommu(unsigned long physical)
{
	unsigned long end = layer.boot.memory_end;
	struct tables *tables = at(physical);
	u64 *last = tables->rest + tables_for(end, 2) * ENTRIES;

	for (unsigned long frame = 0; frame < end; frame += PAGE_SIZE)
		last[frame / PAGE_SIZE] = dma_entry(frame, frame_at(frame)->kind);
	link_tables(tables->rest, last, tables_for(end, 1));
	link_tables(tables->top, tables->rest, tables_for(end, 2));
	for (unsigned int i = 0; i < DEVICES; i++) {
		tables->contexts[i][0] = physical_of(tables->top) | PRESENT;
		tables->contexts[i][1] = THREE_LEVELS_IN_DOMAIN_1;
	}
	for (unsigned int i = 0; i < BUSES; i++)
		tables->buses[i][0] = physical_of(tables->contexts) | PRESENT;
	register64(ROOT_TABLE) = physical_of(tables->buses);
	command(SET_ROOT_TABLE);
	command(TRANSLATE);
	layer.dma_entries = last;
}

void set_dma_rights(unsigned long physical, unsigned int kind)
{
	unsigned long iotlb = (register64(EXTENDED_CAPABILITIES) >> 8 & 0x3ff) * 16 + 8;

	layer.dma_entries[physical / PAGE_SIZE] = dma_entry(physical, kind);
	register64(iotlb) = INVALIDATE_ALL;
	while (register64(iotlb) & INVALIDATE)
		continue;
}

void report_dma_faults(void)
{
	unsigned long record = (register64(CAPABILITIES) >> 24 & 0x3ff) * 16 + 8;

	if (!(register64(record) & FAULT_RECORDED))
		return;
	raise_alarm("dma-is-refused");
	register64(record) = FAULT_RECORDED;
	register32(FAULT_STATUS) = FAULT_OVERFLOW;
}
