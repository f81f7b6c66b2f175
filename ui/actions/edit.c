/* Actions that change what is counted. Each builds a new selection; the monitor keeps the old one if it is refused. */
#include "metric/listing.h"
#include "metric/preset.h"
#include "ui/state.h"

#include <errno.h>
#include <strings.h>

/* Tells a formula's tag from a group's. */
#define EXPR_TAG GROUPS_MAX

static void forget_metric_sort(struct sort *sort)
{
	if (sort->column.kind == COLUMN_METRIC)
		*sort = (struct sort){ 0 };
}

int ui_select(struct ui *ui, struct selection *selection, struct error *error)
{
	/* The report borrows metrics that are about to go. */
	pane_load(&ui->counts.pane, NULL);
	history_clear(&ui->counts.details.history);
	overview_free(&ui->time.overview);

	int status = monitor_select(ui->monitor, selection, error);

	selection_free(selection);
	if (status < 0)
		return status;
	forget_metric_sort(&ui->counts.pane.sort);
	forget_metric_sort(&ui->counts.other_sort);
	if (ui->counts.heat_column.kind == COLUMN_METRIC)
		ui->counts.heat_column = (struct column_id){ 0 };
	/* A paused screen would go on showing the old groups. */
	if (!ui_is_replay(ui))
		monitor_pause(ui->monitor, false);
	return 0;
}

/* A copy in which the default groups are spelled out, since they would give way to anything that is added. */
static struct selection current_selection(const struct ui *ui)
{
	const struct setup *setup = monitor_setup(ui->monitor);
	struct selection selection = selection_copy(&ui->settings->selection);

	if (selection.events.n || selection.presets.n || selection.td_level)
		return selection;
	for (size_t i = 0; i < setup->n_chosen; i++) {
		const struct plan_group *group = &setup->plan.groups.at[i];

		if (group->preset && !strings_has(&selection.presets, group->preset))
			strings_add(&selection.presets, group->preset);
		else if (!group->preset && !group->is_packed && *group->text)
			strings_add(&selection.events, group->text);
	}
	return selection;
}

static void note_added(struct ui *ui, const char *name)
{
	free(ui->counts.added);
	ui->counts.added = mem_strdup(name);
}

static int take_events(struct ui *ui, const char *text, struct error *error)
{
	struct selection selection = current_selection(ui);

	strings_add(&selection.events, text);

	int status = ui_select(ui, &selection, error);
	const struct setup *setup = monitor_setup(ui->monitor);

	if (status == 0 && setup->n_chosen) {
		const struct plan_group *last = &setup->plan.groups.at[setup->n_chosen - 1];

		while (last->is_packed && last > setup->plan.groups.at)
			last--;
		note_added(ui, last->members.at[last->members.n - 1].name);
	}
	return status;
}

enum redo add_events(struct ui *ui, int unused)
{
	(void)unused;
	return prompt_open(ui,
	                   (struct prompt){ .label = "Add events",
	                                    .hint = "As for -e: {cycles,instructions},page-faults",
	                                    .take = take_events },
	                   NULL);
}

static int take_formula(struct ui *ui, const char *text, struct error *error);

static bool is_metric(const struct ui *ui, const struct menu_item *item)
{
	return strncmp(ui->dialogs.listing.at[item->tag].kind, METRIC_KIND, strlen(METRIC_KIND)) == 0;
}

static int take_picked(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	const char *search = field_text(&menu->search);
	const char *last = item ? item->text : search;
	char *text = NULL;

	if (!menu->marked.n)
		return (item && is_metric(ui, item) ? take_formula : take_events)(ui, last, error);
	vec_each(name, &menu->marked)
		mem_append(&text, "%s%s", text ? "," : "{", *name);
	/* What was searched for after the last mark belongs to the group too. */
	if (*search && !strings_has(&menu->marked, last))
		mem_append(&text, ",%s", last);
	mem_append(&text, "}");

	int status = take_events(ui, text, error);

	free(text);
	return status;
}

static bool can_open(struct ui *ui, const struct menu_item *item)
{
	return is_metric(ui, item) ? !monitor_setup(ui->monitor)->plan.lacks_pmu
	                           : listing_can_open(&ui->dialogs.listing.at[item->tag], monitor_machine(ui->monitor));
}

/* The events, and then the vendors' metrics. */
static listing load_choices(const struct machine *machine)
{
	listing entries = listing_load(machine), more = metric_listing(machine), own = { 0 };

	vec_each(entry, &more)
		*vec_push(entry->pmus.n ? &entries : &own) = *entry;
	vec_free(&more);
	listing_free(&own);
	return entries;
}

enum redo pick_events(struct ui *ui, int unused)
{
	struct menu *menu = menu_open(ui, (struct menu){ .title = "Add an event",
	                                                 .verb = "add",
	                                                 .take = take_picked,
	                                                 .is_usable = can_open,
	                                                 .can_mark = true,
	                                                 .takes_text = true });

	(void)unused;
	if (!ui->dialogs.listing.n)
		ui->dialogs.listing = load_choices(monitor_machine(ui->monitor));
	for (size_t i = 0; i < ui->dialogs.listing.n; i++) {
		const struct listing_entry *entry = &ui->dialogs.listing.at[i];
		char *described = listing_describe(entry, monitor_machine(ui->monitor));
		char *note = mem_printf("%s%s%s", entry->kind, *described ? ": " : "", described);

		menu_add(menu, entry->name, note, i)->help = mem_strdup(entry->details);
		free(described);
		free(note);
	}
	return REDO_DRAW;
}

/* The selection's formulas but those of one name, followed by `added`, which may be NULL. */
static void replace_formula(struct selection *selection, const char *name, const metric_defs *added)
{
	metric_defs kept = { 0 };

	vec_each(def, &selection->metrics)
		if (strcasecmp(def->name, name) != 0)
			metric_defs_add(&kept, def);
	if (added)
		metric_defs_extend(&kept, added);
	metric_defs_free(&selection->metrics);
	selection->metrics = kept;
}

static int take_formula(struct ui *ui, const char *text, struct error *error)
{
	metric_defs added = { 0 };

	if (metric_defs_parse(&added, text, error) < 0)
		return -EINVAL;

	bool brings_events = !added.at[0].formula && !ui_is_replay(ui);
	struct selection selection = brings_events ? current_selection(ui) : selection_copy(&ui->settings->selection);

	replace_formula(&selection, added.at[0].name, &added);

	int status = ui_select(ui, &selection, error);

	if (status == 0)
		note_added(ui, added.at[0].name);
	metric_defs_free(&added);
	return status;
}

enum redo add_formula(struct ui *ui, int unused)
{
	(void)unused;
	return prompt_open(ui,
	                   (struct prompt){ .label = "Add a formula",
	                                    .hint = "As for -M: miss=100*branch-misses/branches",
	                                    .take = take_formula },
	                   NULL);
}

static int take_removal(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	const struct setup *setup = monitor_setup(ui->monitor);
	struct selection selection;

	(void)menu;
	if (item->tag >= EXPR_TAG) {
		selection = selection_copy(&ui->settings->selection);
		replace_formula(&selection, item->text, NULL);
	} else if (setup->plan.groups.n > 1 && item->tag < setup->n_chosen) {
		/* With no group left the default comes back, which is what stood beside it. */
		selection = setup_without_group(setup, &ui->settings->selection, (int)item->tag);
	} else {
		return error_set(error, EINVAL, "This is the only group: add another first, or switch to a preset.");
	}
	return ui_select(ui, &selection, error);
}

enum redo remove_group(struct ui *ui, int unused)
{
	const struct setup *setup = monitor_setup(ui->monitor);

	(void)unused;
	if (!setup && !ui->settings->selection.metrics.n)
		return ui_say(ui, "A recording's groups stay as they are, and no formula has been added.");

	struct menu *menu = menu_open(ui, (struct menu){ .title = "Remove", .verb = "remove", .take = take_removal });

	for (size_t i = 0; setup && i < setup->n_chosen; i++)
		if (!setup->plan.groups.at[i].is_packed)
			menu_add(menu, setup->plan.groups.at[i].name, "", i);
	vec_each(def, &ui->settings->selection.metrics)
		menu_add(menu, def->name, def->formula ? def->formula : "metric", EXPR_TAG);
	return REDO_DRAW;
}

/* The user's own formulas stay, and show again whenever their inputs are counted. */
static int take_preset(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	struct selection selection = { 0 };

	(void)menu;
	strings_add(&selection.presets, item->text);
	vec_each(def, &ui->settings->selection.metrics)
		if (def->formula)
			metric_defs_add(&selection.metrics, def);
	vec_each(def, &selection.metrics)
		def->optional = true;
	return ui_select(ui, &selection, error);
}

bool ui_counts_waits(const struct ui *ui)
{
	struct selection selection = current_selection(ui);
	bool is_on = strings_has(&selection.presets, WAITS_PRESET);

	selection_free(&selection);
	return is_on;
}

/* `waits` has all that `times` has, and stands in for it. */
enum redo toggle_waits(struct ui *ui, int unused)
{
	struct selection selection = current_selection(ui);
	bool was_on = strings_has(&selection.presets, WAITS_PRESET);
	strings presets = { 0 };
	struct error error;

	(void)unused;
	if (!was_on) {
		ui->counts.times_place = 0;
		strings_add(&presets, WAITS_PRESET);
	}
	vec_each(preset, &selection.presets) {
		if (was_on && presets.n + 1 == ui->counts.times_place && !strings_has(&presets, TIMES_PRESET))
			strings_add(&presets, TIMES_PRESET);
		if (!was_on && strcmp(*preset, TIMES_PRESET) == 0)
			ui->counts.times_place = presets.n;
		else if (strcmp(*preset, WAITS_PRESET) != 0)
			strings_add(&presets, *preset);
	}
	if (was_on && !strings_has(&presets, TIMES_PRESET) && (ui->counts.times_place || !selection.events.n))
		strings_add(&presets, TIMES_PRESET);
	strings_free(&selection.presets);
	selection.presets = presets;
	if (ui_select(ui, &selection, &error) < 0)
		ui_complain(ui, &error);
	return REDO_REPORT;
}

/* Why none of its events can be counted here, to be freed; or NULL. Opening a second copy of them harms nothing. */
static char *find_obstacle(const struct ui *ui, const char *name)
{
	const struct machine *machine = monitor_machine(ui->monitor);
	struct selection selection = { 0 };
	struct setup setup;
	struct error error;
	char *why = NULL;

	strings_add(&selection.presets, name);
	if (setup_build(&setup, &selection, machine, 0, &error) < 0) {
		selection_free(&selection);
		return mem_strdup(error.text);
	}
	if (!plan_counts_anything(&setup.plan))
		why = mem_strdup(setup.plan.notices.n ? setup.plan.notices.at[0].text : "nothing of it can be counted");
	else if (plan_find_member(&setup.plan, "syscall_count"))
		why = source_bpf_obstacle(machine);
	setup_free(&setup);
	selection_free(&selection);
	return why;
}

enum redo pick_preset(struct ui *ui, int unused)
{
	struct menu *menu = menu_open(ui, (struct menu){ .title = "Preset", .verb = "switch", .take = take_preset });
	strings names = preset_names();

	(void)unused;
	for (size_t i = 0; i < names.n; i++) {
		struct preset preset;
		struct error error;
		bool loaded = preset_load(&preset, names.at[i], &error) == 0;
		struct menu_item *item = menu_add(menu, names.at[i], loaded && preset.title ? preset.title : "", i);

		item->help = loaded ? preset_help(&preset, monitor_machine(ui->monitor)) : mem_strdup(error.text);

		char *obstacle = loaded ? find_obstacle(ui, names.at[i]) : NULL;

		item->greyed = !loaded || obstacle;
		if (obstacle) {
			free(item->help);
			item->help = mem_printf("This cannot work here: %s", obstacle);
		}
		free(obstacle);
		if (strings_has(&ui->settings->selection.presets, names.at[i]))
			menu->cursor = i;
		if (loaded)
			preset_free(&preset);
	}
	strings_free(&names);
	return REDO_DRAW;
}
