/* The one line on what the rules could not look at, and why. */
#pragma once

#include "finding/judge.h"

/* Zeroed is nothing. */
struct unexamined {
	strings reasons, kinds; /* for each reason, a list */
	bool lacks_waits;
};

void unexamined_add(struct unexamined *all, const struct report *report, const struct rule *rule,
                    const struct judgement *judgement);
/* Frees it. Gives the line, to be freed; or NULL. */
char *unexamined_finish(struct unexamined *all);
