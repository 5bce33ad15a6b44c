// SPDX-License-Identifier: GPL-2.0-only
/* What qedr_rs takes from qed_rs. scripts/kbuild/exports.mk makes the list. */

#include <linux/export.h>

#define EXPORT(symbol) extern int symbol; EXPORT_SYMBOL_GPL(symbol)

#include "exports_generated.h"
