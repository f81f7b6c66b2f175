/* Cuts perf's records into intervals, and writes each as a frame with its profile. */
#include "base/clock.h"
#include "perfdata/state.h"

#define SHORT_INTERVAL_NS (100 * NS_PER_MS)
#define SHORT_INTERVALS_UNTIL_NS (10 * NS_PER_SECOND)

/* How long a file lasts is seldom known before its end, and most are short. */
static void choose_interval(struct perf_import *import)
{
	uint64_t usual_ns = import->written_ns < SHORT_INTERVALS_UNTIL_NS ? SHORT_INTERVAL_NS : NS_PER_SECOND;
	struct record_setup setup = { VIEW_PROCESS, import->wanted_ns ?: usual_ns,
		                      .command_line = import->facts.command_line };

	if (setup.interval_ns != import->interval_ns)
		record_set_setup(import->writer, &setup);
	import->interval_ns = setup.interval_ns;
}

static void open_frame(struct perf_import *import)
{
	const struct perf_facts *facts = &import->facts;
	bool has_cpus = true;

	choose_interval(import);
	import->frame = frame_new(import->groups.header.layout, SOURCE_PERF);
	vec_each(event, &facts->events)
		has_cpus &= (event->attr.sample_type & PERF_SAMPLE_CPU) != 0;
	for (int cpu = 0; has_cpus && cpu < (int)MIN(facts->n_cpus, CPUS_MAX); cpu++) {
		int type = perf_groups_type(&import->groups, facts, cpu);

		if (type != TYPE_ALL)
			*vec_push(&import->frame->cpus) =
				(struct frame_cpu){ { .cpu = cpu, .type = type }, COUNT_UNKNOWN };
	}
}

/* perf has them from the rings as they happen, and from the events at the end. */
static void count_losses(struct perf_import *import)
{
	struct profile_tally *tally = &import->tally;
	uint64_t lost = MAX(import->lost_by_rings, import->lost_by_events);

	tally->stats.lost = MIN(lost - import->lost_told, UINT32_MAX);
	import->lost_told = lost;
	if (tally->stats.lost)
		notices_add(&tally->notices, NOTICE_INFO, "perf lost samples; %s",
		            import->groups.reads_groups ? "their costs stand under [lost]"
		                                        : "their costs are not known");
	if (tally->stats.throttled)
		notices_add(&tally->notices, NOTICE_INFO,
		            "the kernel throttled perf's sampling; the costs meanwhile are not known");
	tally->times.has_gap |= import->was_overwritten || tally->stats.throttled ||
	                        (tally->stats.lost && !import->groups.reads_groups);
}

static void close_frame(struct perf_import *import, uint64_t end_ns)
{
	const struct perf_facts *facts = &import->facts;
	struct profile_tally *tally = &import->tally;
	struct frame *frame = import->frame;

	frame->time_ns = end_ns;
	frame->interval_ns = end_ns - import->written_ns;
	frame->wall_ns = facts->wall_ns ? (facts->wall_ns + (import->start + end_ns - facts->clock_ns)) & INT64_MAX : 0;
	notices_extend(&tally->notices, &import->standing);
	count_losses(import);
	frame->gaps = tally->times.has_gap ? GAP_ALL : 0;
	notices_extend(&frame->notices, &tally->notices);
	profile_settle(&import->profile, 0, frame->interval_ns, &tally->times);
	profile_store_in_frame(frame, &import->groups.header, &import->profile, tally);
	import->status = import->status ?: record_write(import->writer, frame, import->error);
	import->written_ns = end_ns;
	vec_each(task, &frame->tasks)
		if (task->exited && recorded_tasks_has_ended(&import->tasks, task->id.pid))
			maps_table_exec(&import->profile.resolver.maps_table, task->id.pid);
	notices_free(&tally->notices);
	memset(tally, 0, sizeof(*tally));
	frame_unref(frame);
	import->frame = NULL;
}

void intervals_reach(struct perf_import *import, uint64_t time)
{
	import->start = import->start ?: time;
	import->latest = MAX(import->latest, time);
	if (!import->frame)
		open_frame(import);

	uint64_t elapsed_ns = import->latest - import->start;

	/* An interval has its end, and not its start. However long the silence, it is one interval. */
	while (elapsed_ns > import->written_ns + import->interval_ns) {
		bool is_silent = !import->frame->tasks.n && !import->frame->slices.n && import->written_ns;

		close_frame(import, is_silent ? (elapsed_ns - 1) / import->interval_ns * import->interval_ns
		                              : import->written_ns + import->interval_ns);
		open_frame(import);
	}
}

void intervals_finish(struct perf_import *import)
{
	close_frame(import, import->latest - import->start);
}
