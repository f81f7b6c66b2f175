/* --format markdown: a comparison to post on a change. */
#include "output/format.h"
#include "output/sheet.h"

static void write_sheet(struct output *output, const struct sheet *sheet)
{
	struct sheet in_unicode = *sheet;

	in_unicode.glyphs = &glyphs_unicode;
	sheet_print_markdown(output->out, &in_unicode);
}

const struct output_format markdown_format = {
	.name = "markdown",
	.traits = FORMAT_IS_HANDED_OVER,
	.sheet = write_sheet,
};
