#include "event/generic.h"

#include <stdio.h>

#define HARDWARE(id) MEMBER_COUNTER, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) MEMBER_COUNTER, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, NULL
#define NO_EVENT(unused, kind, id, name, unit, family, quantity, wait, label, description)                             \
	{ name, NULL, MEMBER_##kind, 0, 0, NULL, description },
#define SPELLINGS_MAX 6

const struct generic generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "cpu_cycles", "Core clock cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "inst_retired", "Instructions retired" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "l1d_cache",
	  "Cache accesses; the CPU picks the level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "l1d_cache_refill", "Those of cache-references that missed" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "br_retired", "Branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "br_mis_pred", "Mispredicted branches" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "bus_cycles", "Cycles of the bus clock" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "stall_frontend",
	  "Cycles in which no instruction was delivered" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "stall_backend",
	  "Cycles in which execution could take no instruction" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), NULL, "Cycles at the nominal frequency" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time by the CPU's timer, in nanoseconds" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time a task ran, in nanoseconds" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of both kinds" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times a task left a CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Times a task moved to another CPU" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel fixed up" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated" },
	{ "dummy", NULL, SOFTWARE(DUMMY), "Counts nothing" },
	{ "bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Carries the output of BPF programs" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES), "Context switches to a task of another cgroup" },
	// clang-format off
	MEMBER_KIND_ROWS(NO_EVENT, )
	{ 0 },
	// clang-format on
};

/* One part of a cache event's name. The first spelling is the usual one. */
struct word {
	const char *spellings[SPELLINGS_MAX];
	const char *meaning;
};

/* Each is in the order of the kernel's enum. */
static const struct word caches[] = {
	{ { "L1-dcache", "l1-d", "l1d", "L1-data" }, "Level 1 data cache" },
	{ { "L1-icache", "l1-i", "l1i", "L1-instruction" }, "Level 1 instruction cache" },
	{ { "LLC", "L2" }, "Last-level cache" },
	{ { "dTLB", "d-tlb", "Data-TLB" }, "Data TLB" },
	{ { "iTLB", "i-tlb", "Instruction-TLB" }, "Instruction TLB" },
	{ { "branch", "bpu", "btb", "bpc" }, "Branch predictor" },
	{ { "node" }, "Memory of the local NUMA node" },
};
static const struct word operations[] = {
	{ { "load", "loads", "read" }, "reads" },
	{ { "store", "stores", "write" }, "writes" },
	{ { "prefetch", "prefetches", "speculative-read", "speculative-load" }, "prefetches" },
};
static const struct word results[] = {
	{ { "refs", "Reference", "ops", "access" }, "" },
	{ { "misses", "miss" }, " that missed" },
};

const struct generic *generic_find(const char *name)
{
	for (const struct generic *event = generic_events; event->name; event++)
		if (strcasecmp(event->name, name) == 0 || (event->alias && strcasecmp(event->alias, name) == 0))
			return event;
	return NULL;
}

const struct generic *generic_of(uint32_t type, uint64_t config)
{
	for (const struct generic *event = generic_events; event->name; event++)
		if (event->kind == MEMBER_COUNTER && event->type == type && event->config == config)
			return event;
	return NULL;
}

const char *generic_arm_alias(uint32_t type, uint64_t config)
{
	/* Reads and read misses, by cache. */
	static const char *const of_caches[][2] = {
		{ "l1d_cache", "l1d_cache_refill" },   { "l1i_cache", "l1i_cache_refill" },
		{ "ll_cache_rd", "ll_cache_miss_rd" }, { "l1d_tlb", "l1d_tlb_refill" },
		{ "l1i_tlb", "l1i_tlb_refill" },       { "br_pred", "br_mis_pred" },
	};
	const struct generic *generic = generic_of(type, config);
	uint64_t cache = config & 0xffff, result = config >> 16;

	if (type == PERF_TYPE_HW_CACHE && cache < ARRAY_SIZE(of_caches) && result < ARRAY_SIZE(results))
		return of_caches[cache][result];
	return generic ? generic->arm_alias : NULL;
}

/* The word that the text starts with, which is then skipped along with its hyphen; or -1. */
static int take_word(const char **text, const struct word *words, size_t n_words)
{
	for (size_t i = 0; i < n_words; i++) {
		for (const char *const *spelling = words[i].spellings; *spelling; spelling++) {
			size_t length = strlen(*spelling);

			if (strncasecmp(*text, *spelling, length) != 0)
				continue;

			const char *rest = *text + length;

			if (*rest && (*rest != '-' || !rest[1]))
				continue;
			*text = rest + (*rest == '-');
			return (int)i;
		}
	}
	return -1;
}

bool cache_parse(const char *name, uint64_t *config)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));
	int result = take_word(&name, results, ARRAY_SIZE(results));

	if (operation < 0)
		operation = take_word(&name, operations, ARRAY_SIZE(operations));
	if (cache < 0 || *name)
		return false;
	*config = (uint64_t)cache | (uint64_t)MAX(operation, 0) << 8 | (uint64_t)MAX(result, 0) << 16;
	return true;
}

bool cache_name(uint64_t config, char name[GENERIC_NAME_SIZE])
{
	uint64_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
	bool only_read = cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU;

	if (cache >= ARRAY_SIZE(caches) || operation >= ARRAY_SIZE(operations) || result >= ARRAY_SIZE(results) ||
	    (only_read && operation != PERF_COUNT_HW_CACHE_OP_READ) ||
	    (cache == PERF_COUNT_HW_CACHE_L1I && operation == PERF_COUNT_HW_CACHE_OP_WRITE))
		return false;
	snprintf(name, GENERIC_NAME_SIZE, "%s-%s%s", caches[cache].spellings[0],
	         operations[operation].spellings[result ? 0 : 1], result ? "-misses" : "");
	return true;
}

strings cache_names(void)
{
	strings names = { 0 };
	char name[GENERIC_NAME_SIZE];

	for (uint64_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
		for (uint64_t operation = 0; operation < ARRAY_SIZE(operations); operation++)
			for (uint64_t result = 0; result < ARRAY_SIZE(results); result++)
				if (cache_name(cache | operation << 8 | result << 16, name))
					strings_add(&names, name);
	return names;
}

char *cache_describe(uint64_t config)
{
	return mem_printf("%s: %s%s", caches[config & 0xff].meaning, operations[config >> 8 & 0xff].meaning,
	                  results[config >> 16].meaning);
}
