#include "event/resolve.h"

#include "base/file.h"
#include "event/generic.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static void replace(char **text, const char *with)
{
	char *copy = mem_strdup(with);

	free(*text);
	*text = copy;
}

void lookup_begin(struct lookup *lookup, const char *text, const char *canonical)
{
	lookup->event = vec_push(lookup->out);
	*lookup->event = (struct resolved){
		.member = { .name = mem_strdup(text),
		            .canonical = mem_strdup(canonical),
		            .unit = mem_strdup(""),
		            .scale = 1,
		            .user = true,
		            .kernel = true },
		.text = mem_strdup(text),
		.span = lookup->spec->span,
		.modifiers = lookup->spec->modifiers,
		.kind = GROUP_CORE,
	};
}

int lookup_fail(struct lookup *lookup, int code, const char *hint, const char *format, ...)
{
	char message[400];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	spec_fail(lookup->resolver->error, lookup->resolver->request->events, lookup->spec->name_span, hint, "%s",
	          message);
	return -code;
}

int lookup_encode(struct lookup *lookup, const char *pmu, const struct term *skip, struct encoding *encoding)
{
	struct encoder encoder = { lookup->machine, pmu, lookup->resolver->request->events, lookup->resolver->error };

	return encode_terms(&encoder, &lookup->spec->terms, skip, encoding);
}

static void describe_member(struct member *member, const struct encoding *encoding)
{
	const struct perf_event_attr *attr = &encoding->attr;
	const struct generic *generic = generic_of(attr->type, attr->config);
	char cache[GENERIC_NAME_SIZE];

	if (encoding->label)
		replace(&member->name, encoding->label);
	if (encoding->alias.name[0]) {
		generic = generic_find(encoding->alias.name);
		for (const struct generic *other = generic_events; other->name; other++)
			if (other->arm_alias && strcmp(other->arm_alias, encoding->alias.name) == 0 &&
			    other->config <= PERF_COUNT_HW_INSTRUCTIONS)
				generic = other;
		replace(&member->canonical, encoding->alias.name);
		replace(&member->unit, encoding->alias.unit);
		member->scale = encoding->alias.scale;
		member->snapshot = encoding->alias.snapshot;
	}
	if (generic)
		replace(&member->canonical, generic->name);
	if (attr->type == PERF_TYPE_HW_CACHE && cache_name(attr->config, cache))
		replace(&member->canonical, cache);
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK)
		replace(&member->unit, "ns");
}

void lookup_place(struct lookup *lookup, const char *pmu, const struct encoding *encoding)
{
	const struct machine *machine = lookup->machine;
	struct placement placement = { mem_strdup(pmu), machine_find_type(machine, pmu), encoding->attr };
	struct cpuset cpus;
	bool generic = placement.attr.type == PERF_TYPE_HARDWARE || placement.attr.type == PERF_TYPE_HW_CACHE;

	describe_member(&lookup->event->member, encoding);
	if (placement.type != TYPE_ALL)
		lookup->event->kind = GROUP_CORE;
	else if (encoding->alias.snapshot ||
	         (placement.attr.type >= PERF_TYPE_MAX && pmu_read_cpus(machine, pmu, "cpumask", &cpus)))
		lookup->event->kind = GROUP_UNCORE;
	else
		lookup->event->kind = GROUP_SOFTWARE;
	/* Without its PMU in the upper half, a generic event lands on one core type only. */
	if (generic && placement.type != TYPE_ALL && machine->n_types > 1)
		placement.attr.config |= (uint64_t)machine->types[placement.type].pmu_type << PERF_PMU_TYPE_SHIFT;
	*vec_push(&lookup->event->on) = placement;
}

static void place_on_cores(struct lookup *lookup, const struct encoding *encoding)
{
	const struct machine *machine = lookup->machine;
	bool raw = encoding->attr.type == PERF_TYPE_RAW;
	uint64_t wanted = raw || machine->n_types == 1 ? 0 : encoding->attr.config >> PERF_PMU_TYPE_SHIFT;

	for (const struct core_type *type = machine->types; type < machine->types + machine->n_types; type++) {
		struct encoding placed = *encoding;

		/* Where sysfs lists no PMU at all, the system call still has the last word. */
		if ((machine->has_pmu && !type->has_pmu) || (wanted && wanted != type->pmu_type))
			continue;
		if (raw && machine->n_types > 1)
			placed.attr.type = type->pmu_type;
		lookup_place(lookup, type->name, &placed);
	}
	lookup->event->member.names_pmu = wanted;
}

static int place_on_numbered(struct lookup *lookup, const struct encoding *encoding)
{
	strings pmus = pmu_names(lookup->machine);
	uint32_t type;

	vec_each(pmu, &pmus)
		if (!lookup->event->on.n && pmu_read_type(lookup->machine, *pmu, &type) && type == encoding->attr.type)
			lookup_place(lookup, *pmu, encoding);
	strings_free(&pmus);
	if (!lookup->event->on.n)
		return lookup_fail(lookup, ENOENT, NULL, "this machine has no PMU for '%s'", lookup->spec->name);
	lookup->event->member.names_pmu = lookup->event->kind == GROUP_CORE && lookup->machine->n_types > 1;
	return 0;
}

int lookup_place_by_type(struct lookup *lookup, struct perf_event_attr attr)
{
	static const char *const fixed[PERF_TYPE_MAX] = {
		[PERF_TYPE_SOFTWARE] = "software",
		[PERF_TYPE_TRACEPOINT] = "tracepoint",
		[PERF_TYPE_BREAKPOINT] = "breakpoint",
	};
	struct encoding encoding = { .attr = attr };

	if (lookup_encode(lookup, NULL, NULL, &encoding))
		return -EINVAL;
	if (attr.type >= PERF_TYPE_MAX)
		return place_on_numbered(lookup, &encoding);
	if (fixed[attr.type])
		lookup_place(lookup, fixed[attr.type], &encoding);
	else
		place_on_cores(lookup, &encoding);
	return 0;
}

static int lookup_generic(struct lookup *lookup)
{
	const struct generic *generic = generic_find(lookup->spec->name);
	struct member *member = &lookup->event->member;
	struct encoding encoding = { 0 };

	if (!generic)
		return LOOKUP_NOT_MINE;
	if (generic->kind == MEMBER_COUNTER)
		return lookup_place_by_type(
			lookup, (struct perf_event_attr){ .type = generic->type, .config = generic->config });
	if (lookup_encode(lookup, NULL, NULL, &encoding))
		return -EINVAL;
	if (encoding.label)
		replace(&member->name, encoding.label);
	replace(&member->canonical, generic->name);
	replace(&member->unit, member_kinds[generic->kind].unit);
	member->kind = generic->kind;
	lookup->event->kind = GROUP_SOFTWARE;
	return 0;
}

static int lookup_cache(struct lookup *lookup)
{
	char name[GENERIC_NAME_SIZE];
	uint64_t config;

	if (!cache_parse(lookup->spec->name, &config))
		return LOOKUP_NOT_MINE;
	if (!cache_name(config, name))
		return lookup_fail(lookup, EINVAL, "'--list cache' shows those there are",
		                   "'%s' names an operation that this cache does not have", lookup->spec->name);
	return lookup_place_by_type(lookup, (struct perf_event_attr){ .type = PERF_TYPE_HW_CACHE, .config = config });
}

/* r1a8, or TYPE:CONFIG */
static int lookup_number(struct lookup *lookup)
{
	const char *name = lookup->spec->name, *colon = strchr(name, ':');
	uint64_t type = PERF_TYPE_RAW, config;
	bool valid = encode_raw(name, &config);

	if (colon) {
		char *before = mem_strndup(name, (size_t)(colon - name));

		valid = spec_number(before, &type) && type <= UINT32_MAX && spec_number(colon + 1, &config);
		free(before);
	}
	if (!valid)
		return LOOKUP_NOT_MINE;
	return lookup_place_by_type(lookup, (struct perf_event_attr){ .type = (uint32_t)type, .config = config });
}

int resolve_event(struct resolver *resolver, const struct event_spec *event, resolved_events *out)
{
	/* What costs nothing comes first: most runs need neither tracefs, tables nor libpfm4. */
	static int (*const steps[])(struct lookup *) = {
		lookup_generic, lookup_breakpoint, lookup_uprobe,  lookup_pmu,    lookup_cache,   lookup_number,
		lookup_alias,   lookup_tracepoint, lookup_catalog, lookup_vendor, lookup_unknown,
	};
	struct lookup lookup = { resolver, resolver->machine, event, out, NULL };
	int status = LOOKUP_NOT_MINE;

	lookup_begin(&lookup, event->text, event->name);
	for (size_t i = 0; i < ARRAY_SIZE(steps) && status == LOOKUP_NOT_MINE; i++)
		status = steps[i](&lookup);
	if (status == -ENOENT && resolver->request->lenient) {
		lookup.event->kind = strchr(event->name, ':') && event->name[0] >= 'a' ? GROUP_SOFTWARE : GROUP_CORE;
		if (!lookup.event->missing.cause)
			lookup.event->missing.cause = mem_strdup(resolver->request->reason);
		return 0;
	}
	if (status == -ENOENT)
		lookup_advise_tables(&lookup);
	return status ? -EINVAL : 0;
}

void resolver_close(struct resolver *resolver)
{
	if (resolver->tracefs_tried)
		file_close(&resolver->tracefs);
}
