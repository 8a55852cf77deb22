# SPDX-License-Identifier: GPL-2.0-only
obj-y += hooks.o host/ probes/
obj-m += huko-helper.o
