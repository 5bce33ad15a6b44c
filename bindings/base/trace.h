/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM qed_rs

#if !defined(RS_BASE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define RS_BASE_TRACE_H

#include <linux/device.h>
#include <linux/tracepoint.h>

TRACE_EVENT(qed_rs_ramrod,
	TP_PROTO(const struct device *dev, const char *name, size_t len, u32 cid, u8 code, u64 micros),
	TP_ARGS(dev, name, len, cid, code, micros),
	TP_STRUCT__entry(
		__string(device, dev_name(dev))
		__string_len(name, name, len)
		__field(u32, cid)
		__field(u8, code)
		__field(u64, micros)
	),
	TP_fast_assign(
		__assign_str(device);
		__assign_str(name);
		__entry->cid = cid;
		__entry->code = code;
		__entry->micros = micros;
	),
	TP_printk("%s %s cid=%#x code=%u micros=%llu", __get_str(device), __get_str(name),
		  __entry->cid, __entry->code, __entry->micros)
);

TRACE_EVENT(qed_rs_connection,
	TP_PROTO(const struct device *dev, u64 handle, u8 event, u8 code, const char *stage, size_t len),
	TP_ARGS(dev, handle, event, code, stage, len),
	TP_STRUCT__entry(
		__string(device, dev_name(dev))
		__string_len(stage, stage, len)
		__field(u64, handle)
		__field(u8, event)
		__field(u8, code)
	),
	TP_fast_assign(
		__assign_str(device);
		__assign_str(stage);
		__entry->handle = handle;
		__entry->event = event;
		__entry->code = code;
	),
	TP_printk("%s connection=%llu event=%u code=%u stage=%s", __get_str(device), __entry->handle,
		  __entry->event, __entry->code, __get_str(stage))
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
