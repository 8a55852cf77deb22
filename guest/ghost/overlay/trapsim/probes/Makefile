# SPDX-License-Identifier: GPL-2.0-only
# In the kernels that Clang builds, this file and x86/probes.def replace those of guest/probes.
obj-y += core.o stale.o ghost/

# objtool cannot decode its marker.
OBJECT_FILES_NON_STANDARD_core.o := y
CFLAGS_core.o := -include $(src)/ghost/probes.h
