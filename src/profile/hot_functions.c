#include "profile/hot_functions.h"

#include "profile/profiler.h"
#include "profile/stored.h"

#define SAMPLES_LEAST 20
#define PAIRS_MAX 200000 /* of a thread and a function. Past that, new ones add only to their thread's time */

struct thread_key {
	int32_t pid, tid, blocked;
};

struct thread_costs {
	struct thread_key key;
	double ns, samples;
	uint64_t hottest;
	double hottest_ns;
};

struct pair_costs {
	struct pair_key {
		uint64_t thread, function; /* the first is a place in `threads` */
	} key;
	double ns;
};

struct hot_functions {
	struct profiler *reader; /* it keeps no costs */
	struct functions names;
	KEYED(struct thread_costs, key) threads;
	KEYED(struct pair_costs, key) pairs;
};

/* Every wait goes through the kernel and the C library, so it is their caller that tells. */
static bool is_on_every_wait(const struct function *function)
{
	static const char *const objects[] = {
		KERNEL_OBJECT, "libc.so", "libc-", "libpthread", "libstdc++", "ld-musl"
	};

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
		if (strncmp(function->object, objects[i], strlen(objects[i])) == 0)
			return true;
	return false;
}

static const struct function *telling_function(const struct profile *profile, const struct location *frames,
                                               size_t depth, bool blocked)
{
	for (size_t i = 0; i < depth; i++) {
		const struct function *function = functions_find(&profile->resolver.functions, frames[i].function);

		if (function && (!blocked || !is_on_every_wait(function)))
			return *function->name == '[' ? NULL : function;
	}
	return NULL;
}

static void see(void *context, const struct profile *profile, const struct sample_origin *origin,
                const struct location *frames, size_t depth, const double *values)
{
	struct hot_functions *hot = context;
	bool blocked = profiler_kind(hot->reader)->follows_switches;

	/* With wakers, the innermost frames are another thread's. */
	if (origin->group || origin->tid <= 0 || profile->has_wakers)
		return;

	const struct function *function = telling_function(profile, frames, depth, blocked);
	struct thread_costs *thread =
		keyed_add(&hot->threads, ((struct thread_key){ origin->pid, origin->tid, blocked }));
	struct pair_key key = { (uint64_t)(thread - hot->threads.at), function ? function->id : 0 };
	struct pair_costs *pair = hot->pairs.n < PAIRS_MAX ? keyed_add(&hot->pairs, key) : keyed_find(&hot->pairs, key);
	double ns = values[blocked ? STACK_COUNTS : STACK_NS];

	thread->ns += ns;
	thread->samples += values[STACK_SAMPLES];
	if (!function || !pair)
		return;
	pair->ns += ns;
	if (pair->ns > thread->hottest_ns) {
		thread->hottest = functions_add(&hot->names, function->name, function->path);
		thread->hottest_ns = pair->ns;
	}
}

static enum sample_verdict want_none(void *context, const struct sample_origin *origin)
{
	(void)context, (void)origin;
	return SAMPLE_UNWANTED;
}

void hot_functions_add(struct hot_functions **hot, const struct frame *frame)
{
	vec_each(stored, &frame->profiles) {
		if (!*hot) {
			*hot = mem_alloc(1, sizeof(**hot));
			(*hot)->reader = profiler_new(&(metric_defs){ 0 }, false);
		}
		profiler_load((*hot)->reader, frame, stored, &(struct sample_filter){ want_none, *hot, see });
		profiler_tick((*hot)->reader, AGEING_DROP);
	}
}

const char *hot_function_of(const struct hot_functions *hot, int32_t pid, int32_t tid, bool blocked)
{
	const struct thread_costs *thread = keyed_find(&hot->threads, ((struct thread_key){ pid, tid, blocked }));

	/* Every wait is timed, so one is enough. */
	if (!thread || 2 * thread->hottest_ns <= thread->ns || (!blocked && thread->samples < SAMPLES_LEAST))
		return NULL;
	return functions_find(&hot->names, thread->hottest)->name;
}

bool hot_functions_has(const struct hot_functions *hot, bool blocked)
{
	vec_each(thread, &hot->threads)
		if (thread->key.blocked == blocked)
			return true;
	return false;
}

void hot_functions_free(struct hot_functions *hot)
{
	if (!hot)
		return;
	profiler_close(hot->reader);
	functions_free(&hot->names);
	keyed_free(&hot->threads);
	keyed_free(&hot->pairs);
	free(hot);
}
