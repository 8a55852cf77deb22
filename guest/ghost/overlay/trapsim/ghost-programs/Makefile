# SPDX-License-Identifier: GPL-2.0-only
# Each NAME.program is in the guest as the command NAME.
programs := ghost-victim.program $(if $(CONFIG_GHOST),ghost-run.program ghost-install.program)
always-y += $(programs)
obj- := dummy.o

quiet_cmd_program = CC      $@
      cmd_program = $(CROSS_COMPILE)gcc -O2 -s -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror \
	-fpie -pie -idirafter $(srctree)/include -o $@ $<

$(addprefix $(obj)/,$(programs)): $(obj)/%.program: $(src)/%.c $(srctree)/include/trapsim/ghost_abi.h FORCE
	$(call if_changed,program)
