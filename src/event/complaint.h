/* Puts the probe's faults into words, and gathers the members that share a cause into one notice. */
#pragma once

#include "event/resolved.h"
#include "event/trial.h"

struct complaint {
	struct advice advice;
	char *preset; /* or NULL */
	strings members;
};

typedef VEC(struct complaint) complaints;

/* `where` is a PMU's name, or "this CPU". Not for FAULT_NONE or FAULT_MISFIT. */
struct advice complaint_advise(const struct machine *machine, const struct resolved *event, struct verdict verdict,
                               const char *where);
/* Takes over the advice. */
void complaints_add(complaints *list, struct advice advice, const char *preset, const char *member);
void complaint_free(struct complaint *complaint);
/* One notice for each; empties the list. */
void complaints_flush(complaints *list, notices *out);
/* `number` counts the groups from 1. */
char *complaint_of_misfit(const struct plan_group *group, size_t number, const char *pmu, int member);
