/* Events that sysfs or the vendors' tables describe: pmu/terms/, and aliases on their own. */
#include "event/generic.h"
#include "event/resolve.h"
#include "event/vendor.h"

#include <errno.h>

static strings core_pmus(const struct machine *machine)
{
	strings pmus = { 0 };

	for (int type = 0; type < machine->n_types; type++)
		if (machine->types[type].has_pmu)
			strings_add(&pmus, machine->types[type].name);
	return pmus;
}

static strings find_pmus(const struct machine *machine, const char *typed)
{
	strings found = { 0 };
	uint32_t type;

	if (pmu_read_type(machine, typed, &type)) {
		strings_add(&found, typed);
		return found;
	}
	/* What was written for a plain CPU goes on working where the core PMUs have other names. */
	if (strcasecmp(typed, "cpu") == 0)
		return core_pmus(machine);

	strings all = pmu_names(machine);

	vec_each(pmu, &all)
		if (pmu_matches(machine, *pmu, typed))
			strings_add(&found, *pmu);
	strings_free(&all);
	return found;
}

static bool encode_generic_alias(const struct machine *machine, const char *pmu, const struct generic *generic,
                                 struct encoding *encoding)
{
	/* Of Arm's aliases, only those for cycles and instructions are sure to be what the kernel picks. */
	return encode_alias(machine, pmu, generic->name, encoding) ||
	       (generic->alias && encode_alias(machine, pmu, generic->alias, encoding)) ||
	       (generic->config <= PERF_COUNT_HW_INSTRUCTIONS &&
	        encode_alias(machine, pmu, generic->arm_alias, encoding));
}

static bool encode_vendor_name(const struct machine *machine, const char *name, struct encoding *encoding)
{
	vendor_events found = { 0 };
	const char *why;
	bool known = false;

	vendor_encode(&found, name, &why);
	vec_each(event, &found) {
		if (!event->core || (found.n > 1 && machine->n_types > 1 && event->attr.type != encoding->attr.type))
			continue;
		encoding->attr.config = event->attr.config;
		encoding->attr.config1 = event->attr.config1;
		known = true;
	}
	vendor_events_free(&found);
	return known;
}

/* cpu_core/cycles/ and the like: the first term is an event that the core PMU's own files do not name. */
static bool encode_foreign_name(struct lookup *lookup, const char *pmu, struct encoding *encoding)
{
	const struct term *term = lookup->spec->terms.at;
	struct pmu_format format;
	struct pmu_alias alias;
	char cache[GENERIC_NAME_SIZE];
	uint64_t config;

	if (!term || term->value || encode_is_common(term) || machine_find_type(lookup->machine, pmu) == TYPE_ALL ||
	    pmu_read_alias(lookup->machine, pmu, term->key, &alias) ||
	    pmu_read_format(lookup->machine, pmu, term->key, &format) || encode_raw(term->key, &config))
		return false;

	const struct generic *generic = generic_find(term->key);

	if (generic && generic->kind == MEMBER_COUNTER && generic->type == PERF_TYPE_HARDWARE) {
		if (!encode_generic_alias(lookup->machine, pmu, generic, encoding))
			encoding->attr = (struct perf_event_attr){ .type = generic->type, .config = generic->config };
		return true;
	}
	if (cache_parse(term->key, &config) && cache_name(config, cache)) {
		encoding->attr = (struct perf_event_attr){ .type = PERF_TYPE_HW_CACHE, .config = config };
		return true;
	}
	return !pmu_find_vendor_event(lookup->machine, term->key) &&
	       encode_vendor_name(lookup->machine, term->key, encoding);
}

static size_t count_fields(const struct event_spec *event)
{
	size_t n = 0;

	vec_each(term, &event->terms)
		n += !encode_is_common(term) || strncmp(term->key, "config", 6) == 0;
	return n;
}

/* An event with fields added is no longer the one that its alias names, and must not pass for it in formulas. */
static void name_by_terms(struct lookup *lookup)
{
	char **canonical = &lookup->event->member.canonical;

	free(*canonical);
	*canonical = mem_strdup("");
	if (!lookup->event->member.names_pmu && strcmp(lookup->spec->name, "cpu") != 0)
		mem_append(canonical, "%s", lookup->spec->name);
	vec_each(term, &lookup->spec->terms)
		if (!encode_is_common(term) || strncmp(term->key, "config", 6) == 0)
			mem_append(canonical, "%s%s%s%s", **canonical ? "," : "", term->key, term->value ? "=" : "",
			           term->value ? term->value : "");
}

static int place_on_pmu(struct lookup *lookup, const char *pmu, bool *named)
{
	struct encoding encoding = { 0 };
	uint32_t type = 0;

	pmu_read_type(lookup->machine, pmu, &type);
	encoding.attr.type = type;

	bool foreign = encode_foreign_name(lookup, pmu, &encoding), generic = encoding.attr.type != type;
	int status = lookup_encode(lookup, generic ? NULL : pmu, foreign ? lookup->spec->terms.at : NULL, &encoding);

	if (status)
		return status;
	*named = generic || type == PERF_TYPE_SOFTWARE || encoding.alias.name[0];
	lookup_place(lookup, pmu, &encoding);
	return 0;
}

static int check_one_kind(struct lookup *lookup, enum group_kind first)
{
	if (lookup->event->on.n > 1 && (lookup->event->kind != first || first == GROUP_SOFTWARE))
		return lookup_fail(lookup, EINVAL, "name one of them",
		                   "'%s' fits PMUs that cannot be added up: %s and %s", lookup->spec->name,
		                   lookup->event->on.at[0].pmu, lookup->event->on.at[lookup->event->on.n - 1].pmu);
	return 0;
}

/* With no PMU there is nothing to check the terms against. The column is there, and says why it is empty. */
static int place_nowhere(struct lookup *lookup)
{
	vec_each(term, &lookup->spec->terms) {
		if (strcmp(term->key, "name") == 0 && term->value) {
			free(lookup->event->member.name);
			lookup->event->member.name = mem_strdup(term->value);
		}
	}
	name_by_terms(lookup);
	return 0;
}

int lookup_pmu(struct lookup *lookup)
{
	if (!lookup->spec->has_terms)
		return LOOKUP_NOT_MINE;
	if (!lookup->machine->has_pmu && strcmp(lookup->spec->name, "cpu") == 0)
		return place_nowhere(lookup);

	strings pmus = find_pmus(lookup->machine, lookup->spec->name);
	struct resolved *event = lookup->event;
	int status = LOOKUP_NOT_MINE;
	bool named = false;

	/* Of several PMUs, those that lack the alias are passed over. */
	vec_each(pmu, &pmus) {
		enum group_kind before = event->kind;

		status = place_on_pmu(lookup, *pmu, &named);
		if (!status)
			status = check_one_kind(lookup, before);
		if (status == -EINVAL)
			break;
	}
	event->member.names_pmu = event->kind == GROUP_CORE && pmus.n < (size_t)lookup->machine->n_types;
	strings_free(&pmus);
	if (status == -EINVAL || !event->on.n)
		return status;
	if (!named || count_fields(lookup->spec) > 1)
		name_by_terms(lookup);
	return 0;
}

static int place_alias(struct lookup *lookup, const strings *pmus, alias_encoder *encode)
{
	vec_each(pmu, pmus) {
		enum group_kind before = lookup->event->kind;
		struct encoding encoding = { 0 };

		if (!pmu_read_type(lookup->machine, *pmu, &encoding.attr.type) ||
		    !encode(lookup->machine, *pmu, lookup->spec->name, &encoding))
			continue;
		if (lookup_encode(lookup, *pmu, NULL, &encoding))
			return -EINVAL;
		lookup_place(lookup, *pmu, &encoding);
		if (check_one_kind(lookup, before))
			return -EINVAL;
	}
	return lookup->event->on.n ? 0 : LOOKUP_NOT_MINE;
}

/* A name that a core PMU has means the cores, though a cache or memory PMU may have it too. */
static int place_wherever_known(struct lookup *lookup, alias_encoder *encode)
{
	strings pmus = core_pmus(lookup->machine);
	int status = place_alias(lookup, &pmus, encode);

	strings_free(&pmus);
	if (status == LOOKUP_NOT_MINE) {
		pmus = pmu_names(lookup->machine);
		status = place_alias(lookup, &pmus, encode);
		strings_free(&pmus);
	}
	if (status == 0 && count_fields(lookup->spec) > 0)
		name_by_terms(lookup);
	return status;
}

int lookup_alias(struct lookup *lookup)
{
	const char *name = lookup->spec->name;
	int status = strchr(name, ':') ? LOOKUP_NOT_MINE : place_wherever_known(lookup, encode_alias);

	/* These are as good as generic: with no PMU, they cannot be counted, which is not to say mistyped. */
	if (status == LOOKUP_NOT_MINE && !lookup->machine->has_pmu &&
	    (strcmp(name, "slots") == 0 || strncmp(name, "topdown-", 8) == 0))
		return 0;
	return status;
}

static char *explain_unplaced(const struct machine *machine, const struct catalog_event *event)
{
	strings pmus = pmu_names(machine);
	char *cause = NULL;

	vec_each(pmu, &pmus)
		if (!cause && pmu_has_entry(machine, *pmu, event->pmu))
			cause = mem_printf("the kernel's format of %s has no room for all of %s", *pmu, event->terms);
	strings_free(&pmus);
	return cause ?: mem_printf("this machine has no PMU '%s'", event->pmu ?: "cpu");
}

int lookup_catalog(struct lookup *lookup)
{
	const char *name = lookup->spec->name;
	const struct catalog_event *event = strchr(name, ':') ? NULL : pmu_find_vendor_event(lookup->machine, name);
	int status = event ? place_wherever_known(lookup, encode_vendor_alias) : LOOKUP_NOT_MINE;

	if (!event || status != LOOKUP_NOT_MINE)
		return status;
	lookup->event->missing.cause = explain_unplaced(lookup->machine, event);
	return place_nowhere(lookup);
}
