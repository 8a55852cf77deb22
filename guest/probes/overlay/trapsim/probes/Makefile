# SPDX-License-Identifier: GPL-2.0-only
obj-$(CONFIG_ARM64) += core.o mappings.o registers.o stale.o objects.o devices.o events.o arm64.o
obj-$(CONFIG_X86) += core.o stale.o x86/

# objtool cannot decode its marker. Without objtool, a file on x86 may hold no static branch.
OBJECT_FILES_NON_STANDARD_core.o := y
