/* From the rows that each rule matches to one finding for each cause. */
#include "finding/unexamined.h"

#include "frame/aggr.h"
#include "table/number.h"

#include <stdio.h>

/* A finding has at least one part in so many of the interval at stake, summed over its rows. */
#define STAKE_PARTS 10

/* The rows that one rule puts down to one cause. */
struct group {
	uint64_t key;
	const struct rule *rule;
	struct cause cause; /* that of the first */
	struct match first; /* with most at stake */
	VEC(const struct row *) rows;
	size_t n_tasks;
	struct bounds time, life;
	struct chain chain;
	bool is_explained; /* by the chain of another */
};

typedef VEC(struct group) groups;

static void add_groups(groups *all, const struct analysis *analysis, const struct rule *rule,
                       const struct judgement *judgement)
{
	struct index by_cause = { 0 };

	vec_each(match, &judgement->matches) {
		struct cause cause = cause_of(analysis, rule->cause, match->row);
		size_t at = index_add(&by_cause, &cause.key, sizeof(cause.key), all->n);

		if (!all->at || at == all->n)
			*vec_push(all) = (struct group){ .key = cause.key, .rule = rule };

		struct group *group = &all->at[at];

		*vec_push(&group->rows) = match->row;
		group->n_tasks += MAX(match->row->folded, 1);
		group->time = bounds_apply('+', group->time, match->time);
		group->life = bounds_apply('+', group->life, match->life);
		if (match->time.value > group->first.time.value) {
			cause_free(&group->cause);
			group->cause = cause;
			group->first = *match;
		} else {
			cause_free(&cause);
		}
	}
	index_free(&by_cause);
}

static int compare_stakes(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return COMPARE(b->time.value, a->time.value) ?: row_compare_ids(a->first.row, b->first.row);
}

static bool is_in_chain(const struct chain *chain, const struct row *row)
{
	vec_each(thread, &chain->threads)
		if (*thread == row)
			return true;
	return false;
}

/* A chain says what its threads wait for, and not why one of them runs slowly. */
static bool explains(const struct group *group, const struct group *other)
{
	bool is_of_waits = other->rule->cause > CAUSED_BY_FUNCTION && other->rule->cause != CAUSED_BY_HYPERVISOR;

	vec_each(row, &other->rows)
		if (!is_in_chain(&group->chain, *row))
			return false;
	return is_of_waits && other != group;
}

static void follow_chains(groups *all, const struct analysis *analysis)
{
	vec_each(group, all) {
		const struct contended_lock *lock = locks_of_thread(analysis, group->first.row);

		if (group->rule->cause != CAUSED_BY_LOCK || !lock || group->is_explained)
			continue;
		group->chain = chain_from_lock(analysis, lock);
		vec_each(other, all)
			other->is_explained |= explains(group, other);
	}
}

/* "http-1 to http-8", where their names differ in nothing but digits; else NULL. */
static char *name_range(const struct group *group)
{
	const char *lowest = group->first.row->name, *highest = lowest;

	vec_each(row, &group->rows) {
		if ((*row)->folded || aggr_fold_id((*row)->name) != aggr_fold_id(lowest))
			return NULL;
		lowest = strverscmp((*row)->name, lowest) < 0 ? (*row)->name : lowest;
		highest = strverscmp((*row)->name, highest) > 0 ? (*row)->name : highest;
	}
	if (strcmp(lowest, highest) == 0)
		return NULL;
	if (group->rows.n == 2)
		return mem_printf("%s and %s", lowest, highest);

	size_t stem = strcspn(lowest, "0123456789");
	bool has_all = strtoul(highest + stem, NULL, 10) - strtoul(lowest + stem, NULL, 10) + 1 == group->rows.n;

	return has_all ? mem_printf("%s to %s", lowest, highest) : NULL;
}

/* Names alone do not tell which process's threads they are, where the scope has several. */
static void add_process(char **who, const struct analysis *analysis, const struct group *group)
{
	struct task_id id = analysis_task(analysis, group->first.row);
	const struct task *leader = frame_task(analysis->frame, task_leader(id));
	bool has_others = false;

	vec_each(row, &group->rows)
		if ((*row)->pid != id.pid)
			return;
	vec_each(task, &analysis->frame->tasks)
		has_others |= task->id.pid != id.pid;
	if (leader && has_others)
		mem_append(who, " of %s (%d)", leader->name, id.pid);
}

static char *name_tasks(const struct row *row, size_t n_tasks)
{
	return n_tasks > 1 ? mem_printf("%zu tasks called %s", n_tasks, row->name)
	                   : analysis_task_name(row->name, (int32_t)row->key.id);
}

static bool has_folded_namesake(const struct group *group, const struct row *row)
{
	vec_each(other, &group->rows)
		if ((*other)->folded > 1 && strcmp((*other)->name, row->name) == 0)
			return true;
	return false;
}

/* Tasks that were not folded with the rest of their name are counted with them. */
static char *name_rows(const struct analysis *analysis, const struct group *group)
{
	const struct row *first = group->first.row, *other = NULL;
	bool goes_by_name = has_folded_namesake(group, first);
	size_t n_named = 0, n_other_rows = 0;
	char *who = name_range(group);

	if (who) {
		add_process(&who, analysis, group);
		return who;
	}
	vec_each(row, &group->rows) {
		if (*row == first || (goes_by_name && strcmp((*row)->name, first->name) == 0)) {
			n_named += MAX((*row)->folded, 1);
		} else {
			other = *row;
			n_other_rows++;
		}
	}
	who = name_tasks(first, n_named);
	if (n_other_rows == 1) {
		char *second = name_tasks(other, other->folded);

		mem_append(&who, " and %s", second);
		free(second);
	} else if (n_other_rows) {
		mem_append(&who, " and %zu more %s", group->n_tasks - n_named,
		           group->rule->of_steps ? "processes" : "threads");
	}
	return who;
}

struct speaker {
	const struct analysis *analysis;
	const struct match *match;
};

static struct bounds evaluate(const void *context, const struct expr *formula)
{
	const struct speaker *speaker = context;

	return judge_formula(speaker->analysis, speaker->match, formula);
}

static char *say(const struct analysis *analysis, const struct group *group)
{
	const struct rule *rule = group->rule;
	char *who = name_rows(analysis, group), *share = sentence_percent(bounds_apply('/', group->time, group->life));
	char *time = mem_printf("%s%s", *share == '~' || *share == '>' ? (char[]){ *share, 0 } : "",
	                        number_time(group->time.value).text);
	bool is_blocked = rule->cause >= CAUSED_BY_MEMORY_LIMIT && rule->cause != CAUSED_BY_HYPERVISOR;
	struct sentence_values values = {
		.fields = { [FIELD_WHO] = who,
		            [FIELD_S] = group->n_tasks > 1 ? "" : "s",
		            [FIELD_IS] = group->n_tasks > 1 ? "are" : "is",
		            [FIELD_SHARE] = share,
		            [FIELD_TIME] = time,
		            [FIELD_CAUSE] = group->cause.words,
		            [FIELD_CHAIN] = group->chain.words,
		            [FIELD_FUNCTION] = cause_function(analysis, group->first.row, is_blocked) },
		.evaluate = evaluate,
		.context = &(struct speaker){ analysis, &group->first },
	};
	char *text = sentences_say(rule->tests.at[group->first.test].text, &values)
	                     ?: mem_printf("%s: %s, %s of the time.", who, rule->kind, share);

	free(who);
	free(share);
	free(time);
	return text;
}

static struct finding finding_of(const struct analysis *analysis, const struct group *group)
{
	const struct row *row = group->first.row;
	const struct chain *chain = &group->chain;
	struct finding finding = { .rule = group->rule,
		                   .text = say(analysis, group),
		                   .task = analysis_task(analysis, row),
		                   .time_ns = group->time.value,
		                   .share = group->time.value / fmax(group->life.value, 1),
		                   .cause_key = group->key,
		                   .cause_name = mem_strdup(group->cause.name),
		                   .n_tasks = group->n_tasks,
		                   .cause_pid = analysis_real_id(group->cause.pid),
		                   .cause_tid = analysis_real_id(group->cause.tid),
		                   .next_view = group->rule->evidence,
		                   .next_tid = (int32_t)row->key.id };

	snprintf(finding.name, sizeof(finding.name), "%s", row->name);
	vec_each(each, &group->rows)
		*vec_push(&finding.tids) = (int32_t)(*each)->key.id;
	if (chain->threads.n) {
		finding.next_view = chain->ends_running ? SEE_PROFILE : SEE_OFF_CPU;
		finding.next_tid = (int32_t)chain->threads.at[chain->threads.n - 1]->key.id;
	}
	finding.next_tid = analysis_real_id(finding.next_tid);
	return finding;
}

static void group_free(struct group *group)
{
	cause_free(&group->cause);
	chain_free(&group->chain);
	vec_free(&group->rows);
}

static void drop_slight(groups *all, uint64_t interval_ns)
{
	size_t n = 0;

	vec_each(group, all) {
		if (group->time.low * STAKE_PARTS >= (double)interval_ns)
			all->at[n++] = *group;
		else
			group_free(group);
	}
	all->n = n;
}

static groups judge_all(const struct analysis *analysis, struct findings *findings)
{
	struct unexamined unexamined = { 0 };
	groups all = { 0 };

	vec_each(rule, analysis->request->rules) {
		const struct report *report = rule->of_steps ? analysis->steps : analysis->threads;

		if (rule->is_off || !report)
			continue;

		struct judgement judgement = judge_rows(analysis, rule, report);

		add_groups(&all, analysis, rule, &judgement);
		unexamined_add(&unexamined, report, rule, &judgement);
		vec_free(&judgement.matches);
	}
	findings->lacks_waits = unexamined.lacks_waits;
	findings->unexamined = unexamined_finish(&unexamined);
	return all;
}

struct findings findings_make(const struct findings_request *request)
{
	struct findings findings = { 0 };
	struct analysis analysis;

	if (!aggr_can_show(request->frame, VIEW_THREAD)) {
		findings.unexamined = mem_strdup("anything (the counts are not by thread)");
		return findings;
	}
	analysis_open(&analysis, request);

	groups all = judge_all(&analysis, &findings);

	drop_slight(&all, request->frame->interval_ns);
	vec_sort(&all, compare_stakes);
	follow_chains(&all, &analysis);
	vec_each(group, &all) {
		if (!group->is_explained)
			*vec_push(&findings.list) = finding_of(&analysis, group);
		group_free(group);
	}
	vec_free(&all);
	analysis_close(&analysis);
	return findings;
}

struct finding finding_copy(const struct finding *finding)
{
	struct finding copy = *finding;

	copy.text = mem_strdup(finding->text);
	copy.cause_name = mem_strdup(finding->cause_name);
	copy.tids = (__typeof__(copy.tids)){ 0 };
	vec_each(tid, &finding->tids)
		*vec_push(&copy.tids) = *tid;
	return copy;
}

void finding_free(struct finding *finding)
{
	free(finding->text);
	free(finding->cause_name);
	vec_free(&finding->tids);
}

void findings_free(struct findings *findings)
{
	vec_each(finding, &findings->list)
		finding_free(finding);
	vec_free(&findings->list);
	free(findings->unexamined);
	*findings = (struct findings){ 0 };
}
