// SPDX-License-Identifier: GPL-2.0
/* The tracepoints. */
#define CREATE_TRACE_POINTS
#include <trace/events/io_uring_cosy.h>
