#include "finding/rule.h"

#include "base/ini.h"
#include "base/text.h"
#include "event/perf.h"
#include "metric/preset.h"
#include "metric/vendor.h"

#include <errno.h>
#include <strings.h>

#define FOLDER "rules/"
#define SECTIONS_MAX 16
#define TIMES_MAX 16
#define SENTENCES_MAX 16

static int take_when(struct expr *formula, const struct ini_entry *entry, struct error *error)
{
	if (formula->nodes.n)
		return error_set(error, EINVAL, "when is given twice; join the two with &, or give one a [heading]");
	return expr_parse(formula, entry->value, false, NULL, NULL, error);
}

static int take_time(struct rule_section *section, const struct ini_entry *entry, struct error *error)
{
	if (section->times.n == TIMES_MAX)
		return error_set(error, EINVAL, "a heading has at most %d lines 'time'", TIMES_MAX);

	struct expr *time = vec_push(&section->times);

	if (expr_parse(time, entry->value, false, NULL, NULL, error))
		return -EINVAL;
	vec_each(input, &time->inputs)
		if (strcasecmp(input->name, "share") == 0)
			return error_set(error, EINVAL, "share follows from time, so time cannot use it");
	return 0;
}

static int take_text(sentences *text, const struct ini_entry *entry, struct error *error)
{
	if (text->n == SENTENCES_MAX)
		return error_set(error, EINVAL, "a text has at most %d sentences", SENTENCES_MAX);
	return sentence_parse(vec_push(text), entry->value, error);
}

static int take_kind(struct rule *rule, const struct ini_entry *entry, struct error *error)
{
	(void)error;
	free(rule->kind);
	rule->kind = mem_strdup(entry->value);
	return 0;
}

static int take_enabled(struct rule *rule, const struct ini_entry *entry, struct error *error)
{
	bool is_on = true;
	int status = ini_take_switch(&is_on, entry, error);

	rule->is_off = !is_on;
	return status;
}

static int take_rows(struct rule *rule, const struct ini_entry *entry, struct error *error)
{
	int chosen = ini_choose(entry, (const char *const[]){ "threads", "steps", NULL }, error);

	rule->of_steps = chosen > 0;
	return chosen;
}

static int take_cause(struct rule *rule, const struct ini_entry *entry, struct error *error)
{
	static const char *const words[] = { "itself",     "function", "preemptor", "cpu-limit", "memory-limit",
		                             "hypervisor", "lock",     "file",      NULL };
	int chosen = ini_choose(entry, words, error);

	rule->cause = (enum cause_kind)MAX(chosen, 0);
	return chosen;
}

static int take_evidence(struct rule *rule, const struct ini_entry *entry, struct error *error)
{
	int chosen = ini_choose(entry, (const char *const[]){ "details", "tree", "profile", "off-cpu", NULL }, error);

	rule->evidence = (enum finding_view)MAX(chosen, 0);
	return chosen;
}

static int take_preset(struct rule *rule, const struct ini_entry *entry, struct error *error)
{
	strings_add(&rule->presets, entry->value);
	return preset_check_name(entry->value, error);
}

static int take_td_level(struct rule *rule, const struct ini_entry *entry, struct error *error)
{
	if (!text_to_u64(entry->value, 10, &rule->td_level) || !rule->td_level || rule->td_level > TOPDOWN_LEVELS_MAX)
		return error_set(error, EINVAL, "td-level must be from 1 to %d, not '%.80s'", TOPDOWN_LEVELS_MAX,
		                 entry->value);
	return 0;
}

/* NULL after an error. A heading that comes again carries on its section. */
static struct rule_section *find_section(struct rule *rule, const char *heading, struct error *error)
{
	if (!*heading || strcasecmp(heading, "rule") == 0)
		return rule->sections.at;
	vec_each(section, &rule->sections)
		if (section->heading && strcasecmp(section->heading, heading) == 0)
			return section;
	if (rule->sections.n > SECTIONS_MAX) {
		error_set(error, EINVAL, "a rule has at most %d headings", SECTIONS_MAX);
		return NULL;
	}

	struct rule_section *section = vec_push(&rule->sections);

	section->heading = mem_strdup(heading);
	return section;
}

static int take_entry(void *context, const struct ini_entry *entry, struct error *error)
{
	static const struct {
		const char *key;
		int (*take)(struct rule *rule, const struct ini_entry *entry, struct error *error);
	} of_whole_rule[] = { { "kind", take_kind },        { "enabled", take_enabled },   { "rows", take_rows },
		              { "cause", take_cause },      { "evidence", take_evidence }, { "preset", take_preset },
		              { "td-level", take_td_level } };
	struct rule *rule = context;
	struct rule_section *section = find_section(rule, entry->section, error);

	if (!section)
		return -EINVAL;
	if (!*entry->value)
		return error_set(error, EINVAL, "%.80s has no value", entry->key);
	if (strcasecmp(entry->key, "time") == 0)
		return take_time(section, entry, error);
	if (strcasecmp(entry->key, "when") == 0)
		return take_when(&section->when, entry, error);
	if (strcasecmp(entry->key, "text") == 0)
		return take_text(&section->text, entry, error);
	for (size_t i = 0; i < ARRAY_SIZE(of_whole_rule); i++) {
		if (strcasecmp(entry->key, of_whole_rule[i].key) != 0)
			continue;
		if (section->heading)
			return error_set(error, EINVAL, "%s belongs before the first heading", of_whole_rule[i].key);
		return MIN(of_whole_rule[i].take(rule, entry, error), 0);
	}
	return error_set(error, EINVAL,
	                 "unknown key '%.80s': there are time, when, text, kind, rows, cause, evidence, preset, "
	                 "td-level and enabled",
	                 entry->key);
}

static int add_tests(struct rule *rule, const struct rule_section *section, const char *file, struct error *error)
{
	const struct rule_section *common = rule->sections.at, *timed = section->times.n ? section : common;
	struct rule_test test = { .when = section->when.nodes.n ? &section->when : &common->when,
		                  .text = section->text.n ? &section->text : &common->text };
	const char *lack = timed->times.n ? NULL : "time";

	lack = lack ?: test.when->nodes.n ? NULL : "when";
	lack = lack ?: test.text->n ? NULL : "text";
	if (lack)
		return error_set(error, EINVAL, "%s: has no line '%s = ...'%s%s", file, lack,
		                 section->heading ? " for the heading " : "", section->heading ?: "");
	vec_each(time, &timed->times) {
		test.time = time;
		*vec_push(&rule->tests) = test;
	}
	return 0;
}

static int load(struct rule *rule, const char *name, struct error *error)
{
	char *file = NULL;

	*rule = (struct rule){ .name = mem_strdup(name), .kind = mem_strdup(name) };
	(void)vec_push(&rule->sections);

	int status = ini_read_named(FOLDER, name, &file, take_entry, rule, error);

	vec_each(section, &rule->sections)
		if (!rule->is_off && (section->heading || section->times.n || rule->sections.n == 1))
			status = status ?: add_tests(rule, section, file, error);
	free(file);
	return status;
}

int rules_load(rules *list, struct error *error)
{
	strings names = ini_names(FOLDER);
	int status = 0;

	vec_each(name, &names)
		status = status ?: load(vec_push(list), *name, error);
	strings_free(&names);
	return status ? -EINVAL : 0;
}

static void add_preset(struct selection *selection, const char *name)
{
	if (!strings_has(&selection->presets, name))
		strings_add(&selection->presets, name);
}

void rules_select(const rules *list, const struct machine *machine, bool of_command, struct selection *selection)
{
	bool has_pmu = perf_has_pmu(machine);
	uint64_t td_level = 0;

	vec_each(rule, list) {
		if (rule->is_off || (rule->of_steps && !of_command) || (rule->td_level && !has_pmu))
			continue;
		vec_each(preset, &rule->presets)
			add_preset(selection, *preset);
		td_level = MAX(td_level, rule->td_level);
	}
	if (td_level && !selection->td_level)
		selection->td_level = MIN(td_level, (uint64_t)MAX(vendor_tree_levels(machine), 1));
}

static void section_free(struct rule_section *section)
{
	free(section->heading);
	vec_each(time, &section->times)
		expr_free(time);
	vec_free(&section->times);
	expr_free(&section->when);
	vec_each(sentence, &section->text)
		sentence_free(sentence);
	vec_free(&section->text);
}

void rules_free(rules *list)
{
	vec_each(rule, list) {
		free(rule->name);
		free(rule->kind);
		strings_free(&rule->presets);
		vec_free(&rule->tests);
		vec_each(section, &rule->sections)
			section_free(section);
		vec_free(&rule->sections);
	}
	vec_free(list);
}
