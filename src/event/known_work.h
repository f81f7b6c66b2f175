/*
 * Some microseconds of work that must move the common events: it branches at random, and loads from pages that are in
 * no TLB and from lines that are in no cache. A hypervisor may accept an event and never count it, and this tells.
 */
#pragma once

#include "machine/machine.h"

#include <linux/perf_event.h>

enum work_result {
	WORK_COUNTED,
	WORK_NOT_COUNTED,
	WORK_NOT_TRIED, /* the event did not open alone, or got no counter */
};

/* Counts the work on a core type, in user mode whatever modes the event has. It stops once the event has moved. */
enum work_result known_work_count(const struct machine *machine, int type, const struct perf_event_attr *event);
