/* Metrics: their definitions, binding those to the members of a layout, and their values on a report's rows. */
#pragma once

#include "frame/report.h"
#include "metric/expr.h"

#define METRICS_MAX 256

/*
 * Several definitions may share a name: each core type takes the first whose inputs it can count. One without a
 * formula selects a metric that is defined elsewhere, or gives it thresholds or hides it.
 */
struct metric_def {
	char *name;
	char *formula;   /* or NULL */
	char *only_type; /* a core PMU's name, or NULL */
	bool optional;   /* left out, rather than an error, where the layout lacks an input */
	bool hidden;     /* it is counted, recorded and exported, and has no column */
	bool has_thresholds;
	double warn, bad; /* bad below warn means that low values are the bad ones */
};

typedef VEC(struct metric_def) metric_defs;

/* Appends 'NAME=EXPR' or 'NAME', having checked its syntax. */
int metric_defs_parse(metric_defs *defs, const char *text, struct error *error);
void metric_defs_add(metric_defs *defs, const struct metric_def *def);
void metric_defs_extend(metric_defs *defs, const metric_defs *more);
/* The first that gives this name a formula, or NULL. */
const struct metric_def *metric_defs_find(const metric_defs *defs, const char *name);
void metric_defs_free(metric_defs *defs);

/* The ratios that appear by themselves under any group that holds both inputs. */
struct known_metric {
	const char *name, *title;
	const char *dividend, *divisor; /* canonical names */
	int factor;
	const char *events; /* the -e group that it needs */
};

/* Ends with a NULL name. */
extern const struct known_metric known_metrics[];

const struct known_metric *known_metric_find(const char *name);

/* What an expression's input can be, in place of a member. */
enum {
	INPUT_ELAPSED = -1,
	INPUT_CPU_TIME = -2,
	INPUT_MISSING = -3
};

/* One of those three. */
int metric_tool_input(const char *name);

struct bound_expr {
	struct expr expr;
	int members[EXPR_INPUTS_MAX]; /* by input */
	unsigned types;               /* a bit for each core type that can count them all */
};

/* A metric bound to a layout. */
struct metric {
	char *name;  /* "ipc": in JSON and after -M */
	char *title; /* "IPC": on the screen */
	int group;   /* the group it stands under */
	bool crosses_groups;
	bool hidden, has_thresholds;
	bool is_optional;   /* it came with a preset, or with the configuration */
	bool is_time_share; /* one member of a thread's wall time, in percent of the interval */
	double unit_ns;     /* of a time whose name ends in _ns, _us or _ms; else 0 */
	double warn, bad;
	VEC(struct bound_expr) exprs; /* at least one */
	int by_type[TYPES_MAX];       /* into exprs; -1 where none applies */
};

/* A VEC, ordered by group. Known metrics are in it for every group that holds their inputs. */
typedef struct metrics {
	struct metric *at;
	size_t n, room;
} metrics;

/* Fails on a definition that names no member, unless it is optional or `lenient` is set. */
int metrics_bind(metrics *bound, const metric_defs *defs, const struct layout *layout, bool lenient,
                 struct error *error);
/* Fails where metrics_bind would. */
int metrics_check(const metric_defs *defs, const struct layout *layout, struct error *error);
void metrics_free(metrics *bound);

struct metric_value {
	double value;           /* NaN: blank */
	enum count_state state; /* the least trusted of its inputs */
};

/* On a core type, or on TYPE_ALL. Worked out on each call. */
struct metric_value metric_evaluate(const struct report *report, const struct row *row, const struct metric *metric,
                                    int type);
