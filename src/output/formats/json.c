/* --format json: one object a line. */
#include "output/json.h"
#include "output/explain.h"
#include "output/format.h"
#include "output/profile.h"
#include "output/sheet.h"

static void write_counts(struct output *output, struct report *report)
{
	output_rank(output, report);
	json_print(output->out, report, output->findings);
}

static void write_profile(struct output *output, struct profiler *profiler, const struct profile_snapshot *snapshot,
                          int member)
{
	(void)profiler, (void)member;
	profile_print_json(output->out, snapshot);
}

static void write_sheet(struct output *output, const struct sheet *sheet)
{
	sheet_print_json(output->out, sheet);
}

static void write_list_entry(struct output *output, const struct listing_entry *entry, const char *described,
                             bool opens)
{
	struct json json = { .out = output->out };

	(void)described;
	json_open(&json, NULL, '{');
	json_text(&json, "name", entry->name);
	json_text(&json, "kind", entry->kind);
	json_bool(&json, "opens", opens);
	json_text(&json, "description", entry->description);
	if (entry->pmus.n)
		json_texts(&json, "pmus", &entry->pmus);
	json_close(&json, '}');
}

const struct output_format json_format = {
	.name = "json",
	.traits = FORMAT_ADDS_DETAILS | FORMAT_IS_DATA | FORMAT_RANKS_ROWS | FORMAT_ADDS_LINES,
	.interval = write_counts,
	.total = write_counts,
	.profile = write_profile,
	.sheet = write_sheet,
	.diagnosis = explain_json,
	.list_entry = write_list_entry,
};
