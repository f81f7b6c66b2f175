#include "profile/matching.h"

#include "profile/profiler_state.h"

/* The functions of one name in objects that only one side has, such as ./old and ./new. */
struct namesakes {
	uint64_t name_hash;
	unsigned count[2];
	char *objects[2]; /* of the first on each side */
};

struct matching {
	struct index objects[2];
	KEYED(struct namesakes, name_hash) names;
};

static uint64_t hash_of(const char *text)
{
	return hash_bytes(text, strlen(text));
}

/* An address says nothing of another build. */
static const char *lasting_name(const struct function *function)
{
	return function_is_unnamed(function->name) ? UNKNOWN_NAME : function->name;
}

static bool has_object(const struct matching *matching, int side, const char *object)
{
	uint64_t hash = hash_of(object);

	return index_find(&matching->objects[side], &hash, sizeof(hash)) != INDEX_NONE;
}

static void note_namesake(struct matching *matching, int side, const struct function *function)
{
	struct namesakes *namesakes = keyed_add(&matching->names, hash_of(lasting_name(function)));

	if (!namesakes->objects[side])
		namesakes->objects[side] = mem_strdup(function->object);
	if (!namesakes->count[side] || strcmp(namesakes->objects[side], function->object) != 0)
		namesakes->count[side]++;
}

struct matching *matching_new(const struct profiler *before, const struct profiler *after)
{
	const struct functions *sides[] = { &before->profile.resolver.functions, &after->profile.resolver.functions };
	struct matching *matching = mem_alloc(1, sizeof(*matching));

	for (int side = 0; side < 2; side++) {
		vec_each(function, &sides[side]->all) {
			uint64_t hash = hash_of(function->object);

			index_add(&matching->objects[side], &hash, sizeof(hash), 0);
		}
	}
	for (int side = 0; side < 2; side++)
		vec_each(function, &sides[side]->all)
			if (!has_object(matching, !side, function->object))
				note_namesake(matching, side, function);
	return matching;
}

static uint64_t rename_function(const struct matching *matching, struct functions *functions, uint64_t id)
{
	const struct function *function = functions_find(functions, id);
	const char *name = lasting_name(function), *object = function->object;
	const struct namesakes *namesakes = keyed_find(&matching->names, hash_of(name));

	if (namesakes && namesakes->count[0] == 1 && namesakes->count[1] == 1 &&
	    strcmp(namesakes->objects[0], object) == 0)
		object = namesakes->objects[1];
	return functions_add(functions, name, object);
}

void matching_apply(const struct matching *matching, struct profiler *profiler)
{
	struct profile *profile = &profiler->profile;
	struct hist renamed = { 0 };
	uint64_t words[STACK_DEPTH_MAX + 1];

	vec_each(item, &profile->stacks.entries) {
		const struct hist_entry *stack = *item;

		for (size_t i = 0; i < stack->n_words; i++)
			words[i] = rename_function(matching, &profile->resolver.functions, stack->words[i]);

		double *sums =
			hist_account(&renamed, (struct hist_key){ stack->group, stack->type, words, stack->n_words },
		                     stack->n_values, SIZE_MAX);

		for (size_t i = 0; i < stack->n_values; i++)
			sums[i] += stack->values[i];
	}
	hist_settle(&renamed, 0);
	hist_free(&profile->stacks);
	hist_free(&profile->addresses);
	hist_free(&profile->branches);
	profile->stacks = renamed;
}

void matching_free(struct matching *matching)
{
	vec_each(namesakes, &matching->names) {
		free(namesakes->objects[0]);
		free(namesakes->objects[1]);
	}
	keyed_free(&matching->names);
	index_free(&matching->objects[0]);
	index_free(&matching->objects[1]);
	free(matching);
}
