#include "cli/option_table.h"

#include "cli/option_requirements.h"
#include "cli/option_setters.h"

#define RUNS_MOST 1000000
#define BPF_ENTRIES_MOST 4194304
#define FREQUENCY_MOST 1000000

/* Sets of modes. */
#define SCREENS (IN(SCREEN) | IN(REPLAY_SCREEN) | IN(DIFF_SCREEN))
#define LIVE (IN(SCREEN) | IN(BATCH) | IN(PROFILE))
#define COUNTING (LIVE | IN(RUNS))
#define PLANNING (COUNTING | IN(EXPLAIN))
#define BATCH_REPLAYS (IN(REPLAY_BATCH) | IN(REPLAY_PROFILE))
#define REPLAYS (IN(REPLAY_SCREEN) | BATCH_REPLAYS)
#define DIFFS (IN(DIFF_SCREEN) | IN(DIFF_BATCH))
#define INTERVALS (IN(BATCH) | IN(PROFILE) | BATCH_REPLAYS) /* those that write them */
#define WRITING (INTERVALS | IN(RUNS) | IN(DIFF_BATCH) | IN(EXPLAIN) | IN(LIST))
#define SCOPED (PLANNING | REPLAYS)
#define VIEWING (LIVE | REPLAYS | DIFFS | IN(EXPLAIN))
#define TOPDOWN (PLANNING | IN(REPLAY_SCREEN) | IN(REPLAY_BATCH))
#define SAMPLING (IN(SCREEN) | IN(PROFILE)) /* on the screen, a key opens the profile */
#define PROFILING (SAMPLING | IN(REPLAY_SCREEN) | IN(REPLAY_PROFILE))
#define COMPARING (DIFFS | IN(RUNS))

#define CHOICE(list) .completion = COMPLETE_CHOICE, .words = list
#define FIELD(path) .field = offsetof(struct options, path)
/* The setter goes by the field's type. */
// clang-format off
#define SETS(path) FIELD(path), .set = _Generic(((struct options *)0)->path, \
	bool: set_flag, const char *: set_text, uint64_t: set_number, strings: add_text)
// clang-format on

#define OF_RECORDING "A recording has its groups and their formulas already; add formulas with -M."
#define OF_RUNS "It is for repeated runs: add -r N or --compare, or leave it out to run the command once."
#define WHEN_RECORDING "It is for live counts. For a replay, it applies when recording, beside --record."
#define WHEN_SAMPLING "It needs --profile, live. For a replay, it applies when recording, beside --record."
#define OF_REPLAY "It picks a part of a recording, and needs --replay."

// clang-format off
const struct option_row option_table[] = {
	{ .heading = "What to count" },
	{ .letter = 'e', .name = "event", .argument = "LIST", .modes = PLANNING, .requires = &needs_selection,
	  SETS(settings.selection.events), .is_repeatable = true, .completion = COMPLETE_EVENT, .advice = OF_RECORDING,
	  .help = "events in perf's syntax; <a,b> or {a,b} is a group",
	  .details = "With no events and no preset: the preset overview, or software where there is no PMU. "
	             "The screen adds times and io." },
	{ .name = "group-reads", .modes = PLANNING, .requires = &needs_events, SETS(settings.selection.group_reads),
	  .help = "make each -e list one group, without braces" },
	{ .name = "filter", .argument = "EXPR", .modes = PLANNING, .set = set_filter, .is_repeatable = true,
	  .help = "count the tracepoints of the last -e only where this holds",
	  .details = "For example: 'fd == 1'." },
	{ .letter = 'P', .name = "preset", .argument = "NAME", .modes = PLANNING, .requires = &needs_selection,
	  SETS(settings.selection.presets), .is_repeatable = true, .completion = COMPLETE_PRESET, .advice = OF_RECORDING,
	  .help = "ready groups with formulas, or the path of a preset file",
	  .details = "--list preset names them." },
	{ .letter = 'M', .name = "metric", .other_name = "metrics", .argument = "NAME[=FORMULA]",
	  .modes = PLANNING | REPLAYS | DIFFS, .requires = &needs_formulas, .set = add_metric, .is_repeatable = true,
	  .completion = COMPLETE_METRIC,
	  .help = "a column worked out from members, or a known metric",
	  .details = "Metrics such as ipc or tma_dram_bound, and groups of them such as TopdownL2, can have commas "
	             "between them. --list metric names them." },
	{ .name = "td-level", .argument = "N", .modes = TOPDOWN,
	  .requires = &needs_selection, SETS(settings.selection.td_level), .most = TOPDOWN_LEVELS_MAX, .words = "1 2 3 4 5 6",
	  .help = "the top-down tree, from level 1 to N",
	  .details = "Batch text is then a tree for each row. Where the tables have no tree for the CPU, there are as "
	             "many levels as sysfs offers." },
	{ .name = "tables", .argument = "DIR", .modes = PLANNING | IN(LIST), SETS(settings.live.tables),
	  .completion = COMPLETE_FOLDER,
	  .help = "read the vendors' events and metrics from this folder",
	  .details = "It is a copy of Linux's tools/perf/pmu-events/arch, in place of the one that "
	             "grouptop-get-tables has made." },
	{ .name = "rotation", .argument = "HOW", .modes = COUNTING, .requires = &needs_counts, .set = set_choice,
	  FIELD(settings.live.rotation), CHOICE("random kernel"), .advice = WHEN_RECORDING,
	  .help = "how groups that do not fit together take turns",
	  .details = "random delays the kernel's rotation at random times, so that periodic work cannot fall into "
	             "step; kernel leaves it alone." },

	{ .heading = "Scope",
	  .details = "With none of these, all that you may see is counted; with a command, that command and its "
	             "descendants. With a scope, a command only sets the duration." },
	{ .letter = 'p', .name = "pid", .argument = "LIST", .modes = SCOPED, .set = add_processes,
	  .is_repeatable = true, .completion = COMPLETE_PROCESS,
	  .help = "these processes, by id or by name, and the children they start" },
	{ .letter = 't', .name = "tid", .argument = "LIST", .modes = SCOPED, .set = add_threads, .is_repeatable = true,
	  .help = "these threads" },
	{ .letter = 'u', .name = "user", .argument = "USER", .modes = SCOPED, SETS(settings.replay.user_name),
	  .completion = COMPLETE_USER, .if_repeated = "run grouptop once for each user, or use -a",
	  .help = "this user's processes" },
	{ .letter = 'G', .name = "cgroup", .argument = "PATH", .modes = SCOPED, .set = set_cgroup,
	  .completion = COMPLETE_CGROUP,
	  .help = "this cgroup and all below it",
	  .details = "The path is relative to the cgroup mount." },
	{ .letter = 'C', .name = "cpu", .argument = "LIST", .modes = SCOPED, .set = set_cpus,
	  .help = "these CPUs, as in 0-3,8" },
	{ .letter = 'a', .name = "all", .other_name = "all-cpus", .modes = SCOPED, SETS(settings.scope.all),
	  .help = "the whole machine" },
	{ .name = "attribution", .argument = "HOW", .modes = PLANNING, .set = set_choice,
	  FIELD(settings.live.attribution), CHOICE("auto thread bpf"), .advice = WHEN_RECORDING,
	  .help = "how counts are put on tasks",
	  .details = "thread opens a group for each thread. bpf loads a program that also sees the shortest tasks, "
	             "and auto takes that where it is allowed." },
	{ .name = "max-overhead", .argument = "PCT", .modes = COUNTING, .requires = &needs_bpf, .set = set_max_overhead,
	  .advice = WHEN_RECORDING,
	  .help = "the most of any CPU that following tasks may take; 0: no bound",
	  .details = "Past it, the tasks that switch most are sampled, and their counts are estimates. It is 2 on the "
	             "screen, and 0 otherwise. It is for the BPF source, which still times every switch." },
	{ .name = "bpf-entries", .argument = "N", .modes = PLANNING, .requires = &needs_bpf,
	  SETS(settings.live.bpf_entries), .most = BPF_ENTRIES_MOST, .advice = WHEN_RECORDING,
	  .help = "the size of the BPF source's tables" },
	{ .name = "core-type", .argument = "PMU", .modes = COUNTING, .requires = &needs_command,
	  SETS(settings.live.core_type), .completion = COMPLETE_CORE_TYPE,
	  .advice = "It holds a command on a core type. To show just one, use --hybrid PMU.",
	  .help = "hold the command on the CPUs of this core type" },
	{ .letter = 'D', .name = "initial-delay", .argument = "MS", .modes = COUNTING & ~IN(PROFILE),
	  .requires = &needs_no_profile, .set = set_initial_delay,
	  .advice = "It is for live counts, and not for a replay or a profile.",
	  .help = "count from then on; with -1, once it is enabled" },
	{ .name = "control", .argument = "fifo:CTL[,ACK]", .modes = COUNTING & ~IN(PROFILE), .requires = &needs_no_profile,
	  SETS(settings.live.control), .advice = "It is for live counts, and not for a replay or a profile.",
	  .help = "take enable, disable, stop and ping from there, as perf does",
	  .details = "fd: in place of fifo: takes descriptors." },

	{ .heading = "Display" },
	{ .name = "view", .argument = "ROWS", .modes = VIEWING, .requires = &needs_counts, .set = set_view,
	  CHOICE("process thread cpu cgroup core llc node socket"),
	  .help = "what the rows are",
	  .details = "The default is process; thread with -p or -t; cpu with -C." },
	{ .name = "hybrid", .argument = "HOW", .modes = LIVE | REPLAYS, .requires = &needs_table, SETS(settings.hybrid),
	  .completion = COMPLETE_CORE_TYPE, .words = "split merge",
	  .help = "core types side by side, added up, or one alone",
	  .details = "HOW is split, merge, or the name of a core PMU." },
	{ .letter = 'd', .name = "delay", .argument = "SECONDS", .modes = LIVE | REPLAYS, .set = set_seconds,
	  .help = "the interval: 1 second unless given, and at least 10 ms" },
	{ .letter = 'I', .name = "interval-print", .argument = "MS", .modes = LIVE | REPLAYS, .set = set_milliseconds,
	  .help = "the interval in milliseconds" },
	{ .letter = 'n', .name = "iterations", .other_name = "interval-count", .argument = "N",
	  .modes = LIVE | BATCH_REPLAYS, SETS(settings.iterations), .most = UINT32_MAX,
	  .advice = "It is for a run of intervals, live or replayed in batch mode. Repeated runs show whole runs.",
	  .help = "stop after N intervals" },
	{ .name = "keymap", .argument = "NAME|FILE", .modes = SCREENS, SETS(settings.keymap),
	  .completion = COMPLETE_FILE, .words = "default vi emacs htop",
	  .help = "the keys: default, vi, emacs, htop, or a file",
	  .details = "See grouptop(5)." },

	{ .heading = "Batch output",
	  .details = "Each of these but --fold and --command-lines turns the screen off, and so does a standard "
	             "output that is no terminal." },
	{ .letter = 'b', .name = "batch", .modes = WRITING, .asks = ASKS_BATCH,
	  .help = "no screen",
	  .details = "The run ends when the command or all -p targets have exited. Notices go to standard error, and "
	             "so does a command's output unless -o is given." },
	{ .name = "format", .argument = "FORMAT", .modes = WRITING, .asks = ASKS_BATCH, .set = set_format,
	  .completion = COMPLETE_FORMAT,
	  .help = "how the output is written",
	  .details = "text is a table, or with more than 24 events a line for each that is not 0. json is one object "
	             "a line, one line an interval. markdown is for comparisons, and folded and pprof are the stacks of a "
	             "profile. html is one file for the whole run, with charts and any flame graph." },
	{ .letter = 'o', .name = "output", .argument = "FILE", .modes = WRITING, .asks = ASKS_BATCH, SETS(output.path),
	  .completion = COMPLETE_FILE, .if_repeated = "for two copies, write to - and use tee",
	  .help = "write there, and leave standard output to the command",
	  .details = "A file is replaced only once there is something to put in it. With prometheus, it is replaced "
	             "atomically after each interval; a stream gets one exposition, when the run ends." },
	{ .name = "summary", .modes = WRITING & ~IN(LIST), .asks = ASKS_BATCH, SETS(output.summary),
	  .help = "one record for the whole run" },
	{ .name = "sort", .argument = "COLUMN", .modes = INTERVALS | IN(DIFF_BATCH) | IN(RUNS) | IN(EXPLAIN),
	  .requires = &needs_ranking,
	  .asks = ASKS_BATCH, SETS(output.sort), .words = "cpu name id",
	  .help = "order the rows by a member, a metric, cpu, name or id",
	  .details = "A diff is ordered by the change in one of its columns." },
	{ .name = "top", .argument = "N", .modes = INTERVALS | IN(DIFF_BATCH) | IN(RUNS) | IN(EXPLAIN),
	  .requires = &needs_ranking,
	  .asks = ASKS_BATCH, .set = set_top,
	  .help = "only the first N rows" },
	{ .name = "fold", .modes = LIVE | REPLAYS | IN(EXPLAIN), .requires = &needs_ranking, SETS(output.fold),
	  .help = "one row for tasks of one name, digits aside" },
	{ .name = "details", .modes = IN(BATCH) | IN(REPLAY_BATCH) | IN(EXPLAIN), .requires = &needs_details,
	  .asks = ASKS_BATCH, SETS(output.details), .advice = "On the screen, d shows them.",
	  .help = "add whom each row waits for, on what, and who took its CPU",
	  .details = "The preset waits is added where no member is a wait." },
	{ .name = "why", .modes = IN(BATCH) | IN(REPLAY_BATCH), .requires = &needs_details, .asks = ASKS_BATCH,
	  SETS(output.why), .advice = "It is for one run, live or replayed.",
	  .help = "say in sentences what holds the scope up, and because of whom",
	  .details = "It counts what its rules need, for 5 seconds unless -n, a command or a replay says otherwise. "
	             "With a profile, the findings name functions." },
	{ .name = "strict", .modes = INTERVALS | IN(RUNS) | IN(DIFF_BATCH), .asks = ASKS_BATCH, SETS(strict),
	  .help = "exit with status 3 unless every total is counted" },
	{ .name = "command-lines", .modes = INTERVALS | IN(RUNS), .requires = &needs_document, SETS(output.command_lines),
	  .help = "put whole command lines in HTML and Markdown",
	  .details = "They otherwise have each program's name and input file." },

	{ .heading = "Repeated runs",
	  .details = "A command is repeated with -r, --warmup, --compare, --baseline or --fail-if. The other options "
	             "here need one of those." },
	{ .letter = 'r', .name = "repeat", .argument = "N", .modes = IN(RUNS) | IN(EXPLAIN), .asks = ASKS_RUNS,
	  SETS(repetition.runs), .most = RUNS_MOST,
	  .help = "run the command N times, and show means and spreads" },
	{ .name = "warmup", .argument = "N", .modes = IN(RUNS), .asks = ASKS_RUNS, .set = set_warmup, .most = RUNS_MOST,
	  .help = "and N times before that, which are left out" },
	{ .name = "compare", .modes = IN(RUNS), .asks = ASKS_RUNS, SETS(repetition.compares),
	  .help = "compare the quoted commands that follow",
	  .details = "The first is the reference. They run in rounds, each in a new order." },
	{ .name = "max-time", .argument = "SECONDS", .modes = IN(RUNS), .requires = &needs_open_runs, .set = set_max_time,
	  .advice = OF_RUNS,
	  .help = "add no more runs after so long: 10 unless given",
	  .details = "Without -r, the runs end before that if the means are known to 1%." },
	{ .name = "baseline", .argument = "FILE", .modes = IN(RUNS), .requires = &needs_no_profile,
	  .asks = ASKS_RUNS, SETS(repetition.baseline),
	  .completion = COMPLETE_FILE,
	  .help = "the reference is the JSON of earlier runs" },
	{ .name = "fail-if", .argument = "BUDGET", .modes = IN(RUNS), .asks = ASKS_RUNS, .set = add_budget,
	  .is_repeatable = true,
	  .help = "exit with status 4 if this holds",
	  .details = "For example: 'instructions>+2%' or 'ipc<1'. A change must be significant too. While it is past "
	             "the budget and is not, there are more runs, and after --max-time the status is 1." },
	{ .name = "no-multiplex", .modes = IN(RUNS), .requires = &needs_no_profile,
	  SETS(repetition.avoids_multiplexing), .advice = OF_RUNS,
	  .help = "give groups that do not fit together runs of their own" },
	{ .name = "ignore-failure", .modes = IN(RUNS), SETS(repetition.ignores_failure), .advice = OF_RUNS,
	  .help = "go on after a run that fails" },
	{ .name = "show-output", .modes = IN(RUNS), SETS(repetition.shows_output), .advice = OF_RUNS,
	  .help = "let the runs print, and read a terminal or a pipe" },

	{ .heading = "Recordings", .details = "- is standard input or standard output." },
	{ .name = "record", .argument = "FILE", .modes = LIVE | BATCH_REPLAYS, SETS(settings.record.path),
	  .completion = COMPLETE_FILE, .if_repeated = "for two copies, write to - and use tee",
	  .help = "keep every interval, with or without the screen; FOLDER/ to leave it on",
	  .details = "A folder, or a path that ends in /, gets dated files that replay as one. The interval is 5 "
	             "seconds there, and a profile takes 19 samples a second." },
	{ .name = "overwrite", .modes = LIVE | BATCH_REPLAYS, .requires = &needs_recorded_file,
	  SETS(settings.record.overwrite),
	  .help = "let --record replace a file" },
	{ .name = "keep", .argument = "TIME", .modes = LIVE, .requires = &needs_folder, .set = set_keep,
	  .help = "delete a folder's recordings once they are so old; 7d by default",
	  .details = "TIME is a number with s, m, h, d or w." },
	{ .name = "keep-size", .argument = "SIZE", .modes = LIVE, .requires = &needs_folder, .set = set_keep_size,
	  .help = "and the oldest, once they take up more than this; 1G by default",
	  .details = "SIZE is a number with K, M, G or T, in powers of 1,024." },
	{ .name = "replay", .argument = "FILE", .modes = REPLAYS, .set = set_replay, .completion = COMPLETE_FILE,
	  .help = "show a recording or a folder, in any view and format; or a perf.data",
	  .details = "It needs no privilege and no PMU. The options of scope narrow it, -d adds intervals up, and "
	             "--record saves the result." },
	{ .name = "from", .argument = "TIME", .modes = REPLAYS | DIFFS, .set = set_from, .advice = OF_REPLAY,
	  .help = "replay from then",
	  .details = "TIME is seconds from the start, m:ss, a time of day such as 14:05:30, or a date. In a folder, "
	             "03:10 is the last time that it was so late." },
	{ .name = "to", .argument = "TIME", .modes = REPLAYS | DIFFS, .set = set_to, .advice = OF_REPLAY,
	  .help = "replay up to then" },
	{ .name = "diff", .modes = DIFFS, .asks = ASKS_DIFF, .completion = COMPLETE_FILE,
	  .help = "compare the two recordings that follow, row by row",
	  .details = "With --from and --to given twice, each side has its own range, and one recording will do." },

	{ .heading = "Profile" },
	{ .name = "profile", .samples = true, .modes = PROFILING | COMPARING | IN(EXPLAIN), .requires = &needs_two_commands, .asks = ASKS_PROFILE,
	  .help = "show the functions that the events happen in",
	  .details = "--record keeps them, beside the counts. With --diff or --compare, the rows are functions." },
	{ .name = "lines", .modes = IN(PROFILE) | IN(REPLAY_PROFILE), .requires = &needs_source_lines, .asks = ASKS_PROFILE,
	  SETS(output.lines), .advice = "It is for a profile in batch mode. On the screen, Enter shows a function's source.",
	  .help = "add source lines and inlined functions to text and JSON" },
	{ .name = "off-cpu", .samples = true, .modes = PROFILING | COMPARING, .requires = &needs_two_commands,
	  .asks = ASKS_PROFILE, .set = set_off_cpu,
	  .help = "show blocked time, by the stack that waits" },
	{ .name = "wakers", .modes = PROFILING | COMPARING, .requires = &needs_two_commands,
	  .asks = ASKS_PROFILE, .set = set_wakers,
	  .help = "the same, with the stack that ends each wait on top" },
	{ .letter = 'F', .name = "freq", .samples = true, .argument = "HZ", .modes = SAMPLING | IN(RUNS), .requires = &needs_sampling,
	  SETS(settings.profile.frequency), .most = FREQUENCY_MOST, .advice = WHEN_SAMPLING,
	  .help = "samples a second: 997 unless given" },
	{ .name = "call-graph", .samples = true, .argument = "HOW", .modes = SAMPLING | IN(RUNS), .requires = &needs_profile_of_runs,
	  SETS(settings.profile.call_graph),
	  .words = "auto fp dwarf none", .advice = WHEN_SAMPLING,
	  .help = "where stacks come from: auto, fp, dwarf or none",
	  .details = "auto, the default, unwinds a copy of the stack, and follows frame pointers where they are sound. "
	             "dwarf,SIZE does the same with a copy of so many bytes, or 8192." },
	{ .letter = 'j', .name = "branch-filter", .argument = "LIST", .modes = SAMPLING, .requires = &needs_sampling,
	  .set = set_branch_filter, .if_repeated = "give one list, with commas",
	  .advice = "It records branches, and needs --profile. For perf stat's -j, use --format json.",
	  .help = "record branches, as in any,counter" },
	{ .name = "member", .argument = "NAME", .modes = IN(PROFILE) | BATCH_REPLAYS, .requires = &needs_stacks,
	  SETS(output.member), .completion = COMPLETE_EVENT, .if_repeated = "--format json has every member",
	  .help = "the member that folded stacks and flame graphs carry" },
	{ .name = "comm", .modes = PROFILING | IN(REPLAY_BATCH), .requires = &needs_profile, SETS(settings.profile.comm),
	  .help = "make the process's name the outermost frame of each stack" },
	{ .name = "debuginfod", .samples = true, .modes = SAMPLING | IN(RUNS), .requires = &needs_profile_of_runs,
	  SETS(settings.profile.debuginfod), .advice = WHEN_SAMPLING,
	  .help = "fetch missing symbols from the servers in DEBUGINFOD_URLS",
	  .details = "Without it nothing goes to the network." },

	{ .heading = "Information" },
	{ .name = "explain", .modes = IN(EXPLAIN), .asks = ASKS_EXPLAIN,
	  .help = "say what each group comes to, and whether it really runs",
	  .details = "If not, it says why and what to do. It takes the options that choose the groups and the source." },
	{ .name = "list", .argument = "[PATTERN]", .modes = IN(LIST), .asks = ASKS_LIST, .set = add_operand,
	  .completion = COMPLETE_EVENT,
	  .help = "list the events of this machine, or search them and its metrics" },
	{ .name = "sysroot", .argument = "DIR", .modes = PLANNING | IN(LIST), SETS(settings.live.root),
	  .completion = COMPLETE_FOLDER,
	  .help = "read CPUs and PMUs from DIR/sys" },
	{ .letter = 'h', .asks = ASKS_HELP, .set = set_help_form,
	  .help = "show the common jobs, on one screen" },
	{ .name = "help", .argument = "[FORM]", .asks = ASKS_HELP, .set = set_help_form, .words = "man completion",
	  .help = "describe every option",
	  .details = "--help=man writes them for the man page, and --help=completion for the shells' completions." },
	{ .letter = 'V', .name = "version", .asks = ASKS_VERSION,
	  .help = "print the version, and which optional libraries are built in" },

	{ .heading = "As in perf stat" },
	{ .letter = 'x', .name = "field-separator", .argument = "SEP", .modes = WRITING, .requires = &needs_csv,
	  .asks = ASKS_BATCH, .set = set_separator,
	  .help = "CSV with this separator" },
	{ .letter = 'A', .name = "no-aggr", .modes = VIEWING, .requires = &needs_counts, .set = set_view, .means = "cpu",
	  .help = "the same as --view cpu" },
	{ .name = "per-thread", .modes = VIEWING, .requires = &needs_counts, .set = set_view, .means = "thread",
	  .help = "the same as --view thread" },
	{ .name = "per-core", .modes = VIEWING, .requires = &needs_counts, .set = set_view, .means = "core",
	  .help = "the same as --view core" },
	{ .name = "per-node", .modes = VIEWING, .requires = &needs_counts, .set = set_view, .means = "node",
	  .help = "the same as --view node" },
	{ .name = "per-socket", .modes = VIEWING, .requires = &needs_counts, .set = set_view, .means = "socket",
	  .help = "the same as --view socket" },
	{ .name = "topdown", .modes = TOPDOWN, .requires = &needs_selection, SETS(settings.selection.presets),
	  .means = TOPDOWN_PRESET, .advice = OF_RECORDING,
	  .help = "the same as -P topdown" },
};
// clang-format on

const size_t option_count = ARRAY_SIZE(option_table);

char *option_flag(const struct option_row *row)
{
	return row->letter ? mem_printf("-%c", row->letter) : mem_printf("--%s", row->name);
}
