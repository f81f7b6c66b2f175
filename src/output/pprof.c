#include "output/pprof.h"

#include "base/clock.h"
#include "base/text.h"
#include "record/wire.h"

#include <zlib.h>

#define GZIP_WINDOW (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8

/* The numbers of the fields, message by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE,

	TYPE_NAME = 1,
	TYPE_UNIT,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL,

	LABEL_KEY = 1,
	LABEL_TEXT,

	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_LINE = 4,

	LINE_FUNCTION = 1,

	FUNCTION_ID = 1,
	FUNCTION_NAME,
};

enum wire_type {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
};

/* Its values are written last, since each sample has one for every type. */
struct pprof_sample {
	bytes fields;
	VEC(uint64_t) values;
};

struct pprof {
	bytes tables; /* all that is not a sample */
	struct index texts, mappings, functions, types;
	VEC(struct pprof_sample) samples;
	uint64_t start_ns, duration_ns, default_type;
};

/* While one group is added. */
struct adding {
	struct pprof *pprof;
	const struct layout *layout;
	int n_members;
	size_t types[GROUP_MEMBERS_MAX]; /* INDEX_NONE for a member that has no values */
};

/* A recording's numbers have the form that protocol buffers' do. */
static void put_number(bytes *out, unsigned field, uint64_t number)
{
	wire_put(out, field << 3 | WIRE_NUMBER);
	wire_put(out, number);
}

/* Frees the message. */
static void put_message(bytes *out, unsigned field, bytes *message)
{
	wire_put_part(out, field << 3 | WIRE_BYTES, message);
}

/* Numbers texts from 0, in the order in which they come. */
static size_t number_in(struct index *index, const char *text, bool *is_new)
{
	uint64_t hash = hash_bytes(text, strlen(text));
	size_t next = index->n, number = index_add(index, &hash, sizeof(hash), next);

	*is_new = number == next;
	return number;
}

static uint64_t text_number(struct pprof *pprof, const char *text)
{
	bool is_new;
	size_t number = number_in(&pprof->texts, text, &is_new);

	if (is_new) {
		char *clean = text_printable(text, strlen(text));

		wire_put_bytes(&pprof->tables, PROFILE_STRING << 3 | WIRE_BYTES, (const uint8_t *)clean, strlen(clean));
		free(clean);
	}
	return number;
}

static uint64_t mapping_id(struct pprof *pprof, const char *path)
{
	bool is_new;
	uint64_t id = number_in(&pprof->mappings, path, &is_new) + 1;
	bytes mapping = { 0 };

	if (is_new) {
		put_number(&mapping, MAPPING_ID, id);
		put_number(&mapping, MAPPING_FILE, text_number(pprof, path));
		put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
		put_message(&pprof->tables, PROFILE_MAPPING, &mapping);
	}
	return id;
}

/* A function has one location, with the same id. pprof goes by names alone, so [unknown] gets its object's. */
static uint64_t location_id(struct pprof *pprof, const struct function *function)
{
	size_t next = pprof->functions.n;
	uint64_t id = index_add(&pprof->functions, &function->id, sizeof(function->id), next) + 1;
	bytes named = { 0 }, location = { 0 }, line = { 0 };

	if (id <= next)
		return id;

	bool needs_object = strcmp(function->name, UNKNOWN_NAME) == 0 && strcmp(function->object, UNKNOWN_NAME) != 0;
	char *name =
		needs_object ? mem_printf("%s in %s", function->name, function->object) : mem_strdup(function->name);

	put_number(&named, FUNCTION_ID, id);
	put_number(&named, FUNCTION_NAME, text_number(pprof, name));
	put_message(&pprof->tables, PROFILE_FUNCTION, &named);
	put_number(&location, LOCATION_ID, id);
	put_number(&location, LOCATION_MAPPING, mapping_id(pprof, function->path));
	put_number(&line, LINE_FUNCTION, id);
	put_message(&location, LOCATION_LINE, &line);
	put_message(&pprof->tables, PROFILE_LOCATION, &location);
	free(name);
	return id;
}

static void add_stack(void *context, const struct stack_costs *stack)
{
	const struct adding *adding = context;
	struct pprof *pprof = adding->pprof;
	struct pprof_sample *sample = vec_push(&pprof->samples);
	bytes locations = { 0 }, label = { 0 };

	for (size_t i = 0; i < stack->depth; i++)
		wire_put(&locations, location_id(pprof, stack->functions[i]));
	put_message(&sample->fields, SAMPLE_LOCATIONS, &locations);
	if (adding->layout->n_types > 1) {
		put_number(&label, LABEL_KEY, text_number(pprof, "pmu"));
		put_number(&label, LABEL_TEXT, text_number(pprof, adding->layout->types[stack->type]));
		put_message(&sample->fields, SAMPLE_LABEL, &label);
	}
	while (sample->values.n < pprof->types.n)
		(void)vec_push(&sample->values);
	for (int i = 0; i < adding->n_members; i++)
		if (adding->types[i] != INDEX_NONE)
			sample->values.at[adding->types[i]] = stack->costs[i];
}

static size_t type_number(struct pprof *pprof, const char *name, const char *unit)
{
	bool is_new;
	size_t number = number_in(&pprof->types, name, &is_new);
	bytes type = { 0 };

	if (is_new) {
		put_number(&type, TYPE_NAME, text_number(pprof, name));
		put_number(&type, TYPE_UNIT, text_number(pprof, strcmp(unit, "ns") == 0 ? "nanoseconds" : "count"));
		put_message(&pprof->tables, PROFILE_SAMPLE_TYPE, &type);
	}
	return number;
}

static void add_comment(struct pprof *pprof, const char *text)
{
	size_t known = pprof->texts.n;
	uint64_t number = text_number(pprof, text);

	if (number == known)
		put_number(&pprof->tables, PROFILE_COMMENT, number);
}

/* The second of one name is "name#2". To be freed. */
static char *type_name(const struct layout *layout, int member)
{
	const char *name = layout->members.at[member].name;
	int same = 0;

	for (int m = 0; m < member; m++)
		same += strcmp(layout->members.at[m].name, name) == 0;
	return same ? mem_printf("%s#%d", name, same + 1) : mem_strdup(name);
}

/* The format has no states, so those are comments; and a member with no value has no type. */
static size_t add_member(struct pprof *pprof, const struct profile_snapshot *snapshot, int member, bool is_default)
{
	int group = layout_group_of(snapshot->layout, member),
	    index = member - snapshot->layout->groups.at[group].first;
	const struct report *report = snapshot->groups[group].report;
	enum count_state state = report_count(report, &report->total, index, TYPE_ALL)->state;
	char *name = type_name(snapshot->layout, member);
	char *comment = mem_printf("%s is %s (%s)", name, count_state_name(state), count_state_meaning(state));
	size_t type = count_has_value(state) ? type_number(pprof, name, snapshot->layout->members.at[member].unit)
	                                     : INDEX_NONE;

	if (state > COUNT_COUNTED)
		add_comment(pprof, comment);
	if (is_default && type != INDEX_NONE)
		pprof->default_type = text_number(pprof, name);
	free(comment);
	free(name);
	return type;
}

struct pprof *pprof_new(void)
{
	struct pprof *pprof = mem_alloc(1, sizeof(*pprof));

	text_number(pprof, "");
	return pprof;
}

void pprof_add(struct pprof *pprof, const struct profiler *profiler, const struct profile_snapshot *snapshot,
               int member)
{
	pprof->start_ns = pprof->start_ns ?: since(snapshot->wall_ns, snapshot->interval_ns);
	pprof->duration_ns += snapshot->interval_ns;
	vec_each(notice, snapshot->notices)
		add_comment(pprof, notice->text);
	vec_each(group, &snapshot->layout->groups) {
		struct adding adding = { pprof, snapshot->layout, group->n_members, { 0 } };

		for (int i = 0; i < group->n_members; i++)
			adding.types[i] = add_member(pprof, snapshot, group->first + i, group->first + i == member);
		profiler_each_stack(profiler, (int)(group - snapshot->layout->groups.at), add_stack, &adding);
	}
}

static void put_sample(bytes *out, const struct pprof_sample *sample, size_t n_types)
{
	bytes whole = { 0 }, values = { 0 };

	memcpy(bytes_reserve(&whole, sample->fields.n), sample->fields.at, sample->fields.n);
	whole.n = sample->fields.n;
	for (size_t i = 0; i < n_types; i++)
		wire_put(&values, i < sample->values.n ? sample->values.at[i] : 0);
	put_message(&whole, SAMPLE_VALUES, &values);
	put_message(out, PROFILE_SAMPLE, &whole);
}

static void write_gzipped(FILE *out, const bytes *plain)
{
	z_stream stream = { .next_in = plain->at, .avail_in = (uInt)plain->n };

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, ZLIB_MEMORY_LEVEL,
	                 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	stream.avail_out = (uInt)deflateBound(&stream, plain->n);

	uint8_t *packed = stream.next_out = mem_alloc(stream.avail_out, 1);

	deflate(&stream, Z_FINISH);
	fwrite(packed, 1, stream.total_out, out);
	deflateEnd(&stream);
	free(packed);
}

void pprof_print(const struct pprof *pprof, FILE *out)
{
	bytes all = { 0 };

	if (!pprof->types.n)
		return;
	memcpy(bytes_reserve(&all, pprof->tables.n), pprof->tables.at, pprof->tables.n);
	all.n = pprof->tables.n;
	vec_each(sample, &pprof->samples)
		put_sample(&all, sample, pprof->types.n);
	put_number(&all, PROFILE_TIME, pprof->start_ns);
	put_number(&all, PROFILE_DURATION, pprof->duration_ns);
	put_number(&all, PROFILE_DEFAULT_TYPE, pprof->default_type);
	write_gzipped(out, &all);
	vec_free(&all);
}

void pprof_free(struct pprof *pprof)
{
	vec_each(sample, &pprof->samples) {
		vec_free(&sample->fields);
		vec_free(&sample->values);
	}
	vec_free(&pprof->samples);
	vec_free(&pprof->tables);
	index_free(&pprof->texts);
	index_free(&pprof->mappings);
	index_free(&pprof->functions);
	index_free(&pprof->types);
	free(pprof);
}
