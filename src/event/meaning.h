/* What an event really counts on this CPU, where its name promises something else. */
#pragma once

#include "event/resolved.h"

/* For a generic name: a sentence, or NULL where it counts what it says. */
const char *meaning_of(const struct machine *machine, const char *canonical);
/* Sets the member's meaning, qualifier and hits_only, once the event has its placements. */
void meaning_apply(struct resolved *event, const struct machine *machine);
/* Whether it has Intel's `any` bit, which counts the core's other thread too. */
bool counts_any_thread(const struct machine *machine, const char *pmu, const struct perf_event_attr *attr);
