# SPDX-License-Identifier: GPL-2.0-only
# Exports from qed_rs the symbols of $(shared-objects) that qedr_rs refers to.

providers := $(addprefix $(obj)/,$(shared-objects))
consumers := $(if $(CONFIG_QEDR_RS),$(addprefix $(obj)/,$(qedr_rs-y)))

quiet_cmd_exports = EXPORTS $@
      cmd_exports = { $(if $(consumers),$(NM) -u $(consumers);) \
		$(NM) -g --defined-only $(providers); } | \
	awk '$$1 == "U" { wanted[$$2] } NF == 3 && $$3 in wanted { print "EXPORT(" $$3 ");" }' >$@

$(obj)/bindings/exports_generated.h: $(providers) $(consumers) FORCE
	$(call if_changed,exports)

targets += bindings/exports_generated.h
$(obj)/bindings/exports.o: $(obj)/bindings/exports_generated.h
CFLAGS_bindings/exports.o := -I $(obj)/bindings

# Nothing else checks that the modules agree on their vtables and layouts. The hash is part of
# each symbol of qed_ops, so a qedr_rs from other sources fails to load with "Unknown symbol".
abi-sources := $(sort $(shell find $(src)/bindings/base $(src)/qed/ops -name '*.rs' -o -name '*.h'))
RUSTFLAGS_qed/ops/qed_ops.o += -Cmetadata=$(firstword $(shell cat $(abi-sources) | sha256sum))
