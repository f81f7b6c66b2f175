#include "profile/matching.h"

#include "profile/profiler_state.h"

/* The functions of one name in objects that only one side has, such as ./old and ./new. */
struct namesakes {
	uint64_t key;
	unsigned count[2];
	char *objects[2]; /* of the first on each side */
};

typedef KEYED(struct namesakes, key) namesakes_table;

/* Such an object, and the one of the other side with which it shares the most names. By the hashes of their own. */
struct closest {
	uint64_t object, other;
	size_t shared;
};

struct matching {
	struct index objects[2];
	struct index without_file; /* the names that a side has with no source file after them */
	KEYED(struct closest, object) closest;
	/*
	 * A name such as _start or main is in many objects, and one side may have a sample in some of them by chance.
	 * The second table settles those.
	 */
	namesakes_table by_name, by_name_and_pair;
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

/*
 * The same for two objects that stand for each other: they are each other's closest, or else both are programs, or
 * versions of one library.
 */
static uint64_t pair_of(const struct matching *matching, const char *object)
{
	const struct closest *own = keyed_find(&matching->closest, hash_of(object));
	const struct closest *other = own ? keyed_find(&matching->closest, own->other) : NULL;
	const char *suffix = strstr(object, ".so");

	if (other && other->other == own->object)
		return MIN(own->object, own->other);
	if (*object == '[')
		return hash_of(object);
	return suffix ? hash_bytes(object, (size_t)(suffix - object)) : 0;
}

static uint64_t key_in_pair(const struct matching *matching, const char *name, const char *object)
{
	const uint64_t parts[] = { hash_of(name), pair_of(matching, object) };

	return hash_bytes(parts, sizeof(parts));
}

static bool is_one_to_one(const struct namesakes *namesakes)
{
	return namesakes && namesakes->count[0] == 1 && namesakes->count[1] == 1;
}

static void note_namesake(struct namesakes *namesakes, int side, const char *object)
{
	if (!namesakes->objects[side])
		namesakes->objects[side] = mem_strdup(object);
	if (!namesakes->count[side] || strcmp(namesakes->objects[side], object) != 0)
		namesakes->count[side]++;
}

static void list_namesakes(struct matching *matching, const struct functions *sides[2], bool by_pair)
{
	namesakes_table *table = by_pair ? &matching->by_name_and_pair : &matching->by_name;

	for (int side = 0; side < 2; side++) {
		vec_each(function, &sides[side]->all) {
			if (has_text(&matching->objects[!side], function->object, strlen(function->object)))
				continue;

			char *name = lasting_name(matching, function);
			uint64_t key = by_pair ? key_in_pair(matching, name, function->object) : hash_of(name);

			note_namesake(keyed_add(table, key), side, function->object);
			free(name);
		}
	}
}

static void find_closest(struct matching *matching)
{
	size_t *shared = mem_alloc(matching->by_name.n, sizeof(*shared));
	struct index pairs = { 0 };

	for (size_t i = 0; i < matching->by_name.n; i++) {
		const struct namesakes *namesakes = &matching->by_name.at[i];

		if (!is_one_to_one(namesakes))
			continue;

		const uint64_t objects[] = { hash_of(namesakes->objects[0]), hash_of(namesakes->objects[1]) };
		size_t count = ++shared[index_add(&pairs, objects, sizeof(objects), i)];

		for (int side = 0; side < 2; side++) {
			struct closest *closest = keyed_add(&matching->closest, objects[side]);

			if (count > closest->shared)
				*closest = (struct closest){ objects[side], objects[!side], count };
		}
	}
	index_free(&pairs);
	free(shared);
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
	list_namesakes(matching, sides, false);
	find_closest(matching);
	list_namesakes(matching, sides, true);
	return matching;
}

static uint64_t rename_function(const struct matching *matching, struct functions *functions, uint64_t id)
{
	const struct function *function = functions_find(functions, id);
	char *name = lasting_name(matching, function);
	const char *object = function->object;
	const struct namesakes *namesakes = keyed_find(&matching->by_name, hash_of(name));

	if (!is_one_to_one(namesakes))
		namesakes = keyed_find(&matching->by_name_and_pair, key_in_pair(matching, name, object));
	if (is_one_to_one(namesakes) && strcmp(namesakes->objects[0], object) == 0)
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

static void free_namesakes(namesakes_table *table)
{
	vec_each(namesakes, table) {
		free(namesakes->objects[0]);
		free(namesakes->objects[1]);
	}
	keyed_free(table);
}

void matching_free(struct matching *matching)
{
	free_namesakes(&matching->by_name);
	free_namesakes(&matching->by_name_and_pair);
	keyed_free(&matching->closest);
	index_free(&matching->without_file);
	index_free(&matching->objects[0]);
	index_free(&matching->objects[1]);
	free(matching);
}
