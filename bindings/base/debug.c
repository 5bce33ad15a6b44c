// SPDX-License-Identifier: GPL-2.0-only
/* Dynamic debug and tracepoints, which only C macros can declare. */

#include <linux/device.h>
#include <linux/dynamic_debug.h>
#include <linux/sched.h>

#include "sys.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Says whether the area is on, and if so prints @line, a Rust fmt::Arguments, unless that is NULL. */
#if defined(CONFIG_DYNAMIC_DEBUG)
#define AREA(name)										\
bool rs_base_debug_##name(const struct device *dev, const void *line)				\
{												\
	DEFINE_DYNAMIC_DEBUG_METADATA(site, #name ":");						\
												\
	if (!DYNAMIC_DEBUG_BRANCH(site))							\
		return false;									\
	if (line && dev)									\
		__dynamic_dev_dbg(&site, dev, #name ": %pA\n", line);				\
	else if (line)										\
		__dynamic_pr_debug(&site, KBUILD_MODNAME ": " #name ": %s: %pA\n", current->comm, line); \
	return true;										\
}
#else
#define AREA(name) bool rs_base_debug_##name(const struct device *dev, const void *line) { return false; }
#endif

AREA(load)
AREA(mailbox)
AREA(attention)
AREA(ramrod)
AREA(qp)
AREA(connection)
AREA(verb)

bool rs_base_traces_ramrods(void)
{
	return trace_qed_rs_ramrod_enabled();
}

void rs_base_trace_ramrod(const struct device *dev, const u8 *name, size_t len, u32 cid, u8 code,
			  u64 micros)
{
	trace_qed_rs_ramrod(dev, (const char *)name, len, cid, code, micros);
}

void rs_base_trace_connection(const struct device *dev, u64 handle, u8 event, u8 code,
			      const u8 *stage, size_t len)
{
	trace_qed_rs_connection(dev, handle, event, code, (const char *)stage, len);
}
