/* The monitor's insides, shared by the files of this folder. */
#pragma once

#include "event/perf.h"
#include "metric/bindings.h"
#include "monitor/control.h"
#include "monitor/monitor.h"
#include "monitor/timeline.h"
#include "record/record.h"
#include "scope/child.h"
#include "scope/targets.h"
#include "source/counting.h"

struct live {
	struct counting counting;
	struct child child;
	struct targets targets; /* the command, if there is one, comes first */
	struct control control;
	bool counts_by_thread;         /* for the sake of a profile that is taken beside it */
	bool has_counted;              /* the run has had a frame */
	perf_group held;               /* lone events that never count: see runs.c */
	bool brief;                    /* the interval under way is a short one, which -n does not count */
	uint64_t measured_at, cost_ns; /* grouptop's own CPU time until then */
	double overhead;
};

struct replay {
	struct excerpt excerpt;
	uint64_t saved_from_ns; /* for excerpt_write */
	metric_defs formulas;   /* the user's, laid over the recorded ones */
	notices damage;
	uint64_t duration_ns;
	double speed;
	bool at_end;
};

struct monitor {
	struct settings *settings;
	struct waiter waiter;
	struct timeline timeline;
	bindings bindings;
	struct frame *total;
	uint64_t due;       /* the next frame, on the monotonic clock */
	uint64_t intervals; /* whole ones so far */
	bool paused, ended;
	unsigned pending; /* wake bits for the next wait */
	int status;
	struct error failure;
	notices command_notices;
	struct record_writer *writer; /* or NULL */
	struct profiler *profiler;    /* or NULL */
	struct live live;             /* one of the two is in use */
	struct replay replay;
};

/* Takes over the frame, and announces it. */
void monitor_take(struct monitor *monitor, struct frame *frame);
void monitor_end(struct monitor *monitor);

int live_open(struct monitor *monitor, struct error *error);
/* Forks the command, if there is one, and opens the counters. live_open has done so, unless the settings repeat. */
int live_begin(struct monitor *monitor, struct error *error);
int live_start(struct monitor *monitor, struct error *error);
/* Both wait once, until the deadline at most, and return what woke them. */
unsigned live_wait(struct monitor *monitor, int keyboard, uint64_t deadline_ns);
unsigned replay_wait(struct monitor *monitor, int keyboard, uint64_t deadline_ns);
int live_select(struct monitor *monitor, const struct selection *selection, struct error *error);
/* Follows a change of view or interval in the settings. */
void live_adjust(struct monitor *monitor);
/* From the last reading. A brief interval is for a table to appear at once, and -n does not count it. */
void live_schedule(struct monitor *monitor, bool brief);
void live_finish(struct monitor *monitor, int fd);
void live_close(struct monitor *monitor);

/* --profile in batch mode. */
int profiling_begin(struct monitor *monitor, struct error *error);
/* At each reading; `frame` is NULL where nothing counts. */
void profiling_take(struct monitor *monitor, struct frame *frame);

int replay_open(struct monitor *monitor, struct error *error);
int replay_select(struct monitor *monitor, const struct selection *selection, struct error *error);
bool replay_is_file(const struct monitor *monitor);
/* Gives a frame's layout its metrics, unless it has them. */
void replay_bind(struct monitor *monitor, const struct excerpt *excerpt, struct frame *frame);
/* Reads one more frame into the timeline. False if there is none. */
bool replay_advance(struct monitor *monitor);
/* Files only: refills the timeline with the frames that lead up to this time. */
void replay_load(struct monitor *monitor, uint64_t time_ns);
/* Sets when the frame after the one on show is due. */
void replay_schedule(struct monitor *monitor);
void replay_close(struct monitor *monitor);

/* Whether --hybrid names a layout, or one of these core types. */
int monitor_check_hybrid(const struct settings *settings, const struct layout *layout, struct error *error);
