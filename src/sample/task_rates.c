#include "sample/task_rates.h"

/* Each sample weighs this much of the one after it, so that the rates follow a change of phase. */
#define DECAY 0.9
/* A task whose time slices are all shorter than the period never shows its own rates. After so many it gets the CPU's.
 */
#define SAMPLES_WITHOUT_RATES_MAX 8

static struct task_rate *find_or_add(struct task_rates *rates, const struct charge *charge)
{
	const struct sample_config *config = charge->config;
	struct rate_key key = { charge->sample->head.tid, (int16_t)config->group, (int16_t)config->type };
	struct task_rate *rate = keyed_add(&rates->all, key);

	if (!rate->counts)
		rate->counts = mem_alloc(config->slots.n, sizeof(*rate->counts));
	rate->is_used = true;
	return rate;
}

void task_rates_apply(struct task_rates *rates, struct charge *charge)
{
	const struct sample_config *config = charge->config;

	if (charge->spans_gap || charge->spans_throttle)
		return;

	struct task_rate *rate = find_or_add(rates, charge);

	if (!charge->spans_switch)
		rate->ns = DECAY * rate->ns + (double)charge->ns;
	else if (!rate->ns && ++rate->samples_without_rates > SAMPLES_WITHOUT_RATES_MAX)
		return;
	for (size_t i = 0; i < config->slots.n; i++) {
		const struct perf_event_attr *attr = &config->slots.at[i].attr;
		/* These happen only at a switch, so no stretch without one has any. */
		bool is_of_switches =
			attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		                                             attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);

		if (!sample_config_follows(config, i) || is_of_switches)
			continue;

		uint64_t *count = &charge->counts[config->slots.at[i].member];

		if (!charge->spans_switch)
			rate->counts[i] = DECAY * rate->counts[i] + (double)*count;
		else
			*count =
				rate->ns ? MIN(*count, (uint64_t)(rate->counts[i] / rate->ns * (double)charge->ns)) : 0;
	}
}

static bool was_used(void *item, void *unused)
{
	struct task_rate *rate = item;

	(void)unused;
	if (!rate->is_used) {
		free(rate->counts);
		return false;
	}
	rate->is_used = false;
	return true;
}

void task_rates_sweep(struct task_rates *rates)
{
	keyed_sweep(&rates->all, was_used, NULL);
}

void task_rates_free(struct task_rates *rates)
{
	vec_each(rate, &rates->all)
		free(rate->counts);
	keyed_free(&rates->all);
}
