#include "output/format.h"

#include "output/ranking.h"

/* Each is a file in formats/. */
extern const struct output_format text_format, csv_format, json_format, prometheus_format, markdown_format,
	folded_format, pprof_format, html_format;

const struct output_format *const output_formats[] = {
	&text_format,  &csv_format,  &json_format, &prometheus_format, &markdown_format, &folded_format,
	&pprof_format, &html_format, NULL,
};

char *output_format_names(void)
{
	char *names = NULL;

	for (const struct output_format *const *format = output_formats; *format; format++)
		mem_append(&names, "%s%s", names ? " " : "", (*format)->name);
	return names;
}

void output_rank(const struct output *output, struct report *report)
{
	if (output->options->sort || output->options->top)
		ranking_apply(report, output->options->sort, output->options->top);
}
