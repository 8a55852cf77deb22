# SPDX-License-Identifier: GPL-2.0-only
obj-y += launch.o delegation.o blob.o kvm.o iommu.o
obj-m += table-one.o
CFLAGS_kvm.o := -I$(srctree)/arch/x86/kvm

# The secure space is linked by itself, so it cannot call into the kernel that it distrusts.
# A profile takes its symbols from secpod.elf.
tool-runtime := $(srctree)/trapsim/secpod-tools/runtime
space-folders := $(src)/space $(tool-runtime)
space-sources := $(sort $(wildcard $(addsuffix /*.[cS],$(space-folders))))
space-inputs := $(space-sources) $(obj)/space.lds \
	$(wildcard $(addsuffix /*.h,$(space-folders)) $(tool-runtime)/*.def $(srctree)/include/trapsim/*.h)

quiet_cmd_space = CC      $@
      cmd_space = $(CC) -O2 -std=gnu11 -Wall -Wextra -Werror -ffreestanding -nostdlib -static \
	-mgeneral-regs-only -mno-red-zone -fomit-frame-pointer -fno-pie -no-pie \
	-fcf-protection=none -fno-stack-protector -fno-asynchronous-unwind-tables \
	-fno-strict-aliasing -fdata-sections -flto -iquote $(tool-runtime) -idirafter $(srctree)/include \
	-Wl,-T,$(obj)/space.lds,--build-id=none,--no-warn-rwx-segments,-z,noexecstack \
	-o $@ $(space-sources)

$(obj)/secpod.elf: $(space-inputs) FORCE
	$(call if_changed,space)

OBJCOPYFLAGS_secpod.bin := -O binary
$(obj)/secpod.bin: $(obj)/secpod.elf FORCE
	$(call if_changed,objcopy)

$(obj)/blob.o: $(obj)/secpod.bin
targets += secpod.elf secpod.bin space.lds
