/* Repeated runs of one command or several, in rounds that each have them all in a new order. */
#include "base/clock.h"
#include "base/quit.h"
#include "base/text.h"
#include "cli/diff_output.h"
#include "cli/progress.h"
#include "cli/run.h"
#include "cli/run_profiles.h"
#include "cli/shell_words.h"
#include "compare/baseline.h"
#include "machine/privilege.h"
#include "monitor/monitor.h"
#include "scope/child.h"
#include "scope/forker.h"
#include "table/sheet.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEFAULT_MAX_NS (10 * NS_PER_SECOND)
/* Without -r: so many whatever they take, and so many before the intervals are believed. */
#define ROUNDS_LEAST 3
#define ROUNDS_TRUSTED 10
#define NOTICES_KEPT 32 /* those that carry a figure differ from run to run */

struct runner {
	struct options *options;
	const struct repetition *repetition;
	struct monitor *monitor;
	struct comparison comparison;
	struct run_profiles profiles;
	VEC(strings) argvs; /* by command; each ends with NULL */
	const metrics *metrics;
	int passes;
	uint64_t runs;
	struct progress progress;
	notices said;
	struct output output;
};

/* A shell would be counted too, so there is none unless a command needs it. Then all get one, to be fair. */
static void take_commands(struct runner *runner, const struct options *options)
{
	bool needs_shell = false;

	for (size_t i = 0; i < options->operands.n; i++) {
		vec_push(&runner->comparison.commands)->text = mem_strdup(options->operands.at[i]);
		needs_shell |= !shell_words_split(options->operands.at[i], vec_push(&runner->argvs));
	}
	for (size_t i = 0; needs_shell && i < options->operands.n; i++) {
		strings_free(&runner->argvs.at[i]);
		strings_add(&runner->argvs.at[i], "/bin/sh");
		strings_add(&runner->argvs.at[i], "-c");
		strings_add(&runner->argvs.at[i], options->operands.at[i]);
	}
	if (needs_shell)
		notices_add(&runner->comparison.notices, NOTICE_INFO,
		            "a command needs a shell, so all run in one, and that is counted too");
	if (!options->operands.n) {
		struct command_runs *command = vec_push(&runner->comparison.commands);
		strings *argv = vec_push(&runner->argvs);

		for (char *const *word = options->settings.command; *word; word++) {
			text_append_shell(&command->text, *word);
			strings_add(argv, *word);
		}
	}
	for (size_t i = 0; i < runner->argvs.n; i++)
		(void)vec_push(&runner->argvs.at[i]);
	runner->options->settings.command = runner->argvs.at->at;
}

static int report_failure(struct runner *runner, size_t command, int status)
{
	char *output = monitor_last_output(runner->monitor);
	const char *text = runner->comparison.commands.at[command].text;
	char *shown = text_printable(text, strlen(text));
	char *message = mem_printf("%s failed with status %d%s\n  --ignore-failure counts such runs too.", shown,
	                           status, *output ? ", after writing the above" : "");
	size_t length = strlen(output);

	free(shown);
	if (length && output[length - 1] == '\n')
		output[length - 1] = '\0';
	if (length)
		text_put_lines(stderr, output);
	run_tell(message);
	free(message);
	free(output);
	return status;
}

static void note_piped_input(struct runner *runner)
{
	int waiting = 0;

	if (!child_input_is_file() && !isatty(STDIN_FILENO) && ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting)
		notices_add(&runner->comparison.notices, NOTICE_PROBLEM,
		            "standard input is a pipe, which cannot be read twice, so %s. Redirect a file instead.",
		            runner->repetition->shows_output ? "each run gets what the one before has left"
		                                             : "the runs get no input");
}

/* Each run reads a file on stdin from the same place. */
static int run_once(struct runner *runner, size_t command, int pass, struct run *run, struct error *error)
{
	off_t input_at = child_input_is_file() ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;

	note_piped_input(runner);

	int status = monitor_run(runner->monitor, runner->argvs.at[command].at, pass, run, error);

	if (input_at >= 0)
		lseek(STDIN_FILENO, input_at, SEEK_SET);
	if (run->left_processes)
		notices_add(
			&runner->comparison.notices, NOTICE_PROBLEM,
			"%.200s ends with processes still running: what they do after that is not in its figures, and "
			"may slow other runs",
			runner->comparison.commands.at[command].name);
	return status;
}

/* Gives the exit status, if the comparison cannot go on. */
static int run_pass(struct runner *runner, size_t command, int pass, struct run *run)
{
	struct error error;
	int status = run_once(runner, command, pass, run, &error);
	bool fails = run->status && !runner->repetition->ignores_failure;

	if (quit_requested_at())
		return 128 + quit_signal();
	if (!status && !fails && run->sum)
		return 0;
	progress_clear(&runner->progress);
	if (status) {
		status = run_fail(status, &error);
		return run->status ?: status;
	}
	if (fails)
		return report_failure(runner, command, run->status);
	run_say(monitor_command_notices(runner->monitor), &runner->said);
	return EXIT_FAILED;
}

/* Takes the groups of a later pass into the report of the first. */
static void take_pass(const struct runner *runner, struct report *into, const struct report *from, int pass)
{
	const struct layout *layout = into->layout;

	for (int g = 0; g < (int)layout->groups.n; g++) {
		for (int type = TYPE_ALL;
		     monitor_setup(runner->monitor)->plan.groups.at[g].pass == pass && type < layout->n_types; type++) {
			*report_coverage(into, &into->total, g, type) = *report_coverage(from, &from->total, g, type);
			for (int m = layout->groups.at[g].first;
			     m < layout->groups.at[g].first + layout->groups.at[g].n_members; m++)
				*report_count(into, &into->total, m, type) = *report_count(from, &from->total, m, type);
		}
	}
}

static int run_command(struct runner *runner, size_t command, bool is_warmup)
{
	struct report *whole = NULL;
	bool failed = false;
	int status = 0;

	for (int pass = 1; !status && pass <= (is_warmup ? 1 : runner->passes); pass++) {
		struct run run;

		status = run_pass(runner, command, pass, &run);
		failed |= run.status;
		if (!status && !is_warmup) {
			struct report *report = report_build(run.sum, runner->metrics,
			                                     &(struct query){ .view = runner->options->settings.view });

			if (runner->comparison.notices.n < NOTICES_KEPT)
				notices_extend(&runner->comparison.notices, &run.sum->notices);
			comparison_note_core_types(&runner->comparison, report);
			if (runner->options->settings.profile.kind)
				run_profiles_add(&runner->profiles, command, run.sum);
			if (whole)
				take_pass(runner, whole, report, pass);
			report_free(whole ? report : NULL);
			whole = whole ?: report;
		}
		frame_unref(run.sum);
	}
	if (!status && whole) {
		command_add_run(&runner->comparison.commands.at[command], whole);
		runner->comparison.commands.at[command].failed += failed;
	}
	report_free(whole);
	return status;
}

static uint64_t time_allowed(const struct runner *runner)
{
	return runner->repetition->max_ns ?: DEFAULT_MAX_NS;
}

static void show_progress(struct runner *runner)
{
	const struct repetition *repetition = runner->repetition;
	double rounds = (double)runner->runs / (double)runner->argvs.n;
	double share = rounds / (double)(repetition->warmup + (repetition->runs ?: ROUNDS_LEAST));

	if (!repetition->runs)
		share = fmin(share, (double)(clock_now() - runner->progress.began) / (double)time_allowed(runner));
	progress_show(&runner->progress, share, runner->runs, !repetition->runs);
}

static int run_round(struct runner *runner, bool is_warmup)
{
	size_t *order = mem_alloc(runner->argvs.n, sizeof(*order));
	int status = 0;

	for (size_t i = 1; i < runner->argvs.n; i++) {
		size_t other = (size_t)lrand48() % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < runner->argvs.n && !status; i++, runner->runs++) {
		show_progress(runner);
		status = run_command(runner, order[i], is_warmup);
	}
	free(order);
	return status;
}

/* Looking less and less often keeps it cheap, and keeps chance from ending it early. */
static bool is_enough(const struct runner *runner, uint64_t rounds, uint64_t began, uint64_t *next_look)
{
	if (runner->repetition->runs)
		return rounds == runner->repetition->runs;
	if (rounds >= ROUNDS_LEAST && clock_now() - began >= time_allowed(runner))
		return true;
	if (rounds < *next_look)
		return false;
	*next_look += *next_look / 2;
	return comparison_is_tight(&runner->comparison);
}

static bool budget_needs_runs(struct runner *runner)
{
	comparison_settle(&runner->comparison);

	struct verdicts verdicts = budgets_judge(&runner->repetition->budgets, &runner->comparison);
	bool needs_runs = verdicts.needs_runs && !verdicts.broken.n;

	verdicts_free(&verdicts);
	return needs_runs;
}

/* A mean past its budget is never passed as chance: the rounds grow by half until that is settled, or the time spent.
 */
static int settle_budgets(struct runner *runner, uint64_t deadline)
{
	const struct command_runs *first = runner->comparison.commands.at;
	size_t planned = first->runs;
	int status = 0;

	while (!status && clock_now() < deadline && budget_needs_runs(runner))
		for (size_t more = (first->runs + 1) / 2; more && !status && clock_now() < deadline; more--)
			status = run_round(runner, false);
	if (first->runs > planned)
		notices_add(&runner->comparison.notices, NOTICE_INFO,
		            "a mean was past its budget and could be chance, so there were %zu rounds in place of %zu",
		            first->runs, planned);
	return status;
}

static int run_rounds(struct runner *runner)
{
	uint64_t next_look = ROUNDS_TRUSTED;
	int status = 0;

	srand48((long)clock_now());
	runner->progress = progress_start(!runner->repetition->shows_output);
	for (uint64_t round = 0; round < runner->repetition->warmup && !status; round++)
		status = run_round(runner, true);

	uint64_t began = clock_now();

	for (uint64_t rounds = 0; !status && !is_enough(runner, rounds, began, &next_look); rounds++)
		status = run_round(runner, false);
	if (!status && runner->repetition->budgets.n)
		status =
			settle_budgets(runner, (runner->repetition->runs ? clock_now() : began) + time_allowed(runner));
	progress_clear(&runner->progress);
	return status;
}

static int print_profiles(struct runner *runner)
{
	const struct options *options = runner->options;
	struct diff *diff = &runner->profiles.diff;
	struct error error;
	int status = run_profiles_compare(&runner->profiles, &runner->comparison, &options->settings.selection.metrics,
	                                  &error);

	if (!status && options->output.sort)
		status = diff_sort_by(diff, options->output.sort, &error);
	if (status)
		return run_fail(status, &error);
	run_say(&diff->notices, &runner->said);
	return diff_print(diff, &runner->output, options);
}

static int print(struct runner *runner)
{
	struct sheet sheet = sheet_of_comparison(&runner->comparison, glyphs_for_locale());

	runner->options->output.format->sheet(&runner->output, &sheet);
	return run_commit_output(&runner->output, runner->options);
}

static void name_culprits(const struct diff *diff, const struct budget *budget, notices *list)
{
	char *culprits = profile_diff_culprits(diff, budget->name, budget->sign);

	notices_add(list, NOTICE_PROBLEM, "%s", culprits ?: "no single function has changed significantly");
	free(culprits);
}

static int judge(struct runner *runner)
{
	struct verdicts verdicts = budgets_judge(&runner->repetition->budgets, &runner->comparison);
	notices inexact = { 0 };

	/* A metric may be an estimate though all its inputs were counted in full. */
	vec_each(command, &runner->comparison.commands)
		vec_each(result, &command->results)
			if (runner->options->strict &&
			    (result->is_metric ? result->state == COUNT_SCALED : result->state != COUNT_COUNTED))
				notices_add(&inexact, NOTICE_PROBLEM, "--strict: %s is %s (%s)", result->name,
				            count_state_name(result->state), count_state_meaning(result->state));

	int status = inexact.n ? EXIT_NOT_STRICT : 0;

	if (verdicts.broken.n || verdicts.unknown.n)
		status = verdicts.broken.n ? EXIT_OVER_BUDGET : EXIT_FAILED;
	notices_extend(&inexact, &verdicts.unknown);
	notices_extend(&inexact, &verdicts.broken);
	if (verdicts.first_broken && runner->profiles.diff.rows.n)
		name_culprits(&runner->profiles.diff, verdicts.first_broken, &inexact);
	run_say(&inexact, &runner->said);
	if (!status && runner->options->strict && runner->profiles.diff.rows.n)
		status = diff_judge_strictly(&runner->profiles.diff);
	verdicts_free(&verdicts);
	notices_free(&inexact);
	return status;
}

static int measure(struct runner *runner)
{
	struct comparison *comparison = &runner->comparison;
	size_t runs = 0;

	notices_extend(&comparison->notices, &monitor_setup(runner->monitor)->plan.notices);
	runner->passes = runner->repetition->avoids_multiplexing ? monitor_share_out(runner->monitor) : 1;
	if (runner->passes > 1)
		notices_add(&comparison->notices, NOTICE_INFO,
		            "the groups do not fit together, so each run is %d runs of the command", runner->passes);
	run_say(&comparison->notices, &runner->said);

	int status = run_rounds(runner);

	comparison->is_interrupted = status && quit_requested_at();
	vec_each(command, &comparison->commands)
		runs += command->runs;
	if (comparison->is_interrupted)
		notices_add(&comparison->notices, NOTICE_PROBLEM, "interrupted after %zu whole runs%s", runs,
		            runner->repetition->budgets.n ? "; no budget is judged" : "");
	if (status && !(comparison->is_interrupted && runs)) {
		run_say(&comparison->notices, &runner->said);
		return status;
	}
	notices_extend(&comparison->notices, monitor_command_notices(runner->monitor));
	comparison_settle(comparison);
	comparison_add_notices(comparison);
	run_say(&comparison->notices, &runner->said);
	status = (runner->options->settings.profile.kind ? print_profiles : print)(runner) ?: status;
	return status ?: judge(runner);
}

static int prepare(struct runner *runner, struct error *error)
{
	const struct output_options *output = &runner->options->output;
	const char *baseline = runner->repetition->baseline;
	int status = child_prepare_for_many(error);

	privilege_let_go();
	if (!status && baseline)
		status = baseline_read(&runner->comparison, baseline, error);
	status = status ?: monitor_open(&runner->monitor, &runner->options->settings, error);
	if (status)
		return status;

	struct report *blank = monitor_blank_report(runner->monitor);

	runner->metrics = blank->metrics;
	comparison_start(&runner->comparison, blank);
	comparison_name_commands(&runner->comparison,
	                         !output_has_trait(output, FORMAT_IS_HANDED_OVER) || output->command_lines);
	report_free(blank);
	if (budgets_check(&runner->repetition->budgets, &runner->comparison, error))
		return -EINVAL;
	return run_open_output(&runner->output, runner->options, true, error);
}

int run_repeated(struct options *options)
{
	struct runner runner = { options, .repetition = &options->repetition };
	struct error error;

	take_commands(&runner, options);

	int status = prepare(&runner, &error);

	status = quit_settle(status ? run_fail(status, &error) : measure(&runner));
	run_close_output(&runner.output);
	monitor_close(runner.monitor);
	forker_stop();
	run_profiles_free(&runner.profiles);
	comparison_free(&runner.comparison);
	vec_each(argv, &runner.argvs)
		strings_free(argv);
	vec_free(&runner.argvs);
	notices_free(&runner.said);
	return status;
}
