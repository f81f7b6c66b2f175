#include "sample/sample_config.h"

#include "base/text.h"
#include "event/perf.h"
#include "event/sample.h"
#include "machine/pmu.h"
#include "sample/throttle.h"

#include <errno.h>
#include <strings.h>
#include <time.h>

#define STACK_COPY_AUTO 32768
#define STACK_COPY_MAX 65528 /* the kernel's limit */

static const char *const call_graphs[] = { "auto", "fp", "dwarf", "none" };

/* perf's names, at their bits in branch_sample_type. */
static const char *const branch_terms[] = {
	"u",    "k",     "hv",      "any",  "any_call", "any_ret",   "ind_call",  "abort_tx", "in_tx", "no_tx",
	"cond", "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type", "hw_index", "priv",  "counter",
};

static int find_term(const char *list, const char *start, size_t length, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(branch_terms); i++)
		if (strlen(branch_terms[i]) == length && strncasecmp(start, branch_terms[i], length) == 0)
			return (int)i;

	char *word = mem_strndup(start, length);
	struct suggestion suggestion = { .word = word };

	for (size_t i = 0; i < ARRAY_SIZE(branch_terms); i++)
		suggestion_offer(&suggestion, branch_terms[i]);

	error_set(error, EINVAL, "unknown branch filter '%.40s'", word);
	error_suggest(error, list, (size_t)(start - list), length, &suggestion,
	              "try any, any_call, any_ret, cond, u, k or counter");
	free(word);
	return -EINVAL;
}

static int parse_branch_filter(uint64_t *filter, const char *list, struct error *error)
{
	const uint64_t kinds = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN |
	                       PERF_SAMPLE_BRANCH_IND_CALL | PERF_SAMPLE_BRANCH_ABORT_TX | PERF_SAMPLE_BRANCH_COND |
	                       PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL;
	const char *at = list;

	do {
		size_t length = strcspn(at, ",");
		int bit = find_term(list, at, length, error);

		if (bit < 0)
			return bit;
		*filter |= UINT64_C(1) << bit;
		at += length;
	} while (*at++);
	if ((*filter & BRANCH_COUNTERS) && (*filter & PERF_SAMPLE_BRANCH_CALL_STACK))
		return error_set(
			error, EINVAL,
			"branch counters cannot be logged in call-stack mode, which discards a branch's record "
			"when its call returns\n  Leave 'stack' out of -j.");
	if (!(*filter & kinds))
		*filter |= PERF_SAMPLE_BRANCH_ANY;
	/* It would change the layout of a sample, and tells nothing that is shown. */
	*filter &= ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX;
	return 0;
}

static int parse_stack_copy(struct sampling_options *options, const char *size, struct error *error)
{
	uint64_t copy = STACK_COPY_USUAL;

	if (!SAMPLE_REGS_MASK)
		return error_set(error, EINVAL, "--call-graph dwarf needs x86-64 or arm64");
	if (size && (!text_to_u64(size, 10, &copy) || !copy || copy > STACK_COPY_MAX))
		return error_set(error, EINVAL, "--call-graph dwarf takes a size from 1 to %d bytes, not '%.40s'",
		                 STACK_COPY_MAX, size);
	options->stack_copy = (uint32_t)roundup(copy, 8);
	return 0;
}

static int parse_call_graph(struct sampling_options *options, const char *text, struct error *error)
{
	size_t length = strcspn(text, ",");
	enum call_graph kind = 0;

	while (kind < ARRAY_SIZE(call_graphs) &&
	       (strlen(call_graphs[kind]) != length || strncasecmp(text, call_graphs[kind], length) != 0))
		kind++;
	if (kind == ARRAY_SIZE(call_graphs) || (text[length] && kind != CALL_GRAPH_DWARF))
		return error_set(error, EINVAL,
		                 "unknown --call-graph '%.40s'\n  Use auto, fp, dwarf, dwarf,SIZE or none.", text);
	options->call_graph = kind;
	options->stack_copy = kind == CALL_GRAPH_AUTO && SAMPLE_REGS_MASK != 0 ? STACK_COPY_AUTO : 0;
	return kind == CALL_GRAPH_DWARF ? parse_stack_copy(options, text[length] ? text + length + 1 : NULL, error) : 0;
}

int sampling_options_parse(struct sampling_options *options, const char *call_graph, const char *branch_filter,
                           struct error *error)
{
	*options = (struct sampling_options){ 0 };
	if (parse_call_graph(options, call_graph ?: "auto", error) < 0)
		return -EINVAL;
	return branch_filter ? parse_branch_filter(&options->branch_filter, branch_filter, error) : 0;
}

#define HIDDEN_CLOCK SIZE_MAX /* in place of a slot of the plan */

struct attempt {
	const struct sample_config_request *request;
	const struct plan_instance *instance;
	const struct core_type *core;
	int cpu;
	uint64_t branch_filter;
	int precision; /* of the sampler */
	uint64_t rate_limit;
};

void sample_attr_prepare(struct perf_event_attr *attr)
{
	attr->sample_type = SAMPLE_BASICS;
	attr->sample_id_all = attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

struct perf_event_attr sample_dummy_attr(void)
{
	struct perf_event_attr attr = perf_software_attr(PERF_COUNT_SW_DUMMY);

	sample_attr_prepare(&attr);
	attr.read_format = READ_BASICS;
	attr.disabled = 1;
	return attr;
}

uint64_t sample_read_format(void)
{
	struct perf_event_attr attr = sample_dummy_attr();

	attr.read_format |= FORMAT_LOST;
	return perf_try(&attr) == 0 ? attr.read_format : READ_BASICS;
}

static bool is_on_core(const struct attempt *attempt, const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE || attr->type == PERF_TYPE_RAW ||
	       (attempt->request->machine->has_pmu && attr->type == attempt->core->pmu_type);
}

static uint64_t default_frequency(const struct attempt *attempt)
{
	return MIN(attempt->request->options->default_frequency ?: FREQUENCY_DEFAULT,
	           throttle_safe_frequency(attempt->rate_limit));
}

static void set_rate(struct perf_event_attr *attr, const struct attempt *attempt)
{
	uint64_t frequency = attempt->request->options->frequency;
	bool is_rare = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;

	if (!attr->sample_period && (frequency || !is_rare)) {
		attr->freq = 1;
		attr->sample_freq = frequency ?: default_frequency(attempt);
	} else if (!attr->sample_period) {
		attr->freq = 0;
		attr->sample_period = 1;
	}
	if (attr->freq)
		attr->sample_freq = MIN(attr->sample_freq, attempt->rate_limit);
}

static void set_call_graph(struct perf_event_attr *attr, const struct sampling_options *options)
{
	if (options->call_graph != CALL_GRAPH_NONE)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (options->stack_copy) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = SAMPLE_REGS_MASK;
		attr->sample_stack_user = options->stack_copy;
	}
}

static void add_slot(struct sample_config *config, const struct attempt *attempt, const struct plan_slot *slot,
                     bool samples)
{
	struct perf_event_attr attr = slot->attr;
	bool logs = (attempt->branch_filter & BRANCH_COUNTERS) && slot->member >= 0 && is_on_core(attempt, &attr);

	sample_attr_prepare(&attr);
	/* Intel's driver wants PERF_SAMPLE_READ on a member that logs at branches without sampling. */
	attr.sample_type |= PERF_SAMPLE_READ;
	attr.branch_sample_type = samples || logs ? attempt->branch_filter : 0;
	if (attr.branch_sample_type)
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	if (samples) {
		config->sampler = config->slots.n;
		attr.precise_ip = attempt->precision & 3;
		set_rate(&attr, attempt);
		set_call_graph(&attr, attempt->request->options);
	} else {
		attr.sample_period = attr.freq = attr.precise_ip = 0;
	}
	/* The kernel takes these from a leader only. */
	attr.pinned = !config->slots.n && attempt->instance->slots.at[0].attr.pinned;
	attr.exclusive = !config->slots.n && attempt->instance->slots.at[0].attr.exclusive;
	*vec_push(&config->slots) = (struct sample_slot){ attr, .member = slot->member };
}

static int try_config(struct sample_config *config, int cpu)
{
	perf_group group = { 0 };
	int status = 0;

	vec_each(slot, &config->slots)
		status = status ?: throttle_add_to_group(&group, &slot->attr, (struct perf_target){ .cpu = cpu });
	perf_group_close(&group);
	return status;
}

static int try_order(struct sample_config *config, const struct attempt *attempt, size_t sampler, bool leads)
{
	const plan_slots *slots = &attempt->instance->slots;
	struct plan_slot clock = { .attr = sample_dummy_attr(), .member = -1 };

	config->slots.n = 0;
	if (leads)
		add_slot(config, attempt, &slots->at[sampler], true);
	for (size_t i = 0; i < slots->n; i++)
		if (!leads || i != sampler)
			add_slot(config, attempt, &slots->at[i], i == sampler);
	if (sampler == HIDDEN_CLOCK) {
		clock.attr.config = PERF_COUNT_SW_CPU_CLOCK;
		clock.attr.exclude_kernel = slots->at[0].attr.exclude_kernel;
		add_slot(config, attempt, &clock, true);
	}
	return try_config(config, attempt->cpu);
}

/*
 * Where `slots` must lead, the kernel refuses the first order, and the sampler stays an ordinary member. A precise
 * event may be refused too: AMD hands it to IBS, which takes no exclude bits and no other member. The sampler that was
 * asked for, with skid, is then better than another.
 */
static int try_sampler(struct sample_config *config, struct attempt *attempt, size_t sampler)
{
	for (attempt->precision = attempt->instance->slots.at[sampler].attr.precise_ip;; attempt->precision--) {
		int status = try_order(config, attempt, sampler, true);

		if (status < 0 && sampler > 0)
			status = try_order(config, attempt, sampler, false);
		if (status == 0 || attempt->precision == 0)
			return status;
	}
}

/* A software event that happens to be next, such as page-faults, is no stand-in for cycles; a clock is. */
static bool may_stand_in(const struct attempt *attempt, const struct plan_slot *slot)
{
	return slot->member >= 0 && (is_on_core(attempt, &slot->attr) || attr_is_clock(&slot->attr));
}

static int choose_sampler(struct sample_config *config, struct attempt *attempt)
{
	const plan_slots *slots = &attempt->instance->slots;
	int leader = attempt->request->leader, status = -EOPNOTSUPP;

	for (size_t i = 0; i < slots->n; i++)
		if (slots->at[i].member == leader)
			status = try_sampler(config, attempt, i);
	for (size_t i = 0; i < slots->n && status < 0; i++)
		if (slots->at[i].member != leader && may_stand_in(attempt, &slots->at[i]) &&
		    try_sampler(config, attempt, i) == 0)
			status = 0;
	if (status < 0 && !attempt->branch_filter && try_order(config, attempt, HIDDEN_CLOCK, false) == 0)
		status = 0;
	return status;
}

/* Fails where the members do not fit. Where the PMU cannot log at all, it turns branch records off. */
static int check_logging(struct sample_config *config, struct attempt *attempt, notices *said, struct error *error)
{
	const struct machine *machine = attempt->request->machine;
	const char *pmu = attempt->core->name;
	long room = pmu_read_cap(machine, pmu, "branch_counter_nr"), n = 0;
	long width = pmu_read_cap(machine, pmu, "branch_counter_width");

	if (room <= 0 || width <= 0 || width > 32) {
		notices_add(said, NOTICE_PROBLEM,
		            "%s cannot log branch counters: that takes Linux 6.8 and a PMU with %s", pmu,
		            "caps/branch_counter_nr");
		attempt->branch_filter = 0;
		return 0;
	}
	room = MIN(MIN(room, 64 / width), LOGGED_MAX);
	vec_each(slot, &attempt->instance->slots)
		n += slot->member >= 0 && is_on_core(attempt, &slot->attr);
	if (n > room)
		return error_set(error, EINVAL,
		                 "%.200s has %ld members to log at branches, and %s has room for %ld\n"
		                 "  Split it into groups of at most %ld, which are then multiplexed.",
		                 attempt->request->group->name, n, pmu, room, room);
	config->counter_width = (int)width;
	return 0;
}

static uint64_t wanted_frequency(const struct attempt *attempt, int sampler)
{
	vec_each(slot, &attempt->instance->slots)
		if (slot->member == sampler && slot->attr.freq)
			return slot->attr.sample_freq;
	return attempt->request->options->frequency ?: attempt->request->options->default_frequency ?: FREQUENCY_DEFAULT;
}

static void explain_choice(const struct sample_config *config, const struct attempt *attempt, notices *said)
{
	const struct plan_group *group = attempt->request->group;
	const struct perf_event_attr *attr = sample_config_attr(config);
	int sampler = config->slots.at[config->sampler].member;
	bool by_type = group->kind == GROUP_CORE && attempt->request->machine->n_types > 1;

	if (sampler != attempt->request->leader)
		notices_add(said, NOTICE_INFO, "%s cannot sample%s%s, so %s does",
		            group->members.at[attempt->request->leader].name, by_type ? " on " : " here",
		            by_type ? attempt->core->name : "",
		            sampler < 0 ? "cpu-clock" : group->members.at[sampler].name);
	if (attr->freq && attr->sample_freq < wanted_frequency(attempt, sampler))
		throttle_explain_frequency(attr->sample_freq, said);
	vec_each(slot, &attempt->instance->slots) {
		if (!slot->attr.precise_ip || slot->most_precise || slot->member < 0)
			continue;
		if (slot->member != sampler)
			notices_add(said, NOTICE_INFO, ":p is dropped from %s, which does not sample",
			            group->members.at[slot->member].name);
		else if (attr->precise_ip < slot->attr.precise_ip)
			notices_add(
				said, NOTICE_INFO,
				"%s samples with precision %d, the most that %s takes in this group and these modes",
				group->members.at[sampler].name, attr->precise_ip, attempt->core->name);
	}
}

/* Only members that are read with the sampler's samples need it. Without it the group works all the same. */
static void add_switch_counter(struct sample_config *config, int cpu)
{
	struct perf_event_attr attr = sample_dummy_attr();
	bool has_followers = false;

	for (size_t i = 0; i < config->slots.n; i++)
		has_followers |= sample_config_follows(config, i);
	if (!has_followers)
		return;
	attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	attr.exclude_kernel = 0;
	*vec_push(&config->slots) = (struct sample_slot){ attr, -1, true };
	config->slots.n -= try_config(config, cpu) < 0;
}

static int first_online(const struct machine *machine, int type)
{
	cpuset_each(cpu, &machine->types[type].cpus)
		if (cpuset_has(&machine->online, cpu))
			return cpu;
	return -1;
}

int sample_config_make(struct sample_config *config, const struct sample_config_request *request, notices *said,
                       struct error *error)
{
	const struct plan_group *group = request->group;
	struct attempt attempt = {
		.request = request,
		.instance = group->kind == GROUP_UNCORE ? NULL : plan_instance_on(group, config->type),
		.core = &request->machine->types[config->type],
		.cpu = first_online(request->machine, config->type),
		.branch_filter = group->kind == GROUP_CORE ? request->options->branch_filter : 0,
	};

	if (group->kind == GROUP_UNCORE)
		notices_add(said, NOTICE_PROBLEM, "%s counts a whole socket, so no function can be charged with it",
		            group->name);
	if (!attempt.instance || attempt.cpu < 0)
		return 0;
	if ((attempt.branch_filter & BRANCH_COUNTERS) && check_logging(config, &attempt, said, error) < 0)
		return -EINVAL;
	attempt.rate_limit = throttle_read_limit();

	int status = choose_sampler(config, &attempt);

	if (status < 0 && attempt.branch_filter) {
		notices_add(said, NOTICE_PROBLEM, "%s refuses to record branches as -j asks for %s: %s",
		            attempt.core->name, group->name, strerror(-status));
		attempt.branch_filter = 0;
		status = choose_sampler(config, &attempt);
	}
	if (status < 0) {
		notices_add(said, NOTICE_PROBLEM, "%s cannot be sampled: %s", group->name, strerror(-status));
		sample_config_free(config);
		return 0;
	}

	uint64_t format = sample_read_format();

	if (request->is_on_cpus)
		add_switch_counter(config, attempt.cpu);
	vec_each(slot, &config->slots)
		slot->attr.read_format = format;
	config->multiplexes = group->kind == GROUP_CORE;
	explain_choice(config, &attempt, said);
	return 0;
}

void sample_config_free(struct sample_config *config)
{
	vec_free(&config->slots);
}

bool sample_config_follows(const struct sample_config *config, size_t slot)
{
	return slot != config->sampler && config->slots.at[slot].member >= 0 &&
	       !attr_is_clock(&config->slots.at[slot].attr);
}
