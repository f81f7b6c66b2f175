/* --list: the events and metrics of this machine, or with the pattern "preset" the presets. */
#include "cli/run.h"
#include "event/perf.h"
#include "metric/listing.h"
#include "metric/preset.h"

#include <errno.h>

#define PRESET_KIND "preset"

static void put_entry(struct output *output, const struct listing_entry *entry, const char *described, bool opens)
{
	output->options->format->list_entry(output, entry, described, opens);
	output->has_written = true;
}

/* A file with a mistake is listed too, with the message in place of its title. */
static void put_presets(struct output *output)
{
	strings names = preset_names();

	vec_each(name, &names) {
		struct preset preset;
		struct error error;
		bool loads = preset_load(&preset, *name, &error) == 0;
		char *title = loads ? preset.title : error.text;

		put_entry(output, &(struct listing_entry){ .name = *name, .kind = PRESET_KIND, .description = title },
		          title, loads);
		preset_free(&preset);
	}
	strings_free(&names);
}

/* With no pattern every name is one for -e. grouptop's own metrics are listed only when metrics are asked for. */
static bool is_wanted(const struct listing_entry *entry, const char *pattern, const struct machine *machine)
{
	bool is_metric = strncmp(entry->kind, METRIC_KIND, strlen(METRIC_KIND)) == 0;
	bool names_kind = strncasecmp(pattern, METRIC_KIND, strlen(METRIC_KIND)) == 0;

	if (is_metric && !names_kind && (!entry->pmus.n || !*pattern || strcmp(entry->kind, METRIC_KIND) != 0))
		return false;
	return listing_matches(entry, pattern, machine);
}

static void put_events(struct output *output, const struct machine *machine, const char *pattern)
{
	listing entries = listing_load(machine), more = metric_listing(machine);
	notices said = { 0 };
	size_t n_events = entries.n;
	bool has_pmu = perf_has_pmu(machine);

	listing_take(&entries, &more);
	vec_each(entry, &entries) {
		if (!is_wanted(entry, pattern, machine))
			continue;

		char *described = listing_describe(entry, machine);

		put_entry(output, entry, described,
		          entry < entries.at + n_events ? listing_can_open(entry, machine) : has_pmu || !entry->pmus.n);
		free(described);
	}
	listing_free(&entries);
	run_say(&machine->catalogs->faults, &said);
	notices_free(&said);
}

static int write_list(const struct options *options, const struct machine *machine, const char *pattern)
{
	bool presets = strcasecmp(pattern, PRESET_KIND) == 0 || strcasecmp(pattern, PRESET_KIND "s") == 0;
	struct error error;
	struct output output;

	if (run_open_output(&output, options, true, &error))
		return run_fail(-EIO, &error);
	if (presets)
		put_presets(&output);
	else
		put_events(&output, machine, pattern);

	bool has_any = output.has_written;
	int status = has_any ? run_commit_output(&output, options) : 0;

	run_close_output(&output);
	if (has_any)
		return status;
	error_set(&error, ENOENT, "no event matches '%s'%s", pattern,
	          strchr(pattern, ':') || strcasecmp(pattern, "tracepoint") == 0
	                  ? "\n  Tracepoints are listed only where tracefs can be read: see --explain."
	                  : "");
	if (!strchr(pattern, ':') && strcasecmp(pattern, "tracepoint") != 0)
		machine_advise_tables(machine, &error);
	return run_fail(-ENOENT, &error);
}

int run_list(struct options *options)
{
	struct machine *machine;
	struct error error;
	int status = settings_open_machine(&options->settings, &machine, &error);

	if (status) {
		machine_close(machine);
		return run_fail(status, &error);
	}
	status = write_list(options, machine, options->operands.n ? options->operands.at[0] : "");
	machine_close(machine);
	return status;
}
