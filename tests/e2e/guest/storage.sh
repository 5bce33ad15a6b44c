# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Kernel consumers between two Rust drivers: NVMe over Fabrics and NFS, with resets and unloads.
# lab: --peer rust --timeout 1200
# soak: --kernel debug --peer rust --timeout 1200
# lab: --transport iwarp --peer rust --timeout 1200
# soak: --kernel debug --transport iwarp --peer rust --timeout 1200

source ../lib/storage.sh

check_storage
