/* One interval's raw changes, cut into slices that any view can add up. The enums' values are stored in recordings. */
#pragma once

#include "base/keyed.h"
#include "frame/cgroup_fields.h"
#include "frame/layout.h"
#include "frame/task_fields.h"
#include "machine/wait_cause.h"

#define TASK_NAME_SIZE 16
#define BREAKDOWN_NAME_SIZE 24
#define BUCKETS_PER_DOUBLING 4
#define BREAKDOWN_BUCKETS (64 * BUCKETS_PER_DOUBLING)
#define SUBINTERVALS 10
#define TASKS_OF_A_NAME 0x80000000U      /* in a sum, in place of a tid */
#define FOLDED_IDS 0x40000000            /* ids from here on are no kernel's: see short_lived.h */
#define START_TICK_NS UINT64_C(10000000) /* the unit of a task's start */
#define COMMAND_LINE_MAX 2044
#define COUNT_UNKNOWN UINT64_MAX /* in place of a count that the kernel's accounting of tasks does not give */

enum source_kind {
	SOURCE_CPU,    /* SLICE_CPU only */
	SOURCE_BPF,    /* tasks by CPU and cgroup; SLICE_CPU as well when the scope is whole CPUs */
	SOURCE_THREAD, /* tasks by core type, or by CPU */
	SOURCE_LAUNCH, /* one task that stands for a command and its descendants */
	SOURCE_PERF,   /* the samples of a perf.data file, added up by task and perhaps by CPU */
};

enum slice_kind {
	SLICE_TASK,
	SLICE_IDLE,   /* a CPU with nothing to run */
	SLICE_OTHER,  /* in the scope, yet on no thread; pid is set where the process is known */
	SLICE_CPU,    /* all that happened on a CPU, so it overlaps the three above */
	SLICE_UNCORE, /* one GROUP_UNCORE instance; tid tells them apart */
};

enum slice_flag {
	SLICE_DENIED = 1, /* groups could not be opened on it */
	SLICE_MISSED = 2, /* no group was watching */
	/* Running time cannot be scaled, as residency is unknown. With members of task_stats.h: the most that is lost.
	 */
	SLICE_UNSURE = 4,
	SLICE_ERROR = 8, /* it has no times, and its counts are the most that the members are off, either way */
};

/* Rows that may lack something for which they have no slice. Their counts are lower bounds. */
enum gap {
	GAP_TASKS = 1,
	GAP_CGROUPS = 2,
	GAP_CPUS = 4,
	GAP_TOTAL = 8,
	GAP_ALL = 15,
};

/* Ids are used again, so a task is its id and its start: in clock ticks since the run began, and 0 if it is older. */
struct task_id {
	int32_t pid, tid;
	uint32_t pid_start, tid_start;
};

struct slice_key {
	uint64_t cgroup; /* 0: unknown */
	int32_t pid, tid;
	int32_t cpu; /* -1: unknown */
	int8_t type; /* TYPE_ALL: unknown */
	uint8_t kind;
	uint8_t flags;
	uint8_t stratum; /* of time slices that were sampled alike, to hold --max-overhead; 0 where all were read */
	uint32_t pid_start, tid_start;
};

struct slice {
	struct slice_key key;
	uint64_t cpu_ns;      /* time spent running tasks */
	uint32_t subinterval; /* the first of its list, counted from 1; or 0 */
	/* Set by frame_check: */
	float excess;   /* the share of its counts that cannot be this interval's */
	bool is_skewed; /* they are exact for its own time, which the reading made longer or shorter than the interval
	                 */
};

/* A group with no enabled time has no part in the slice. */
struct group_time {
	uint64_t enabled; /* it could have run: residency, not the kernel's time_enabled */
	uint64_t running;
};

/*
 * While groups are multiplexed they are also read within the interval. The stretches between those readings take the
 * numbers below SUBINTERVALS in turn, and one of these holds what a slice counted in all that have its number. How
 * they differ gives the error. They need not hold all that the slice does.
 */
struct subinterval {
	uint32_t number;
	uint32_t next; /* of the same slice, counted from 1; or 0 */
};

/* One group in a subinterval. */
struct group_sample {
	uint64_t witness; /* the count of an event that other groups have too; 0 if it has none */
	uint64_t running;
};

/* Who runs a process, and what. Frames share one, and it never changes. */
struct process_info {
	int references;
	char *user;    /* the effective one: a name, or else a number */
	char *command; /* any bytes, with spaces between the arguments; empty if there are none to be had */
};

/* Of a process. All are 0 where they are not known, so the users are their ids plus one. */
struct task_origin {
	int32_t creator; /* the process that made it, if it was born during the run. It may have another parent since */
	uint32_t real_user, effective_user;
};

#define SEVERAL_USERS UINT32_MAX /* as real_user: it changed during the interval */

/* A thread with slices, the leader of one, or one that is listed though it did not run. */
struct task {
	struct task_id id;
	int32_t ppid, inner_id; /* 0: unknown. inner_id is the tid inside a nested PID namespace */
	bool exited;
	char name[TASK_NAME_SIZE]; /* any bytes, and a NUL */
	/* On the screen and in recordings only. 0 and NULL: unknown. All but the first are a leader's. */
	char state; /* the letter that /proc has */
	uint64_t fields[TASK_FIELDS];
	struct process_info *info;
	struct task_origin origin;
	uint32_t folded;        /* how many short-lived tasks it stands for; 0 for a task of the kernel's */
	uint32_t folded_before; /* how many of those the interval before has too */
	struct task_id fold;    /* of which it is to be a part in a folder; or zeroed. For its recorder only */
};

enum breakdown_kind {
	BREAKDOWN_RUNQUEUE,  /* waits for a CPU that ended, by length: `what` is a bucket */
	BREAKDOWN_BLOCKED,   /* the same for blocked waits */
	BREAKDOWN_PREEMPTOR, /* run-queue time, by the tid of the task that had the CPU, or an enum wait_cause */
	BREAKDOWN_SYSCALL,   /* by number */
	BREAKDOWN_WAKER,     /* blocked time, by the tid or the enum wait_cause that ended it, and by its object */
};

struct breakdown_key {
	uint64_t cgroup;
	struct task_id id;
	uint32_t kind, what;
	uint64_t object; /* one of the frame's; or 0 */
};

/* One part of a thread's waits or system calls. */
struct breakdown {
	struct breakdown_key key;
	uint64_t count;
	uint64_t ns;         /* of a bucket in a folder of recordings, COUNT_UNKNOWN */
	uint64_t longest_ns; /* of the blocked waits that ended */
	/* Of a preemptor or a waker; or with CAUSE_WAITING, of the lock's holder. 0: none, or several. */
	int32_t pid, tid;
	char name[BREAKDOWN_NAME_SIZE]; /* of that task, or of a call */
	bool began_earlier;             /* it has the blocked wait that was under way when the interval began */
	bool is_estimate;               /* from a sample of the waits */
	bool is_deadlocked;
};

/* What a thread has waited on. */
struct frame_object {
	uint64_t id; /* a hash of the rest */
	enum object_kind kind;
	char *name;
};

/* The whole machine, whatever the scope. Each may be COUNT_UNKNOWN. */
enum gauge {
	GAUGE_LOAD, /* over a minute, in hundredths */
	GAUGE_MEMORY_USED,
	GAUGE_MEMORY_TOTAL,
	/* Nanoseconds of the interval, the first summed over the CPUs: */
	GAUGE_STEAL,
	GAUGE_CPU_PRESSURE,
	GAUGE_IO_PRESSURE,
	GAUGE_MEMORY_PRESSURE,
	GAUGES,
};

/* A cgroup's directory with slices, or an ancestor of one. Where it was removed and made again, two have one path. */
struct frame_cgroup {
	uint64_t id, parent;   /* the root's parent is 0 */
	uint64_t throttled_ns; /* by its own limit; or COUNT_UNKNOWN */
	char *path;            /* from the mount: "/", "/system.slice" */
	uint64_t path_hash;
	char *name; /* of its container or pod; or NULL */
	bool has_fields;
	uint64_t fields[CGROUP_FIELDS];
};

/* An online CPU, whatever the scope. */
struct frame_cpu {
	struct cpu_place place;
	uint64_t busy_ns; /* or COUNT_UNKNOWN */
};

/* How finely things can be measured. Each is 0 where it was not noted. */
struct frame_grain {
	uint64_t tick_ns; /* user and system time are told apart once in so long */
	uint64_t call_ns; /* the most that following a system call adds to its time */
	uint64_t
		topdown_window_ns; /* tasks switch so often that shares may be wrong for so long: see topdown_reset.h */
};

/* What was sampled in one interval, as profile/stored.c writes it. */
struct frame_profile {
	uint8_t *bytes;
	size_t size;
};

struct frame {
	int references;
	struct layout *layout;
	enum source_kind source;
	uint64_t time_ns; /* from the start of the run to the end of this interval */
	uint64_t interval_ns;
	uint64_t skew_ns; /* how long the readings at its two ends took, together */
	uint64_t wall_ns; /* the same end, from the epoch */
	uint64_t boot_ns; /* and from the boot, suspends included. For its recorder only */
	uint64_t boot;    /* a hash of the boot's id, if it is recorded to a folder; else 0 */
	struct frame_grain grain;
	bool follows_suspend; /* so counters may have lost their settings. For its source only, and not recorded */
	VEC(struct slice) slices;
	uint64_t *words; /* layout_words() for each slice */
	VEC(struct subinterval) subintervals;
	uint64_t *subinterval_words; /* as many for each of those */
	VEC(struct task) tasks;
	VEC(struct frame_cgroup) cgroups;
	VEC(struct frame_cpu) cpus; /* ascending */
	VEC(struct breakdown) breakdowns;
	KEYED(struct frame_object, id) objects;
	bool has_causes;         /* else any preemptors are from an old recording, and their times are lower bounds */
	uint64_t breakdown_ns;   /* for how much of the interval those of waits were collected */
	bool breakdown_is_short; /* there was no room for some */
	bool has_gauges;
	uint64_t gauges[GAUGES];
	VEC(struct frame_profile) profiles; /* only on its way to or from a recording, or an HTML report */
	/* Of a sum, so that adding an interval takes no time for all that it holds already: */
	struct {
		bool is_known;
		size_t exited;       /* tasks */
		VEC(size_t) waiting; /* the places of the breakdowns of waits that go on */
	} so_far;
	unsigned gaps;
	bool leaves_time_out; /* it is a sum, and has all gaps for that reason */
	unsigned gaps_within; /* then, those of its intervals themselves */
	notices notices;
	struct index slice_index, task_index, cgroup_index, breakdown_index;
};

struct frame *frame_new(struct layout *layout, enum source_kind source);
struct frame *frame_ref(struct frame *frame);
void frame_unref(struct frame *frame);
/* The memory it holds, less its layout. */
size_t frame_bytes(const struct frame *frame);

/* Each finds its item, or appends it zeroed but for the key. Adding moves the items and their words. */
struct slice *frame_add_slice(struct frame *frame, struct slice_key key);
struct task *frame_add_task(struct frame *frame, struct task_id id);
struct frame_cgroup *frame_add_cgroup(struct frame *frame, uint64_t id, const char *path);
struct breakdown *frame_add_breakdown(struct frame *frame, struct breakdown_key key);
struct subinterval *frame_add_subinterval(struct frame *frame, struct slice *slice, unsigned number);
/* Gives its id. */
uint64_t frame_add_object(struct frame *frame, enum object_kind kind, const char *name);
/* The same for one of another frame's; 0 stays 0. */
uint64_t frame_copy_object(struct frame *frame, const struct frame *from, uint64_t id);
/* With their subintervals. */
void frame_clear_slices(struct frame *frame);
/* Adds a copy. */
void frame_add_profile(struct frame *frame, const uint8_t *stored, size_t size);
/*
 * Adds a copy, or replaces the task with that id. What the copy does not know stays: a task that exits during a reading
 * has its last time slice in the next interval, when /proc has nothing of it.
 */
void frame_put_task(struct frame *frame, const struct task *task);

/* Adds a slice's numbers, which are of another frame with the same layout, to those under this key. */
void frame_merge_slice(struct frame *frame, struct slice_key key, const struct frame *from, size_t at);
/* Adds time that no group watched. The key's flags say why; with none, there was nothing to open. */
void frame_add_unwatched(struct frame *frame, struct slice_key key, uint64_t ns);
bool frame_has_unwatched_time(const struct frame *frame);
/* Whether some tasks were followed for only a part of the time, to hold --max-overhead. */
bool frame_is_sampled(const struct frame *frame);

/* A gauge that is a time, in percent of the interval; steal in percent of all CPUs. */
double frame_gauge_percent(const struct frame *frame, enum gauge gauge);

const struct task *frame_task(const struct frame *frame, struct task_id id);
const struct frame_cgroup *frame_cgroup(const struct frame *frame, uint64_t id);
const struct frame_object *frame_object(const struct frame *frame, uint64_t id);
const struct frame_cpu *frame_cpu(const struct frame *frame, int cpu);

/* Takes over both texts. */
struct process_info *process_info_new(char *user, char *command);
/* Both take NULL. */
struct process_info *process_info_ref(struct process_info *info);
void process_info_unref(struct process_info *info);

/* "cpu", "bpf", "thread", "launch", "perf" */
const char *source_kind_name(enum source_kind kind);

/* Saturating keeps COUNT_UNKNOWN what it is. */
static inline uint64_t add_unless_unknown(uint64_t a, uint64_t b)
{
	return a + MIN(b, COUNT_UNKNOWN - a);
}

static inline bool id_is_folded(int32_t id)
{
	return id >= FOLDED_IDS;
}

static inline struct task_id slice_task(const struct slice_key *key)
{
	return (struct task_id){ key->pid, key->tid, key->pid_start, key->tid_start };
}

static inline struct task_id task_leader(struct task_id id)
{
	return (struct task_id){ id.pid, id.pid, id.pid_start, id.pid_start };
}

/* On no CPU, core type or cgroup yet. With a tid of 0 it is SLICE_OTHER. */
static inline struct slice_key task_slice(struct task_id id)
{
	return (struct slice_key){ 0, id.pid, id.tid,       -1,          TYPE_ALL, id.tid ? SLICE_TASK : SLICE_OTHER,
		                   0, 0,      id.pid_start, id.tid_start };
}

/* By group. */
static inline struct group_time *slice_times(const struct frame *frame, const struct slice *slice)
{
	return (struct group_time *)(frame->words + (size_t)(slice - frame->slices.at) * layout_words(frame->layout));
}

/* By member of the layout. */
static inline uint64_t *slice_counts(const struct frame *frame, const struct slice *slice)
{
	return (uint64_t *)(slice_times(frame, slice) + frame->layout->groups.n);
}

/* From a slice's `subinterval`, or a subinterval's `next`. NULL ends the list. */
static inline struct subinterval *frame_subinterval(const struct frame *frame, uint32_t link)
{
	return link ? &frame->subintervals.at[link - 1] : NULL;
}

/* By group. */
static inline struct group_sample *subinterval_samples(const struct frame *frame, const struct subinterval *subinterval)
{
	return (struct group_sample *)(frame->subinterval_words +
	                               (size_t)(subinterval - frame->subintervals.at) * layout_words(frame->layout));
}

/* By member of the layout. */
static inline uint64_t *subinterval_counts(const struct frame *frame, const struct subinterval *subinterval)
{
	return (uint64_t *)(subinterval_samples(frame, subinterval) + frame->layout->groups.n);
}
