# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Kernel consumers between two Rust drivers: NVMe over Fabrics and NFS, with resets and unloads.
# lab: --kernel debug --peer rust --timeout 1200
# lab: --kernel debug --transport iwarp --peer rust --timeout 1200

# shellcheck source=tests/e2e/lib/storage.sh
source ../lib/storage.sh

check_storage
