#include "ui/config.h"

#include "base/clock.h"
#include "base/ini.h"
#include "metric/preset.h"
#include "ui/terminal/keymap.h"

#include <errno.h>
#include <strings.h>

struct reading {
	struct config *config;
	struct settings *settings;
	struct machine *machine; /* opened for the first line that needs it */
	bool takes_selection;    /* the command line has said nothing about what to count */
};

static int need_machine(struct reading *reading, struct error *error)
{
	const char *root = reading->settings->live.root;

	return reading->machine ? 0 : machine_open(&reading->machine, root ? root : "/", error);
}

/* Resolved here as well as by the monitor, since only here can a mistake be given its line. */
static int take_events(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	struct plan_request request = { .events = entry->value, .as_group = reading->settings->selection.group_reads };
	struct plan plan = { 0 };

	if (!reading->takes_selection)
		return 0;

	int status = need_machine(reading, error) ?: plan_add(&plan, reading->machine, &request, error);

	plan_free(&plan);
	if (status == 0)
		strings_add(&reading->settings->selection.events, entry->value);
	return status;
}

static int take_preset(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	struct preset preset;

	if (!reading->takes_selection)
		return 0;
	if (preset_load(&preset, entry->value, error) < 0)
		return -EINVAL;
	preset_free(&preset);
	strings_add(&reading->settings->selection.presets, entry->value);
	return 0;
}

/* A formula of the user's shows whenever its inputs are counted, and is no mistake when they are not. */
static int take_metric(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	metric_defs *defs = &reading->settings->selection.metrics;

	if (!strchr(entry->value, '='))
		return error_set(error, EINVAL, "write 'metric = NAME=FORMULA'");
	if (metric_defs_parse(defs, entry->value, error) < 0)
		return -EINVAL;
	defs->at[defs->n - 1].optional = true;
	return 0;
}

static int take_view(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	struct settings *settings = reading->settings;
	const char *names[VIEW_SYMBOL + 1] = { 0 };

	for (enum view view = 0; view < VIEW_SYMBOL; view++)
		names[view] = view_name(view);

	int chosen = ini_choose(entry, names, error);
	bool implied =
		settings->scope.pids.n || settings->scope.tids.n || settings->scope.has_cpus || settings->replay.path;

	if (chosen >= 0 && !settings->view_given && !implied)
		settings->view = (enum view)chosen;
	return chosen;
}

static int take_delay(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	uint64_t interval_ns = 0;

	if (config_parse_interval(entry->value, &interval_ns, error) < 0)
		return -EINVAL;
	if (!reading->settings->interval_given && !reading->settings->replay.path)
		reading->settings->interval_ns = interval_ns;
	return 0;
}

static int take_hybrid(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	static const char *const words[] = { "split", "merge", "stack", NULL };
	int chosen = ini_choose(entry, words, error);

	if (chosen < 0 || reading->settings->hybrid)
		return chosen;
	free(reading->config->hybrid);
	reading->config->stack = strcmp(words[chosen], "stack") == 0;
	reading->config->hybrid = reading->config->stack ? NULL : mem_strdup(words[chosen]);
	return 0;
}

static int take_keymap(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	char *beside = ini_user_path(entry->value);
	bool is_beside = *entry->value != '/' && beside && keymap_check_choice(beside, error) == 0;

	free(reading->config->keymap);
	reading->config->keymap = mem_strdup(is_beside ? beside : entry->value);
	free(beside);
	return keymap_check_choice(reading->config->keymap, error);
}

static int take_theme(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	static const char *const words[] = { "auto", "dark", "light", "none", NULL };
	int chosen = ini_choose(entry, words, error);

	reading->config->theme = (enum theme)MAX(chosen, 0);
	return chosen;
}

static int take_unit(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	static const char *const words[] = { "second", "interval", "cumulative", NULL };
	int chosen = ini_choose(entry, words, error);

	reading->config->unit = (enum unit)MAX(chosen, 0);
	return chosen;
}

static int take_column(struct reading *reading, const struct ini_entry *entry, struct error *error)
{
	char *copy = mem_strdup(entry->value), *rest = copy;

	(void)error;
	for (const char *name; (name = strtok_r(NULL, " \t", &rest));)
		strings_add(strcasecmp(entry->key, "hide") == 0 ? &reading->config->hidden : &reading->config->shown,
		            name);
	free(copy);
	return 0;
}

static int take_entry(void *context, const struct ini_entry *entry, struct error *error)
{
	struct reading *reading = context;
	struct config *config = reading->config;
	const struct {
		const char *name;
		int (*take)(struct reading *reading, const struct ini_entry *entry, struct error *error);
		bool *value;
	} known[] = {
		{ "events", take_events, NULL },
		{ "preset", take_preset, NULL },
		{ "metric", take_metric, NULL },
		{ "view", take_view, NULL },
		{ "delay", take_delay, NULL },
		{ "hybrid", take_hybrid, NULL },
		{ "keymap", take_keymap, NULL },
		{ "theme", take_theme, NULL },
		{ "unit", take_unit, NULL },
		{ "raw", NULL, &config->raw },
		{ "tree", NULL, &config->tree },
		{ "fold", NULL, &config->fold },
		{ "mouse", NULL, &config->mouse },
		{ "hide", take_column, NULL },
		{ "show", take_column, NULL },
		{ "kernel-threads", NULL, &config->kernel_threads },
		{ "findings", NULL, &config->findings },
		{ "actions", NULL, &config->actions },
	};
	const char *names[ARRAY_SIZE(known) + 1] = { 0 };

	if (*entry->section && strcasecmp(entry->section, "screen") != 0)
		return error_set(error, EINVAL, "unknown section [%.80s]; this file has only [screen]", entry->section);
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		names[i] = known[i].name;

	int i = ini_choose(&(struct ini_entry){ .key = "the name of a setting", .value = entry->key }, names, error);

	if (i < 0)
		return i;
	if (!*entry->value)
		return error_set(error, EINVAL, "%s has no value", known[i].name);
	if (strstr(entry->value, " #") || strstr(entry->value, " ;"))
		return error_set(error, EINVAL, "a comment needs a line of its own");
	if (*entry->value == '"' || *entry->value == '\'')
		return error_set(error, EINVAL, "write the value of %s without quotes", known[i].name);
	return known[i].take ? known[i].take(reading, entry, error) : ini_take_switch(known[i].value, entry, error);
}

static bool names_a_known_metric(const struct selection *selection)
{
	vec_each(def, &selection->metrics)
		if (!def->formula)
			return true;
	return false;
}

int config_load(struct config *config, struct settings *settings, struct error *error)
{
	const struct selection *given = &settings->selection;
	struct reading reading = {
		.config = config,
		.settings = settings,
		.takes_selection = !settings->replay.path && !given->events.n && !given->presets.n &&
		                   !given->td_level && !names_a_known_metric(given),
	};
	char *path = ini_user_path("config");

	*config = (struct config){ .mouse = true, .findings = true, .actions = true };

	int status = path ? ini_read_file(path, take_entry, &reading, error) : 0;

	free(path);
	if (reading.machine)
		machine_close(reading.machine);
	if (!settings->keymap)
		settings->keymap = config->keymap;
	if (!settings->hybrid)
		settings->hybrid = config->hybrid;
	/* NO_COLOR is the wish of this terminal, and so goes before the file's. */
	if (config->theme == THEME_AUTO || theme_from_environment() == THEME_NONE)
		config->theme = theme_from_environment();
	return status == -ENOENT ? 0 : status;
}

int config_parse_interval(const char *text, uint64_t *interval_ns, struct error *error)
{
	char *unit;
	double number = strtod(text, &unit);

	unit += strspn(unit, " ");

	bool in_ms = strcasecmp(unit, "ms") == 0;
	double ns = number * (double)(in_ms ? NS_PER_MS : NS_PER_SECOND) + 0.5;

	if ((*unit && !in_ms && strcasecmp(unit, "s") != 0) ||
	    !(ns >= (double)INTERVAL_MIN_NS && ns < (double)INTERVAL_MAX_NS + 1))
		return error_set(error, EINVAL,
		                 "'%.80s' is no interval: give seconds from 0.01 to 86400, as in 0.5 or 500ms", text);
	*interval_ns = (uint64_t)ns;
	return 0;
}

void config_free(struct config *config)
{
	free(config->keymap);
	free(config->hybrid);
	strings_free(&config->hidden);
	strings_free(&config->shown);
}
