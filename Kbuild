# SPDX-License-Identifier: GPL-2.0-only

# Kconfig does not run for a build outside the kernel tree.
ifdef KBUILD_EXTMOD
CONFIG_QED_RS ?= m
CONFIG_QEDR_RS ?= m
rustflags-$(CONFIG_QED_RS_KUNIT_TEST) += --cfg CONFIG_QED_RS_KUNIT_TEST
endif

# Each crate is one object, named after its root file, and may use the crates listed for it.
crates := hsi/qed_hsi bindings/base/kbase bindings/net/knet bindings/common/verbs_common \
	  bindings/rdma/krdma qed/ops/qed_ops qed/qed_rs qedr/queue/qed_queue qedr/qedr_rs

# A module that checks the kernel verbs of any RDMA device, for the lab.
ifdef CONFIG_RDMA_CONSUMER_TEST
crates += bindings/testing/consumer/kconsumer tests/e2e/consumer/rdma_consumer
uses-rdma_consumer := kconsumer
obj-m += rdma_consumer.o
rdma_consumer-y := tests/e2e/consumer/rdma_consumer.o bindings/testing/consumer/kconsumer.o \
		   bindings/testing/consumer/shims.o
endif

uses-knet	:= kbase
uses-krdma	:= kbase verbs_common
uses-qed_ops	:= kbase
uses-qed_rs	:= qed_hsi kbase knet qed_ops
uses-qed_queue	:= qed_hsi verbs_common
uses-qedr_rs	:= qed_hsi kbase verbs_common krdma qed_ops qed_queue

version-flag := -DRS_MODULE_VERSION='"$(shell $(CONFIG_SHELL) $(src)/scripts/kbuild/version.sh)"'
CFLAGS_bindings/net/version.o := $(version-flag)
CFLAGS_bindings/rdma/version.o := $(version-flag)
CFLAGS_bindings/base/debug.o := -I $(src)/bindings/base

# Linked into qed_rs, which exports as much of them as qedr_rs needs.
shared-objects := hsi/qed_hsi.o bindings/base/kbase.o bindings/base/shims.o bindings/base/debug.o \
		  qed/ops/qed_ops.o

obj-$(CONFIG_QED_RS) += qed_rs.o
qed_rs-y := qed/qed_rs.o bindings/net/knet.o bindings/net/shims.o \
	    bindings/net/offload_shims.o $(shared-objects) \
	    bindings/net/version.o bindings/exports.o

obj-$(CONFIG_QEDR_RS) += qedr_rs.o
qedr_rs-y := qedr/qedr_rs.o qedr/queue/qed_queue.o bindings/common/verbs_common.o \
	     bindings/rdma/krdma.o bindings/rdma/shims.o bindings/rdma/iw_shims.o bindings/rdma/version.o

include $(src)/scripts/kbuild/crates.mk
include $(src)/scripts/kbuild/bindgen.mk
include $(src)/scripts/kbuild/exports.mk
