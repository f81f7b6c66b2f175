#include "profile/open_waits.h"

#include "profile/off_cpu.h"
#include "profile/waker_stacks.h"

struct kept_stack {
	struct sample_origin origin;
	struct location *frames; /* NULL: there is none */
	size_t depth;
};

struct open_wait {
	pid_t tid;
	/* What it has had under [waiting] in earlier intervals: up to the profile's last settling, and since. */
	struct kept_stack earlier;
	double settled[OFF_CPU_VALUES], pending[OFF_CPU_VALUES];
	/* Of the interval under way: */
	struct kept_stack woken, waiting;
	double latest[OFF_CPU_VALUES];
};

struct open_waits {
	KEYED(struct open_wait, tid) threads;
	VEC(struct open_wait) ended;
	bool has_news;
};

/* Each part of a wait is a sample, and only its first counts as a wait. */
static bool began_earlier(const double *values)
{
	return values[STACK_SAMPLES] > values[OFF_CPU_WAITS];
}

static void keep(struct kept_stack *kept, const struct sample_origin *origin, const struct location *frames,
                 size_t depth)
{
	kept->origin = *origin;
	kept->frames = memcpy(mem_resize(kept->frames, depth, sizeof(*frames)), frames, depth * sizeof(*frames));
	kept->depth = depth;
}

void open_waits_note(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                     size_t depth, const double *values)
{
	struct open_waits *waits = profile->open_waits = profile->open_waits ?: mem_alloc(1, sizeof(*waits));
	struct open_wait *wait = keyed_find(&waits->threads, origin->tid);

	if (origin->tid <= 0 || profile_values(profile, origin->group) != OFF_CPU_VALUES)
		return;
	waits->has_news = true;
	if (frames->function == resolver_label(&profile->resolver, STILL_WAITING_NAME).function) {
		wait = keyed_add(&waits->threads, origin->tid);
		keep(&wait->waiting, origin, frames, depth);
		memcpy(wait->latest, values, sizeof(wait->latest));
	} else if (wait && began_earlier(values)) {
		keep(&wait->woken, origin, frames, depth);
	}
}

static void free_stacks(const struct open_wait *wait)
{
	free(wait->earlier.frames);
	free(wait->woken.frames);
	free(wait->waiting.frames);
}

static bool goes_on(void *item, void *unused)
{
	(void)unused;
	return ((struct open_wait *)item)->earlier.frames;
}

void open_waits_end_interval(struct profile *profile)
{
	struct open_waits *waits = profile->open_waits;

	if (!waits || !waits->has_news)
		return;
	vec_each(wait, &waits->threads) {
		struct open_wait next = { .tid = wait->tid, .earlier = wait->waiting };
		bool is_same = began_earlier(wait->latest);

		for (size_t i = 0; i < OFF_CPU_VALUES; i++) {
			next.settled[i] = is_same ? wait->settled[i] : 0;
			next.pending[i] = (is_same ? wait->pending[i] : 0) + wait->latest[i];
		}
		wait->waiting.frames = NULL;
		if (wait->earlier.frames && wait->woken.frames && !is_same)
			*vec_push(&waits->ended) = *wait;
		else
			free_stacks(wait);
		*wait = next;
	}
	keyed_sweep(&waits->threads, goes_on, NULL);
	waits->has_news = false;
}

static void age(struct open_wait *wait, double factor)
{
	for (size_t i = 0; i < OFF_CPU_VALUES; i++) {
		wait->settled[i] = wait->settled[i] * factor + wait->pending[i];
		wait->pending[i] = 0;
	}
}

static void hand_on(struct profile *profile, const struct open_wait *wait)
{
	double taken[OFF_CPU_VALUES];

	for (size_t i = 0; i < OFF_CPU_VALUES; i++)
		taken[i] = -wait->settled[i];
	profile_add_costs(profile, &wait->earlier.origin, wait->earlier.frames, wait->earlier.depth, taken);
	profile_add_costs(profile, &wait->woken.origin, wait->woken.frames, wait->woken.depth, wait->settled);
}

void open_waits_settle(struct profile *profile, double factor)
{
	if (!profile->open_waits)
		return;
	open_waits_end_interval(profile);
	vec_each(wait, &profile->open_waits->threads)
		age(wait, factor);
	vec_each(wait, &profile->open_waits->ended) {
		age(wait, factor);
		hand_on(profile, wait);
		free_stacks(wait);
	}
	vec_free(&profile->open_waits->ended);
}

void open_waits_free(struct profile *profile)
{
	if (!profile->open_waits)
		return;
	vec_each(wait, &profile->open_waits->threads)
		free_stacks(wait);
	vec_each(wait, &profile->open_waits->ended)
		free_stacks(wait);
	keyed_free(&profile->open_waits->threads);
	vec_free(&profile->open_waits->ended);
	free(profile->open_waits);
}
