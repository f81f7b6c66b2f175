#include "perfdata/import.h"

#include "base/quit.h"
#include "perfdata/file.h"
#include "perfdata/state.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>

static void explain_limits(struct perf_import *import)
{
	size_t on_pmu = 0;

	vec_each(group, &import->groups.header.layout->groups)
		on_pmu += group->kind == GROUP_CORE;
	if (on_pmu > 1)
		notices_add(&import->standing, NOTICE_INFO,
		            "costs are not scaled: perf's samples do not say whether the groups took turns on the PMU");
	vec_each(event, &import->facts.events)
		import->was_overwritten |= event->attr.write_backward;
	if (import->was_overwritten)
		notices_add(&import->standing, NOTICE_INFO,
		            "perf record --overwrite keeps only the last of its records: costs are lower bounds, and "
		            "names may be missing");
	if (import->facts.other_content)
		notices_add(&import->standing, NOTICE_PROBLEM, "left out: %s", import->facts.other_content);
	if (!(import->facts.events.at->attr.sample_type & PERF_SAMPLE_TIME))
		notices_add(&import->standing, NOTICE_PROBLEM,
		            "the samples have no times, so how long it took is not known: give perf record -T");
}

/* By now the facts are in, also in the pipe format. */
static void begin(struct perf_import *import)
{
	const struct perf_facts *facts = &import->facts;
	const char *file = strcmp(import->path, "-") == 0 ? "perf's samples" : basename(import->path);
	char *scope = import->command ? mem_printf("command %s", import->command) : mem_strdup(file);
	struct utsname own;

	if (perf_groups_build(&import->groups, facts, scope) < 0)
		import->status = error_set(import->error, E2BIG,
		                           "cannot replay %s: it has more than %d groups, or %d members in one", file,
		                           GROUPS_MAX, GROUP_MEMBERS_MAX);
	free(scope);
	import->is_foreign = facts->architecture && uname(&own) == 0 && strcmp(facts->architecture, own.machine) != 0;
	import->profile = (struct profile){ import->groups.header.layout, .by_task = true,
		                            .resolver.maps_table.is_recorded = true };
	vec_each(event, &facts->events)
		import->profile.resolver.dsos.wants_cfi |= (event->attr.sample_type & PERF_SAMPLE_STACK_USER) != 0;
	explain_limits(import);
}

static void take_record(void *context, const struct queued_record *queued)
{
	struct perf_import *import = context;

	if (!import->profile.layout)
		begin(import);
	if (import->status || !import->groups.header.layout->groups.n || quit_requested_at())
		return;
	intervals_reach(import, queued->time);
	if (queued->record->type == PERF_RECORD_SAMPLE)
		samples_take(import, queued);
	else
		records_take(import, queued);
}

static void read_records(struct perf_import *import, struct perf_file *file)
{
	struct record_order order = { take_record, import, .queue = { 0 } };
	uint64_t time;
	size_t event;

	for (const struct perf_event_header *record; !import->status && (record = perf_file_next(file));) {
		if (record->type == RECORD_FINISHED_ROUND)
			order_finish_round(&order);
		else if (records_identify(import, record, &event, &time))
			order_add(&order, record, event, time);
		else
			import->unreadable++;
	}
	order_finish(&order);
	if (!import->frame)
		return;
	import->tally.times.has_gap |= perf_file_damage(file) || import->unreadable;
	intervals_finish(import);
}

static int conclude(const struct perf_import *import, const struct perf_file *file, notices *damage)
{
	const char *name = perf_file_name(file), *harm = perf_file_damage(file);

	if (quit_requested_at())
		return error_set(import->error, EINTR, "interrupted");
	if (!import->samples && import->facts.other_content)
		return error_set(import->error, EPROTO, "%s has no samples: it holds %s", name,
		                 import->facts.other_content);
	if (!import->samples)
		return error_set(import->error, EPROTO, "%s has no samples%s%s", name, harm ? ", and " : "",
		                 harm ?: "");
	if (harm)
		notices_add(damage, NOTICE_PROBLEM, "%s %s", name, harm);
	if (import->unreadable)
		notices_add(damage, NOTICE_PROBLEM,
		            "%s is damaged: %" PRIu64 " of its records make no sense, and are left out", name,
		            import->unreadable);
	return 0;
}

int perf_data_import(const char *path, struct record_writer *writer, uint64_t interval_ns, notices *damage,
                     struct error *error)
{
	struct perf_import *import = mem_alloc(1, sizeof(*import));
	struct perf_file *file;

	import->path = path;
	import->writer = writer;
	import->error = error;
	import->wanted_ns = interval_ns;
	import->status = perf_file_open(&file, path, &import->facts, error);
	read_records(import, file);

	int status = import->status ?: conclude(import, file, damage);

	perf_file_close(file);
	profile_free(&import->profile);
	streams_free(&import->streams);
	keyed_free(&import->tasks.all);
	perf_groups_free(&import->groups);
	facts_free(&import->facts);
	notices_free(&import->standing);
	free(import->kernel_anchor);
	free(import->command);
	free(import);
	return status;
}
