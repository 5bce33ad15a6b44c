// SPDX-License-Identifier: GPL-2.0-only
/* In a file of its own, since any change to the sources changes the version. */

#include <linux/module.h>

MODULE_VERSION(RS_MODULE_VERSION);
