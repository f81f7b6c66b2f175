#include "event/pack.h"

#include "event/bins.h"
#include "event/group.h"
#include "event/meaning.h"
#include "event/probe_open.h"
#include "event/resolve.h"

#include <errno.h>
#include <strings.h>

/* Where events compete for counters: a core type, or a kind of uncore PMU. */
struct domain {
	enum group_kind kind;
	int type;   /* of a GROUP_CORE */
	int sample; /* of a GROUP_UNCORE: an event that is on its PMUs */
	event_sets sets, spares;
	bins bins;
	bool is_pinned;
};

/* Wording the error for an unknown name takes a search of every table, and a tree asks for each name dozens of times.
 */
struct failure {
	char *text;
	struct error error;
};

struct packer {
	const struct machine *machine;
	resolved_events events; /* each text once, so that its place is its id */
	VEC(struct failure) failures;
	event_ids constrained;
	VEC(struct domain) domains;
};

struct packer *packer_new(const struct machine *machine)
{
	struct packer *packer = mem_alloc(1, sizeof(*packer));

	packer->machine = machine;
	return packer;
}

static bool wants_retire_latency(const char *text)
{
	size_t length = strlen(text);

	return length > 2 && text[length - 1] == 'R' && strchr("/:", text[length - 2]);
}

/* Gives its id. With no PMU any name will do: its column says why it is empty. */
static int resolve(struct packer *packer, const char *text, struct error *error)
{
	struct plan_request request = { .events = text, .lenient = !packer->machine->has_pmu };
	struct resolver resolver = { .machine = packer->machine, .request = &request, .error = error };
	size_t id = 0;
	group_specs typed;

	while (id < packer->events.n && strcasecmp(packer->events.at[id].member.canonical, text) != 0)
		id++;
	if (id < packer->events.n)
		return (int)id;
	vec_each(failure, &packer->failures)
		if (strcmp(failure->text, text) == 0)
			return error_set(error, EINVAL, "%s", failure->error.text);
	if (wants_retire_latency(text))
		return error_set(error, EINVAL, "a retire latency (@R) takes sampling");
	if (spec_parse(&typed, text, false, error))
		return -EINVAL;

	int status = resolve_event(&resolver, typed.at->events.at, &packer->events);

	if (!status && (typed.n > 1 || typed.at->braced || packer->events.n != id + 1))
		status = error_set(error, EINVAL, "'%.100s' is more than one event", text);
	while (status && packer->events.n > id)
		resolved_free(&packer->events.at[--packer->events.n]);
	if (!status) {
		struct resolved *event = &packer->events.at[id];

		resolved_apply_modifiers(event, &typed.at->modifiers, packer->machine);
		meaning_apply(event, packer->machine);
		free(event->member.canonical);
		event->member.canonical = mem_strdup(text);
	} else {
		*vec_push(&packer->failures) = (struct failure){ mem_strdup(text), *error };
	}
	resolver_close(&resolver);
	spec_free(&typed);
	return status ?: (int)id;
}

static const struct placement *on_type(const struct packer *packer, int id, int type)
{
	const struct resolved *event = &packer->events.at[id];

	return event->kind == GROUP_CORE ? resolved_on(event, packer->machine->types[type].name) : NULL;
}

const char *packer_synonym(struct packer *packer, const char *event, int type)
{
	struct error ignored;
	int id = resolve(packer, event, &ignored);
	const struct placement *own = id < 0 ? NULL : on_type(packer, id, type);

	for (int other = 0; own && other < id; other++) {
		const struct placement *earlier = on_type(packer, other, type);

		if (earlier && memcmp(&earlier->attr, &own->attr, sizeof(own->attr)) == 0)
			return packer->events.at[other].member.canonical;
	}
	return NULL;
}

static int check_event(const struct packer *packer, int id, int type, struct error *error)
{
	const struct resolved *event = &packer->events.at[id];

	if (!packer->machine->has_pmu || event->member.kind != MEMBER_COUNTER ||
	    (event->kind == GROUP_CORE && event->on.n ? on_type(packer, id, type) != NULL : event->on.n > 0))
		return 0;
	if (event->missing.cause)
		return error_set(error, ENOENT, "%s", event->missing.cause);
	return error_set(error, ENOENT, "%s has no event '%.100s'", packer->machine->types[type].name, event->text);
}

static bool share_pmus(const struct resolved *a, const struct resolved *b)
{
	for (size_t i = 0; i < a->on.n && a->on.n == b->on.n; i++)
		if (strcmp(a->on.at[i].pmu, b->on.at[i].pmu) != 0)
			return false;
	return a->on.n == b->on.n;
}

static struct domain *find_domain(struct packer *packer, enum group_kind kind, int type, int sample)
{
	vec_each(domain, &packer->domains)
		if (domain->kind == kind && (kind != GROUP_CORE || domain->type == type) &&
		    (kind != GROUP_UNCORE ||
		     share_pmus(&packer->events.at[domain->sample], &packer->events.at[sample])))
			return domain;
	*vec_push(&packer->domains) = (struct domain){ .kind = kind, .type = type, .sample = sample };
	return &packer->domains.at[packer->domains.n - 1];
}

static int first_of_kind(const struct packer *packer, const event_ids *ids, enum group_kind kind)
{
	vec_each(id, ids)
		if (packer->events.at[*id].kind == kind)
			return *id;
	return -1;
}

/*
 * An event that needs no counter, such as the TSC, joins those that do. It then covers the same time and the same CPUs:
 * beside a core's C-state it is counted once a core.
 */
static void add_system_wide(struct packer *packer, const event_ids *ids, int uncore)
{
	event_ids rest = { 0 };
	int first = uncore;
	struct event_set set = { 0 };

	vec_each(id, ids) {
		const struct resolved *event = &packer->events.at[*id];
		bool joins = event->kind == GROUP_SOFTWARE && packer->events.at[uncore].on.n == 1;

		first = set.events.n ? first : joins ? uncore : *id;

		bool shares = share_pmus(&packer->events.at[joins ? uncore : *id], &packer->events.at[first]);
		event_ids *list = shares ? &set.events : &rest;

		*vec_push(list) = *id;
	}

	struct domain *domain = find_domain(packer, GROUP_UNCORE, TYPE_ALL, first);

	*vec_push(&domain->sets) = set;
	if (rest.n)
		add_system_wide(packer, &rest, uncore);
	vec_free(&rest);
}

int packer_add(struct packer *packer, const struct pack_request *request, struct error *error)
{
	struct event_set set = { .level = request->level };

	vec_each(text, &request->events) {
		int id = resolve(packer, *text, error);

		if (id < 0 || check_event(packer, id, request->type, error)) {
			vec_free(&set.events);
			return -EINVAL;
		}
		if (!event_ids_has(&set.events, id))
			*vec_push(&set.events) = id;
		if (request->is_constrained && !event_ids_has(&packer->constrained, id))
			*vec_push(&packer->constrained) = id;
	}

	int uncore = first_of_kind(packer, &set.events, GROUP_UNCORE);

	if (uncore >= 0 && !request->is_spare)
		add_system_wide(packer, &set.events, uncore);
	if (uncore >= 0 || !set.events.n) {
		vec_free(&set.events);
		return 0;
	}

	struct domain *domain =
		find_domain(packer, first_of_kind(packer, &set.events, GROUP_CORE) >= 0 ? GROUP_CORE : GROUP_SOFTWARE,
	                    request->type, 0);

	*vec_push(request->is_spare ? &domain->spares : &domain->sets) = set;
	return 0;
}

bool packer_is_empty(const struct packer *packer)
{
	return !packer->domains.n;
}

/* The group with which the kernel is asked. */
struct fitting {
	const struct packer *packer;
	struct probe_fit fit;
};

static void fitting_start(void *context, bool with_slots)
{
	struct fitting *fitting = context;

	probe_fit_start(&fitting->fit, with_slots);
}

static bool fitting_add(void *context, const event_ids *ids)
{
	struct fitting *fitting = context;
	VEC(const struct perf_event_attr *) attrs = { 0 };

	vec_each(id, ids) {
		const struct resolved *event = &fitting->packer->events.at[*id];
		const struct placement *placement =
			event->kind == GROUP_SOFTWARE ? NULL : resolved_on(event, fitting->fit.pmu);

		*vec_push(&attrs) = placement ? &placement->attr : NULL;
		fitting->fit.must_run |= event_ids_has(&fitting->packer->constrained, *id);
	}

	bool fits = probe_fit_add(&fitting->fit, attrs.at, attrs.n);

	vec_free(&attrs);
	return fits;
}

static void add_spares(struct domain *domain, const struct bin_judge *judge)
{
	event_ids *bin = domain->bins.at;

	vec_each(spare, &domain->spares) {
		size_t had = bin->n;
		bool with_slots = false;

		vec_each(id, &spare->events)
			if (!event_ids_has(bin, *id))
				*vec_push(bin) = *id;
		if (bin->n == had)
			continue;
		vec_each(id, bin)
			with_slots |= judge->needs_slots[*id];
		judge->start(judge->context, with_slots);
		if (!judge->add(judge->context, bin))
			bin->n = had;
	}
}

static void pack_domain(const struct packer *packer, struct domain *domain)
{
	const struct machine *machine = packer->machine;
	const struct resolved *sample = &packer->events.at[domain->sample];
	const char *pmu = domain->kind == GROUP_CORE                     ? machine->types[domain->type].name
	                  : domain->kind == GROUP_UNCORE && sample->on.n ? sample->on.at[0].pmu
	                                                                 : "software";
	struct fitting fitting = { packer, probe_fit_new(machine, pmu) };
	bool *needs_slots = mem_alloc(packer->events.n, sizeof(bool));
	struct bin_judge judge = { &fitting, (int)packer->events.n, needs_slots, fitting_start, fitting_add };

	for (size_t id = 0; id < packer->events.n; id++) {
		const struct placement *placement = resolved_on(&packer->events.at[id], pmu);

		needs_slots[id] = placement && probe_fit_needs_slots(&fitting.fit, &placement->attr);
	}
	domain->bins = bins_pack(&domain->sets, &judge, &domain->is_pinned);
	if (domain->bins.n == 1)
		add_spares(domain, &judge);
	probe_fit_free(&fitting.fit);
	free(needs_slots);
}

/* `types` has a bit for each core type whose bin has it. */
static void add_member(struct resolved_group *origin, const struct packer *packer, int id, unsigned types)
{
	const struct machine *machine = packer->machine;
	struct resolved *event = vec_push(&origin->events);

	*event = resolved_copy(&packer->events.at[id]);
	if (types != (1U << machine->n_types) - 1)
		resolved_keep_to_types(event, types, machine);
	free(event->member.name);
	event->member.name = mem_strdup(event->text);
}

static struct resolved_group *new_origin(const struct plan *plan)
{
	struct resolved_group *origin = mem_alloc(1, sizeof(*origin));
	size_t number = 1;

	vec_each(group, &plan->groups)
		number += group->is_packed;
	*origin = (struct resolved_group){ .braced = true, .only_type = TYPE_ALL, .is_packed = true };
	origin->name = number > 1 ? mem_printf("metrics-%zu", number) : mem_strdup("metrics");
	return origin;
}

/* False if no core type has so many bins. */
static bool add_core_group(const struct packer *packer, struct plan *plan, size_t place)
{
	unsigned *types = mem_alloc(packer->events.n + 1, sizeof(unsigned));
	struct resolved_group *origin = new_origin(plan);
	event_ids members = { 0 };

	for (int type = 0; type < packer->machine->n_types; type++) {
		vec_each(domain, &packer->domains) {
			if (domain->kind != GROUP_CORE || domain->type != type || place >= domain->bins.n)
				continue;
			origin->pinned_types |= (unsigned)(domain->is_pinned && place == 0) << type;
			vec_each(id, &domain->bins.at[place]) {
				if (!types[*id])
					*vec_push(&members) = *id;
				types[*id] |= 1U << type;
			}
		}
	}
	vec_each(id, &members)
		add_member(origin, packer, *id, types[*id]);

	bool has_any = members.n;

	if (has_any)
		group_build(vec_push(&plan->groups), origin, packer->machine);
	else
		resolved_group_free(origin);
	vec_free(&members);
	free(types);
	return has_any;
}

static void add_other_group(const struct packer *packer, struct plan *plan, const struct domain *domain,
                            const event_ids *bin)
{
	struct resolved_group *origin = new_origin(plan);

	/* Those that only came along go last, so that one of the domain's own leads. */
	for (int is_guest = 0; is_guest < 2; is_guest++) {
		vec_each(id, bin) {
			if (is_guest != (domain->kind == GROUP_UNCORE &&
			                 !share_pmus(&packer->events.at[*id], &packer->events.at[domain->sample])))
				continue;
			add_member(origin, packer, *id, (1U << packer->machine->n_types) - 1);
			if (!is_guest)
				origin->events.at[origin->events.n - 1].kind = domain->kind;
		}
	}
	group_build(vec_push(&plan->groups), origin, packer->machine);
}

int packer_finish(struct packer *packer, struct plan *plan, struct error *error)
{
	vec_each(domain, &packer->domains)
		pack_domain(packer, domain);
	for (size_t place = 0; add_core_group(packer, plan, place);)
		place++;
	vec_each(domain, &packer->domains)
		for (size_t place = 0; domain->kind != GROUP_CORE && place < domain->bins.n; place++)
			add_other_group(packer, plan, domain, &domain->bins.at[place]);
	if (plan->groups.n > GROUPS_MAX || plan_count_members(plan) > MEMBERS_MAX)
		return error_set(error, EINVAL,
		                 "these metrics need more than the %d events and %d groups that there may be",
		                 MEMBERS_MAX, GROUPS_MAX);
	return 0;
}

void packer_free(struct packer *packer)
{
	vec_each(event, &packer->events)
		resolved_free(event);
	vec_each(failure, &packer->failures)
		free(failure->text);
	vec_each(domain, &packer->domains) {
		event_sets_free(&domain->sets);
		event_sets_free(&domain->spares);
		bins_free(&domain->bins);
	}
	vec_free(&packer->events);
	vec_free(&packer->failures);
	vec_free(&packer->constrained);
	vec_free(&packer->domains);
	free(packer);
}
