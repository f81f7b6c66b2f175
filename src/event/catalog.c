#include "event/catalog.h"

#include "base/file.h"
#include "event/encode.h"
#include "event/generic.h"
#include "event/meaning.h"
#include "event/perf.h"
#include "event/probe_open.h"
#include "event/vendor.h"
#include "machine/tracefs.h"

#include <fnmatch.h>

static const char *const kinds[] = { "hardware", "software", "cache", "tool", "sysfs", "tracepoint", "libpfm4" };

/* Takes over the description. */
static void add(catalog *entries, const char *name, const char *kind, char *description)
{
	struct catalog_entry *entry = vec_push(entries);

	entry->name = mem_strdup(name);
	entry->kind = kind;
	entry->description = description;
}

static void add_generic(catalog *entries, const struct machine *machine)
{
	strings caches = cache_names();
	uint64_t config;

	for (const struct generic *event = generic_events; event->name; event++) {
		char *description = mem_strdup(meaning_of(machine, event->name) ?: event->description);

		if (event->alias)
			mem_append(&description, " (also %s)", event->alias);
		add(entries, event->name,
		    event->kind != MEMBER_COUNTER       ? "tool"
		    : event->type == PERF_TYPE_HARDWARE ? "hardware"
		                                        : "software",
		    description);
	}
	vec_each(name, &caches)
		if (cache_parse(*name, &config))
			add(entries, *name, "cache", mem_strdup(meaning_of(machine, *name)) ?: cache_describe(config));
	strings_free(&caches);
}

/* An alias of the cores is also listed without its PMU, which opens it on every core type that has it. */
static void add_bare_alias(catalog *entries, const char *pmu, const char *name)
{
	if (generic_find(name))
		return;
	vec_each(entry, entries) {
		if (strcmp(entry->name, name) == 0) {
			mem_append(&entry->description, ", %s", pmu);
			return;
		}
	}
	add(entries, name, "sysfs", mem_printf("On %s", pmu));
}

static void add_aliases(catalog *entries, const struct machine *machine, const char *pmu, bool bare)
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

		add(entries, qualified, "sysfs",
		    mem_printf("%s%s%s", alias->terms, *alias->unit ? ", in " : "", alias->unit));
		free(qualified);
	}
	strings_free(&names);
}

static void add_sysfs(catalog *entries, const struct machine *machine)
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
	add(entries, name, "libpfm4", mem_strdup(description ? description : ""));
}

static void add_tracepoints(catalog *entries, const struct machine *machine)
{
	int events = tracefs_open(machine);
	strings names = events < 0 ? (strings){ 0 } : tracefs_match(events, "*", "*");

	vec_each(name, &names)
		add(entries, *name, "tracepoint", mem_strdup(""));
	strings_free(&names);
	file_close(&events);
}

catalog catalog_load(const struct machine *machine)
{
	catalog entries = { 0 };

	add_generic(&entries, machine);
	add_sysfs(&entries, machine);
	vendor_each(add_vendor_event, &entries);
	add_tracepoints(&entries, machine);
	return entries;
}

bool catalog_matches(const struct catalog_entry *entry, const char *pattern)
{
	if (!pattern)
		return true;
	if (strpbrk(pattern, "*?["))
		return fnmatch(pattern, entry->name, FNM_CASEFOLD) == 0;
	if (strcasecmp(pattern, entry->kind) == 0 || strcasestr(entry->name, pattern))
		return true;
	/* Hundreds of descriptions speak of caches, software or hardware. */
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcasecmp(pattern, kinds[i]) == 0)
			return false;
	return strcasestr(entry->description, pattern);
}

/* It is listed, so its id can be read: what is left is whether the kernel lets this user count in its mode. */
static bool can_open_tracepoint(const char *name)
{
	struct perf_event_attr stand_in = perf_software_attr(PERF_COUNT_SW_DUMMY);

	stand_in.exclude_kernel =
		probe_counts_in_user_mode(&(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT }, name);
	return perf_try(&stand_in) == 0;
}

bool catalog_can_open(const struct catalog_entry *entry, const struct machine *machine)
{
	struct plan plan = { 0 };
	struct error ignored;

	if (strcmp(entry->kind, "tracepoint") == 0)
		return can_open_tracepoint(entry->name);
	if (plan_add(&plan, machine, &(struct plan_request){ .events = entry->name, .lenient = true }, &ignored) == 0)
		plan_probe(&plan, machine, false);

	bool opens = plan_counts_anything(&plan);

	plan_free(&plan);
	return opens;
}

void catalog_free(catalog *entries)
{
	vec_each(entry, entries) {
		free(entry->name);
		free(entry->description);
	}
	vec_free(entries);
}
