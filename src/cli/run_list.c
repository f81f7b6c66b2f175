/* --list: the events of this machine, or with the pattern "preset" the presets. */
#include "base/json.h"
#include "base/text.h"
#include "cli/run.h"
#include "event/catalog.h"
#include "metric/preset.h"

#include <errno.h>

#define NAME_WIDTH 44
#define PRESET_KIND "preset"

static void put_text(FILE *out, const struct catalog_entry *entry, bool opens)
{
	char *line = mem_printf("%-*s %s", NAME_WIDTH, entry->name, entry->kind);

	if (!opens || *entry->description)
		mem_append(&line, "%*s %s%s", (int)(strlen("tracepoint") - strlen(entry->kind)), "",
		           opens ? "" : "[cannot be opened] ", entry->description);

	char *printable = text_printable(line, strlen(line));

	fprintf(out, "%s\n", printable);
	free(printable);
	free(line);
}

static void put_entry(FILE *out, const struct settings *settings, const struct catalog_entry *entry, bool opens)
{
	const char *separator = settings->separator ? settings->separator : ",";

	if (settings->format == FORMAT_JSON) {
		struct json json = { .out = out };

		json_open(&json, NULL, '{');
		json_text(&json, "name", entry->name);
		json_text(&json, "kind", entry->kind);
		json_bool(&json, "opens", opens);
		json_text(&json, "description", entry->description);
		json_close(&json, '}');
	} else if (settings->format == FORMAT_CSV) {
		text_put_csv(out, entry->name, separator);
		fprintf(out, "%s%s%s%s%s", separator, entry->kind, separator, opens ? "true" : "false", separator);
		text_put_csv(out, entry->description, separator);
		putc('\n', out);
	} else {
		put_text(out, entry, opens);
	}
}

/* A file with a mistake is listed too, with the message in place of its title. */
static size_t put_presets(FILE *out, const struct settings *settings)
{
	strings names = preset_names();
	size_t n = names.n;

	vec_each(name, &names) {
		struct preset preset;
		struct error error;
		bool loads = preset_load(&preset, *name, &error) == 0;

		put_entry(out, settings,
		          &(struct catalog_entry){ *name, PRESET_KIND, loads ? preset.title : error.text }, loads);
		preset_free(&preset);
	}
	strings_free(&names);
	return n;
}

static size_t put_events(FILE *out, const struct settings *settings, const struct machine *machine, const char *pattern)
{
	catalog entries = catalog_load(machine);
	size_t n = 0;

	vec_each(entry, &entries) {
		if (!catalog_matches(entry, pattern))
			continue;
		put_entry(out, settings, entry, catalog_can_open(entry, machine));
		n++;
	}
	catalog_free(&entries);
	return n;
}

static int write_list(const struct settings *settings, const struct machine *machine, const char *pattern)
{
	const char *separator = settings->separator ? settings->separator : ",";
	bool presets = pattern && (strcasecmp(pattern, PRESET_KIND) == 0 || strcasecmp(pattern, PRESET_KIND "s") == 0);
	struct error error;
	FILE *out = run_open_output(settings, &error);

	if (!out)
		return run_fail(-EIO, &error);
	if (settings->format == FORMAT_CSV)
		fprintf(out, "name%skind%sopens%sdescription\n", separator, separator, separator);

	size_t n = presets ? put_presets(out, settings) : put_events(out, settings, machine, pattern);
	int status = run_flush_output(out, settings);

	if (status || n)
		return status;
	error_set(&error, ENOENT, "no event matches '%s'%s", pattern,
	          strchr(pattern, ':') || strcasecmp(pattern, "tracepoint") == 0
	                  ? "\n  Tracepoints are listed only where tracefs can be read: see --explain."
	                  : "");
	return run_fail(-ENOENT, &error);
}

int run_list(struct settings *settings, const char *pattern)
{
	struct machine *machine;
	struct error error;

	if (settings->format != FORMAT_TEXT && settings->format != FORMAT_CSV && settings->format != FORMAT_JSON)
		return run_fail(error_set(&error, EINVAL, "--list writes text, CSV or JSON"), &error);

	int status = machine_open(&machine, settings->root ? settings->root : "/", &error);

	if (status)
		return run_fail(status, &error);
	status = write_list(settings, machine, pattern ? pattern : "");
	machine_close(machine);
	return status;
}
