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

/* Rows that a sum keeps for tasks that have exited. The least busy of any more go to (other). */
#define EXITED_KEPT_ON_SCREEN 4096

struct live {
	struct counting counting;
	struct child child;
	struct targets targets; /* the command, if there is one, comes first */
	struct control control;
	bool counts_by_thread;         /* for the sake of a profile that is taken beside it */
	bool shows_details;            /* the screen does, so waits are broken down */
	bool has_counted;              /* the run has had a frame */
	perf_group held;               /* lone events that never count: see runs.c */
	bool brief;                    /* the interval under way is a short one, which -n does not count */
	uint64_t measured_at, cost_ns; /* grouptop's own CPU time until then */
	double overhead;
	uint64_t boot; /* as frames have it */
};

struct replay {
	struct excerpt excerpt;
	char *converted; /* the path of the recording that a perf.data was turned into; or NULL */
	int converted_fd;
	uint64_t saved_from_ns; /* for excerpt_write */
	metric_defs formulas;   /* the user's, laid over the recorded ones */
	notices damage;
	uint64_t duration_ns;
	double speed;
	bool at_end;
	/* On the screen, a folder is looked at again and again. */
	uint64_t looks_at; /* on the monotonic clock; WAIT_FOREVER for anything else */
	bool is_being_written;
};

/* Where frames come from: the counters, a recorded file, or a recording that arrives as a stream. */
struct monitor_ops {
	int (*open)(struct monitor *monitor, struct error *error);
	/* Waits once, until the deadline at most, and returns what woke it. */
	unsigned (*wait)(struct monitor *monitor, int keyboard, uint64_t deadline_ns);
	int (*select)(struct monitor *monitor, const struct selection *selection, struct error *error);
	int (*open_profile)(struct monitor *monitor, const struct profile_target *target, struct error *error);
	void (*close)(struct monitor *monitor);

	/* Live only, and else NULL: */
	int (*start)(struct monitor *monitor, struct error *error);
	void (*adjust)(struct monitor *monitor); /* to a change of view or interval in the settings */
	void (*after_profile)(struct monitor *monitor);
	void (*finish)(struct monitor *monitor, int fd);

	/* For a file only, and else NULL. The others have no frames but those in the timeline. */
	bool (*read_next)(struct monitor *monitor);              /* false if there is none */
	void (*load)(struct monitor *monitor, uint64_t time_ns); /* refills the timeline with what leads up to then */
	void (*schedule)(struct monitor *monitor);               /* sets when the frame after the one on show is due */
};

extern const struct monitor_ops live_ops, replay_ops;

struct monitor {
	const struct monitor_ops *ops;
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
	struct resolver symbols;      /* kept from the profile of one run for the next */
	struct live live;             /* one of the two is in use */
	struct replay replay;
};

/* Takes over the frame, and announces it. */
void monitor_take(struct monitor *monitor, struct frame *frame);
void monitor_end(struct monitor *monitor);

/* Forks the command, if there is one, and opens the counters. Opening has done so, unless the runs repeat. */
int live_begin(struct monitor *monitor, struct error *error);

unsigned live_setup_flags(const struct settings *settings);
/* Opens the groups anew, as the settings now ask. */
int live_reopen(struct monitor *monitor, struct error *error);
int live_select(struct monitor *monitor, const struct selection *selection, struct error *error);
/* From the last reading. A brief interval is for a table to appear at once, and -n does not count it. */
void live_schedule(struct monitor *monitor, bool brief);
/* Follows a change of view or interval in the settings. */
void live_adjust(struct monitor *monitor);

int recording_begin(struct monitor *monitor, struct error *error);
/* Both are for every frame, whether or not it is recorded; the first before its profile is stored. */
void recording_prepare(const struct monitor *monitor, struct frame *frame);
void recording_take(struct monitor *monitor, struct frame *frame);

int profiling_open(struct monitor *monitor, const struct profile_target *target, struct error *error);
/* --profile in batch mode. */
int profiling_begin(struct monitor *monitor, struct error *error);
/* At each reading; `frame` is NULL where nothing counts. */
void profiling_take(struct monitor *monitor, struct frame *frame);
/* Once the profiler is closed. */
void profiling_resume_counting(struct monitor *monitor);

/* Gives a frame's layout its metrics, unless it has them. */
void replay_bind(struct monitor *monitor, const struct excerpt *excerpt, struct frame *frame);

static inline bool monitor_is_of_file(const struct monitor *monitor)
{
	return monitor->ops->load;
}

/* Whether --hybrid names a layout, or one of these core types. */
int monitor_check_hybrid(const struct settings *settings, const struct layout *layout, struct error *error);
