# SPDX-License-Identifier: GPL-2.0-only
obj-y += launch.o delegation.o patching.o refusal.o probes/
