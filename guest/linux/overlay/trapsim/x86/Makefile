# SPDX-License-Identifier: GPL-2.0-only
obj-$(CONFIG_X86) += clock.o
