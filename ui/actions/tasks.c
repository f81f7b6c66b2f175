/* Actions on the selected process or thread. Each takes hold of its target first, and asks before it does anything. */
#include "ui/state.h"

#include <errno.h>
#include <signal.h>

#define NICE_LEAST (-20)
#define NICE_MOST 19
#define CHANGES_KEPT 32 /* each holds descriptors, and an interval */
#define ANY_CPU TYPES_MAX

static void target_free(struct task_target *target)
{
	if (target->name)
		task_handle_close(&target->handle);
	free(target->name);
	target->name = NULL;
}

static void change_free(struct task_change *change)
{
	target_free(&change->target);
	free(change->words);
	vec_free(&change->undo);
	frame_unref(change->before);
}

void task_actions_free(struct task_actions *tasks)
{
	target_free(&tasks->target);
	free(tasks->words);
	free(tasks->question);
	vec_each(change, &tasks->changes)
		change_free(change);
	vec_free(&tasks->changes);
}

static bool are_allowed(struct ui *ui)
{
	if (!ui->config.actions)
		ui_say(ui, "Actions on tasks are turned off in the configuration.");
	return ui->config.actions;
}

/* False, with a message, where the selected row is no live task. */
static bool take_target(struct ui *ui)
{
	struct pane *pane = &ui->counts.pane;
	const struct row *row = pane_entry(pane)->row;
	struct task_target *target = &ui->tasks.target;
	bool is_process = row->key.view == VIEW_PROCESS;
	struct task_id id = { row->pid, (int32_t)row->key.id, .tid_start = (uint32_t)row->key.start };
	struct error error;

	target_free(target);
	if (!are_allowed(ui))
		return false;
	if (row->key.view > VIEW_THREAD || row->key.kind != ROW_PLAIN) {
		ui_say(ui, "Select one process or thread first.");
		return false;
	}
	if (row->exited || task_handle_open(&target->handle, monitor_scope(ui->monitor), id, is_process, &error) < 0) {
		ui_say(ui, "%s (%d) has exited.", row->name, id.tid);
		return false;
	}
	pane_select(pane, pane_position(pane));
	target->row = row->key;
	target->name = mem_printf("%s %d %s", is_process ? "process" : "thread", id.tid, row->name);
	return true;
}

/* Takes over both texts. The question stands above the prompt, where it may have several lines. */
static void ask(struct ui *ui, prompt_take *take, char *words, char *question)
{
	free(ui->tasks.words);
	free(ui->tasks.question);
	ui->tasks.words = words;
	ui->tasks.question = question;
	prompt_close(ui);
	prompt_open(ui,
	            (struct prompt){ .label = "Go ahead? (y/n)", .hint = question, .take = take, .yes_or_no = true },
	            "");
}

/* Takes over the target, and shows the change in the details. */
static void note_change(struct ui *ui, struct task_target *target, char *words, scheduling_undo undo)
{
	monitor_pause(ui->monitor, false);

	struct frame *newest = monitor_frame(ui->monitor, 0);
	struct task_change change = { *target, words, undo, newest ? frame_ref(newest) : NULL,
		                      monitor_position(ui->monitor).end_ns };

	ui_say(ui, "The %s is %s.", target->name, words);
	target->name = NULL;
	if (ui->tasks.changes.n == CHANGES_KEPT) {
		change_free(ui->tasks.changes.at);
		vec_remove(&ui->tasks.changes, 0);
	}
	*vec_push(&ui->tasks.changes) = change;
	ui->counts.details.is_open = true;
	ui->counts.details.top = 0;
}

static int refuse(struct ui *ui, const struct task_target *target, struct error *error)
{
	error_set(error, EIO, "Nothing was done to the %s: %s.", target->name, error->text);
	ui_complain(ui, error);
	return 0;
}

/* A cpuset may have left it fewer CPUs than were asked for. */
static char *describe_result(const struct task_actions *tasks)
{
	struct scheduling now;

	if (!tasks->wanted.of_cpus || !task_control_read(&tasks->target.handle, &now) ||
	    cpuset_has_all(&now.cpus, &tasks->wanted.cpus))
		return mem_strdup(tasks->words);

	char *list = cpuset_format(&now.cpus), *words = mem_printf("moved to CPUs %s, the only ones it may have", list);

	free(list);
	return words;
}

static int do_change(struct ui *ui, const char *text, struct error *error)
{
	struct task_actions *tasks = &ui->tasks;
	scheduling_undo undo = { 0 };

	(void)text;
	if (task_control_change(&tasks->target.handle, &tasks->wanted, &undo, error) < 0) {
		vec_free(&undo);
		return refuse(ui, &tasks->target, error);
	}
	note_change(ui, &tasks->target, describe_result(tasks), undo);
	return 0;
}

static int take_cpus(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	const struct machine *machine = monitor_machine(ui->monitor);
	const char *typed = field_text(&menu->search);
	struct cpuset *cpus = &ui->tasks.wanted.cpus;

	ui->tasks.wanted = (struct scheduling){ .of_cpus = true };
	if (!item && (!cpuset_parse(cpus, typed) || !cpuset_count(cpus)))
		return error_set(error, EINVAL, "'%.80s' is no list of CPUs: write it as in 0-3,8", typed);
	if (!item && !cpuset_has_all(&machine->online, cpus))
		return error_set(error, EINVAL, "not all of the CPUs %.80s are online", typed);
	cpuset_each(cpu, &machine->online)
		if (item && (item->tag == ANY_CPU || cpuset_has(&machine->types[item->tag].cpus, cpu)))
			cpuset_add(cpus, cpu);

	char *list = cpuset_format(cpus);
	char *place = item && item->tag != ANY_CPU ? mem_printf("%s (CPUs %s)", item->text, list)
	                                           : mem_printf("CPU%s %s", cpuset_count(cpus) > 1 ? "s" : "", list);

	ask(ui, do_change, mem_printf("moved to %s", place),
	    mem_printf("Move the %s to %s?", ui->tasks.target.name, place));
	free(list);
	free(place);
	return 0;
}

enum redo move_task(struct ui *ui, int unused)
{
	const struct machine *machine = monitor_machine(ui->monitor);

	(void)unused;
	if (!take_target(ui))
		return REDO_DRAW;

	struct menu *menu = menu_open(ui, (struct menu){ .title = "Move to (or type CPUs, as in 0-3,8)",
	                                                 .verb = "choose",
	                                                 .take = take_cpus,
	                                                 .takes_text = true,
	                                                 .takes_numbers = true });

	for (int type = 0; machine->n_types > 1 && type < machine->n_types; type++) {
		char *list = cpuset_format(&machine->types[type].cpus), *note = mem_printf("CPUs %s", list);

		menu_add(menu, machine->types[type].name, note, (size_t)type);
		free(list);
		free(note);
	}
	menu_add(menu, "any CPU", "", ANY_CPU);
	return REDO_DRAW;
}

/* Of the target's threads. */
struct nice_range {
	int least, most;
};

static bool read_nice(struct ui *ui, struct nice_range *nice)
{
	bool is_there = task_control_read_nice(&ui->tasks.target.handle, &nice->least, &nice->most);

	if (!is_there)
		ui_say(ui, "The %s has exited.", ui->tasks.target.name);
	return is_there;
}

static struct number name_nice(struct nice_range nice)
{
	return nice.least == nice.most ? number_printf("%d", nice.least)
	                               : number_printf("between %d and %d", nice.least, nice.most);
}

static void ask_to_renice(struct ui *ui, struct nice_range old, struct scheduling wanted)
{
	int first = wanted.nice + (wanted.is_step ? old.least : 0);
	bool is_for_good = first > old.least && !task_control_may_lower_nice(&ui->tasks.target.handle, old.least);
	char *how = wanted.is_step && old.least != old.most ? mem_printf("by %+d on each thread", wanted.nice)
	                                                    : mem_printf("from %s to %d", name_nice(old).text, first);

	ui->tasks.wanted = wanted;
	ask(ui, do_change, mem_printf("reniced %s", how),
	    mem_printf("Renice the %s %s?%s", ui->tasks.target.name, how,
	               is_for_good ? " Only root could undo that." : ""));
	free(how);
}

static int take_nice(struct ui *ui, const char *text, struct error *error)
{
	char *end;
	long nice = strtol(text, &end, 10);
	struct nice_range old;

	if (end == text || end[strspn(end, " ")] || nice < NICE_LEAST || nice > NICE_MOST)
		return error_set(error, EINVAL, "'%.80s' is no nice value: give one from %d to %d", text, NICE_LEAST,
		                 NICE_MOST);
	if (read_nice(ui, &old))
		ask_to_renice(ui, old, (struct scheduling){ .nice = (int)nice });
	return 0;
}

/* With a step of 0, the value is typed. */
enum redo renice_task(struct ui *ui, int step)
{
	struct nice_range old;

	if (!take_target(ui) || !read_nice(ui, &old))
		return REDO_DRAW;
	if (old.most + step < NICE_LEAST || old.least + step > NICE_MOST)
		return ui_say(ui, "The %s is at nice %d already.", ui->tasks.target.name, old.least);
	if (step) {
		ask_to_renice(ui, old, (struct scheduling){ .nice = step, .is_step = true });
		return REDO_DRAW;
	}
	free(ui->tasks.question);
	ui->tasks.question = mem_printf("The %s is at nice %s. It gets most CPU time at %d, and least at %d.",
	                                ui->tasks.target.name, name_nice(old).text, NICE_LEAST, NICE_MOST);
	return prompt_open(ui, (struct prompt){ .label = "Nice value", .hint = ui->tasks.question, .take = take_nice },
	                   NULL);
}

static int do_signal(struct ui *ui, const char *text, struct error *error)
{
	struct task_actions *tasks = &ui->tasks;

	(void)text;
	if (task_control_signal(&tasks->target.handle, tasks->signal, error) < 0)
		return refuse(ui, &tasks->target, error);
	ui_say(ui, "Sent %s.", tasks->words);
	return 0;
}

static int take_signal(struct ui *ui, const struct menu *menu, const struct menu_item *item, struct error *error)
{
	const struct task_target *target = &ui->tasks.target;
	char *words = target->handle.tid ? mem_printf("%s to the whole process %d of the %s", item->text,
	                                              target->handle.pid, target->name)
	                                 : mem_printf("%s to the %s", item->text, target->name);

	(void)menu, (void)error;
	ui->tasks.signal = (int)item->tag;
	ask(ui, do_signal, words, mem_printf("Send %s?", words));
	return 0;
}

static void add_signal(struct menu *menu, int number)
{
	char *name = mem_printf("SIG%s", sigabbrev_np(number)),
	     *note = mem_printf("%d: %s", number, sigdescr_np(number));

	menu_add(menu, name, note, (size_t)number);
	free(name);
	free(note);
}

enum redo signal_task(struct ui *ui, int unused)
{
	(void)unused;
	if (!take_target(ui))
		return REDO_DRAW;

	struct menu *menu = menu_open(ui, (struct menu){ .title = "Signal", .verb = "choose", .take = take_signal });

	for (int number = 1; number <= SIGSYS; number++)
		add_signal(menu, number);
	menu->cursor = SIGTERM - 1;
	return REDO_DRAW;
}

static struct task_change *last_to_undo(const struct task_actions *tasks)
{
	for (size_t at = tasks->changes.n; at--;)
		if (tasks->changes.at[at].undo.n)
			return &tasks->changes.at[at];
	return NULL;
}

/* One that cannot be undone gives way to the one before. */
static int do_undo(struct ui *ui, const char *text, struct error *error)
{
	struct task_change *change = last_to_undo(&ui->tasks);
	int status = task_control_undo(&change->target.handle, &change->undo, error);
	struct task_target target = change->target;

	(void)text;
	vec_free(&change->undo);
	if (status < 0)
		return refuse(ui, &target, error);
	change->target.name = NULL;
	note_change(ui, &target, mem_printf("no longer %s", change->words), (scheduling_undo){ 0 });
	return 0;
}

enum redo undo_change(struct ui *ui, int unused)
{
	const struct task_change *change = last_to_undo(&ui->tasks);

	(void)unused;
	if (!are_allowed(ui))
		return REDO_DRAW;
	if (!change)
		return ui_say(ui, "There is no move or renice to undo.");
	ask(ui, do_undo, NULL, mem_printf("The %s was %s. Undo that?", change->target.name, change->words));
	return REDO_DRAW;
}
