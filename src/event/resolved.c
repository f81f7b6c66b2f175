#include "event/resolved.h"

#include "machine/policy.h"

const struct placement *resolved_on(const struct resolved *event, const char *pmu)
{
	vec_each(placement, &event->on)
		if (event->kind == GROUP_SOFTWARE || strcmp(placement->pmu, pmu) == 0)
			return placement;
	return NULL;
}

/* The first of u, k and h excludes the other two, and each later one is added back; so too with G and H. */
static void apply_letter(struct perf_event_attr *attr, char letter, bool *levels_chosen, bool *side_chosen)
{
	if (strchr("ukh", letter) && !*levels_chosen) {
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
		*levels_chosen = true;
	}
	if (strchr("GH", letter) && !*side_chosen) {
		attr->exclude_guest = attr->exclude_host = 1;
		*side_chosen = true;
	}
	attr->exclude_user &= letter != 'u';
	attr->exclude_kernel &= letter != 'k';
	attr->exclude_hv &= letter != 'h';
	attr->exclude_guest &= letter != 'G';
	attr->exclude_host &= letter != 'H';
	attr->exclude_idle |= letter == 'I';
	attr->precise_ip += letter == 'p' && attr->precise_ip < 3;
}

static void apply_letters(struct perf_event_attr *attr, const char *letters, bool *side_chosen)
{
	bool levels_chosen = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;

	for (; *letters; letters++)
		apply_letter(attr, *letters, &levels_chosen, side_chosen);
}

/*
 * A task's CPU time includes its guest's, so the counts do too unless it says :H; and IBS refuses that bit. perf set it
 * unasked until 6.12. Where guests get the core PMU to themselves, an event that included them would keep them from
 * starting.
 */
void resolved_apply_modifiers(struct resolved *event, const struct modifiers *of_group, const struct machine *machine)
{
	const char *own = event->modifiers.letters;
	bool is_mediated = event->kind == GROUP_CORE && policy_has_mediated_pmu(machine);

	event->most_precise = strchr(own, 'P') || strchr(of_group->letters, 'P');
	vec_each(placement, &event->on) {
		struct perf_event_attr *attr = &placement->attr;
		bool side_chosen = false;

		attr->pinned |= strchr(own, 'D') != NULL;
		attr->exclusive |= strchr(own, 'e') != NULL;
		apply_letters(attr, own, &side_chosen);
		apply_letters(attr, of_group->letters, &side_chosen);
		attr->exclude_guest |= is_mediated && !side_chosen;
		event->member.user = !attr->exclude_user;
		event->member.kernel = !attr->exclude_kernel;
	}
}

/* The event's text with a PMU put in: cycles:u becomes cpu_atom/cycles/u. */
static char *qualify(const struct resolved *event, const char *pmu)
{
	const char *text = event->text, *slash = strchr(text, '/'), *letters = event->modifiers.letters;

	if (!slash)
		return mem_printf("%s/%.*s/%s", pmu, (int)(strlen(text) - strlen(letters) - (*letters != 0)), text,
		                  letters);
	if (event->member.names_pmu || strncmp(text, "cpu/", 4) == 0)
		return mem_printf("%s%s", pmu, slash);
	return mem_printf("%s/%.*s%s%s", pmu, (int)(slash - text), text, slash[1] == '/' ? "" : ",", slash + 1);
}

void resolved_keep_to_types(struct resolved *event, unsigned types, const struct machine *machine)
{
	if (event->kind != GROUP_CORE || machine->n_types == 1)
		return;
	if (__builtin_popcount(types) == 1) {
		char *text = qualify(event, machine->types[__builtin_ctz(types)].name);

		free(event->text);
		event->text = text;
	}
	event->member.names_pmu = true;
	for (size_t i = event->on.n; i-- > 0;) {
		if (!(types >> event->on.at[i].type & 1)) {
			free(event->on.at[i].pmu);
			vec_remove(&event->on, i);
		}
	}
}

struct resolved resolved_copy(const struct resolved *event)
{
	struct resolved copy = *event;

	member_copy(&copy.member, &event->member);
	copy.text = mem_strdup(event->text);
	copy.missing = advice_new(event->missing.cause, event->missing.remedy);
	memset(&copy.on, 0, sizeof(copy.on));
	vec_each(placement, &event->on)
		*vec_push(&copy.on) =
			(struct placement){ mem_strdup(placement->pmu), placement->type, placement->attr };
	return copy;
}

bool resolved_group_has(const struct resolved_group *group, char modifier)
{
	vec_each(event, &group->events)
		if (strchr(event->modifiers.letters, modifier))
			return true;
	return strchr(group->modifiers.letters, modifier);
}

struct resolved_group *resolved_group_split(struct resolved_group *group, size_t at)
{
	struct resolved_group *rest = mem_alloc(1, sizeof(*rest));

	/* The pieces are named by their members, and :N would count wrongly in them. */
	free(group->name);
	free(group->suffix);
	group->name = NULL;
	group->suffix = mem_printf("%s%s", *group->modifiers.letters ? ":" : "", group->modifiers.letters);
	*rest = *group;
	rest->events = (resolved_events){ 0 };
	rest->suffix = mem_strdup(group->suffix);
	rest->preset = mem_strdup(group->preset);
	rest->sampler = MAX(group->sampler - (int)at, 0);
	for (size_t i = at; i < group->events.n; i++)
		*vec_push(&rest->events) = group->events.at[i];
	group->events.n = at;
	if (group->sampler >= (int)at)
		group->sampler = 0;
	return rest;
}

struct resolved_group *resolved_group_take_snapshots(struct resolved_group *group)
{
	size_t kept = group->events.n;
	bool follows_tasks = false;

	vec_each(event, &group->events)
		follows_tasks |= event->kind != GROUP_UNCORE;
	for (size_t i = kept; follows_tasks && i-- > 0;) {
		struct resolved event = group->events.at[i];

		if (!event.member.snapshot)
			continue;
		memmove(&group->events.at[i], &group->events.at[i + 1], (--kept - i) * sizeof(event));
		group->events.at[kept] = event;
		group->sampler -= group->sampler > (int)i;
	}
	return kept < group->events.n ? resolved_group_split(group, kept) : NULL;
}

void resolved_free(struct resolved *event)
{
	member_free(&event->member);
	free(event->text);
	vec_each(placement, &event->on)
		free(placement->pmu);
	vec_free(&event->on);
	advice_free(&event->missing);
}

void resolved_group_free(struct resolved_group *group)
{
	if (!group)
		return;
	vec_each(event, &group->events)
		resolved_free(event);
	vec_free(&group->events);
	free(group->name);
	free(group->suffix);
	free(group->preset);
	free(group);
}
