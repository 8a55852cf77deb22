// SPDX-License-Identifier: GPL-2.0-only
/* The host's side: no device that VFIO gave to a guest reaches its secure space. */
#include <linux/iommu.h>
#include <linux/pci.h>
#include <linux/vfio_pci_core.h>
#include <trapsim/secpod_kvm.h>

static bool belongs_to(struct device *device, struct kvm *kvm)
{
	struct vfio_pci_core_device *assigned = dev_get_drvdata(device);

	return !strcmp(dev_driver_string(device), "vfio-pci") && assigned &&
	       assigned->vdev.kvm == kvm;
}

/* The VMM maps the guest's memory at its guest-physical addresses. */
static int unmap(struct iommu_domain *domain, u64 start, u64 end)
{
	if (!domain)
		return -ENODEV;
	for (u64 address = start; address < end; address += PAGE_SIZE)
		if (iommu_iova_to_phys(domain, address) && !iommu_unmap(domain, address, PAGE_SIZE))
			return -EIO;
	return 0;
}

int secpod_hide_from_devices(struct kvm *kvm, u64 start, u64 end)
{
	struct pci_dev *pci = NULL;
	int error = 0;

	while ((pci = pci_get_device(PCI_ANY_ID, PCI_ANY_ID, pci))) {
		device_lock(&pci->dev);
		if (!error && belongs_to(&pci->dev, kvm))
			error = unmap(iommu_get_domain_for_dev(&pci->dev), start, end);
		device_unlock(&pci->dev);
	}
	return error;
}
