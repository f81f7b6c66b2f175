#include "perfdata/facts.h"

#include "base/text.h"

#define BUILD_ID_HAS_SIZE (1 << 15) /* in a record's misc */
#define BUILD_ID_ROOM 24
#define UPDATE_OF_NAME 2
#define WORDS_KEPT 256 /* of perf's command line */

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_GROUP_DESC = 17,
	FEATURE_STAT = 19,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_HYBRID_TOPOLOGY = 30,
};

static char *text_in(struct cursor in)
{
	return in.failed ? mem_strdup("") : mem_strndup((const char *)in.at, MIN((size_t)(in.end - in.at), PATH_MAX));
}

/* Padded, after its size. */
static char *take_text(struct cursor *in)
{
	return text_in(wire_take(in, wire_take_number(in, 4)));
}

static void replace(char **text, char *by)
{
	free(*text);
	*text = by;
}

bool facts_add_event(struct perf_facts *facts, const void *attr, size_t size)
{
	if (facts->events.n == RECORDED_EVENTS_MAX)
		return false;

	struct recorded_event *event = vec_push(&facts->events);

	memcpy(&event->attr, attr, MIN(size, sizeof(event->attr)));
	event->leader = facts->events.n - 1;
	return true;
}

void facts_add_ids(struct perf_facts *facts, struct cursor ids)
{
	while (!ids.failed && ids.end - ids.at >= 8)
		keyed_add(&facts->ids, wire_take_number(&ids, 8))->event = facts->events.n - 1;
}

struct recorded_event *facts_event(const struct perf_facts *facts, uint64_t id)
{
	const struct event_id *known = keyed_find(&facts->ids, id);

	return known ? &facts->events.at[known->event] : NULL;
}

void facts_add_build_id(struct perf_facts *facts, uint16_t misc, struct cursor in)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	wire_take_number(&in, sizeof(int32_t));

	struct cursor id = wire_take(&in, BUILD_ID_ROOM);
	char *path = text_in(in);

	if (!in.failed && mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
		keyed_add(&facts->binaries, hash_bytes(path, strlen(path)))->id =
			build_id_from(id.at, misc & BUILD_ID_HAS_SIZE ? id.at[BUILD_ID_SIZE] : BUILD_ID_SIZE);
	free(path);
}

struct build_id facts_build_id(const struct perf_facts *facts, const char *path)
{
	const struct recorded_binary *binary = keyed_find(&facts->binaries, hash_bytes(path, strlen(path)));

	return binary ? binary->id : (struct build_id){ 0 };
}

void facts_update_event(struct perf_facts *facts, struct cursor in)
{
	uint64_t what = wire_take_number(&in, 8);
	struct recorded_event *event = facts_event(facts, wire_take_number(&in, 8));

	if (event && what == UPDATE_OF_NAME)
		replace(&event->name, text_in(in));
}

static void take_build_ids(struct perf_facts *facts, struct cursor *in)
{
	while (!in->failed && in->at < in->end) {
		wire_take_number(in, 4);

		uint16_t misc = (uint16_t)wire_take_number(in, 2);

		facts_add_build_id(facts, misc,
		                   wire_take(in, wire_take_number(in, 2) - sizeof(struct perf_event_header)));
	}
}

static void take_command_line(struct perf_facts *facts, struct cursor *in)
{
	replace(&facts->command_line, NULL);
	for (uint64_t n = wire_take_number(in, 4), taken = 0; taken < MIN(n, WORDS_KEPT) && !in->failed; taken++) {
		char *word = take_text(in);

		text_append_shell(&facts->command_line, word);
		free(word);
	}
}

static void take_event_names(struct perf_facts *facts, struct cursor *in)
{
	uint64_t n = wire_take_number(in, 4), attr_size = wire_take_number(in, 4);

	vec_each(in_order, &facts->events) {
		if (!n-- || in->failed)
			return;
		wire_take(in, attr_size);

		uint64_t n_ids = wire_take_number(in, 4);
		char *name = take_text(in);
		struct cursor ids = wire_take(in, 8 * n_ids);
		struct recorded_event *event = facts_event(facts, wire_take_number(&ids, 8));

		replace(event ? &event->name : &in_order->name, name);
	}
}

static void take_pmus(struct perf_facts *facts, struct cursor *in)
{
	for (uint64_t n = wire_take_number(in, 4); n > 0 && !in->failed; n--) {
		struct recorded_pmu *pmu = keyed_add(&facts->pmus, (uint32_t)wire_take_number(in, 4));

		replace(&pmu->name, take_text(in));
	}
}

static void take_groups(struct perf_facts *facts, struct cursor *in)
{
	for (uint64_t n = wire_take_number(in, 4), taken = 0; taken < MIN(n, facts->events.n) && !in->failed; taken++) {
		free(take_text(in));

		uint64_t leader = wire_take_number(in, 4), members = wire_take_number(in, 4);

		for (size_t i = leader; i < MIN(leader + members, facts->events.n); i++)
			facts->events.at[i].leader = leader;
	}
}

static int by_first_cpu(const void *a, const void *b)
{
	const struct recorded_core_type *x = a, *y = b;

	return COMPARE(cpuset_next(&x->cpus, 0), cpuset_next(&y->cpus, 0));
}

/* One type is kept free, for samples that do not say where they were taken. */
static void take_core_types(struct perf_facts *facts, struct cursor *in)
{
	for (uint64_t n = wire_take_number(in, 4); n > 0 && !in->failed && facts->core_types.n < TYPES_MAX - 1; n--) {
		struct recorded_core_type *type = vec_push(&facts->core_types);

		type->pmu = take_text(in);

		char *cpus = take_text(in);

		cpuset_parse(&type->cpus, cpus);
		free(cpus);
	}
	vec_sort(&facts->core_types, by_first_cpu);
}

static void take_clock(struct perf_facts *facts, struct cursor *in)
{
	wire_take(in, 2 * sizeof(uint32_t));
	facts->wall_ns = wire_take_number(in, 8);
	facts->clock_ns = wire_take_number(in, 8);
}

void facts_add_feature(struct perf_facts *facts, uint64_t feature, struct cursor in)
{
	static void (*const takers[])(struct perf_facts *, struct cursor *) = {
		[FEATURE_BUILD_ID] = take_build_ids,         [FEATURE_CMDLINE] = take_command_line,
		[FEATURE_EVENT_DESC] = take_event_names,     [FEATURE_PMU_MAPPINGS] = take_pmus,
		[FEATURE_GROUP_DESC] = take_groups,          [FEATURE_CLOCK_DATA] = take_clock,
		[FEATURE_HYBRID_TOPOLOGY] = take_core_types,
	};

	if (feature < ARRAY_SIZE(takers) && takers[feature])
		takers[feature](facts, &in);
	else if (feature == FEATURE_HOSTNAME)
		replace(&facts->host, take_text(&in));
	else if (feature == FEATURE_ARCH)
		replace(&facts->architecture, take_text(&in));
	else if (feature == FEATURE_CPUDESC)
		replace(&facts->model, take_text(&in));
	else if (feature == FEATURE_NRCPUS)
		facts->n_cpus = (uint32_t)wire_take_number(&in, 4);
	else if (feature == FEATURE_STAT)
		facts->other_content = STAT_CONTENT;
	else if (feature == FEATURE_DIR_FORMAT)
		facts->other_content = "only the head of a folder from 'perf record --threads'; 'perf inject' joins "
				       "that into one file";
}

void facts_free(struct perf_facts *facts)
{
	vec_each(event, &facts->events)
		free(event->name);
	vec_each(pmu, &facts->pmus)
		free(pmu->name);
	vec_each(type, &facts->core_types)
		free(type->pmu);
	vec_free(&facts->events);
	vec_free(&facts->core_types);
	keyed_free(&facts->ids);
	keyed_free(&facts->pmus);
	keyed_free(&facts->binaries);
	free(facts->host);
	free(facts->model);
	free(facts->architecture);
	free(facts->command_line);
}
