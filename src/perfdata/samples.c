/* What each of perf's samples is charged with: its own period, or the changes of the group that was read with it. */
#include "perfdata/state.h"

#define COUNT_MAX (UINT64_C(1) << 56) /* more in one sample is damage, and would soon overflow a sum */

/* False unless the sample has all of its group. */
static bool charge_reading(struct perf_import *import, struct charge *charge, struct sample *sample,
                           const struct recorded_group *group, const struct perf_event_attr *attr)
{
	const struct group_reading *reading = &sample->reading;
	uint64_t ids[GROUP_MEMBERS_MAX + 1] = { 0 };

	if (reading->n != group->n_events || group->config.slots.n > ARRAY_SIZE(ids))
		return false;
	/* The weight's slot has no count of its own. */
	for (size_t i = 0; reading->id_at && i < group->config.slots.n; i++)
		ids[i] = reading->values[i % reading->n * reading->stride + reading->id_at];

	/* Inherited events count for each thread apart. */
	uint64_t stream[] = { ids[0] ?: sample->head.event, attr->inherit ? (uint64_t)sample->head.tid : 0,
		              attr->inherit && sample->head.tid > 0
		                      ? recorded_tasks_meet(&import->tasks, import->frame, sample->head.pid,
		                                            sample->head.tid)
		                                .tid_start
		                      : 0,
		              (uint64_t)(group - import->groups.all.at) };

	sample->head.stream = hash_bytes(stream, sizeof(stream));
	return streams_charge(&import->streams, charge, &(struct sample_events){ .cpu = sample->cpu },
	                      &(struct sampled_group){ &group->config, .ids = ids }, import->lost_at);
}

static void charge_period(struct perf_import *import, struct charge *charge, const struct sample_config *config,
                          size_t slot, const struct perf_event_attr *attr)
{
	bool has_period = attr->sample_type & PERF_SAMPLE_PERIOD;

	charge->spans_gap = false;
	vec_each(each, &config->slots)
		if (each->member >= 0)
			charge->counts[each->member] = 0;
	charge->counts[config->slots.at[slot].member] = has_period   ? charge->sample->period
	                                                : attr->freq ? 1
	                                                             : attr->sample_period;
	import->tally.times.has_gap |= !has_period && attr->freq;
}

static void add_to_slice(struct perf_import *import, const struct charge *charge)
{
	const struct sample_head *head = &charge->sample->head;
	const struct sample_config *config = charge->config;
	struct frame *frame = import->frame;
	struct slice_key key =
		task_slice(head->tid > 0 ? recorded_tasks_meet(&import->tasks, frame, head->pid, head->tid)
	                                 : (struct task_id){ 0 });

	key.kind = head->tid == 0 ? SLICE_IDLE : key.kind;
	key.cpu = frame_cpu(frame, charge->cpu) ? charge->cpu : -1;
	key.type = (int8_t)config->type;

	struct slice *slice = frame_add_slice(frame, key);
	struct group_time *time = &slice_times(frame, slice)[config->group];
	uint64_t *counts = slice_counts(frame, slice) + frame->layout->groups.at[config->group].first;

	time->running = time->enabled += MAX(charge->ns, 1);
	slice->cpu_ns = key.kind == SLICE_IDLE ? 0 : MAX(slice->cpu_ns, time->running);
	vec_each(slot, &config->slots)
		if (slot->member >= 0)
			counts[slot->member] += charge->counts[slot->member];
}

static void load_kernel_names(struct perf_import *import)
{
	struct resolver *resolver = &import->profile.resolver;

	resolver->kallsyms.anchor = resolver->kallsyms.anchor ?: "";
	if (!kallsyms_load_recorded(&resolver->kallsyms, &import->kernel_id))
		notices_add(&resolver->notices, NOTICE_INFO,
		            "the kernel's functions have no names: that takes its build id, and its symbols from "
		            "/proc/kallsyms or from perf's cache in ~/.debug");
	resolver->kallsyms.sought = true;
}

static bool is_plausible(const struct charge *charge)
{
	vec_each(slot, &charge->config->slots)
		if (slot->member >= 0 && charge->counts[slot->member] > COUNT_MAX)
			return false;
	return charge->config->type != TYPE_ALL;
}

void samples_take(struct perf_import *import, const struct queued_record *queued)
{
	const struct perf_event_attr *attr = &import->facts.events.at[queued->event].attr;
	struct event_place place = queued->event < import->groups.places.n ? import->groups.places.at[queued->event]
	                                                                   : (struct event_place){ INDEX_NONE, 0 };
	struct recorded_group *group = place.group == INDEX_NONE ? NULL : &import->groups.all.at[place.group];
	struct sample sample;
	struct charge charge = { .sample = &sample };

	import->unreadable += !group;
	if (!group || group->config.slots.at[place.slot].member < 0 || !sample_parse(&sample, queued->record, attr))
		return;
	if (sample.head.pid < 0 || sample.head.tid < 0 || (!sample.head.pid && sample.head.tid))
		sample.head.pid = sample.head.tid = TASK_UNKNOWN;
	sample.cpu = sample.cpu < CPUS_MAX ? MAX(sample.cpu, -1) : -1;
	sample.registers = import->is_foreign ? NULL : sample.registers;
	group->config.type =
		group->type != TYPE_ALL ? group->type : perf_groups_type(&import->groups, &import->facts, sample.cpu);
	if (!charge_reading(import, &charge, &sample, group, attr))
		charge_period(import, &charge, &group->config, place.slot, attr);
	charge.config = &group->config;
	charge.cpu = sample.cpu;
	if (group->weight >= 0)
		charge.counts[group->weight] = sample.weight;
	if (!is_plausible(&charge)) {
		import->unreadable++;
		return;
	}
	charge.ns = import->frame->layout->lacks_times
	                    ? 1
	                    : charge.counts[MAX(group->config.slots.at[group->config.sampler].member, 0)];
	if (sample.head.ip >> 63 && !import->profile.resolver.kallsyms.sought)
		load_kernel_names(import);
	profile_charge(&import->profile, &charge);
	add_to_slice(import, &charge);
	import->tally.stats.samples++;
	import->samples++;
}
