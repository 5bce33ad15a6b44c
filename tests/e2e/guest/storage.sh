# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Kernel consumers between two Rust drivers: NVMe over Fabrics and NFS, with resets and unloads.
# lab: --peer rust --timeout 1200
# soak: --kernel debug --peer rust --timeout 1200
# lab: --transport iwarp --peer rust --timeout 1200
# soak: --kernel debug --transport iwarp --peer rust --timeout 1200
# soak: --peer rust --timeout 1200 --model card=ql45-100g --model rdma-engine=1
# soak: --peer rust --timeout 1200 --model card=small --model mode=vlan
# soak: --peer rust --timeout 1200 --model card=small --model mode=ufp
# soak: --peer rust --timeout 1200 --model card=small --model mode=bd

source ../lib/storage.sh

check_storage
