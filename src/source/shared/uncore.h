/* Groups on PMUs that belong to a socket, a cache or a core rather than to a task. They run beside any source. */
#pragma once

#include "source/shared/counter.h"
#include "source/source.h"

struct uncore_counter {
	struct counter counter;
	const struct plan_instance *instance;
	int group, cpu;
	int failure;
};

typedef VEC(struct uncore_counter) uncore_counters;

void uncore_open(uncore_counters *uncore, const struct plan *plan);
void uncore_read(uncore_counters *uncore, struct frame *frame);
void uncore_close(uncore_counters *uncore);
