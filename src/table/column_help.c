#include "table/column_help.h"

#include "event/generic.h"
#include "table/table.h"

/* By table_column_name: grouptop's own columns, and the metrics of its presets. */
static const struct {
	const char *name, *words;
} meanings[] = {
	{ "cpu", "Time on a CPU. 100 is one CPU, all the time." },
	{ "state", "R runs, S sleeps, D waits and cannot be woken (mostly for a disk), T is stopped, Z has exited." },
	{ "rss", "The process's memory that is in RAM." },
	{ "threads", "The process's threads." },
	{ "throttled", "Time for which a CPU limit held the cgroup back. Any at all costs latency." },
	{ "life", "When in the run the process lived." },
	{ "bar", "The four top-down shares, side by side." },
	{ "residency", "The share of the row's CPU time that was on this core type." },
	{ "mux", "The share of its time that the group held counters. Below 100% its counts are estimates." },
	{ "ipc", "Instructions for each cycle. From 2 up the core is well fed, and below 1 it mostly waits." },
	{ "cache_mpki", "Cache misses for 1,000 instructions." },
	{ "branch_mpki", "Mispredicted branches for 1,000 instructions." },
	{ "l1d_mpki", "Misses of the first data cache for 1,000 instructions." },
	{ "llc_mpki", "Misses of the last cache for 1,000 instructions. Each goes to memory." },
	{ "dtlb_mpki", "Misses of the data TLB for 1,000 instructions. Huge pages make them fewer." },
	{ "itlb_mpki", "Misses of the instruction TLB for 1,000 instructions." },
	{ "ghz", "The clock rate while it ran." },
	{ "gips", "Billions of instructions for each second on a CPU." },
	{ "retiring", "The share of the pipeline's slots that did useful work. More is better." },
	{ "bad_spec", "The share of slots whose work was thrown away, mostly after a mispredicted branch." },
	{ "fe_bound", "The share of slots for which no instruction was ready: large or cold code." },
	{ "be_bound", "The share of slots that waited for data, or for one of the core's units." },
	{ "usr_pct", "Time running the program's own code, summed over the row's threads." },
	{ "sys_pct", "Time running in the kernel. Much of it means many system calls or page faults." },
	{ "runq_pct", "Time ready to run but without a CPU: too few of them, or a cgroup's limit." },
	{ "blocked_pct", "Time not ready to run, for any reason. That is no harm in a thread that waits for work." },
	{ "disk_pct", "Time blocked for a disk. All of it holds the thread up." },
	{ "futex_pct", "Time blocked on a lock, which is bad, or on a condition variable, as an idle pool is." },
	{ "input_pct", "Time blocked in poll, or on a socket, a pipe or a terminal." },
	{ "sleep_pct", "Time blocked on a timer, a signal or a child." },
	{ "memory_pct", "Time blocked for memory: reclaim, swap or a cgroup's limit. Any at all is bad." },
	{ "other_pct", "Time blocked for any other reason, or an unknown one." },
};

static const char *own_words(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (strcmp(meanings[i].name, name) == 0)
			return meanings[i].words;
	return NULL;
}

static char *help_of_member(const struct member *member)
{
	const struct generic *generic = generic_find(member->canonical);
	const char *words = member->meaning ?: member_kinds[member->kind].description;

	words = words ?: generic ? generic->description : NULL;
	return words ? mem_printf("%s.", words) : mem_printf("The event %s.", member->canonical);
}

static char *help_of_metric(const struct metric *metric)
{
	const struct metric_def *def = &metric->exprs.at->def;
	const struct known_metric *known = known_metric_find(metric->name);
	const char *words = def->description ?: metric->is_optional || !def->formula ? own_words(metric->name) : NULL;
	bool lows_are_bad = metric->bad < metric->warn;
	char *help = mem_strdup(words);

	if (!help && known && !def->formula)
		help = mem_printf("%s, in percent of %s.", known->dividend, known->divisor);
	help = help ?: mem_printf("The formula %s.", def->formula ?: metric->name);
	if (metric->has_thresholds)
		mem_append(&help, " Good %s %g, bad %s %g.", lows_are_bad ? "above" : "below", metric->warn,
		           lows_are_bad ? "below" : "above", metric->bad);
	else if (def->threshold)
		mem_append(&help, " It is worth a look where %s.", def->threshold);
	return help;
}

static const char *help_of_cgroup_field(enum cgroup_field field)
{
	static const char *const words[CGROUP_FIELDS] = {
		[CGROUP_MEMORY] = "The cgroup's memory in use, page cache included.",
		[CGROUP_MEMORY_LIMIT] = "Its own limit on that. Near it, its tasks wait for memory.",
		[CGROUP_MEMORY_HIGH] = "The use of memory above which its tasks are slowed down.",
		[CGROUP_CPU_LIMIT] = "Its own limit, in CPUs.",
		[CGROUP_CPU_PRESSURE] =
			"The share of the time in which some task of it stalled for a CPU. Less is better.",
		[CGROUP_IO_PRESSURE] =
			"The share of the time in which some task of it stalled for I/O. Less is better.",
		[CGROUP_MEMORY_PRESSURE] =
			"The share of the time in which some task of it stalled for memory. Any is bad.",
	};

	return words[field];
}

char *column_help(const struct report *report, struct column_id column)
{
	if (column.kind == COLUMN_MEMBER)
		return help_of_member(&report->layout->members.at[column.index]);
	if (column.kind == COLUMN_METRIC)
		return help_of_metric(&report->metrics->at[column.index]);
	if (column.kind == COLUMN_CGROUP_FIELD)
		return mem_strdup(help_of_cgroup_field((enum cgroup_field)column.index));
	return mem_strdup(own_words(table_column_name(report, column)));
}
