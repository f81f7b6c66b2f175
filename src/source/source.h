/* Counts a plan over a scope, and fills one frame an interval. */
#pragma once

#include "frame/report.h"
#include "scope/tasks.h"

enum attribution {
	ATTRIBUTION_AUTO,
	ATTRIBUTION_THREAD,
	ATTRIBUTION_BPF,
};

/* What the choice of a source turns on. */
struct source_wish {
	const struct machine *machine;
	const struct scope *scope;
	enum view view;
	const char *command; /* the name of the launched command that is the scope; or NULL */
	bool summary, screen;
	bool detailed;   /* other views may be wanted later: on the screen, or from a recording */
	bool has_waits;  /* a member is one that the launch source lacks */
	bool needs_bpf;  /* or one that only BPF gives in full */
	bool wants_rows; /* of a command's processes; or its children could not inherit the groups */
	bool wants_breakdown;
	bool is_stored; /* in a recording or a report, which may be asked anything */
	enum attribution attribution;
	bool delays_rotation;
	bool only_total;
	size_t map_entries;
	double max_overhead;
};

/* What its members ask of a source. */
void source_wish_add_plan(struct source_wish *wish, const struct plan *plan);
/* The source to try first. `why` gets a sentence, to be freed, on why it is not BPF; or NULL. */
enum source_kind source_choose(const struct source_wish *wish, char **why);
/* Why BPF cannot put counts on tasks here, to be freed; NULL if nothing is known to stand in its way. */
char *source_bpf_obstacle(const struct machine *machine);

struct inherited_clock;

/* All of it is borrowed for the life of the source. */
struct source_setup {
	const struct machine *machine;
	const struct plan *plan;
	struct layout *layout;
	const struct scope *scope;
	struct inherited_clock *inherited; /* outlasts the source */
	enum view view;
	bool detailed; /* for the screen or a recording: idle tasks, parents and cgroups are wanted in any view */
	bool wants_breakdown, is_stored;
	bool only_total; /* of a repeated run: no rows are shown, but its core types are wanted whatever the groups */
	bool delays_rotation; /* see rotation.h */
	size_t map_entries;   /* of the BPF source's tables; 0: the default */
	double max_overhead;  /* of the BPF programs, in percent of any CPU; 0: no bound */
};

/* The kernel's memory for the BPF source's tables. */
struct table_memory {
	size_t threads;    /* on the machine now */
	size_t bytes;      /* while each of those runs on one CPU in an interval */
	size_t most_bytes; /* with all tables full */
};

/* Loads nothing. All are 0 where that source is not built in. */
struct table_memory source_bpf_memory(const struct source_setup *setup);

struct source;

/* Counting starts here. Fails only where the source as a whole cannot work: single refusals become states. */
int source_open(struct source **result, enum source_kind kind, const struct source_setup *setup, struct error *error);
/* All since the last call, or since it was opened. The caller sets time_ns. */
struct frame *source_read(struct source *source);
/* Of waits, where BPF follows them. */
void source_want_breakdown(struct source *source, bool wanted);
/* For a view that it serves, which the screen has gone to. */
void source_set_view(struct source *source, enum view view);
/* When the interval under way began, on the monotonic clock. */
uint64_t source_read_at(const struct source *source);
/*
 * Between intervals: the per-thread source looks for new tasks, and any tends multiplexed groups. Returns when to call
 * again; UINT64_MAX for never.
 */
uint64_t source_tend(struct source *source);
/* CPU time that it has spent so far inside other tasks, at their context switches. */
uint64_t source_cost(const struct source *source);
/* Whether it can fill this view as it was opened. */
bool source_serves(const struct source *source, enum view view);
/* False when the kernel refused every target; `error` then says why. */
bool source_counts_anything(const struct source *source, struct error *error);
/* Before it is closed. One that has run only outside the scope's CPUs, user or cgroup is in no frame. */
void source_add_descendants(struct source *source, struct scope *scope);
void source_close(struct source *source);
