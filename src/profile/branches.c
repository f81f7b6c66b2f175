#include "profile/branches.h"

#include <inttypes.h>
#include <math.h>

/* After the number of records, an entry has these for each member. A core type may lack a member, hence LOG_RECORDS. */
enum log_value {
	LOG_RECORDS,
	LOG_SUM,
	LOG_SATURATED,
	LOG_VALUES,
};

size_t branch_values(int n_members)
{
	return 1 + (size_t)n_members * LOG_VALUES;
}

static bool slot_logs(const struct sample_slot *slot)
{
	return slot->attr.branch_sample_type & BRANCH_COUNTERS;
}

/* The word is packed from its low bits, in the order that the logging members were opened. */
static void add_counters(double *logs, const struct sample_config *config, uint64_t word)
{
	uint64_t highest = (UINT64_C(1) << config->counter_width) - 1;

	vec_each(slot, &config->slots) {
		if (!slot_logs(slot))
			continue;

		double *log = logs + slot->member * LOG_VALUES;

		log[LOG_RECORDS]++;
		log[LOG_SUM] += (double)(word & highest);
		log[LOG_SATURATED] += (word & highest) == highest;
		word >>= config->counter_width;
	}
}

bool branches_charge(struct hist *hist, struct resolver *resolver, const struct charge *charge, int n_members)
{
	const struct sample *sample = charge->sample;
	bool fitted = true;

	for (size_t i = 0; i < sample->n_branches; i++) {
		/* Intel's PMU fills the places that it has no branch for. */
		if (!sample->branches[i].from && !sample->branches[i].to)
			continue;

		struct location from = resolver_locate(resolver, sample->head.pid, sample->branches[i].from);
		struct location to = resolver_locate(resolver, sample->head.pid, sample->branches[i].to);
		uint64_t words[BRANCH_WORDS] = { from.function, from.offset, to.function, to.offset };
		double *values = hist_account(hist, (struct hist_key){ charge->config->group, 0, words, BRANCH_WORDS },
		                              branch_values(n_members) + PREDICTION_VALUES, BRANCHES_MAX);

		if (!values) {
			fitted = false;
			continue;
		}
		values[0]++;
		values[branch_values(n_members) + PREDICTION_KNOWN] +=
			sample->branches[i].mispred | sample->branches[i].predicted;
		values[branch_values(n_members) + PREDICTION_WRONG] += sample->branches[i].mispred;
		if (sample->branch_counters)
			add_counters(values + 1, charge->config, sample->branch_counters[i]);
	}
	return fitted;
}

static void list_logged(struct branch_report *report, const struct group_sampling *sampling)
{
	for (int member = 0; member < GROUP_MEMBERS_MAX && report->n_logged < LOGGED_MAX; member++)
		if (sampling->members[member].logs)
			report->logged[report->n_logged++] = member;
}

static char *describe(const struct resolver *resolver, const uint64_t *words)
{
	const char *name = resolver_function(resolver, words[0])->name;

	return words[1] ? mem_printf("%s+0x%" PRIx64, name, words[1]) : mem_strdup(name);
}

static void add_branch(struct branch_report *report, const struct resolver *resolver, const struct hist_entry *entry,
                       double total)
{
	const double *predictions = entry->values + entry->n_values - PREDICTION_VALUES;
	struct hot_branch *branch = vec_push(&report->branches);

	branch->from = describe(resolver, &entry->words[BRANCH_FROM]);
	branch->to = describe(resolver, &entry->words[BRANCH_TO]);
	branch->object = mem_strdup(resolver_function(resolver, entry->words[BRANCH_FROM])->object);
	branch->records = entry->values[0];
	branch->mispredicted = predictions[PREDICTION_KNOWN] > 0 ? predictions[PREDICTION_WRONG] : NAN;
	branch->share = entry->values[0] / total;
	for (int i = 0; i < report->n_logged; i++) {
		const double *log = entry->values + 1 + report->logged[i] * LOG_VALUES;

		branch->counters[i].mean = log[LOG_RECORDS] > 0 ? log[LOG_SUM] / log[LOG_RECORDS] : NAN;
		branch->counters[i].saturated = log[LOG_SATURATED] > 0;
	}
}

static int by_records(const void *a, const void *b)
{
	const struct hist_entry *x = *(const struct hist_entry *const *)a, *y = *(const struct hist_entry *const *)b;

	return COMPARE(y->values[0], x->values[0]) ?: memcmp(x->words, y->words, BRANCH_WORDS * sizeof(x->words[0]));
}

struct branch_report branches_report(const struct hist *hist, const struct resolver *resolver,
                                     const struct group_sampling *sampling, int group, size_t limit)
{
	struct branch_report report = { 0 };
	VEC(const struct hist_entry *) hottest = { 0 };
	double total = 0;

	list_logged(&report, sampling);
	vec_each(entry, &hist->entries) {
		if ((*entry)->group == group && (*entry)->values[0] > 0) {
			*vec_push(&hottest) = *entry;
			total += (*entry)->values[0];
		}
	}
	vec_sort(&hottest, by_records);
	for (size_t i = 0; i < MIN(hottest.n, limit); i++)
		add_branch(&report, resolver, hottest.at[i], total);
	vec_free(&hottest);
	return report;
}

void branch_report_free(struct branch_report *report)
{
	vec_each(branch, &report->branches) {
		free(branch->from);
		free(branch->to);
		free(branch->object);
	}
	vec_free(&report->branches);
}
