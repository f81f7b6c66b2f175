#include "profile/open_waits.h"

#include "profile/off_cpu.h"
#include "profile/waker_stacks.h"

struct kept_stack {
	struct sample_origin origin;
	struct location *frames; /* NULL: there is none */
	size_t depth;
	double values[OFF_CPU_VALUES];
};

struct open_wait {
	pid_t tid;
	struct kept_stack settled; /* with all that the wait has had under [waiting] */
	/* Of the interval under way: */
	struct kept_stack woken, waiting;
};

struct open_waits {
	KEYED(struct open_wait, tid) threads;
};

/* Each part of a wait is a sample, and only its first counts as a wait. */
static bool began_earlier(const double *values)
{
	return values[STACK_SAMPLES] > values[OFF_CPU_WAITS];
}

static void keep(struct kept_stack *kept, const struct sample_origin *origin, const struct location *frames,
                 size_t depth, const double *values)
{
	kept->origin = *origin;
	kept->frames = memcpy(mem_resize(kept->frames, depth, sizeof(*frames)), frames, depth * sizeof(*frames));
	kept->depth = depth;
	memcpy(kept->values, values, sizeof(kept->values));
}

void open_waits_note(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                     size_t depth, const double *values)
{
	struct open_waits *waits = profile->open_waits = profile->open_waits ?: mem_alloc(1, sizeof(*waits));
	struct open_wait *wait = keyed_find(&waits->threads, origin->tid);

	if (origin->tid <= 0 || profile_values(profile, origin->group) != OFF_CPU_VALUES)
		return;
	if (frames->function == resolver_label(&profile->resolver, STILL_WAITING_NAME).function)
		keep(&keyed_add(&waits->threads, origin->tid)->waiting, origin, frames, depth, values);
	else if (wait && began_earlier(values) && !wait->woken.frames)
		keep(&wait->woken, origin, frames, depth, values);
}

static void hand_on(struct profile *profile, const struct kept_stack *from, const struct kept_stack *to, double factor)
{
	double taken[OFF_CPU_VALUES], given[OFF_CPU_VALUES];

	for (size_t i = 0; i < OFF_CPU_VALUES; i++) {
		given[i] = from->values[i] * factor;
		taken[i] = -given[i];
	}
	profile_add_costs(profile, &from->origin, from->frames, from->depth, taken);
	profile_add_costs(profile, &to->origin, to->frames, to->depth, given);
}

static bool goes_on(void *item, void *unused)
{
	(void)unused;
	return ((struct open_wait *)item)->settled.frames;
}

void open_waits_settle(struct profile *profile, double factor)
{
	if (!profile->open_waits)
		return;
	vec_each(wait, &profile->open_waits->threads) {
		if (wait->settled.frames && wait->woken.frames)
			hand_on(profile, &wait->settled, &wait->woken, factor);
		else if (began_earlier(wait->waiting.values))
			for (size_t i = 0; i < OFF_CPU_VALUES; i++)
				wait->waiting.values[i] += wait->settled.values[i] * factor;
		free(wait->settled.frames);
		free(wait->woken.frames);
		*wait = (struct open_wait){ .tid = wait->tid, .settled = wait->waiting };
	}
	keyed_sweep(&profile->open_waits->threads, goes_on, NULL);
}

void open_waits_free(struct profile *profile)
{
	if (!profile->open_waits)
		return;
	vec_each(wait, &profile->open_waits->threads) {
		free(wait->settled.frames);
		free(wait->woken.frames);
		free(wait->waiting.frames);
	}
	keyed_free(&profile->open_waits->threads);
	free(profile->open_waits);
}
