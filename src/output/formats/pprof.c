/* --format pprof: one profile for the whole run, with a sample type for each member. */
#include "output/pprof.h"
#include "output/format.h"

static void start(struct output *output)
{
	output->state = pprof_new();
}

static void add_profile(struct output *output, struct profiler *profiler, const struct profile_snapshot *snapshot,
                        int member)
{
	pprof_add(output->state, profiler, snapshot, member);
}

static void finish(struct output *output, const struct run_facts *facts)
{
	(void)facts;
	pprof_print(output->state, output->out);
}

static void close_profile(struct output *output)
{
	pprof_free(output->state);
}

const struct output_format pprof_format = {
	.name = "pprof",
	.traits = FORMAT_SUMS_UP | FORMAT_IS_UTF8 | FORMAT_IS_BINARY | FORMAT_CHOOSES_MEMBER,
	.start = start,
	.profile = add_profile,
	.finish = finish,
	.close = close_profile,
};
