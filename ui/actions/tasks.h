/* What the user has done to processes and threads, and the one that a question is open about. */
#pragma once

#include "frame/report.h"
#include "scope/task_control.h"
#include "table/line.h"

struct ui;

struct task_target {
	struct task_handle handle;
	struct row_key row;
	char *name; /* "thread 4330 encode"; NULL while there is no target */
};

struct task_change {
	struct task_target target;
	char *words;          /* "moved to cpu_core (CPUs 0-7)" */
	scheduling_undo undo; /* empty where it has been undone, or is an undoing itself */
	struct frame *before; /* the last interval before it; or NULL */
	uint64_t time_ns;     /* the start of the interval in which it was made */
};

struct task_actions {
	/* Of the open question: */
	struct task_target target;
	struct scheduling wanted;
	int signal;
	char *words, *question;

	VEC(struct task_change) changes; /* the latest last */
};

void task_actions_free(struct task_actions *tasks);
/* change_lines.c. For the details: a row's latest change, with its rates before and now. */
void change_lines_add(lines *text, struct ui *ui, const struct row *row);
