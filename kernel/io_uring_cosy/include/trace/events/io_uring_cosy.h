/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM io_uring_cosy

#if !defined(_TRACE_IO_URING_COSY_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_IO_URING_COSY_H

#include <linux/io_uring_types.h>
#include <linux/tracepoint.h>

/* A run starts, before its arguments are read. */
TRACE_EVENT(io_uring_cosy_start,
	    TP_PROTO(struct io_kiocb *req),
	    TP_ARGS(req),
	    TP_STRUCT__entry(__field(void *, ctx)
			     __field(u64, user_data)),
	    TP_fast_assign(__entry->ctx = req->ctx;
			   __entry->user_data = req->cqe.user_data;),
	    TP_printk("ring %p, user_data 0x%llx", __entry->ctx, __entry->user_data)
);

/* An I/O step has its result, or its negative errno. */
TRACE_EVENT(io_uring_cosy_step,
	    TP_PROTO(struct io_kiocb *req, u8 opcode, s64 result),
	    TP_ARGS(req, opcode, result),
	    TP_STRUCT__entry(__field(void *, ctx)
			     __field(u64, user_data)
			     __field(s64, result)
			     __field(u8, opcode)),
	    TP_fast_assign(__entry->ctx = req->ctx;
			   __entry->user_data = req->cqe.user_data;
			   __entry->result = result;
			   __entry->opcode = opcode;),
	    TP_printk("ring %p, user_data 0x%llx, opcode %u, result %lld", __entry->ctx,
		      __entry->user_data, __entry->opcode, __entry->result)
);

/* A run has released all that it held, and its CQE is next. */
TRACE_EVENT(io_uring_cosy_end,
	    TP_PROTO(struct io_kiocb *req, int result, u32 reason, u32 insn),
	    TP_ARGS(req, result, reason, insn),
	    TP_STRUCT__entry(__field(void *, ctx)
			     __field(u64, user_data)
			     __field(int, result)
			     __field(u32, reason)
			     __field(u32, insn)),
	    TP_fast_assign(__entry->ctx = req->ctx;
			   __entry->user_data = req->cqe.user_data;
			   __entry->result = result;
			   __entry->reason = reason;
			   __entry->insn = insn;),
	    TP_printk("ring %p, user_data 0x%llx, result %d, reason %u, insn %u", __entry->ctx,
		      __entry->user_data, __entry->result, __entry->reason, __entry->insn)
);

#endif

#include <trace/define_trace.h>
