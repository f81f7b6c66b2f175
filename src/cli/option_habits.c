#include "cli/option_habits.h"

#include "base/text.h"

#include <errno.h>

/* From here on, a whole number after --delay is more likely perf's milliseconds than seconds. */
#define DELAY_SUSPECT 100

struct equivalent {
	const char *flags; /* each between spaces; NULL ends a table */
	const char *advice;
};

/* Those of perf record, perf top and perf report. */
static const struct equivalent profile_flags[] = {
	{ " -g ", "use --profile --call-graph fp" },
	{ " -c --count ", "use --profile with a period= term, as in -e cycles/period=100000/" },
	{ " --stdio ", "use --profile -b" },
	{ " --input ", "use --replay FILE --profile" },
	{ 0 },
};

static const struct equivalent counting_flags[] = {
	{ " --limit ", "use --top N" },
	{ " --detailed ", "use -P cache or -P tlb" },
	{ " --table ", "use -r N with --format json, which has each run's values" },
	{ " -g --group ", "use --group-reads, or write the group as '<a,b>'" },
	{ " -i --no-inherit ", "use --view thread, where each thread has a row of its own" },
	{ " --timeout ", "use -I MS -n 1" },
	{ " --json --json-output ", "use --format json" },
	{ " -B --big-num --no-big-num ", "use --format csv or --format json for exact numbers" },
	{ " -v --verbose --debug ", "use --explain" },
	{ " -c --scale --no-scale ",
	  "values are always scaled and marked so; --format json has the raw counts beside them" },
	{ " --append --log-fd ", "use -o FILE, or redirect stdout" },
	{ " --per-die --per-cluster --per-cache ", "use --view llc or --view socket" },
	{ " --interval-clear ", "run without -b for a screen" },
	{ " --all-user --all-kernel ", "add :u or :k to the group" },
	{ " --for-each-cgroup ", "use --view cgroup" },
	{ " --cputype --hybrid-merge --no-merge ", "use --hybrid split, merge or a PMU's name" },
	{ " --metric-only --metric-no-group --metric-no-merge ",
	  "use -M alone: metrics come first, and their inputs are packed into groups" },
	{ " --bpf-counters --bpf-attr-map --bpf-prog ", "use --attribution bpf" },
	{ " --null ", "use -e duration_time" },
	{ " -S --sync --pre --post ", "run that in the shell, before or after grouptop" },
	{ " -T --transaction --smi-cost --iostat ", "name the events with -e; --list shows them" },
	{ " -q --quiet ", "use -o /dev/null" },
	{ " --percore-show-thread ", "use --view core" },
	{ " --no-csv-summary ", "use --summary or intervals, one at a time" },
	{ 0 },
};

static const char *look_up(const struct equivalent *table, const char *flag)
{
	char *spaced = mem_printf(" %s ", flag);
	const char *advice = NULL;

	for (; table->flags && !advice; table++)
		if (strstr(table->flags, spaced))
			advice = table->advice;
	free(spaced);
	return advice;
}

const char *habits_equivalent(const char *flag, bool for_profile)
{
	const char *counting = look_up(counting_flags, flag), *profile = look_up(profile_flags, flag);

	if (!counting || !profile)
		return counting ?: profile;
	return for_profile ? profile : counting;
}

static void note_repeat(struct options *options, const struct given_option *now)
{
	const char *earlier = NULL;

	vec_each(given, &options->given)
		earlier = given->row == now->row ? given->argument : earlier;
	if (earlier && strcmp(earlier, now->argument) != 0)
		notices_add(&options->remarks, NOTICE_PROBLEM,
		            "%s %.80s is ignored, since only the last one counts; %s", now->flag, earlier,
		            now->row->if_repeated);
}

void habits_check_option(struct options *options, const struct given_option *now)
{
	const char *advice = habits_equivalent(now->flag, false), *argument = now->argument;
	uint64_t number;

	if (now->row->if_repeated)
		note_repeat(options, now);
	/* Another tool's flag that happens to be the start of one of ours. perf's --group means the same. */
	if (advice && strcmp(now->row->name, "group-reads") != 0)
		notices_add(&options->remarks, NOTICE_PROBLEM, "%s is taken as short for --%s; if not meant so, %s",
		            now->flag, now->row->name, advice);
	if (now->row->letter == 'd' && now->flag[1] == '-' && text_to_u64(argument, 10, &number) &&
	    number >= DELAY_SUSPECT)
		notices_add(&options->remarks, NOTICE_PROBLEM,
		            "--delay %s is an interval of %s seconds, and is better written -d\n"
		            "  For milliseconds use -I %s. For perf stat's --delay, use -D %s.",
		            argument, argument, argument, argument);
}

int habits_check_command(const char *word, const char *flag, struct error *error)
{
	static const struct {
		const char *name, *advice;
	} subcommands[] = {
		{ "stat", "use --summary in its place" },
		{ "top", "leave it out, or use --profile to see functions" },
		{ "record", "use --record FILE, with --profile for functions" },
		{ "report", "use --replay FILE" },
		{ "list", "use --list" },
	};
	const char *advice = flag ? habits_equivalent(flag, false) : NULL;
	uint64_t number;

	for (size_t i = 0; i < ARRAY_SIZE(subcommands) && !flag; i++)
		if (strcmp(word, subcommands[i].name) == 0)
			return error_set(error, EINVAL,
			                 "there is no subcommand '%s': %s\n  To count a program of that name: "
			                 "grouptop -- %s",
			                 word, subcommands[i].advice, word);
	if (!text_to_u64(word, 10, &number))
		return 0;
	if (advice)
		return error_set(error, EINVAL, "there is no option %s N; in grouptop, %s", flag, advice);
	return error_set(error, EINVAL, "'%s' is a number, not a command: use -p PID, -d SECONDS or -n INTERVALS",
	                 word);
}
