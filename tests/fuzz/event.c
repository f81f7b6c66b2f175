/* -e lists, on a hybrid machine with uncore PMUs and tracepoints. Nothing is opened. */
#include "event/plan.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>

/* The fuzzers are built from one file each. */
#include "../unit/faketree.c" // NOLINT(bugprone-suspicious-include)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void *tree;

static void remove_tree(void)
{
	faketree_teardown(&tree);
}

static const struct machine *open_machine(void)
{
	/* One small table, the same on every x86: the search for a near name goes through all of it. */
	setenv("LIBPFM_FORCE_PMU", "ix86arch", 1);
	if (faketree_setup(&tree) || atexit(remove_tree))
		abort();
	faketree_alder_lake(tree);
	faketree_put(tree, "1", "sys/kernel/tracing/events/sched/sched_switch/id");
	faketree_put(tree, "2", "sys/kernel/tracing/events/sched/sched_wakeup/id");
	return faketree_open(tree);
}

/* Removing a group on the screen rests on this: each group's text gives that group again. */
static void check_text(const struct plan_group *group, const struct machine *machine)
{
	struct plan again = { 0 };
	struct error error;

	if (strlen(group->text) > EVENTS_TEXT_MAX)
		return;
	if (plan_add(&again, machine, &(struct plan_request){ .events = group->text }, &error)) {
		fprintf(stderr, "%s\n", error.text);
		abort();
	}
	assert(again.groups.n == 1 && again.groups.at[0].instances.n == group->instances.n);
	for (size_t i = 0; i < group->instances.n; i++) {
		const plan_slots *a = &group->instances.at[i].asked, *b = &again.groups.at[0].instances.at[i].asked;

		assert(a->n == b->n);
		for (size_t j = 0; j < a->n; j++)
			assert(memcmp(&a->at[j].attr, &b->at[j].attr, sizeof(a->at[j].attr)) == 0);
	}
	plan_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct machine *machine;
	char *text = mem_strndup((const char *)data, size);
	struct plan plan = { 0 };
	struct error error = { 0 };

	if (!machine)
		machine = open_machine();

	int status = plan_add(&plan, machine, &(struct plan_request){ .events = text, .as_group = size % 2 }, &error);

	assert(status == 0 ? plan.groups.n > 0 : status == -EINVAL && plan.groups.n == 0 && *error.text);
	vec_each(group, &plan.groups)
		check_text(group, machine);
	plan_free(&plan);
	free(text);
	return 0;
}
