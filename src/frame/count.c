#include "frame/count.h"

#include <math.h>

static const struct {
	const char *name, *meaning;
} states[] = {
	[COUNT_IDLE] = { "idle", "did not run" },
	[COUNT_ELSEWHERE] = { "elsewhere", "ran only on other core types" },
	[COUNT_COUNTED] = { "counted", "counted all the time" },
	[COUNT_SCALED] = { "scaled", "took turns on the counters; an estimate" },
	[COUNT_PARTIAL] = { "partial", "some of the time is missing; at least this much" },
	[COUNT_STARVED] = { "starved", "ran, but the group never got the counters" },
	[COUNT_UNSUPPORTED] = { "unsupported", "cannot be counted here" },
	[COUNT_DENIED] = { "denied", "no permission to count it" },
};

const char *count_state_name(enum count_state state)
{
	return states[state].name;
}

const char *count_state_meaning(enum count_state state)
{
	return states[state].meaning;
}

double coverage_ratio(const struct coverage *coverage)
{
	if (!coverage->time.enabled || coverage->unsure)
		return NAN;
	return MIN((double)coverage->time.running / (double)coverage->time.enabled, 1.0);
}
