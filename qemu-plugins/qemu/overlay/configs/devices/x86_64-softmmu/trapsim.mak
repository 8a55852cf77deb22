# SPDX-License-Identifier: GPL-2.0-or-later
# The devices that QEMU is built with.
CONFIG_Q35=y
CONFIG_VTD=y
CONFIG_EDU=y
CONFIG_RTL8139_PCI=y
CONFIG_VIRTIO_PCI=y
# For the plugin device, which is in the code that all targets share.
CONFIG_DEVICE_TREE=y
