# SPDX-License-Identifier: GPL-2.0-only
# Lets the crates in $(crates) use one another, which kbuild has no rules for.

crate-path = $(filter %/$(1),$(crates))
crate-rmeta = $(obj)/$(dir $(call crate-path,$(1)))lib$(1).rmeta

# $(1): the crate's path. $(2): its name.
define crate-rules
RUSTFLAGS_$(1).o += --emit=metadata=$(call crate-rmeta,$(2)) \
	$(foreach used,$(uses-$(2)),--extern $(used)=$(call crate-rmeta,$(used)) \
		-L dependency=$(dir $(call crate-rmeta,$(used))))
$(obj)/$(1).o: $(foreach used,$(uses-$(2)),$(obj)/$(call crate-path,$(used)).o)
clean-files += $(dir $(1))lib$(2).rmeta
endef

$(foreach crate,$(crates),$(eval $(call crate-rules,$(crate),$(notdir $(crate)))))

# TYPECHECK=1 stops before code generation, and leaves empty objects. Give it its own MO=.
ifdef TYPECHECK
$(crates:%=$(obj)/%.o): private cmd_rustc_o_rs = $(rust_common_cmd) $<; : >$@
endif
