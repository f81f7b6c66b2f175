#include "event/listing.h"

#include "base/file.h"
#include "event/encode.h"
#include "event/generic.h"
#include "event/meaning.h"
#include "event/perf.h"
#include "event/probe_open.h"
#include "event/vendor.h"
#include "machine/tracefs.h"

#include <fnmatch.h>

static const char *const kinds[] = { "hardware", "software",   "cache",   "tool",   "sysfs",
	                             "vendor",   "tracepoint", "libpfm4", "metric", "metricgroup" };

void listing_add(listing *entries, const char *name, const char *kind, char *description)
{
	struct listing_entry *entry = vec_push(entries);

	entry->name = mem_strdup(name);
	entry->kind = kind;
	entry->description = description;
}

void listing_add_on(listing *entries, const char *name, const char *kind, const char *pmu, const char *summary,
                    const char *details)
{
	struct listing_entry *entry = NULL;

	vec_each(each, entries)
		entry = strcasecmp(each->name, name) == 0 ? each : entry;
	if (!entry) {
		listing_add(entries, name, kind, mem_strdup(summary));
		entry = &entries->at[entries->n - 1];
	}
	if (!strings_has(&entry->pmus, pmu))
		strings_add(&entry->pmus, pmu);
	if (!strstr(entry->description, summary))
		mem_append(&entry->description, " (on %s: %s)", pmu, summary);
	if (!entry->details || !strstr(entry->details, details))
		mem_append(&entry->details, "%s%s", entry->details ? ", " : "", details);
}

void listing_take(listing *entries, listing *more)
{
	vec_each(entry, more)
		*vec_push(entries) = *entry;
	vec_free(more);
}

static void add_generic(listing *entries, const struct machine *machine)
{
	strings caches = cache_names();
	uint64_t config;

	for (const struct generic *event = generic_events; event->name; event++) {
		char *description = mem_strdup(meaning_of(machine, event->name) ?: event->description);

		if (event->alias)
			mem_append(&description, " (also %s)", event->alias);
		listing_add(entries, event->name,
		            event->kind != MEMBER_COUNTER       ? "tool"
		            : event->type == PERF_TYPE_HARDWARE ? "hardware"
		                                                : "software",
		            description);
	}
	vec_each(name, &caches)
		if (cache_parse(*name, &config))
			listing_add(entries, *name, "cache",
			            mem_strdup(meaning_of(machine, *name)) ?: cache_describe(config));
	strings_free(&caches);
}

/* An alias of the cores is also listed without its PMU, which opens it on every core type that has it. */
static void add_bare_alias(listing *entries, const char *pmu, const char *name)
{
	if (generic_find(name))
		return;
	vec_each(entry, entries) {
		if (strcmp(entry->name, name) == 0) {
			mem_append(&entry->description, ", %s", pmu);
			return;
		}
	}
	listing_add(entries, name, "sysfs", mem_printf("On %s", pmu));
}

static void add_aliases(listing *entries, const struct machine *machine, const char *pmu, bool bare)
{
	strings names = pmu_alias_names(machine, pmu);

	vec_each(name, &names) {
		struct encoding encoding = { 0 };
		const struct pmu_alias *alias = &encoding.alias;

		if (!encode_alias(machine, pmu, *name, &encoding))
			continue;
		if (bare) {
			add_bare_alias(entries, pmu, *name);
			continue;
		}

		char *qualified = mem_printf("%s/%s/", pmu, *name);

		listing_add(entries, qualified, "sysfs",
		            mem_printf("%s%s%s", alias->terms, *alias->unit ? ", in " : "", alias->unit));
		free(qualified);
	}
	strings_free(&names);
}

static void add_sysfs(listing *entries, const struct machine *machine)
{
	strings pmus = pmu_names(machine);

	for (int type = 0; type < machine->n_types; type++)
		add_aliases(entries, machine, machine->types[type].name, true);
	vec_each(pmu, &pmus)
		add_aliases(entries, machine, *pmu, false);
	strings_free(&pmus);
}

static void add_vendor_event(void *entries, const char *name, const char *description)
{
	listing_add(entries, name, "libpfm4", mem_strdup(description ? description : ""));
}

static bool has_pmu_for(const struct machine *machine, const strings *pmus, const struct catalog_event *event)
{
	vec_each(pmu, pmus)
		if (pmu_matches(machine, *pmu, event->pmu) && pmu_has_entry(machine, *pmu, event->pmu))
			return true;
	return false;
}

/* Less those of uncore PMUs that the machine lacks. */
static void add_catalog(listing *entries, const struct machine *machine)
{
	strings pmus = pmu_names(machine);
	listing vendors = { 0 };

	for (int type = 0; type < machine->n_types; type++) {
		const struct catalog *catalog = machine_catalog(machine, type);
		const char *pmu = machine->types[type].name;

		for (size_t i = 0; catalog && i < catalog->events.n; i++) {
			const struct catalog_event *event = &catalog->events.at[i];
			bool is_core = catalog_is_core(event->pmu);

			if (is_core ? !machine->has_pmu || pmu_has_entry(machine, pmu, event->pmu)
			            : type == 0 && has_pmu_for(machine, &pmus, event))
				listing_add_on(&vendors, event->name, "vendor",
				               is_core && !event->pmu ? pmu : event->pmu, event->summary,
				               event->description);
		}
	}
	listing_take(entries, &vendors);
	strings_free(&pmus);
}

static void add_tracepoints(listing *entries, const struct machine *machine)
{
	int events = tracefs_open(machine);
	strings names = events < 0 ? (strings){ 0 } : tracefs_match(events, "*", "*");

	vec_each(name, &names)
		listing_add(entries, *name, "tracepoint", mem_strdup(""));
	strings_free(&names);
	file_close(&events);
}

listing listing_load(const struct machine *machine)
{
	listing entries = { 0 };

	add_generic(&entries, machine);
	add_sysfs(&entries, machine);
	add_catalog(&entries, machine);
	vendor_each(add_vendor_event, &entries);
	add_tracepoints(&entries, machine);
	return entries;
}

static bool matches(const struct listing_entry *entry, const char *pattern)
{
	if (strpbrk(pattern, "*?["))
		return fnmatch(pattern, entry->name, FNM_CASEFOLD) == 0;
	if (strcasecmp(pattern, entry->kind) == 0 || strcasestr(entry->name, pattern))
		return true;
	/* Hundreds of descriptions speak of caches, software or hardware. */
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcasecmp(pattern, kinds[i]) == 0)
			return false;
	return strcasestr(entry->description, pattern) || (entry->details && strcasestr(entry->details, pattern));
}

bool listing_matches(const struct listing_entry *entry, const char *pattern, const struct machine *machine)
{
	char *word = mem_strndup(pattern, strcspn(pattern, ":"));
	const char *rest = pattern + strlen(word);
	int type = machine->n_types > 1 ? machine_find_type(machine, word) : TYPE_ALL;
	bool is_kind = strcasecmp(word, "vendor") == 0 || strcasecmp(word, "metric") == 0;
	bool is_in = is_kind ? strncasecmp(entry->kind, word, strlen(word)) == 0
	                     : type != TYPE_ALL && strings_has(&entry->pmus, machine->types[type].name);

	free(word);
	if (*rest && (is_kind || type != TYPE_ALL))
		return is_in && matches(entry, rest + 1);
	return is_in || matches(entry, pattern);
}

char *listing_describe(const struct listing_entry *entry, const struct machine *machine)
{
	char *text = NULL;

	vec_each(pmu, &entry->pmus)
		if (machine->n_types > 1 || machine_find_type(machine, *pmu) == TYPE_ALL)
			mem_append(&text, "%s%s", text ? ", " : "[", *pmu);
	mem_append(&text, "%s%s", text ? "] " : "", entry->description);
	return text;
}

/* It is listed, so its id can be read: what is left is whether the kernel lets this user count in its mode. */
static bool can_open_tracepoint(const char *name)
{
	struct perf_event_attr stand_in = perf_software_attr(PERF_COUNT_SW_DUMMY);

	stand_in.exclude_kernel =
		probe_counts_in_user_mode(&(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT }, name);
	return perf_try(&stand_in) == 0;
}

bool listing_can_open(const struct listing_entry *entry, const struct machine *machine)
{
	struct plan plan = { 0 };
	struct error ignored;

	if (strcmp(entry->kind, "tracepoint") == 0)
		return can_open_tracepoint(entry->name);
	/* A server has thousands, each on dozens of PMUs. */
	if (entry->pmus.n && !catalog_is_core(entry->pmus.at[0]) &&
	    machine_find_type(machine, entry->pmus.at[0]) == TYPE_ALL)
		return perf_try_cpus(machine) == 0;
	if (plan_add(&plan, machine, &(struct plan_request){ .events = entry->name, .lenient = true }, &ignored) == 0)
		plan_probe(&plan, machine, false);

	bool opens = plan_counts_anything(&plan);

	plan_free(&plan);
	return opens;
}

void listing_free(listing *entries)
{
	vec_each(entry, entries) {
		free(entry->name);
		free(entry->description);
		free(entry->details);
		strings_free(&entry->pmus);
	}
	vec_free(entries);
}
