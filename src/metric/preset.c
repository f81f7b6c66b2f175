/* Finds and reads preset files. */
#include "metric/preset.h"
#include "base/ini.h"
#include "base/text.h"
#include "event/spec.h"
#include "machine/cpuid.h"

#include <errno.h>

#define FOLDER "presets/"
#define HEADING_MAX 48 /* inih cuts a longer one short */
#define BLANK " \t"

strings preset_names(void)
{
	return ini_names(FOLDER);
}

static int parse_heading(const char *heading, struct preset_section *section, struct error *error)
{
	/* In the order of enum section_kind. */
	static const char *const words[] = { "preset", "core", "vendor", "cpu", "sysfs", "has", "otherwise" };
	const char *word = heading + strspn(heading, BLANK);
	size_t length = strcspn(word, BLANK), kind = 0;
	const char *argument = word + length + strspn(word + length, BLANK);
	size_t argument_length = strcspn(argument, BLANK);

	if (strlen(heading) > HEADING_MAX)
		return error_set(error, EINVAL, "the heading above is longer than %d characters", HEADING_MAX);
	while (length && kind < ARRAY_SIZE(words) &&
	       (strlen(words[kind]) != length || strncasecmp(words[kind], word, length) != 0))
		kind++;
	/* It alone takes a list. */
	while (kind == SECTION_CPU && argument[argument_length + strspn(argument + argument_length, BLANK)])
		argument_length++;
	if (kind == ARRAY_SIZE(words) || !*argument != (kind == SECTION_COMMON || kind == SECTION_OTHERWISE) ||
	    argument[argument_length + strspn(argument + argument_length, BLANK)])
		return error_set(error, EINVAL,
		                 "unknown section [%s]\n  There are [core PMU], [vendor NAME], [cpu NAME...], [sysfs "
		                 "EVENT], [has EVENT] and [otherwise].",
		                 heading);
	section->kind = (enum section_kind)kind;
	section->argument = mem_strndup(argument, argument_length);
	return 0;
}

static bool is_vendor(const char *name)
{
	return strcasecmp(name, "intel") == 0 || strcasecmp(name, "amd") == 0 || strcasecmp(name, "arm") == 0;
}

strings preset_section_cpus(const struct preset_section *section)
{
	char *copy = mem_strdup(section->argument), *rest = copy;
	strings patterns = { 0 };

	for (const char *word; (word = strtok_r(NULL, BLANK ",", &rest));)
		strings_add(&patterns, word);
	free(copy);
	return patterns;
}

static int check_argument(const struct preset_section *section, struct error *error)
{
	strings patterns = section->kind == SECTION_CPU ? preset_section_cpus(section) : (strings){ 0 };
	int status = 0;

	if (section->kind == SECTION_VENDOR && !is_vendor(section->argument))
		status = error_set(error, EINVAL, "unknown vendor '%s': there are intel, amd and arm",
		                   section->argument);
	vec_each(pattern, &patterns)
		if (!cpuid_is_pattern(*pattern))
			status = error_set(error, EINVAL, "unknown CPU '%s': --explain shows this one's name and id",
			                   *pattern);
	strings_free(&patterns);
	return status;
}

/* NULL after an error. A heading that comes again carries on its section. */
static struct preset_section *find_section(struct preset_body *body, const char *heading, struct error *error)
{
	struct preset_section wanted = { 0 };

	if (parse_heading(heading, &wanted, error) || !wanted.argument)
		return NULL;
	vec_each(section, &body->sections) {
		if (section->kind == wanted.kind && strcasecmp(section->argument, wanted.argument) == 0) {
			free(wanted.argument);
			return section;
		}
	}
	*vec_push(&body->sections) = wanted;
	return check_argument(&wanted, error) ? NULL : &body->sections.at[body->sections.n - 1];
}

static int read_events(struct preset_section *section, const struct ini_entry *entry, struct error *error)
{
	group_specs groups;

	if (spec_parse(&groups, entry->value, false, error))
		return -EINVAL;
	spec_free(&groups);
	*vec_push(&section->events) =
		(struct preset_events){ mem_strdup(entry->value), entry->line, strcasecmp(entry->key, "events") != 0 };
	return 0;
}

static struct metric_def *read_metric(struct preset_section *section, const char *text, int line, struct error *error)
{
	size_t first = section->metrics.n;

	if (metric_defs_parse(&section->metrics, text, error))
		return NULL;
	for (size_t i = first; i < section->metrics.n; i++) {
		*vec_push(&section->metric_lines) = line;
		section->metrics.at[i].optional = true;
	}
	return &section->metrics.at[first];
}

static int read_thresholds(struct preset_section *section, const struct ini_entry *entry, struct error *error)
{
	char *copy = mem_strdup(entry->value), *rest = NULL;
	const char *name = strtok_r(copy, BLANK, &rest), *warn_text = strtok_r(NULL, BLANK, &rest);
	const char *bad_text = strtok_r(NULL, BLANK, &rest);
	struct metric_def *def = NULL;
	double warn = 0, bad = 0;

	if (bad_text && !strtok_r(NULL, BLANK, &rest) && !strpbrk(name, "=,") && text_to_double(warn_text, &warn) &&
	    text_to_double(bad_text, &bad))
		def = read_metric(section, name, entry->line, error);
	else
		error_set(error, EINVAL, "expected 'thresholds = METRIC WARN BAD', as in 'thresholds = ipc 1.0 0.5'");
	free(copy);
	if (!def)
		return -EINVAL;
	def->has_thresholds = true;
	def->warn = warn;
	def->bad = bad;
	return 0;
}

static int read_hidden(struct preset_section *section, const struct ini_entry *entry, struct error *error)
{
	struct metric_def *def = read_metric(section, entry->value, entry->line, error);

	if (!def)
		return -EINVAL;
	for (; def < section->metrics.at + section->metrics.n; def++)
		def->hidden = true;
	return 0;
}

static int read_bare_entry(void *context, const struct ini_entry *entry, struct error *error)
{
	struct preset *preset = context;
	struct preset_section *section = find_section(preset->body, entry->section, error);

	if (!section)
		return -EINVAL;
	if (strcasecmp(entry->key, "events") == 0 || strcasecmp(entry->key, "optional-events") == 0)
		return read_events(section, entry, error);
	if (strcasecmp(entry->key, "metric") == 0)
		return read_metric(section, entry->value, entry->line, error) ? 0 : -EINVAL;
	if (strcasecmp(entry->key, "thresholds") == 0)
		return read_thresholds(section, entry, error);
	if (strcasecmp(entry->key, "hide") == 0)
		return read_hidden(section, entry, error);
	if (strcasecmp(entry->key, "help") == 0) {
		mem_append(&section->help, "%s%s", section->help ? "\n" : "", entry->value);
	} else if (strcasecmp(entry->key, "reason") == 0) {
		free(section->reason);
		section->reason = mem_strdup(entry->value);
	} else if (strcasecmp(entry->key, "title") == 0) {
		free(preset->title);
		preset->title = mem_strdup(entry->value);
	} else {
		return error_set(error, EINVAL,
		                 "unknown key '%.80s': there are title, help, events, optional-events, metric, "
		                 "thresholds, hide and reason",
		                 entry->key);
	}
	return 0;
}

/* Event lists are pasted from command lines, quotes and all. */
static int read_entry(void *context, const struct ini_entry *entry, struct error *error)
{
	const char *value = entry->value, *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
	char *bare = closing && !closing[1] ? mem_strndup(value + 1, strlen(value) - 2) : mem_strdup(value);
	int status =
		read_bare_entry(context, &(struct ini_entry){ entry->section, entry->key, bare, entry->line }, error);

	free(bare);
	return status;
}

static int fail_unknown(const char *name, struct error *error)
{
	struct suggestion near = { .word = name };
	strings names = preset_names();
	char *list = NULL;

	vec_each(known, &names) {
		suggestion_offer(&near, *known);
		mem_append(&list, "%s%s", list ? ", " : "", *known);
	}
	error_set(error, EINVAL,
	          "unknown preset '%.80s'%s%s%s\n  There are: %.600s. A file is given with a slash: ./mine.ini", name,
	          near.best[0] ? "; did you mean '" : "", near.best, near.best[0] ? "'?" : "", list);
	free(list);
	strings_free(&names);
	return -EINVAL;
}

static int read_preset(struct preset *preset, const char *name, struct error *error)
{
	struct preset_body *body = preset->body;

	if (strchr(name, '/'))
		return ini_read_file(body->file = mem_strdup(name), read_entry, preset, error);

	char *own = ini_find_user_file(FOLDER, name);
	int status = ini_read_named(FOLDER, name, &body->file, read_entry, preset, error);

	body->is_builtin = !own;
	free(own);
	return status == -ENOENT && body->is_builtin ? fail_unknown(name, error) : status;
}

int preset_check_name(const char *name, struct error *error)
{
	strings names = preset_names();
	bool is_known = strchr(name, '/');

	vec_each(known, &names)
		is_known |= strcasecmp(*known, name) == 0;
	strings_free(&names);
	return is_known ? 0 : fail_unknown(name, error);
}

int preset_load(struct preset *preset, const char *name, struct error *error)
{
	*preset = (struct preset){ ini_name_of(name), ini_name_of(name), mem_alloc(1, sizeof(*preset->body)) };
	preset->body->reference = mem_strdup(name);

	int status = read_preset(preset, name, error);
	size_t n_lists = 0;

	/* A vendor's metric brings its own. */
	vec_each(section, &preset->body->sections) {
		n_lists += section->events.n;
		vec_each(def, &section->metrics)
			n_lists += !def->formula;
	}
	if (!status && !n_lists)
		status = error_set(error, EINVAL, "%s: has no line 'events = ...'", preset->body->file);
	if (status)
		preset_free(preset);
	return status ? -EINVAL : 0;
}

static bool defines(const struct preset *preset, const char *metric)
{
	vec_each(section, &preset->body->sections)
		if (metric_defs_find(&section->metrics, metric))
			return true;
	return false;
}

char *preset_with_metric(const char *metric)
{
	strings names = preset_names();
	char *found = NULL;

	vec_each(name, &names) {
		struct preset preset;
		struct error ignored;

		if (found || preset_load(&preset, *name, &ignored))
			continue;
		if (defines(&preset, metric))
			found = mem_strdup(*name);
		preset_free(&preset);
	}
	strings_free(&names);
	return found;
}

bool preset_has_metric(const char *metric)
{
	char *preset = preset_with_metric(metric);
	bool found = preset;

	free(preset);
	return found;
}

void preset_free(struct preset *preset)
{
	if (preset->body) {
		vec_each(section, &preset->body->sections) {
			vec_each(events, &section->events)
				free(events->text);
			vec_free(&section->events);
			metric_defs_free(&section->metrics);
			vec_free(&section->metric_lines);
			free(section->argument);
			free(section->help);
			free(section->reason);
		}
		vec_free(&preset->body->sections);
		free(preset->body->file);
		free(preset->body->reference);
	}
	free(preset->body);
	free(preset->name);
	free(preset->title);
	*preset = (struct preset){ 0 };
}
