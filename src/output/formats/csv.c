/* --format csv, and -x. */
#include "output/csv.h"
#include "base/text.h"
#include "output/export.h"
#include "output/format.h"
#include "output/sheet.h"

static const char *separator_of(const struct output *output)
{
	return output->options->separator ?: ",";
}

static void write_counts(struct output *output, struct report *report)
{
	output_rank(output, report);
	if (!output->has_written)
		csv_print_header(output->out, separator_of(output));
	csv_print(output->out, report, separator_of(output));
}

static void write_sheet(struct output *output, const struct sheet *sheet)
{
	sheet_print_csv(output->out, sheet, separator_of(output));
}

static void write_list_entry(struct output *output, const struct listing_entry *entry, const char *described,
                             bool opens)
{
	const char *separator = separator_of(output);

	if (!output->has_written)
		export_put_header(output->out, "name kind opens description", separator);
	text_put_csv(output->out, entry->name, separator);
	fprintf(output->out, "%s%s%s%s%s", separator, entry->kind, separator, opens ? "true" : "false", separator);
	text_put_csv(output->out, described, separator);
	putc('\n', output->out);
}

const struct output_format csv_format = {
	.name = "csv",
	.traits = FORMAT_RANKS_ROWS | FORMAT_HAS_SEPARATOR,
	.interval = write_counts,
	.total = write_counts,
	.sheet = write_sheet,
	.list_entry = write_list_entry,
};
