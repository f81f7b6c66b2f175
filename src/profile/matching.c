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
	struct index without_file; /* the names that a side has with no source file after them */
	KEYED(struct namesakes, name_hash) names;
};

static uint64_t hash_of(const char *text)
{
	return hash_bytes(text, strlen(text));
}

static bool has_text(const struct index *index, const char *text, size_t length)
{
	uint64_t hash = hash_bytes(text, length);

	return index_find(index, &hash, sizeof(hash)) != INDEX_NONE;
}

static void add_text(struct index *index, const char *text, size_t length)
{
	uint64_t hash = hash_bytes(text, length);

	index_add(index, &hash, sizeof(hash), 0);
}

/*
 * An address says nothing of another build, and nor does the order of functions of one name. Their source files tell
 * them apart only if both sides give those. To be freed.
 */
static char *lasting_name(const struct matching *matching, const struct function *function)
{
	struct name_parts parts = function_name_parts(function->name);

	if (function_is_unnamed(function->name))
		return mem_strdup(UNKNOWN_NAME);
	return mem_strndup(function->name,
	                   has_text(&matching->without_file, function->name, parts.own) ? parts.own : parts.with_file);
}

static void note_namesake(struct matching *matching, int side, const struct function *function)
{
	char *name = lasting_name(matching, function);
	struct namesakes *namesakes = keyed_add(&matching->names, hash_of(name));

	free(name);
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
			struct name_parts parts = function_name_parts(function->name);

			add_text(&matching->objects[side], function->object, strlen(function->object));
			if (parts.own == parts.with_file)
				add_text(&matching->without_file, function->name, parts.own);
		}
	}
	for (int side = 0; side < 2; side++)
		vec_each(function, &sides[side]->all)
			if (!has_text(&matching->objects[!side], function->object, strlen(function->object)))
				note_namesake(matching, side, function);
	return matching;
}

static uint64_t rename_function(const struct matching *matching, struct functions *functions, uint64_t id)
{
	const struct function *function = functions_find(functions, id);
	char *name = lasting_name(matching, function);
	const char *object = function->object;
	const struct namesakes *namesakes = keyed_find(&matching->names, hash_of(name));

	if (namesakes && namesakes->count[0] == 1 && namesakes->count[1] == 1 &&
	    strcmp(namesakes->objects[0], object) == 0)
		object = namesakes->objects[1];
	id = functions_add(functions, name, object);
	free(name);
	return id;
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
	index_free(&matching->without_file);
	index_free(&matching->objects[0]);
	index_free(&matching->objects[1]);
	free(matching);
}
