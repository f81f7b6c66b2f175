/* Rules: when a row is a finding, and how that is said. They are INI files, built in or the user's. */
#pragma once

#include "finding/sentence.h"
#include "metric/selection.h"

/* What makes one finding of several rows, and is named as their cause. In the order of their words in rule.c. */
enum cause_kind {
	CAUSED_BY_ITSELF, /* rows of one name go together */
	CAUSED_BY_FUNCTION,
	CAUSED_BY_PREEMPTOR,
	CAUSED_BY_CPU_LIMIT,
	CAUSED_BY_MEMORY_LIMIT,
	CAUSED_BY_HYPERVISOR,
	CAUSED_BY_LOCK,
	CAUSED_BY_FILE,
};

/* Where more is to be seen. */
enum finding_view {
	SEE_DETAILS,
	SEE_TREE,
	SEE_PROFILE,
	SEE_OFF_CPU,
};

/* The lines under one heading. What it lacks is taken from those before the first. */
struct rule_section {
	char *heading;
	VEC(struct expr) times;
	struct expr when;
	sentences text;
};

/* One way to tell: a line `time`, with its section's condition and text. All is borrowed. */
struct rule_test {
	const struct expr *time, *when;
	const sentences *text;
};

struct rule {
	char *name, *kind;
	bool is_off;
	bool of_steps; /* its rows are the processes of a launched command, and not threads */
	enum cause_kind cause;
	enum finding_view evidence;
	strings presets;
	uint64_t td_level;
	VEC(struct rule_section) sections; /* the first has no heading */
	VEC(struct rule_test) tests;       /* each row takes the first for which it has values */
};

typedef VEC(struct rule) rules;

/* The user's, and the built-in ones of other names. A mistake names its file and line, and is -EINVAL. */
int rules_load(rules *list, struct error *error);
/* Adds what they need counted, as far as the machine has it. */
void rules_select(const rules *list, const struct machine *machine, bool of_command, struct selection *selection);
void rules_free(rules *list);
