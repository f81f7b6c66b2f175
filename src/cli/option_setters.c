#include "cli/option_setters.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/linkage.h"
#include "base/text.h"
#include "event/spec.h"
#include "machine/cgroups.h"
#include "scope/targets.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pwd.h>
#include <strings.h>

#define MAX_OVERHEAD_LEAST 0.1

#define PID_MOST 4194304 /* the kernel's PID_MAX_LIMIT */

static void *field_of(struct options *options, const struct option_row *row)
{
	return (char *)options + row->field;
}

/* "-n takes `wanted`, not 'text'" */
static int refuse(const struct option_row *row, const char *wanted, const char *text, struct error *error)
{
	char *flag = option_flag(row);

	error_set(error, EINVAL, "%s takes %s not '%.40s'", flag, wanted, text);
	free(flag);
	return -EINVAL;
}

static int take_number(uint64_t *number, const struct option_row *row, const char *text, uint64_t most,
                       struct error *error)
{
	char wanted[64];

	if (text_to_u64(text, 10, number) && *number >= 1 && *number <= most)
		return 0;
	snprintf(wanted, sizeof(wanted), "a whole number from 1 to %" PRIu64 ",", most);
	return refuse(row, wanted, text, error);
}

/* The place of the text among words with spaces between them. */
static int take_word(const struct option_row *row, const char *words, const char *text, struct error *error)
{
	char *wanted = mem_strdup("one of");
	int place = 0, found = -1;

	for (const char *word = words; *word; word += strspn(word, " "), place++) {
		int length = (int)strcspn(word, " ");

		if (strlen(text) == (size_t)length && strncasecmp(word, text, (size_t)length) == 0)
			found = place;
		mem_append(&wanted, " %.*s%s", length, word, word[length] ? "," : ";");
		word += length;
	}
	if (found < 0)
		found = refuse(row, wanted, text, error);
	free(wanted);
	return found;
}

int set_flag(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)argument, (void)error;
	*(bool *)field_of(options, row) = true;
	return 0;
}

int set_text(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)error;
	*(const char **)field_of(options, row) = argument;
	return 0;
}

int set_number(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	return take_number(field_of(options, row), row, argument, row->most, error);
}

int add_text(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)error;
	strings_add(field_of(options, row), argument);
	return 0;
}

int set_choice(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	int place = take_word(row, row->words, argument, error);

	*(unsigned *)field_of(options, row) = (unsigned)MAX(place, 0);
	return MIN(place, 0);
}

int set_filter(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	strings *events = &options->settings.selection.events;

	(void)row;
	if (!events->n)
		return error_set(error, EINVAL, "--filter must follow the -e with its tracepoints");
	return spec_add_filter(&events->at[events->n - 1], argument, error);
}

int add_metric(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)row;
	return metric_defs_parse(&options->settings.selection.metrics, argument, error);
}

/* `names` is NULL where every word must be an id. */
static int take_ids(pid_list *ids, strings *names, const struct option_row *row, const char *list, struct error *error)
{
	char *copy = mem_strdup(list), *rest;
	bool any = false;
	int status = 0;
	uint64_t id;

	/* Spaces and line ends too, as pidof and pgrep print them. */
	for (char *word = strtok_r(copy, ", \r\n", &rest); word && !status; word = strtok_r(NULL, ", \r\n", &rest)) {
		any = true;
		if (names && *word != '-' && word[strspn(word, "0123456789")]) {
			strings_add(names, word);
			continue;
		}
		status = take_number(&id, row, word, PID_MOST, error);
		*vec_push(ids) = (pid_t)id;
	}
	free(copy);
	return any ? status : error_set(error, EINVAL, "-%c needs at least one id", row->letter);
}

int add_processes(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	return take_ids(&options->settings.scope.pids, &options->settings.replay.process_names, row, argument, error);
}

int add_threads(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	return take_ids(&options->settings.scope.tids, NULL, row, argument, error);
}

/* perf takes a list here, but a cgroup's name may have a comma too. */
static bool is_list_of_cgroups(const char *path)
{
	if (!strchr(path, ','))
		return false;

	int mount = cgroups_open();
	bool exists = cgroups_id(mount, path);

	file_close(&mount);
	return !exists;
}

int set_cgroup(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	struct scope *scope = &options->settings.scope;
	bool first = !scope->cgroup;

	(void)row;
	if (first)
		scope->cgroup = cgroups_normalise(argument);
	if (first && !is_list_of_cgroups(scope->cgroup))
		return 0;
	return error_set(error, EINVAL, "-G takes one cgroup: name a common parent, and use --view cgroup");
}

int set_cpus(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	struct scope *scope = &options->settings.scope;

	scope->has_cpus = true;
	return *argument && cpuset_parse(&scope->cpus, argument) ? 0
	                                                         : refuse(row, "CPUs such as 0-3,8,", argument, error);
}

int set_initial_delay(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	uint64_t ms = 0;

	if (strcmp(argument, "-1") != 0 && (!text_to_u64(argument, 10, &ms) || ms > INTERVAL_MAX_NS / NS_PER_MS))
		return refuse(row, "milliseconds, up to a day's, or -1 to wait for --control;", argument, error);
	options->settings.live.initial_delay_ms = *argument == '-' ? -1 : (int64_t)ms;
	return 0;
}

int set_view(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	options->settings.view_given = true;
	return view_parse(argument, &options->settings.view) ? 0 : take_word(row, row->words, argument, error);
}

static int take_interval(struct settings *settings, double ns, struct error *error)
{
	if (round(ns) < (double)INTERVAL_MIN_NS || round(ns) > (double)INTERVAL_MAX_NS)
		return error_set(error, EINVAL, "the interval must be from 10 ms to one day");
	settings->interval_ns = (uint64_t)round(ns);
	settings->interval_given = true;
	return 0;
}

int set_seconds(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	double seconds;

	if (text_to_double(argument, &seconds))
		return take_interval(&options->settings, seconds * NS_PER_SECOND, error);
	refuse(row, "seconds, such as 0.5,", argument, error);
	return error_set(error, EINVAL, "%s\n  For perf stat's -d, use -P cache.", error->text);
}

int set_milliseconds(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	double ms;

	if (text_to_double(argument, &ms))
		return take_interval(&options->settings, ms * NS_PER_MS, error);
	return refuse(row, "milliseconds,", argument, error);
}

int set_format(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	char *names = output_format_names();
	int place = take_word(row, names, argument, error);

	options->output.format = output_formats[MAX(place, 0)];
	options->format_given = true;
	free(names);
	return MIN(place, 0);
}

int set_separator(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	const char *separator = strcmp(argument, "\\t") == 0 ? "\t" : argument;

	/* The header's words are never quoted. */
	if (!separator[strspn(separator, "abcdefghijklmnopqrstuvwxyz")] || strpbrk(separator, "\"\r\n.+-_0123456789"))
		return error_set(error, EINVAL,
		                 "-x needs a separator that cannot be part of a number, a word or a quoted field\n"
		                 "  Use -x ',' or --format csv.");
	options->output.separator = separator;
	return set_format(options, row, "csv", error);
}

int set_top(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	if (take_number(&options->output.top, row, argument, UINT32_MAX, error) == 0)
		return 0;
	return error_set(error, EINVAL, "%s\n  For the pipeline's slots, write --topdown in full.", error->text);
}

int set_warmup(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	options->repetition.warmup = 0;
	return strcmp(argument, "0") == 0 ? 0
	                                  : take_number(&options->repetition.warmup, row, argument, row->most, error);
}

int set_max_time(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	double seconds;

	if (!text_to_double(argument, &seconds) || seconds <= 0 || seconds > (double)INTERVAL_MAX_NS / NS_PER_SECOND)
		return refuse(row, "seconds, up to a day's;", argument, error);
	options->repetition.max_ns = (uint64_t)ceil(seconds * NS_PER_SECOND);
	return 0;
}

int set_max_overhead(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	char *number = mem_strdup(argument);
	double percent;

	if (*number && number[strlen(number) - 1] == '%')
		number[strlen(number) - 1] = '\0';

	bool is_number = text_to_double(number, &percent);

	free(number);
	if (!is_number || (percent != 0 && percent < MAX_OVERHEAD_LEAST) || percent > 100)
		return refuse(row, "a percentage from 0.1 to 100, or 0 for no bound;", argument, error);
	options->settings.live.max_overhead = percent;
	options->settings.live.max_overhead_given = true;
	return 0;
}

int add_budget(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)row;
	return budgets_parse(&options->repetition.budgets, argument, error);
}

int set_replay(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	const char **path = &options->settings.replay.path;

	(void)row;
	if (*path && strcmp(*path, argument) != 0)
		return error_set(error, EINVAL, "--replay takes one recording: run grouptop once for each");
	*path = argument;
	return 0;
}

int set_off_cpu(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)row, (void)argument, (void)error;
	options->settings.profile.kind = options->settings.profile.kind ?: &off_cpu_profile;
	return 0;
}

int set_wakers(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)row, (void)argument, (void)error;
	options->settings.profile.kind = &off_wake_profile;
	return 0;
}

int set_branch_filter(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)row;
	if (*argument == '-')
		return error_set(error, EINVAL,
		                 "-j records branches, and needs --profile and a list\n  For perf stat's -j, use "
		                 "--format json.");
	options->settings.profile.branch_filter = argument;
	return 0;
}

int add_operand(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	(void)row, (void)error;
	if (argument)
		*vec_push(&options->operands) = argument;
	return 0;
}

int set_help_form(struct options *options, const struct option_row *row, const char *argument, struct error *error)
{
	options->help_form = row->name ? HELP_FULL : HELP_BRIEF;
	if (!argument)
		return 0;

	int place = take_word(row, row->words, argument, error);

	options->help_form = place == 0 ? HELP_MAN : HELP_COMPLETION;
	return MIN(place, 0);
}

static int take_user(struct scope *scope, const char *name, struct error *error)
{
	const struct passwd *account = getpwnam(name);
	uint64_t uid = account ? account->pw_uid : 0;

	if (!account && (!text_to_u64(name, 10, &uid) || uid >= UINT32_MAX))
		return error_set(error, EINVAL, "there is no user '%.40s'%s", name,
		                 linkage_is_static
		                         ? " in /etc/passwd\n  A static grouptop looks nowhere else: give the uid."
		                         : "");
	scope->has_user = true;
	scope->user = (uid_t)uid;
	return 0;
}

int options_find_names(struct settings *settings, struct error *error)
{
	int status = settings->replay.user_name ? take_user(&settings->scope, settings->replay.user_name, error) : 0;

	vec_each(name, &settings->replay.process_names)
		status = status ?: targets_find_named(&settings->scope.pids, *name, error);
	strings_free(&settings->replay.process_names);
	settings->replay.user_name = NULL;
	return status;
}
