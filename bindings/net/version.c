// SPDX-License-Identifier: GPL-2.0-only
/* In a file of its own, since any change to the sources changes the version. */

#include <linux/module.h>

const char *rs_net_module_version(void);

MODULE_VERSION(RS_MODULE_VERSION);

const char *rs_net_module_version(void)
{
	return RS_MODULE_VERSION;
}
