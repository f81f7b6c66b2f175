/* The counters behind the Prometheus output, shared by the files that keep and print them. */
#pragma once

#include "output/prometheus.h"

/* Two series of every row: a member's value and raw count, or a group's enabled and running time. */
struct series_pair {
	char *labels;
	bool of_group;
	double scale;
};

struct counters {
	uint64_t values[2];
	bool known;                   /* it has had a value, if only that of an idle row */
	uint64_t valued_at, blank_at; /* the last intervals in which it ran with a value, and without */
};

struct series_row {
	char *labels; /* each with a comma after it */
	uint64_t key; /* of the labels and the view */
	enum view view;
	bool shown, exited;
	uint64_t seen_ns; /* on the exporter's clock */
	double claim;     /* to a place: one more for twice the recent CPU time in an interval */
	uint64_t cpu_ns;
	VEC(struct counters) counters; /* by pair; empty until it is first shown */
};

typedef VEC(struct series_row *) series_rows;

struct prometheus {
	struct layout *layout;
	enum view view;
	uint64_t intervals, clock_ns;
	VEC(struct series_pair) pairs; /* those of earlier layouts too, in case they return */
	struct index pair_index;
	VEC(size_t) live; /* the layout's pairs: for each core type from TYPE_ALL on, its members and then its groups */
	struct series_row total, other;
	series_rows rows;   /* owned: all that are remembered */
	series_rows placed; /* those that are shown; while places are awarded, a heap with the weakest claim on top */
	struct index row_index;
	size_t left_out; /* rows that ran in the last interval and have no series */
	char *gauges;    /* exposition text about the last interval */
};

static inline size_t prometheus_pair(const struct prometheus *state, int type, size_t place)
{
	return state->live.at[(size_t)(type + 1) * (state->layout->members.n + state->layout->groups.n) + place];
}

/* Appends name="value" and a comma. */
void prometheus_label(char **labels, const char *name, const char *value);
/* The labels of a group on a core type; or, unless `member` is -1, of that member of the layout. */
char *prometheus_pair_labels(const struct layout *layout, int group, int member, int type);
char *prometheus_row_labels(const struct row *row);
char *prometheus_gauges(const struct prometheus *state, const struct report *report);
/* Decides which rows have series from this interval on. Gives each of the report's rows its own, or NULL; to be freed.
 */
struct series_row **prometheus_choose_rows(struct prometheus *state, const struct report *report);
void prometheus_forget_rows(struct prometheus *state);
void series_row_free(struct series_row *row);
