# SPDX-License-Identifier: GPL-2.0-only
# Turns bindings/*/sys.h into Rust. The crate beside it includes the file named by $BINDINGS_RS.

# libclang gets only the flags that decide what the headers declare and how it is laid out.
bindgen-cflags = -Wp,-MMD,$(depfile) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	-include $(srctree)/include/linux/compiler_types.h \
	$(filter -D% -U% -std=% -fms-% -fshort-wchar -funsigned-char -m64 -O%, \
		$(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)) \
	-DMODULE -DKBUILD_MODNAME='"bindgen"' -D__BINDGEN__ -fno-builtin -w \
	--target=$(bindgen-target-$(SRCARCH))

bindgen-target-x86 := x86_64-linux-gnu
bindgen-target-arm64 := aarch64-linux-gnu

kernel-bindings := $(objtree)/rust/libbindings.rmeta
# Checks a file against that crate, whose source some distributions leave out of their headers.
probe-rustc = $(RUSTC) $(filter-out -W% -D% -A% -Zcrate-attr%,$(KBUILD_RUSTFLAGS)) --cap-lints=allow \
	-Zunstable-options --sysroot=/dev/null -L $(objtree)/rust --extern bindings --crate-type=rlib

quiet_cmd_bindgen = BINDGEN $@
      cmd_bindgen = BINDGEN=$(BINDGEN) PROBE='$(probe-rustc)' \
	$(CONFIG_SHELL) $(src)/scripts/kbuild/bindgen.sh $< $@ $(bindgen-cflags)

$(obj)/bindings/%/generated.rs: $(src)/bindings/%/sys.h $(src)/bindings/%/bindgen.args \
		$(src)/scripts/kbuild/bindgen.sh $(kernel-bindings) FORCE
	$(call if_changed_dep,bindgen)

# $(1): the crate's path.
define bindgen-rules
targets += $(dir $(1))generated.rs
$(obj)/$(1).o: $(obj)/$(dir $(1))generated.rs
$(obj)/$(1).o: private export BINDINGS_RS := $(abspath $(obj)/$(dir $(1))generated.rs)
endef

$(foreach crate,$(filter-out %/verbs_common,$(filter bindings/%,$(crates))), \
	$(eval $(call bindgen-rules,$(crate))))
