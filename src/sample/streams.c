#include "sample/streams.h"

#include "base/clock.h"
#include "scope/task_exits.h"

#define SWEEP_FLOOR 256

struct stream {
	uint64_t id, time, running;
	uint64_t leader_id; /* under which the index has it too, once it has been throttled; or 0 */
	pid_t tid;          /* -1 for a CPU's */
	bool used, was_idle;
	struct throttle throttle;
	uint64_t counts[]; /* by slot */
};

static struct stream *stream_get(struct streams *streams, const struct sample_head *head, size_t n_slots)
{
	size_t at = index_add(&streams->index, &head->stream, sizeof(head->stream), streams->all.n);

	if (at == streams->all.n) {
		struct stream *stream = mem_alloc(1, sizeof(*stream) + n_slots * sizeof(stream->counts[0]));

		stream->id = head->stream;
		stream->throttle.recent = mem_alloc(n_slots, sizeof(*stream->throttle.recent));
		/* When it began is not known, so a recent loss may have hit it. */
		stream->time = since(head->time, NS_PER_SECOND);
		*vec_push(&streams->all) = stream;
	}
	return streams->all.at[at];
}

static void stream_free(struct stream *stream)
{
	free(stream->throttle.recent);
	free(stream);
}

static const uint64_t *count_with_id(const struct group_reading *reading, uint64_t id, size_t likely)
{
	for (size_t i = 0; i < reading->n; i++) {
		const uint64_t *value = reading->values + (likely + i) % reading->n * reading->stride;

		if (!reading->id_at || value[reading->id_at] == id)
			return value;
	}
	return NULL;
}

bool streams_charge(struct streams *streams, struct charge *charge, const struct sample_events *events,
                    const struct sampled_group *sampled, uint64_t lost_at)
{
	const struct sample_config *config = charge->config = sampled->config;
	const struct sample *sample = charge->sample;
	struct stream *stream = stream_get(streams, &sample->head, config->slots.n);
	uint64_t most_ns = sample_events_longest_charge(events, sampled);
	uint64_t running_ns = since(sample->reading.running, stream->running);

	charge->ns = MIN(running_ns, most_ns);
	charge->spans_switch = false;
	for (size_t i = 0; i < config->slots.n; i++) {
		const struct sample_slot *slot = &config->slots.at[i];
		const uint64_t *count = count_with_id(&sample->reading, sampled->ids[i], i);

		if (!count)
			return false;
		if (slot->member >= 0 && attr_is_clock(&slot->attr) && !config->is_recorded)
			charge->counts[slot->member] = charge->ns;
		else if (slot->member >= 0)
			charge->counts[slot->member] = since(*count, stream->counts[i]);
		charge->spans_switch |= slot->counts_switches && *count != stream->counts[i];
		stream->counts[i] = *count;
	}
	charge->cpu = events->cpu;
	charge->began_at = stream->time;
	charge->spans_gap = lost_at > stream->time;
	charge->stayed_idle = stream->was_idle && sample_is_idle(&sample->head);
	throttle_split(&stream->throttle, charge, running_ns);
	stream->running = sample->reading.running;
	stream->time = MAX(sample->head.time, lost_at);
	stream->tid = events->tid < 0 ? -1 : sample->head.tid;
	stream->was_idle = sample_is_idle(&sample->head);
	stream->used = true;
	return true;
}

void streams_throttle(struct streams *streams, const struct sample_head *head, const struct throttle_record *record)
{
	size_t at = index_find(&streams->index, &head->stream, sizeof(head->stream));

	streams->all.at[at]->throttle.stopped_at = record->time;
	streams->all.at[at]->leader_id = record->stream;
	index_add(&streams->index, &record->stream, sizeof(record->stream), at);
}

void streams_unthrottle(struct streams *streams, const struct throttle_record *record)
{
	size_t at = index_find(&streams->index, &record->stream, sizeof(record->stream));

	if (at != INDEX_NONE && streams->all.at[at]->throttle.stopped_at)
		streams->all.at[at]->throttle.resumed_at = record->time;
}

void streams_sweep(struct streams *streams)
{
	size_t n = 0;

	if (streams->all.n < SWEEP_FLOOR || !task_sweep_is_due(streams->all.n - SWEEP_FLOOR, streams->after_sweep))
		return;
	index_free(&streams->index);
	streams->after_sweep = 0;
	vec_each(item, &streams->all) {
		struct stream *stream = *item;
		bool lives = stream->tid < 0 || !task_has_exited(0, stream->tid);

		/* One that has only just gone may have a last sample waiting. */
		if (!lives && !stream->used) {
			stream_free(stream);
			continue;
		}
		stream->used = lives;
		streams->after_sweep += lives;
		index_add(&streams->index, &stream->id, sizeof(stream->id), n);
		if (stream->leader_id)
			index_add(&streams->index, &stream->leader_id, sizeof(stream->leader_id), n);
		streams->all.at[n++] = stream;
	}
	streams->all.n = n;
}

void streams_free(struct streams *streams)
{
	vec_each(stream, &streams->all)
		stream_free(*stream);
	vec_free(&streams->all);
	index_free(&streams->index);
}
