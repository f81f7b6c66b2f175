#include "profile/header.h"

#include "record/description.h"

bool configs_sample_with(const struct sample_configs *configs, int group, int member)
{
	for (int type = 0; type < configs->n_types; type++) {
		const struct sample_config *config = sample_configs_get(configs, group, type);

		if (config->slots.n && config->slots.at[config->sampler].member == member)
			return true;
	}
	return false;
}

struct group_sampling group_sampling_of(const struct sample_configs *configs, int group, int wanted)
{
	struct group_sampling sampling = { .leader = configs_sample_with(configs, group, wanted) ? wanted : -1 };

	for (int member = 0; member < GROUP_MEMBERS_MAX && sampling.leader < 0; member++)
		sampling.leader = configs_sample_with(configs, group, member) ? member : -1;
	for (int type = 0; type < configs->n_types; type++) {
		const struct sample_config *config = sample_configs_get(configs, group, type);

		sampling.is_sampled |= config->slots.n > 0;
		sampling.has_branches |= config->slots.n && sample_config_attr(config)->branch_sample_type;
		vec_each(slot, &config->slots) {
			if (slot->member < 0)
				continue;

			struct member_sampling *member = &sampling.members[slot->member];

			member->types |= 1U << type;
			member->is_estimate |= slot != &config->slots.at[config->sampler];
			member->logs |= (slot->attr.branch_sample_type & BRANCH_COUNTERS) != 0;
		}
	}
	return sampling;
}

void profile_header_put(bytes *out, const struct profile_header *header)
{
	struct record_setup setup = { .metrics = header->metrics };

	description_put(out, header->layout, &setup);
	wire_put(out, header->kind->stored_id);
	for (size_t g = 0; g < header->layout->groups.n; g++) {
		const struct group_sampling *group = &header->groups[g];

		wire_put(out, group->is_sampled);
		wire_put(out, group->has_branches);
		wire_put(out, (uint64_t)group->leader + 1);
		for (int i = 0; i < header->layout->groups.at[g].n_members; i++) {
			wire_put(out, group->members[i].types);
			wire_put(out, group->members[i].is_estimate);
			wire_put(out, group->members[i].logs);
		}
	}
	description_put_parts(out, header->layout, &setup);
	if (header->marks_stacks)
		wire_put_part(out, PART_MARKED_STACKS, &(bytes){ 0 });
}

static void get_group(struct cursor *in, struct group_sampling *group, int n_members)
{
	group->is_sampled = wire_get(in, 1);
	group->has_branches = wire_get(in, 1);
	group->leader = (int)wire_get(in, (uint64_t)n_members) - 1;
	for (int i = 0; i < n_members; i++) {
		group->members[i].types = (unsigned)wire_get(in, (1U << TYPES_MAX) - 1);
		group->members[i].is_estimate = wire_get(in, 1);
		group->members[i].logs = wire_get(in, 1);
	}
}

struct profile_header profile_header_get(struct cursor *in)
{
	struct record_setup setup = { 0 };
	struct profile_header header = { .layout = description_get(in, &setup) };
	bool any = false;

	header.kind = profile_kind_stored_as(wire_get(in, UINT32_MAX));
	wire_check(in, header.kind);
	header.groups = mem_alloc(header.layout->groups.n, sizeof(*header.groups));
	for (size_t g = 0; g < header.layout->groups.n; g++) {
		get_group(in, &header.groups[g], header.layout->groups.at[g].n_members);
		any |= header.groups[g].is_sampled;
	}
	while (wire_check(in, any) && in->at < in->end) {
		uint64_t tag;
		struct cursor part = wire_get_part(in, &tag);

		header.marks_stacks |= tag == PART_MARKED_STACKS;
		description_get_part(&part, tag, header.layout, &setup);
		wire_check(in, !part.failed);
	}
	header.metrics = setup.metrics;
	free(setup.command_line);
	return header;
}

void profile_header_free(struct profile_header *header)
{
	layout_unref(header->layout);
	metric_defs_free(&header->metrics);
	free(header->groups);
	*header = (struct profile_header){ 0 };
}
