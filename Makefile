# SPDX-License-Identifier: GPL-2.0-only

# Everything without KDIR runs in the lab root, which the first use sets up.
LAB := scripts/lab
KERNEL ?= stock
KBUILD = -C "$(KDIR)" M="$(CURDIR)" MO="$(CURDIR)/build/modules"

.PHONY: help modules install dkms uninstall deb demo test check soak bench clean

ifdef KDIR
.DEFAULT_GOAL := modules
endif

help:
	@echo 'make demo              two guests run ibv_devinfo, rping and ib_write_bw on each transport'
	@echo 'make test [T=pattern]  every test, or those whose name contains the pattern'
	@echo 'make check             the tests that need no guest'
	@echo 'make soak [T=pattern]  the long runs that have not passed on these inputs; AGAIN=1 for all'
	@echo 'make bench [T=pattern] the Rust driver beside the C driver, into build/bench; SEED=N for other sizes'
	@echo 'make modules           build for a lab kernel: KERNEL=stock, debug, kasan, hardened or kunit'
	@echo 'make KDIR=tree         build for a Rust-enabled kernel tree, or its headers, into build/modules'
	@echo 'make install KDIR=tree install those modules, qedctl and the provider, below DESTDIR if that is set'
	@echo 'make dkms              install the sources for DKMS, qedctl and the provider, likewise'
	@echo 'make uninstall         remove what those two have installed, likewise'
	@echo 'make deb [RELEASE=r]   packages for a Debian kernel, by its `uname -r`, into build/deb'
	@echo 'make clean             remove what was built here; the cache stays'

modules:
ifdef KDIR
	@rustc=$$(scripts/install/check-tree.sh "$(KDIR)" "$(RUSTC)") && mkdir -p build/modules && \
		$(MAKE) $(KBUILD) RUSTC="$$rustc" modules
else
	@$(LAB) exec scripts/setup/modules.sh $(KERNEL) $(if $(CLIPPY),CLIPPY=1)
endif

ifdef KDIR
install: modules
	scripts/install/tools.sh "$(DESTDIR)"
	scripts/install/provider.sh install "$(DESTDIR)"
	$(MAKE) $(KBUILD) $(if $(DESTDIR),INSTALL_MOD_PATH="$$(realpath -m "$(DESTDIR)")") modules_install
else
install:
	$(error name the kernel's build tree, as in `make install KDIR=tree`, or use `make deb`)
endif

dkms:
	scripts/install/tools.sh "$(DESTDIR)"
	scripts/install/provider.sh install "$(DESTDIR)"
	scripts/install/dkms.sh "$(DESTDIR)"

uninstall:
	scripts/install/remove.sh "$(DESTDIR)"

deb:
	@$(LAB) exec scripts/install/deb.sh "$$RELEASE"

demo:
	@$(LAB) run --peer rust --transport roce tests/e2e/demo.sh
	@$(LAB) run --peer rust --transport iwarp tests/e2e/demo.sh

test:
	@$(LAB) test -- "$$T"

check:
	@$(LAB) test --no-guests -- "$$T"

soak:
	@$(LAB) soak $(if $(AGAIN),--again) -- "$$T"

bench:
	@$(LAB) exec env SEED="$$SEED" SAMPLES="$$SAMPLES" CPUS="$$CPUS" tests/bench/run.sh "$$T"

clean:
	rm -rf build target
