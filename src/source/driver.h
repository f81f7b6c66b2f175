/* What each way of counting provides to source.c, and what it may use from there. */
#pragma once

#include "base/clock.h"
#include "scope/cgroup_table.h"
#include "scope/task_names.h"
#include "source/shared/inherited_clock.h"
#include "source/shared/rotation.h"
#include "source/source.h"

struct source_context {
	struct source_setup setup;
	struct task_names *task_names;
	struct cgroup_table *cgroups; /* NULL where they are not wanted, or not mounted */
	int refusal;                  /* set by a driver to negative errno while it counts nothing at all */
	struct moment started;        /* set by a driver's open, just before its first reading */
	uint64_t forks;               /* how many tasks the machine had started at the last reading; 0: unknown */
	unsigned served; /* set by a driver: a MEMBER_BIT for each of MEMBERS_OF_TASKS that it fills in itself */
	const char *why_unserved; /* may be set with that, to begin a notice: "without the kernel's BTF" */
	bool by_cpu;              /* set by a driver whose slices name their CPU */
};

struct driver {
	/* On failure, `close` is still called with whatever *state holds. */
	int (*open)(void **state, struct source_context *context, struct error *error);
	/* The frame has its interval and CPUs already. */
	void (*read)(void *state, struct frame *frame);
	uint64_t (*tend)(void *state); /* may be NULL */
	void (*rotate)(void *state, const struct rotation_step *step);
	void (*close)(void *state);
	uint64_t (*cost)(const void *state);                       /* may be NULL */
	void (*add_descendants)(void *state, struct scope *scope); /* may be NULL */
	void (*want_breakdown)(void *state, bool wanted);          /* may be NULL */
};

extern const struct driver cpu_driver, bpf_driver, thread_driver, launch_driver;
