/*
 * A group on a CPU goes on counting through other tasks, so a sample that follows a switch has their events too. Such a
 * sample is charged at the rates that its own task showed between samples with no switch, and no more than was counted.
 */
#pragma once

#include "base/keyed.h"
#include "sample/sample_events.h"

struct rate_key {
	int32_t tid;
	int16_t group, type;
};

struct task_rate {
	struct rate_key key;
	bool is_used;
	unsigned samples_without_rates;
	double ns;
	double *counts; /* by slot, in that time */
};

/* Zeroed is empty. */
struct task_rates {
	KEYED(struct task_rate, key) all;
};

/* For each sample of a group that counts switches. It changes the charge of one that follows a switch. */
void task_rates_apply(struct task_rates *rates, struct charge *charge);
/* Forgets the tasks that have had no sample since the last call. */
void task_rates_sweep(struct task_rates *rates);
void task_rates_free(struct task_rates *rates);
