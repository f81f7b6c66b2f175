#include "scope/cgroup_table.h"

#include "base/clock.h"
#include "base/keyed.h"
#include "frame/aggr.h"
#include "machine/cgroups.h"
#include "machine/containers.h"
#include "scope/cgroup_usage.h"

#include <unistd.h>

/* A runtime may write its files after it has made the cgroup. */
#define NAMING_TRIES 3
/* Throttled time that is read later than both of these after the counters cannot be put in one interval. */
#define LATE_NS (20 * NS_PER_MS)
#define LATE_SHARE 10 /* of the interval */

struct known_cgroup {
	uint64_t id, parent;
	uint64_t throttled_ns; /* in all, when last read */
	char *path;            /* NULL: looked for in vain */
	char *name;            /* of its container or pod */
	bool may_have_limit;   /* it had the cpu controller then */
	uint64_t unsure_until; /* the fills before this one: its throttled time was read late, perhaps with some of the
	                          next */
	uint64_t usage[CGROUP_FIELDS], usage_for; /* as last read; and the fill for which that is the start, plus one */
	unsigned naming_tries;
	uint64_t missed_at; /* the fill in which it was first looked for in vain */
};

struct listing {
	KEYED(struct known_cgroup, id) cgroups;
};

struct cgroup_table {
	int mount;
	char *top;
	enum cgroup_usage usage;
	bool sees_limits;
	bool has_seen_controller; /* the cpu controller, on any cgroup */
	struct listing now, before;
	uint64_t newest;         /* ids only grow */
	uint64_t newest_earlier; /* as it was before the last fill */
	uint64_t fills;
	uint64_t late_at; /* in the fill under way */
};

static void known_cgroup_free(struct known_cgroup *cgroup)
{
	free(cgroup->path);
	free(cgroup->name);
}

static struct known_cgroup *listing_find(const struct listing *listing, uint64_t id)
{
	return keyed_find(&listing->cgroups, id);
}

static void listing_add(struct listing *listing, struct known_cgroup cgroup)
{
	if (listing_find(listing, cgroup.id))
		known_cgroup_free(&cgroup);
	else
		*keyed_add(&listing->cgroups, cgroup.id) = cgroup;
}

static void listing_free(struct listing *listing)
{
	vec_each(cgroup, &listing->cgroups)
		known_cgroup_free(cgroup);
	keyed_free(&listing->cgroups);
}

static void take_cgroup(void *context, uint64_t id, const char *path)
{
	struct cgroup_table *table = context;
	const struct known_cgroup *before = listing_find(&table->before, id);
	struct known_cgroup cgroup =
		before ? *before : (struct known_cgroup){ .id = id, .may_have_limit = table->has_seen_controller };

	if (!id)
		return;
	cgroup.path = mem_strdup(path);
	cgroup.name = mem_strdup(cgroup.name);
	if (!cgroup.parent && strcmp(path, table->top) != 0) {
		char *above = mem_strndup(path, (size_t)MAX(strrchr(path, '/') - path, 1));

		cgroup.parent = cgroups_id(table->mount, above);
		free(above);
	}
	listing_add(&table->now, cgroup);
	table->newest = MAX(table->newest, id);
}

/* The listing before stays, to name cgroups that were removed during the interval. */
static void walk(struct cgroup_table *table)
{
	listing_free(&table->before);
	table->before = table->now;
	table->now = (struct listing){ 0 };
	cgroups_walk(table->mount, table->top, take_cgroup, table);
}

struct cgroup_table *cgroup_table_new(const char *top)
{
	int mount = cgroups_open();

	if (mount < 0)
		return NULL;

	struct cgroup_table *table = mem_alloc(1, sizeof(*table));

	table->mount = mount;
	table->top = mem_strdup(top);
	table->sees_limits = cgroups_have_cpu_limits(mount);
	walk(table);
	table->newest_earlier = table->newest;
	return table;
}

void cgroup_table_want_usage(struct cgroup_table *table, enum cgroup_usage usage)
{
	table->usage = usage;
}

void cgroup_table_start(struct cgroup_table *table)
{
	vec_each(cgroup, &table->now.cgroups) {
		if (table->usage)
			cgroup_usage_read(table->mount, cgroup->path, cgroup->usage);
		cgroup->usage_for = table->usage ? 1 : 0;
		cgroup->may_have_limit = cgroups_throttled_ns(table->mount, cgroup->path, &cgroup->throttled_ns);
		table->has_seen_controller |= cgroup->may_have_limit;
	}
}

uint64_t cgroup_table_id(const struct cgroup_table *table, const char *path)
{
	return table && path && *path == '/' ? cgroups_id(table->mount, path) : 0;
}

static struct known_cgroup *find(const struct cgroup_table *table, uint64_t id)
{
	return listing_find(&table->now, id) ?: listing_find(&table->before, id);
}

const char *cgroup_table_path(const struct cgroup_table *table, uint64_t id)
{
	const struct known_cgroup *known = table ? find(table, id) : NULL;

	return known ? known->path : NULL;
}

static void find_name(struct known_cgroup *known)
{
	struct container_id container;

	if (known->name || known->naming_tries == NAMING_TRIES)
		return;
	known->naming_tries++;
	if (!aggr_container_of(known->path, &container))
		return;

	char *name = container.is_pod ? pod_name(container.id) : container_name(container.id);

	known->name = name ? mem_printf("%s:%s", container.runtime, name) : NULL;
	free(name);
}

/* Since the last call. One that was removed has taken that with it. */
static uint64_t take_throttled_time(struct cgroup_table *table, struct known_cgroup *known)
{
	uint64_t before_ns = known->throttled_ns, ns;
	bool has_controller = cgroups_throttled_ns(table->mount, known->path, &ns);

	if (!table->sees_limits ||
	    ((known->may_have_limit || has_controller) && cgroups_id(table->mount, known->path) != known->id))
		return COUNT_UNKNOWN;
	known->may_have_limit = has_controller;
	table->has_seen_controller |= has_controller;
	known->throttled_ns = MAX(ns, before_ns);
	if (ns > before_ns && clock_now() > table->late_at)
		known->unsure_until = table->fills + 2;
	return table->fills < known->unsure_until ? COUNT_UNKNOWN : since(ns, before_ns);
}

/* Pressure is known from one reading to the next, from a cgroup's making, and wherever it has not moved. */
static void take_usage(const struct cgroup_table *table, struct known_cgroup *known, struct frame_cgroup *cgroup)
{
	bool has_start =
		known->usage_for == table->fills + 1 || (!known->usage_for && known->id > table->newest_earlier);
	bool is_same = cgroups_id(table->mount, known->path) == known->id;

	cgroup->has_fields = true;
	cgroup_usage_read(table->mount, known->path, cgroup->fields);
	for (enum cgroup_field field = 0; field < CGROUP_FIELDS; field++) {
		uint64_t now = is_same ? cgroup->fields[field] : COUNT_UNKNOWN, before = known->usage[field];

		cgroup->fields[field] = known->usage[field] = now;
		if (cgroup_field_is_pressure(field) && now != COUNT_UNKNOWN)
			cgroup->fields[field] =
				now == before || (has_start && now > before) ? now - before : COUNT_UNKNOWN;
	}
	known->usage_for = table->fills + 2;
}

static void add_with_ancestors(struct cgroup_table *table, struct frame *frame, uint64_t id)
{
	for (struct known_cgroup *known; !frame_cgroup(frame, id) && (known = find(table, id)) && known->path;
	     id = known->parent) {
		struct frame_cgroup *cgroup = frame_add_cgroup(frame, id, known->path);

		find_name(known);
		cgroup->name = mem_strdup(known->name);
		cgroup->parent = known->parent;
		cgroup->throttled_ns = take_throttled_time(table, known);
	}
}

/*
 * Whether it was made and removed between two looks; an older one that is not found is not below the mount. A look
 * comes some time after its reading, so such a cgroup may have time in the next interval too.
 */
static bool came_and_went(const struct cgroup_table *table, uint64_t id)
{
	const struct known_cgroup *known = find(table, id);

	return id > table->newest_earlier && (!known || (!known->path && known->missed_at + 1 == table->fills));
}

/* A cgroup in which nothing ran may hold memory, or be stalled. */
static void add_usage(struct cgroup_table *table, struct frame *frame)
{
	vec_each(known, &table->now.cgroups)
		if (table->usage == USAGE_OF_ALL && known->path && cgroups_id(table->mount, known->path) == known->id)
			add_with_ancestors(table, frame, known->id);
	vec_each(cgroup, &frame->cgroups) {
		struct known_cgroup *known = find(table, cgroup->id);

		if (known && known->path)
			take_usage(table, known, cgroup);
	}
}

bool cgroup_table_fill(struct cgroup_table *table, struct frame *frame, uint64_t read_at)
{
	uint64_t top = cgroups_id(table->mount, table->top), newest = table->newest;
	bool is_stale = top && !find(table, top), has_missed_one = false;

	table->late_at = read_at + MAX(LATE_NS, frame->interval_ns / LATE_SHARE);
	vec_each(slice, &frame->slices)
		is_stale |= slice->key.cgroup && !find(table, slice->key.cgroup);
	if (is_stale)
		walk(table);
	vec_each(slice, &frame->slices) {
		uint64_t id = slice->key.cgroup;
		bool has_time = slice->cpu_ns &&
		                (slice->key.kind == SLICE_TASK || (slice->key.kind == SLICE_OTHER && slice->key.flags));
		bool was_missed = has_time && id && came_and_went(table, id);

		if (was_missed || (has_time && !id))
			frame->gaps |= GAP_CGROUPS;
		has_missed_one |= was_missed;
		add_with_ancestors(table, frame, id);
	}
	vec_each(slice, &frame->slices)
		if (slice->key.cgroup && !find(table, slice->key.cgroup))
			listing_add(&table->now,
			            (struct known_cgroup){ .id = slice->key.cgroup, .missed_at = table->fills });
	add_with_ancestors(table, frame, top);
	if (has_missed_one && table->has_seen_controller && frame_cgroup(frame, top))
		frame_add_cgroup(frame, top, table->top)->throttled_ns = COUNT_UNKNOWN;

	bool is_in_time = clock_now() <= table->late_at;

	if (table->usage)
		add_usage(table, frame);
	table->newest_earlier = newest;
	table->fills++;
	return is_in_time;
}

void cgroup_table_free(struct cgroup_table *table)
{
	if (!table)
		return;
	listing_free(&table->now);
	listing_free(&table->before);
	close(table->mount);
	free(table->top);
	free(table);
}
