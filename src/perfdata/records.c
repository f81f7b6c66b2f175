/* Records other than samples. They are laid out again as the live rings have them, and go the same way. */
#include "base/clock.h"
#include "perfdata/state.h"

#define TIME_MAX (UINT64_C(1) << 61)
#define TICK_NS (10 * NS_PER_MS)
#define KERNEL_NAME "[kernel.kallsyms]"
#define MMAP_HAS_BUILD_ID (1 << 14) /* in misc */
#define DROPPED_BY_FILTER (1 << 15)
#define OLD_MMAP_SIZE offsetof(struct mmap_record, major)
#define TRAILER_FIELDS                                                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |               \
	 PERF_SAMPLE_IDENTIFIER)

/* With room for a path and a trailer, and zeros where the record has nothing. */
union live_record {
	struct perf_event_header header;
	struct mmap_record mmap;
	struct fork_record task;
	struct comm_record comm;
	struct lost_record lost;
	char bytes[sizeof(struct mmap_record) + PATH_MAX + sizeof(struct record_trailer)];
};

static size_t count_words(uint64_t fields)
{
	return (size_t)__builtin_popcountll(fields);
}

static uint64_t trailer_fields(const struct perf_event_attr *attr)
{
	return attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
}

/* The last word is 1. 0 where the record is too short. */
static uint64_t word_from_end(const struct perf_event_header *record, size_t number)
{
	return 8 * number < record->size ? wire_load((const uint8_t *)record + record->size - 8 * number, 8) : 0;
}

/* All events have it in the same place. 0 where there is none, as in the records that perf makes up. */
static uint64_t find_id(const struct perf_event_header *record, const struct perf_event_attr *attr)
{
	uint64_t type = record->type == PERF_RECORD_SAMPLE ? attr->sample_type : trailer_fields(attr);
	uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	bool is_outermost = type & PERF_SAMPLE_IDENTIFIER;

	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	if (record->type != PERF_RECORD_SAMPLE)
		return word_from_end(
			record, is_outermost ? 1 : 1 + count_words(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));

	size_t at = is_outermost ? 1 : 1 + count_words(type & before);

	return 8 * at + 8 <= record->size ? ((const uint64_t *)record)[at] : 0;
}

/* Not every writer of these files lists its groups. */
static void learn_group(struct perf_facts *facts, const struct group_reading *reading)
{
	const struct recorded_event *first =
		reading->id_at && reading->n ? facts_event(facts, reading->values[reading->id_at]) : NULL;

	for (size_t i = 1; first && i < reading->n; i++) {
		struct recorded_event *member =
			facts_event(facts, reading->values[i * reading->stride + reading->id_at]);

		if (member && member > first)
			member->leader = first->leader;
	}
}

static void learn_command(struct perf_import *import, const struct perf_event_header *record)
{
	bool starts_with_exec = true;

	vec_each(event, &import->facts.events)
		starts_with_exec &= event->attr.enable_on_exec || !event->attr.disabled;
	if (starts_with_exec && import->facts.events.at->attr.enable_on_exec &&
	    record->size > sizeof(struct comm_record))
		import->command = mem_strndup(((const struct comm_record *)record)->name,
		                              MIN(record->size - sizeof(struct comm_record), TASK_NAME_SIZE));
}

bool records_identify(struct perf_import *import, const struct perf_event_header *record, size_t *event, uint64_t *time)
{
	struct perf_facts *facts = &import->facts;
	const struct recorded_event *own =
		facts->events.n ? facts_event(facts, find_id(record, &facts->events.at->attr)) : NULL;
	struct sample sample;

	if (!own && (!facts->events.n || (facts->events.n > 1 && record->type == PERF_RECORD_SAMPLE)))
		return false;
	own = own ?: facts->events.at;
	*event = (size_t)(own - facts->events.at);
	if (record->type == PERF_RECORD_SAMPLE) {
		if (!sample_parse(&sample, record, &own->attr))
			return false;
		if (!import->groups.header.layout)
			learn_group(facts, &sample.reading);
		*time = sample.head.time;
	} else {
		uint64_t fields = trailer_fields(&own->attr);

		if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC) && !import->command)
			learn_command(import, record);
		*time = fields & PERF_SAMPLE_TIME
		                ? word_from_end(record, count_words(fields & ~(uint64_t)PERF_SAMPLE_TID))
		                : 0;
	}
	/* perf gives such times to what it adds at the end. */
	*time = *time < TIME_MAX ? *time : import->latest;
	return true;
}

static void lay_out(union live_record *live, const struct perf_event_header *record, const struct perf_event_attr *attr)
{
	size_t trailer = 8 * count_words(trailer_fields(attr)),
	       room = sizeof(*live) - sizeof(struct record_trailer) - 8;
	size_t size = MAX(since(record->size, trailer), sizeof(*record));
	size_t kept = record->type == PERF_RECORD_MMAP ? MIN(size, OLD_MMAP_SIZE) : 0;
	size_t rest_at = record->type == PERF_RECORD_MMAP ? sizeof(live->mmap) : 0,
	       rest = MIN(size - kept, room - rest_at);

	memset(live, 0, sizeof(*live));
	memcpy(live, record, kept);
	memcpy(live->bytes + rest_at, (const char *)record + kept, rest);
	live->header.size = (uint16_t)(roundup(rest_at + rest, 8) + sizeof(struct record_trailer));
}

static void take_kernel(struct perf_import *import, const struct mmap_record *record, struct build_id id)
{
	struct kallsyms *kallsyms = &import->profile.resolver.kallsyms;

	if (import->kernel_anchor)
		return;
	kallsyms->anchor = import->kernel_anchor = mem_strdup(record->path + strlen(KERNEL_NAME));
	kallsyms->anchor_then = record->offset;
	import->kernel_id = id.size ? id : facts_build_id(&import->facts, KERNEL_NAME);
	id = build_id_of_kernel();
	import->profile.resolver.dsos.is_of_this_kernel = build_id_equal(&id, &import->kernel_id);
}

static void take_mapping(struct perf_import *import, struct mmap_record *record)
{
	const uint8_t *in_place_of_inode = (const uint8_t *)&record->major;
	struct mapping mapping = { record->start, record->start + record->length, record->offset,
		                   .inode = *record->path == '/' && record->path[1] != '/', .path = record->path };
	bool has_build_id = record->header.type == PERF_RECORD_MMAP2 && (record->header.misc & MMAP_HAS_BUILD_ID);
	unsigned mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	mapping.build_id = has_build_id ? build_id_from(in_place_of_inode + 4, *in_place_of_inode)
	                                : facts_build_id(&import->facts, record->path);
	if (mode == PERF_RECORD_MISC_KERNEL && strncmp(record->path, KERNEL_NAME, strlen(KERNEL_NAME)) == 0)
		take_kernel(import, record, mapping.build_id);
	else if (mode == PERF_RECORD_MISC_USER && !(record->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		maps_map(maps_table_get(&import->profile.resolver.maps_table, record->pid), &mapping);
}

static void take_task(struct perf_import *import, const union live_record *live, uint64_t time)
{
	/* perf makes these up for the tasks that it finds running. */
	bool is_birth = live->header.type == PERF_RECORD_FORK && !(live->header.misc & PERF_RECORD_MISC_FORK_EXEC) &&
	                (time || !import->start);

	if (live->header.type == PERF_RECORD_COMM) {
		if (live->comm.pid > 0 && live->comm.tid > 0)
			recorded_tasks_rename(&import->tasks, import->frame, &live->comm);
	} else if (live->task.pid <= 0 || live->task.tid <= 0) {
		return;
	} else if (live->header.type == PERF_RECORD_EXIT) {
		recorded_tasks_exit(&import->tasks, import->frame, &live->task);
	} else {
		recorded_tasks_fork(
			&import->tasks, import->frame, &live->task,
			is_birth && time ? (uint32_t)MIN(since(time, import->start) / TICK_NS + 1, INT32_MAX) : 0);
	}
	if (is_birth || live->header.type == PERF_RECORD_COMM)
		profile_follow(&import->profile, &live->header);
}

void records_take(struct perf_import *import, const struct queued_record *queued)
{
	union live_record live;

	lay_out(&live, queued->record, &import->facts.events.at[queued->event].attr);
	switch (live.header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		take_mapping(import, &live.mmap);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_task(import, &live, queued->time);
		break;
	case PERF_RECORD_KSYMBOL:
		profile_follow(&import->profile, &live.header);
		break;
	case PERF_RECORD_LOST:
		import->lost_by_rings += MIN(live.lost.lost, UINT32_MAX);
		import->lost_at = import->latest;
		break;
	case PERF_RECORD_LOST_SAMPLES:
		/* It has no id before its number. */
		import->lost_by_events += live.header.misc & DROPPED_BY_FILTER ? 0 : MIN(live.lost.event, UINT32_MAX);
		break;
	case PERF_RECORD_THROTTLE:
		import->tally.stats.throttled++;
		break;
	default:
		break;
	}
}
