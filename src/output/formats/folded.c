/* --format folded: one set of stacks for the whole run, as flame graph tools read them. */
#include "output/format.h"
#include "output/profile.h"

static void write_profile(struct output *output, struct profiler *profiler, const struct profile_snapshot *snapshot,
                          int member)
{
	int group = layout_group_of(snapshot->layout, member);
	folded_stacks stacks = folded_list(profiler, group, member - snapshot->layout->groups.at[group].first);

	folded_print(output->out, &stacks);
}

const struct output_format folded_format = {
	.name = "folded",
	.traits = FORMAT_SUMS_UP | FORMAT_IS_UTF8 | FORMAT_CHOOSES_MEMBER,
	.profile = write_profile,
};
