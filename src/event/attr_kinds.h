/* Who counts an event: the kernel, by a clock or one occurrence at a time, or the hardware. */
#pragma once

#include "event/perf.h"

static inline bool attr_is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* False for what the kernel reads from registers, which the msr PMU's events are too. */
static inline bool attr_is_kernel_count(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	       attr->type == PERF_TYPE_BREAKPOINT || perf_is_uprobe(attr);
}

/*
 * Whether its count is still right after a suspend (machine/suspend.h). On x86 the scheduler's clock may go on through
 * suspend-to-idle, when every CPU runs its idle task.
 */
static inline bool attr_survives_suspend(const struct perf_event_attr *attr, bool follows_task)
{
	return attr_is_kernel_count(attr) && (follows_task || !attr_is_clock(attr));
}
