# SPDX-License-Identifier: GPL-2.0-only
obj-y += choose.o packed.o

# Each file of listed/ is a module whose code may run.
listed := $(patsubst $(src)/%.c,%.o,$(filter-out %.mod.c,$(sort $(wildcard $(src)/listed/*.c))))
obj-m += $(listed)
# So are the disk's and the network card's. Each follows those whose exports it uses.
stock := fs/mbcache.o fs/jbd2/jbd2.o fs/ext4/ext4.o \
	drivers/net/mii.o drivers/net/ethernet/realtek/8139too.o

quiet_cmd_script = GEN     $@
      cmd_script = $(PYTHON3) $(real-prereqs) > $@

$(obj)/listed-modules.inc: $(src)/scripts/list_modules.py $(stock) \
		$(addprefix $(obj)/,$(listed)) FORCE
	$(call if_changed,script)

# Each file of tools/ is compiled against the kernel's headers, and never linked into it.
tools := $(patsubst $(src)/%.c,%.tool,$(sort $(wildcard $(src)/tools/*.c)))
calls-into-kernel := $(RETPOLINE_CFLAGS) $(RETHUNK_CFLAGS) -fstack-protector% -mindirect-branch%

quiet_cmd_tool = CC      $@
      cmd_tool = $(CC) $(filter-out $(calls-into-kernel),$(c_flags)) -fno-stack-protector -Werror \
	-iquote $(src)/runtime -iquote $(obj) -iquote $(srctree) -c -o $@ $<

$(obj)/%.tool: $(src)/%.c FORCE
	$(call if_changed_dep,tool)

$(obj)/tools/code-integrity.tool: $(obj)/listed-modules.inc

$(obj)/packed.S: $(src)/scripts/pack_tools.py $(src)/runtime/library.def \
		$(addprefix $(obj)/,$(tools)) FORCE
	$(call if_changed,script)

targets += listed-modules.inc packed.S $(tools)
