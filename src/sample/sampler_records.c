/* What each kind of record in the rings means to the sampler. */
#include "sample/sampler_state.h"

/* Every tracepoint's data begins alike. */
#define TRACE_FLAGS_AT 2
#define TRACE_FLAGS_OF_INTERRUPTS 0x18 /* hard and soft */

static void note_throttle(struct sampler *sampler, struct cpu_ring *cpu_ring, const struct sampled_group *sampled,
                          const struct charge *charge)
{
	const struct sample_head *head = &charge->sample->head;
	bool is_cause = cpu_ring->throttle.event == head->event || cpu_ring->throttle.event == sampled->ids[0];

	sampler->request.times->was_throttled |= charge->spans_throttle;
	if (!is_cause)
		return;
	streams_throttle(&sampler->streams, head, &cpu_ring->throttle);
	cpu_ring->throttle = (struct throttle_record){ 0 };
	/* A CPU without ticks is throttled at any rate, sooner or later; no function loses by that. */
	sampler->request.times->has_losses |= !sample_is_idle(head);
}

static void take_sample(struct sampler *sampler, struct cpu_ring *cpu_ring, const struct perf_event_header *record)
{
	const struct sample_events *events;
	const struct sampled_group *sampled =
		attach_find(&sampler->attach, ((const struct sample_head *)record)->event, &events);
	struct sample sample;
	struct charge charge;

	charge.sample = &sample;
	if (!sampled || !sample_parse(&sample, record, sample_config_attr(sampled->config)) ||
	    !streams_charge(&sampler->streams, &charge, events, sampled, cpu_ring->lost_at))
		return;
	note_throttle(sampler, cpu_ring, sampled, &charge);
	if (suspend_watch_spans(&sampler->suspend, &charge) || sampler->has_moves ||
	    !attached_accepts(&sampler->attach.attached, sample.head.tid, events->serial)) {
		sampler->request.times->lacks_counts = true;
		return;
	}
	if (events->tid < 0 && sampled->config->slots.at[sampled->config->slots.n - 1].counts_switches)
		task_rates_apply(&sampler->task_rates, &charge);
	if (sampler->request.changes)
		thread_changes_note_sample(sampler->request.changes, sample.head.pid, sample.head.tid,
		                           sample.head.time);
	sampler->request.stats->samples++;
	sampler->request.hooks.charge(sampler->request.hooks.context, &charge);
}

static void take_throttle(struct sampler *sampler, struct cpu_ring *cpu_ring, const struct throttle_record *record)
{
	const struct sample_events *events;
	struct sampled_group *sampled = attach_find(&sampler->attach, record->event, &events);
	bool stops = record->header.type == PERF_RECORD_THROTTLE;

	if (sampled && sampled->config->sampler > 0)
		sampled->is_throttled_alone = stops;
	if (stops) {
		sampler->request.stats->throttled++;
		sampler->request.times->was_throttled = true;
		cpu_ring->throttle = *record;
	} else {
		streams_unthrottle(&sampler->streams, record);
	}
}

static void take_wakeup(struct sampler *sampler, const struct perf_event_header *record)
{
	struct sample sample;
	int32_t tid;

	if (!sampler->woken_at || !sample_parse(&sample, record, &sampler->wakeups) ||
	    sampler->woken_at + sizeof(tid) > sample.raw_size)
		return;
	memcpy(&tid, sample.raw + sampler->woken_at, sizeof(tid));
	sampler->request.hooks.wakeup(sampler->request.hooks.context, tid, &sample,
	                              sample.raw[TRACE_FLAGS_AT] & TRACE_FLAGS_OF_INTERRUPTS);
}

static void take_birth(struct sampler *sampler, const struct fork_record *birth)
{
	const struct scope *scope = sampler->attach.scope;

	if (sampler->request.changes)
		thread_changes_note_birth(sampler->request.changes, birth->tid, record_trailer(&birth->header)->time);
	if (!sampler->attach.by_thread)
		return;
	if (sampler->attach.inherits) {
		if (attached_inherit(&sampler->attach.attached, birth->tid, birth->parent_tid,
		                     record_trailer(&birth->header)->time))
			return;
	} else {
		attached_forget(&sampler->attach.attached, birth->pid, birth->tid);
	}
	sampler->saw_birth |= !scope_names_tasks(scope) || scope->command ||
	                      (scope->pids.n && (!scope->childless || birth->pid == birth->parent_pid));
	sampler->request.times->has_gap |= sampler->saw_birth;
}

static void take_exit(struct sampler *sampler, const struct perf_event_header *record)
{
	sampler->exit_checks = 2;
	attached_note(&sampler->attach.attached, record_trailer(record)->pid, record_trailer(record)->tid, true);
	if (sampler->request.changes)
		thread_changes_note_end(sampler->request.changes, record_trailer(record)->tid,
		                        record_trailer(record)->time);
}

static void take_exec(struct sampler *sampler, const struct perf_event_header *record)
{
	if (sampler->moves && (record->misc & PERF_RECORD_MISC_COMM_EXEC) &&
	    attached_exec(&sampler->attach.attached, record_trailer(record)->tid))
		sampler->has_moves = sampler->saw_new_leader = true;
}

static void preview_record(void *context, size_t ring, const struct perf_event_header *record)
{
	const struct sample_hooks *hooks = &((struct sampler *)context)->request.hooks;

	(void)ring;
	hooks->preview(hooks->context, record);
}

static void take_record(void *context, size_t ring, const struct perf_event_header *record)
{
	struct sampler *sampler = context;
	struct cpu_ring *cpu_ring = &sampler->cpu_rings.all.at[ring];

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (((const struct sample_head *)record)->event == cpu_ring->watcher_id)
			take_wakeup(sampler, record);
		else
			take_sample(sampler, cpu_ring, record);
		return;
	case PERF_RECORD_LOST:
		sampler->lost_by_records += ((const struct lost_record *)record)->lost;
		cpu_ring->lost_at = record_trailer(record)->time;
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(sampler, cpu_ring, (const void *)record);
		break;
	case PERF_RECORD_FORK:
		take_birth(sampler, (const void *)record);
		break;
	case PERF_RECORD_EXIT:
		take_exit(sampler, record);
		break;
	case PERF_RECORD_COMM:
		take_exec(sampler, record);
		attached_note(&sampler->attach.attached, record_trailer(record)->pid, record_trailer(record)->tid,
		              false);
		break;
	default:
		break;
	}
	sampler->request.hooks.record(sampler->request.hooks.context, record);
}

struct ring_visitor sampler_ring_visitor(struct sampler *sampler)
{
	return (struct ring_visitor){ sampler, preview_record, take_record };
}
