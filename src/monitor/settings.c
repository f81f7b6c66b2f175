#include "monitor/settings.h"

#include "base/clock.h"
#include "base/text.h"

static void add_option(char **line, const char *flag, const char *value)
{
	if (!value)
		return;
	text_append_shell(line, flag);
	text_append_shell(line, value);
}

static void add_owned(char **line, const char *flag, char *value)
{
	add_option(line, flag, value);
	free(value);
}

static char *id_list(const pid_t *ids, size_t n)
{
	char *list = NULL;

	for (size_t i = 0; i < n; i++)
		mem_append(&list, "%s%d", i ? "," : "", ids[i]);
	return list;
}

static void add_selection(char **line, const struct selection *selection)
{
	if (selection->group_reads)
		text_append_shell(line, "--group-reads");
	vec_each(events, &selection->events)
		add_option(line, "-e", *events);
	vec_each(preset, &selection->presets)
		add_option(line, "-P", *preset);
	vec_each(def, &selection->metrics)
		add_owned(line, "-M", metric_def_text(def));
	add_owned(line, "--td-level", selection->td_level ? mem_printf("%d", (int)selection->td_level) : NULL);
}

static void add_scope(char **line, const struct scope *scope)
{
	if (scope->all)
		text_append_shell(line, "-a");
	add_owned(line, "-p", id_list(scope->pids.at, scope->pids.n));
	add_owned(line, "-t", id_list(scope->tids.at, scope->tids.n));
	add_owned(line, "-u", scope->has_user ? mem_printf("%u", scope->user) : NULL);
	add_option(line, "-G", scope->cgroup);
	add_owned(line, "-C", scope->has_cpus ? cpuset_format(&scope->cpus) : NULL);
}

enum view settings_default_view(const struct settings *settings)
{
	if (settings->scope.pids.n || settings->scope.tids.n || settings->replay.process_names.n)
		return VIEW_THREAD;
	return settings->scope.has_cpus ? VIEW_CPU : VIEW_PROCESS;
}

bool settings_has_scope(const struct settings *settings)
{
	return !scope_is_whole_cpus(&settings->scope) || settings->scope.has_cpus || settings->replay.process_names.n ||
	       settings->replay.user_name;
}

bool settings_stores_profile(const struct settings *settings)
{
	return settings->record.path || settings->needs.details || (settings->needs.repeats && settings->profile.kind);
}

int settings_open_machine(const struct settings *settings, struct machine **machine, struct error *error)
{
	return machine_open(machine, settings->live.root ?: "/", error)
	               ?: machine_use_tables(*machine, settings->live.tables, error);
}

struct source_wish settings_source_wish(const struct settings *settings, const struct machine *machine)
{
	const struct needs *needs = &settings->needs;
	bool wants_everything = settings->record.path || needs->details;
	bool is_left_on = needs->is_interactive || settings->record.is_folder;

	return (struct source_wish){
		.machine = machine,
		.scope = &settings->scope,
		.view = settings->view,
		.command = settings->command && !scope_is_given(&settings->scope) ? settings->command[0] : NULL,
		.summary = needs->only_sum,
		.wants_rows =
			needs->rows || (settings->profile.kind && settings->record.path) || settings->record.is_folder,
		.wants_breakdown = wants_everything || needs->breakdown,
		.is_stored = wants_everything,
		.screen = needs->is_interactive,
		.detailed = needs->is_interactive || wants_everything,
		.attribution = settings->live.attribution,
		.delays_rotation = settings->live.rotation == ROTATION_RANDOM,
		.only_total = needs->repeats,
		.map_entries = settings->live.bpf_entries,
		.max_overhead = settings->live.max_overhead_given || !is_left_on ? settings->live.max_overhead
		                                                                 : SCREEN_MAX_OVERHEAD,
	};
}

static void add_replay(char **line, const struct replay_settings *replay)
{
	add_option(line, "--replay", replay->path);
	add_option(line, "--from", replay->from);
	add_option(line, "--to", replay->to);
}

char *settings_replay_options(const struct settings *settings)
{
	char *line = NULL;

	add_replay(&line, &settings->replay);
	return line;
}

char *settings_command_line(const struct settings *settings)
{
	char *line = mem_strdup("grouptop");

	add_replay(&line, &settings->replay);
	add_selection(&line, &settings->selection);
	add_option(&line, "--tables", settings->live.tables);
	add_scope(&line, &settings->scope);
	vec_each(name, &settings->replay.process_names)
		add_option(&line, "-p", *name);
	add_option(&line, "-u", settings->replay.user_name);
	if (settings->view != settings_default_view(settings) || settings->replay.path)
		add_option(&line, "--view", view_name(settings->view));
	add_option(&line, "--hybrid", settings->hybrid);
	if (settings->replay.path ? settings->interval_given : settings->interval_ns != NS_PER_SECOND)
		add_owned(&line, "-d", mem_printf("%.9g", (double)settings->interval_ns / NS_PER_SECOND));
	if (settings->live.attribution != ATTRIBUTION_AUTO)
		add_option(&line, "--attribution", settings->live.attribution == ATTRIBUTION_BPF ? "bpf" : "thread");
	add_option(&line, "--rotation", settings->live.rotation == ROTATION_KERNEL ? "kernel" : NULL);
	if (settings->live.max_overhead_given)
		add_owned(&line, "--max-overhead", mem_printf("%g", settings->live.max_overhead));
	add_option(&line, "--core-type", settings->live.core_type);
	add_option(&line, "--keymap", settings->keymap);
	if (settings->command)
		text_append_shell(&line, "--");
	for (char *const *word = settings->command; word && *word; word++)
		text_append_shell(&line, *word);
	return line;
}

void settings_free(struct settings *settings)
{
	selection_free(&settings->selection);
	rules_free(&settings->rules);
	scope_free(&settings->scope);
	strings_free(&settings->replay.process_names);
	free(settings->typed);
}
