/* A frame added up into the rows of one view: scaled, and with states. Every output starts from this. */
#pragma once

#include "frame/count.h"

struct metrics;

enum view {
	VIEW_PROCESS,
	VIEW_THREAD,
	VIEW_CPU,
	VIEW_CGROUP,
	VIEW_CORE,
	VIEW_LLC,
	VIEW_NODE,
	VIEW_SOCKET,
	VIEW_SYMBOL, /* made by the profiler, never from a frame */
};

enum row_kind {
	ROW_PLAIN,
	ROW_FOLDED, /* rows whose names are equal, or equal but for digits */
	ROW_IDLE,   /* "(idle)": CPUs with nothing to run, where the scope is whole CPUs */
	ROW_OTHER,  /* "(other)" */
	ROW_TOTAL,
	/* In a listing of source: */
	ROW_HEADING,
	ROW_CONTEXT, /* a line with no costs */
};

/* As the start of a ROW_FOLDED: it has only the short-lived tasks of a name, which a recording has folded. */
#define SHORT_LIVED_ROW 1

/* Names the same row from one frame to the next. */
struct row_key {
	uint64_t id; /* pid, tid, CPU, core...; a hash of a cgroup's path, or of a folded name */
	enum view view;
	enum row_kind kind;
	uint64_t start; /* of a task */
};

/*
 * The part of a count's error that the variation between subintervals gives is the root of the sum of their squares.
 * Those of a sum, or of a formula, follow from those of its terms, however these move together. The last is for what
 * no subinterval holds.
 */
#define RESIDUALS (SUBINTERVALS + 1)

struct residuals {
	float of[RESIDUALS];
};

struct row {
	struct row_key key;
	char *name;            /* any bytes. A cgroup's is its last part, shortened for containers and pods */
	char *detail;          /* a cgroup's path, the CPU list of a roll-up, a symbol's object; or NULL */
	uint64_t parent;       /* id of the row above it in a tree (ppid, parent cgroup); 0 for none */
	int32_t pid, inner_id; /* 0 where they do not apply */
	uint64_t function;     /* of a symbol's row, wherever it stands in a tree */
	double samples;        /* of a symbol's row: those taken in the function itself */
	uint64_t inode;        /* of a cgroup's latest directory */
	int type;              /* the core type of a CPU or roll-up that has just one, else TYPE_ALL */
	unsigned folded;       /* how many rows a ROW_FOLDED stands for */
	bool has_below;        /* a function with callers or callees, whether the report has them or not */
	bool exited;
	bool is_kernel; /* a kernel thread, or a fold of such */
	/* Of tasks, where the frame has them; else 0 and NULL. A fold has the sum of the fields, and the user if they
	 * agree. */
	char state[2];
	uint64_t fields[TASK_FIELDS];
	const char *user, *command;        /* the frame's */
	const struct frame_cgroup *cgroup; /* in which it ran most, or waited */
	bool is_skewed;                    /* its time is not quite the interval, so a rate is an estimate */
	uint64_t cpu_ns;
	uint64_t type_ns[TYPES_MAX];   /* residency; the rest of cpu_ns was on unknown types */
	uint64_t throttled_ns;         /* or COUNT_UNKNOWN */
	const uint64_t *cgroup_fields; /* the frame's, on a cgroup's row; or NULL */
	struct coverage *coverages;    /* use the accessors below */
	struct count *counts;
	struct residuals *residuals; /* by count; NULL unless any has them */
};

struct query {
	enum view view;
	bool fold;             /* process and thread views */
	bool folds_by_name;    /* with that: a ROW_FOLDED for each name as it is, even of one task */
	bool only_time;        /* rows get their CPU time and no counts, which is far quicker */
	bool only_with_slices; /* tasks that have no numbers get no row */
	bool omits_sleepers;   /* the total has no blocked time of threads that never woke, unless all are such */
	bool has_within;       /* only what falls in this row of another view: a process's threads, a CPU's tasks */
	struct row_key within; /* with the same view: this row alone */
	const struct index *only_rows; /* by row key: only what falls in these rows of the view; or NULL */
};

struct report {
	struct layout *layout;
	const struct metrics *metrics; /* borrowed */
	struct frame *frame;           /* NULL for VIEW_SYMBOL */
	enum view view;
	bool is_of_lines;      /* with VIEW_SYMBOL: the rows are source lines */
	struct row_key within; /* the query's; else a ROW_TOTAL */
	uint64_t interval_ns;
	struct row total;      /* no slice is in it twice, though a cgroup's row includes those below it */
	VEC(struct row) rows;  /* in no particular order; idle tasks too */
	size_t sleepers;       /* so many threads were left out of the total so; of a profile, 1 if any were */
	const char *sorted_by; /* unless this names the column by which they were chosen and ordered */
};

struct report *report_build(struct frame *frame, const struct metrics *bound, const struct query *query);
/* For reports that come from elsewhere: no rows, and a total that is all idle. */
struct report *report_new(struct layout *layout, const struct metrics *bound, enum view view, uint64_t interval_ns);
struct row *report_add_row(struct report *report, struct row_key key, const char *name);
const struct row *report_find(const struct report *report, struct row_key key);
/* Leaves the rows at these places, in this order. */
void report_keep_rows(struct report *report, const size_t *places, size_t n);
void report_free(struct report *report);

/* type is a core type or TYPE_ALL; member counts through the whole layout. */
static inline struct coverage *report_coverage(const struct report *report, const struct row *row, int group, int type)
{
	return &row->coverages[(size_t)(type + 1) * report->layout->groups.n + (size_t)group];
}

static inline struct count *report_count(const struct report *report, const struct row *row, int member, int type)
{
	return &row->counts[(size_t)(type + 1) * report->layout->members.n + (size_t)member];
}

/* NULL where the row has none. */
static inline struct residuals *report_residuals(const struct report *report, const struct row *row, int member,
                                                 int type)
{
	return row->residuals ? &row->residuals[report_count(report, row, member, type) - row->counts] : NULL;
}

double residuals_size(const struct residuals *residuals);

static inline bool row_key_equal(struct row_key a, struct row_key b)
{
	return a.id == b.id && a.view == b.view && a.kind == b.kind && a.start == b.start;
}

/* "4312 ffmpeg", "cpu3"; to be freed. */
char *row_title(const struct row *row);
/* Whether it ran, or waited for a CPU. */
bool report_row_is_active(const struct report *report, const struct row *row);

static inline bool row_is_short_lived(const struct row *row)
{
	return row->key.kind == ROW_FOLDED && row->key.start == SHORT_LIVED_ROW;
}

static inline bool row_was_throttled(const struct row *row)
{
	return row->throttled_ns && row->throttled_ns != COUNT_UNKNOWN;
}

/* An order for rows that are otherwise equal. */
static inline int row_compare_ids(const struct row *a, const struct row *b)
{
	return COMPARE(a->inode, b->inode) ?: COMPARE(a->key.id, b->key.id) ?: COMPARE(a->key.start, b->key.start);
}

/* "process", "thread", ... */
const char *view_name(enum view view);
bool view_parse(const char *name, enum view *view);
/* CPU, core, llc, node and socket. */
bool view_is_of_cpus(enum view view);
