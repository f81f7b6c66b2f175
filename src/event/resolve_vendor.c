/* libpfm4's names, and what to say of a name that nothing knows. */
#include "base/text.h"
#include "event/generic.h"
#include "event/resolve.h"
#include "event/vendor.h"
#include "machine/tracefs.h"

#include <ctype.h>
#include <errno.h>

#define NAME_SHOWN_MAX 360 /* bytes, which leaves room for the lines that point */

/* Each of a hybrid CPU's tables goes to its own PMU. */
static int place_each(struct lookup *lookup, const vendor_events *found)
{
	for (int type = 0; type < lookup->machine->n_types; type++) {
		vec_each(event, found) {
			struct encoding encoding = { .attr = event->attr };

			if (event->attr.type != lookup->machine->types[type].pmu_type)
				continue;
			if (lookup_encode(lookup, NULL, NULL, &encoding))
				return -EINVAL;
			lookup_place(lookup, lookup->machine->types[type].name, &encoding);
			break;
		}
	}
	return 0;
}

static int place_found(struct lookup *lookup, vendor_events *found)
{
	struct member *member = &lookup->event->member;

	free(member->canonical);
	member->canonical = mem_strdup(found->at[0].name);
	vec_each(event, found) {
		/* libpfm4 excludes the hypervisor on its own account; perf's modifiers start from nothing excluded. */
		event->attr.exclude_hv = event->attr.exclude_user || event->attr.exclude_kernel;
		event->attr.exclude_guest = false;
		event->attr.size = 0;
	}
	if (found->at[0].core && lookup->machine->n_types > 1 && vendor_count_tables() > 1)
		return place_each(lookup, found);
	return lookup_place_by_type(lookup, found->at[0].attr);
}

static void offer_vendor_name(void *context, const char *name, const char *description)
{
	(void)description;
	suggestion_offer(context, name);
}

static void offer_catalog_names(const struct machine *machine, struct suggestion *near)
{
	for (int type = 0; type < machine->n_types; type++) {
		const struct catalog *catalog = machine_catalog(machine, type);

		for (size_t i = 0; catalog && i < catalog->events.n; i++)
			suggestion_offer(near, catalog->events.at[i].name);
	}
}

static int fail_near(struct lookup *lookup, int code, const struct suggestion *near, const char *message,
                     const char *otherwise)
{
	struct error *error = lookup->resolver->error;
	struct span span = lookup->spec->name_span;
	char *name = text_printable(lookup->spec->name, NAME_SHOWN_MAX);

	error_set(error, code, "%s '%s'", message, name);
	error_suggest(error, lookup->resolver->request->events, span.at, span.length, near, otherwise);
	free(name);
	return -code;
}

/* cycles:x, cycles:u:k */
static bool has_known_stem(const char *name)
{
	char *stem = mem_strndup(name, strcspn(name, ":"));
	uint64_t config;
	bool known =
		strchr(name, ':') && (generic_find(stem) || cache_parse(stem, &config) || encode_raw(stem, &config));

	free(stem);
	return known;
}

static int fail_modifier(struct lookup *lookup)
{
	const char *text = lookup->resolver->request->events;
	size_t at = lookup->spec->name_span.at;

	at += strcspn(text + at, ":") + 1;
	at += strspn(text + at, MODIFIER_LETTERS " ");
	if (text[at] == ':')
		return spec_fail(lookup->resolver->error, text, (struct span){ at, 1 }, "as in cycles:up",
		                 "modifiers stand together after one colon");
	return spec_fail(lookup->resolver->error, text, (struct span){ at, 1 },
	                 "the modifiers are u k h G H I p P D S W e", "unknown modifier '%.1s'", text + at);
}

static int fail_misused(struct lookup *lookup, const char *why)
{
	struct suggestion near = { .word = lookup->spec->name };
	char *message = mem_printf("%s, says libpfm4, in", why);

	offer_catalog_names(lookup->machine, &near);
	vendor_each(offer_vendor_name, &near);

	int status = fail_near(lookup, ENOENT, &near, message, "--list with the event's name shows its unit masks");

	free(message);
	return status;
}

int lookup_vendor(struct lookup *lookup)
{
	const struct event_spec *spec = lookup->spec;

	/* libpfm4 knows the generic names too, and would read their modifiers in its own way. */
	if (has_known_stem(spec->name))
		return LOOKUP_NOT_MINE;

	bool claimed = !spec->has_terms && *spec->modifiers.letters &&
	               vendor_claims_suffix(spec->name, spec->modifiers.letters);
	vendor_events found = { 0 };
	const char *why;
	int status = vendor_encode(&found, claimed ? spec->text : spec->name, &why);

	if (claimed)
		lookup->event->modifiers = (struct modifiers){ 0 };
	if (status == 0)
		status = place_found(lookup, &found);
	else if (status == -ENOENT)
		status = LOOKUP_NOT_MINE;
	else
		status = fail_misused(lookup, why);
	vendor_events_free(&found);
	return status;
}

static void offer_all(struct suggestion *near, strings names)
{
	vec_each(name, &names)
		suggestion_offer(near, *name);
	strings_free(&names);
}

static void offer_generic_names(struct suggestion *near)
{
	for (const struct generic *generic = generic_events; generic->name; generic++) {
		suggestion_offer(near, generic->name);
		if (generic->alias)
			suggestion_offer(near, generic->alias);
	}
	offer_all(near, cache_names());
}

static void offer_local_names(struct lookup *lookup, struct suggestion *near)
{
	strings pmus = pmu_names(lookup->machine);

	vec_each(pmu, &pmus) {
		if (lookup->spec->has_terms)
			suggestion_offer(near, *pmu);
		offer_all(near, pmu_alias_names(lookup->machine, *pmu));
	}
	strings_free(&pmus);
	if (lookup_may_be_tracepoint(lookup) && lookup_tracefs(lookup) >= 0)
		offer_all(near, tracefs_match(lookup_tracefs(lookup), "*", "*"));
	offer_catalog_names(lookup->machine, near);
	vendor_each(offer_vendor_name, near);
}

static int fail_other_cpu(struct lookup *lookup, const char *table)
{
	const char *name = lookup->spec->name;

	if (vendor_count_tables() > 0)
		return lookup_fail(lookup, ENOENT, "'--list libpfm4' shows this CPU's events",
		                   "'%s' is an event of another CPU: libpfm4 has it in its table '%s'", name, table);
	return lookup_fail(lookup, ENOENT, "use a generic or sysfs name (--list), or the code: cpu/event=N,umask=N/",
	                   "libpfm4 does not know this CPU, so it cannot encode '%s'", name);
}

/* Tracepoint systems are written in lower case, and vendors' events mostly are not. */
static bool looks_like_tracepoint(const struct lookup *lookup)
{
	const char *name = lookup->spec->name;

	return lookup_may_be_tracepoint(lookup) && name[strcspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ:")] == ':';
}

/* Searching every CPU's table takes milliseconds, and a plain word is more likely a slip than one of their names. */
static bool looks_like_vendors(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("_:.=", *c))
			return false;
	return strpbrk(name, "_:.");
}

int lookup_unknown(struct lookup *lookup)
{
	const char *name = lookup->spec->name;
	struct suggestion near = { .word = name };

	if (has_known_stem(name))
		return fail_modifier(lookup);
	if (spec_refuse_foreign(lookup->resolver->error, lookup->resolver->request->events, lookup->spec->name_span.at))
		return -EINVAL;
	if (looks_like_tracepoint(lookup) && lookup_tracefs(lookup) < 0) {
		lookup_deny_tracepoint(lookup, lookup_tracefs(lookup));
		return 0;
	}
	offer_generic_names(&near);
	/* A preset may name what other machines have, but a slip of the finger is a mistake on all of them. */
	if (lookup->resolver->request->lenient)
		return near.best[0] && !strchr(name, '_') ? fail_near(lookup, EINVAL, &near, "unknown event", NULL)
		                                          : -ENOENT;
	offer_local_names(lookup, &near);
	if (near.best[0] && !near.distance && !strchr(name, ':'))
		return lookup_fail(lookup, ENOENT, NULL, "the file in sysfs that describes '%s' makes no sense", name);

	bool asks_libpfm4 = looks_like_vendors(name) && !machine_catalog(lookup->machine, 0);
	const char *table = asks_libpfm4 ? vendor_other_table(name) : NULL;

	if (table)
		return fail_other_cpu(lookup, table);
	if (looks_like_tracepoint(lookup))
		return fail_near(lookup, ENOENT, &near,
		                 strpbrk(name, "*?[") ? "no tracepoint matches" : "unknown tracepoint",
		                 "'--list tracepoint' shows them all");
	if (lookup->spec->has_terms)
		return fail_near(lookup, ENOENT, &near, "unknown PMU or event", "--explain shows this machine's PMUs");
	if (!near.best[0] && asks_libpfm4 && vendor_count_tables() == 0)
		return fail_other_cpu(lookup, NULL);
	return fail_near(lookup, ENOENT, &near, "unknown event", "--list shows their names");
}

void lookup_advise_tables(struct lookup *lookup)
{
	const struct term *term = lookup->spec->terms.at;
	const char *name = term && !term->value && !strchr(lookup->spec->name, '.') ? term->key : lookup->spec->name;

	if (looks_like_vendors(name) && !looks_like_tracepoint(lookup))
		machine_advise_tables(lookup->machine, lookup->resolver->error);
}
