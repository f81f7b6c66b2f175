#include "finding/unexamined.h"

#include "frame/task_stats.h"

#include <strings.h>

static bool is_wait(const char *name)
{
	for (enum member_kind kind = 0; kind < MEMBER_KINDS; kind++)
		if ((MEMBER_BIT(kind) & MEMBERS_OF_THREAD_STATES) && strcasecmp(member_kinds[kind].name, name) == 0)
			return true;
	return false;
}

static char *describe_unknown(const struct report *report, const char *name)
{
	struct suggestion near = { .word = name };

	input_suggest(report, &near);
	if (*near.best && strcasecmp(near.best, name) != 0)
		return mem_printf("%s is not counted; did you mean %s?", name, near.best);
	return mem_printf("%s is not counted", name);
}

static char *reason_for(struct unexamined *all, const struct report *report, const struct rule *rule,
                        const struct judgement *judgement)
{
	bool of_waits = judgement->lack == LACK_CAUSES || is_wait(judgement->lacking);

	if (judgement->lack == LACK_PERMISSION)
		return mem_strdup("no permission to count");
	if (rule->td_level && report->layout->lacks_pmu)
		return mem_strdup("no PMU");
	if (of_waits && report->frame->source != SOURCE_BPF)
		return mem_strdup("no BPF, which takes root");
	if (judgement->lack == LACK_REASONS)
		return mem_strdup("the reasons for some waits are not known");
	if (judgement->lack == LACK_CERTAINTY)
		return mem_strdup("the counts are too uncertain");
	all->lacks_waits |= of_waits;
	if (of_waits)
		return mem_strdup("the waits and their causes are not counted");
	if (rule->td_level)
		return mem_printf("level %d of the top-down tree is not counted", (int)rule->td_level);
	return describe_unknown(report, judgement->lacking);
}

void unexamined_add(struct unexamined *all, const struct report *report, const struct rule *rule,
                    const struct judgement *judgement)
{
	if (!judgement->lack)
		return;

	char *reason = reason_for(all, report, rule, judgement);
	size_t at = 0;

	while (at < all->reasons.n && strcmp(all->reasons.at[at], reason) != 0)
		at++;
	if (at < all->reasons.n) {
		mem_append(&all->kinds.at[at], ", %s", rule->name);
	} else {
		strings_add(&all->reasons, reason);
		strings_add(&all->kinds, rule->name);
	}
	free(reason);
}

char *unexamined_finish(struct unexamined *all)
{
	char *line = NULL;

	for (size_t i = 0; i < all->reasons.n; i++)
		mem_append(&line, "%s%s (%s)", i ? "; " : "", all->kinds.at[i], all->reasons.at[i]);
	strings_free(&all->reasons);
	strings_free(&all->kinds);
	return line;
}
