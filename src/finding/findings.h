/* Findings: what the rules make of a frame, in sentences. */
#pragma once

#include "finding/rule.h"
#include "profile/hot_functions.h"

/* All is borrowed. */
struct findings_request {
	const rules *rules;
	struct frame *frame;
	const struct metrics *metrics;
	const struct hot_functions *functions; /* or NULL */
};

struct finding {
	const struct rule *rule;
	char *text; /* any bytes */
	/* Of the row that has most at stake: */
	struct task_id task;
	char name[TASK_NAME_SIZE];
	VEC(int32_t) tids;     /* of all its rows */
	size_t n_tasks;        /* in those, of which some may be folds */
	double time_ns, share; /* at stake in all its rows, and as a share of their time */
	uint64_t cause_key;
	char *cause_name; /* or NULL */
	int32_t cause_pid, cause_tid;
	/* What shows more, and of which thread: the end of a chain of waits, or else the row's. */
	enum finding_view next_view;
	int32_t next_tid; /* 0 for short-lived tasks */
};

struct findings {
	VEC(struct finding) list; /* the most time at stake first */
	char *unexamined;         /* "lock (...); memory-bound, core-bound (no PMU)"; or NULL */
	bool lacks_waits;         /* counting them, with their causes, would leave less unexamined */
};

struct findings findings_make(const struct findings_request *request);
struct finding finding_copy(const struct finding *finding);
void finding_free(struct finding *finding);
void findings_free(struct findings *findings);
