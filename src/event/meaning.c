#include "event/meaning.h"

#include "machine/cpuid.h"
#include "machine/pmu.h"

static bool is_amd(const struct machine *machine)
{
	return strcmp(machine->vendor, "amd") == 0;
}

static bool is_zen(const struct machine *machine)
{
	return cpuid_matches(machine->types, "zen*") || cpuid_matches(machine->types, "AuthenticAMD-26-*");
}

/* Apple's PMUs have a driver of their own. */
static bool is_arm_pmuv3(const struct machine *machine)
{
	return strncmp(machine->types[0].name, "armv", 4) == 0;
}

static bool is_before_ice_lake(const struct machine *machine)
{
	return cpuid_matches(machine->types, "*bridge") || cpuid_matches(machine->types, "*well") ||
	       cpuid_matches(machine->types, "skylake");
}

static bool is_atom(const struct machine *machine)
{
	return cpuid_matches(machine->types, "*mont");
}

/* The events that Linux's drivers choose for the generic names. */
static const struct meaning {
	const char *event;
	bool (*holds)(const struct machine *);
	const char *qualifier;
	bool hits_only;
	const char *text;
} meanings[] = {
	{ "cache-references", is_amd, "L2", false, "Requests to the level 2 cache" },
	{ "cache-misses", is_amd, "L2", false,
	  "Misses of the level 2 cache, most of which hit L3: not memory traffic" },
	{ "L1-dcache-loads", is_amd, NULL, false, "Level 1 data cache: reads and writes" },
	{ "dTLB-loads", is_zen, "L2", false, "Look-ups in the level 2 data TLB, which are the misses of level 1" },
	{ "iTLB-loads", is_zen, "L2", true, "Fetches that missed the level 1 TLB and hit level 2" },
	{ "iTLB-loads", is_before_ice_lake, "L2", true, "Fetches that missed the level 1 TLB and hit level 2" },
	{ "iTLB-loads", is_atom, NULL, false, "Instructions retired, in place of look-ups in the TLB" },
	{ "cache-references", is_arm_pmuv3, "L1", false, "Accesses to the level 1 data cache" },
	{ "cache-misses", is_arm_pmuv3, "L1", false, "Refills of the level 1 data cache: not memory traffic" },
	{ "dTLB-load-misses", is_arm_pmuv3, "L1", false, "Refills of the level 1 data TLB: most need no page walk" },
	{ "iTLB-load-misses", is_arm_pmuv3, "L1", false,
	  "Refills of the level 1 instruction TLB: most need no page walk" },
	{ "branch-misses", is_arm_pmuv3, "spec", false,
	  "Mispredicted branches, with those that were only speculated and never retired" },
};

static const struct meaning any_thread = { .qualifier = "core", .text = "Counted for both threads of the core" };

static const struct meaning *find_meaning(const struct machine *machine, const char *canonical)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings) && machine->has_pmu; i++)
		if (strcmp(meanings[i].event, canonical) == 0 && meanings[i].holds(machine))
			return &meanings[i];
	return NULL;
}

const char *meaning_of(const struct machine *machine, const char *canonical)
{
	const struct meaning *meaning = find_meaning(machine, canonical);

	return meaning ? meaning->text : NULL;
}

bool counts_any_thread(const struct machine *machine, const char *pmu, const struct perf_event_attr *attr)
{
	struct pmu_format any;

	return attr->type >= PERF_TYPE_RAW && machine_find_type(machine, pmu) != TYPE_ALL &&
	       pmu_read_format(machine, pmu, "any", &any) && any.word == 0 && (attr->config & any.bits);
}

void meaning_apply(struct resolved *event, const struct machine *machine)
{
	if (event->kind != GROUP_CORE || !event->on.n)
		return;

	const struct meaning *meaning = counts_any_thread(machine, event->on.at[0].pmu, &event->on.at[0].attr)
	                                        ? &any_thread
	                                        : find_meaning(machine, event->member.canonical);

	if (!meaning)
		return;
	event->member.meaning = mem_strdup(meaning->text);
	event->member.qualifier = mem_strdup(meaning->qualifier);
	event->member.hits_only = meaning->hits_only;
}
