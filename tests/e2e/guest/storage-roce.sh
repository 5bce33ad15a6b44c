# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Kernel consumers over RoCE: NVMe over Fabrics and NFS. soak/storage.sh has another pairing.
# lab: --kernel debug --peer rust --timeout 1200

# shellcheck source=tests/e2e/lib/storage.sh
source ../lib/storage.sh

check_storage
