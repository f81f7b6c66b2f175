/* Named formulas, bound to the members of a layout. */
#pragma once

#include "frame/count.h"
#include "metric/expr.h"

#define METRICS_MAX 256

/* Several definitions may share a name: each core type takes the first whose inputs it can count. */
struct metric_def {
	char *name;
	char *formula;   /* NULL: the known metric of that name */
	char *only_type; /* a core PMU's name, or NULL */
	bool optional;   /* left out, rather than an error, where the layout lacks an input */
	bool has_thresholds;
	double warn, bad; /* bad below warn means that low values are the bad ones */
};

typedef VEC(struct metric_def) metric_defs;

/* A column worked out from members. */
struct metric {
	char *name;  /* "ipc": in JSON and after -M */
	char *title; /* "IPC": on the screen */
	int group;   /* the group it stands under */
	bool crosses_groups;
	bool has_thresholds;
	double warn, bad;
	struct metric_formulas *formulas; /* private */
};

/* Ordered by group. Known metrics (ipc, miss rates) are in it for every group that holds their inputs. */
typedef VEC(struct metric) metrics;

struct metric_value {
	double value;           /* NaN: blank */
	enum count_state state; /* the least trusted of its inputs */
};

/* Appends 'NAME=EXPR' or 'NAME', having checked its syntax. */
int metric_defs_parse(metric_defs *defs, const char *text, struct error *error);
void metric_defs_extend(metric_defs *defs, const metric_defs *more);
/* The first that gives this name a formula, or NULL. */
const struct metric_def *metric_defs_find(const metric_defs *defs, const char *name);
void metric_defs_free(metric_defs *defs);
/* The -e group that a known metric needs, or NULL if the name is not known. */
const char *metric_known_events(const char *name);

/* Fails on a definition that names no member, unless it is optional or `lenient` is set. */
int metrics_bind(metrics *bound, const metric_defs *defs, const struct layout *layout, bool lenient,
                 struct error *error);
void metrics_free(metrics *bound);

struct known_metric {
	const char *name, *title;
	const char *dividend, *divisor; /* canonical names */
	int factor;
	const char *events;
};

/* Ends with a NULL name. */
extern const struct known_metric known_metrics[];

const struct known_metric *known_metric_find(const char *name);

/* In place of a member. */
enum {
	INPUT_ELAPSED = -1,
	INPUT_CPU_TIME = -2,
	INPUT_MISSING = -3
};

struct bound_formula {
	struct formula formula;
	int members[FORMULA_INPUTS_MAX]; /* by input */
	unsigned types;                  /* a bit for each core type that can count them all */
};

struct metric_formulas {
	VEC(struct bound_formula) all; /* at least one */
	int by_type[TYPES_MAX];        /* into `all`; -1 where none applies */
};
