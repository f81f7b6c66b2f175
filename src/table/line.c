#include "table/line.h"

#include "base/text.h"

#include <stdarg.h>

/* Makes room for so many bytes in this style, and gives their place. */
static char *extend(struct line *line, enum style style, size_t length, int width)
{
	if (line->length + length >= line->room) {
		line->room = 2 * (line->length + length) + 64;
		line->text = mem_resize(line->text, line->room, 1);
	}
	if (!line->spans.n || line->spans.at[line->spans.n - 1].style != style)
		vec_push(&line->spans)->style = style;
	line->length += length;
	line->width += width;
	line->text[line->length] = '\0';
	line->spans.at[line->spans.n - 1].end = line->length;
	return line->text + line->length - length;
}

static void add_printable(struct line *line, enum style style, const char *text, int width)
{
	size_t length = strlen(text);

	memcpy(extend(line, style, length, width), text, length);
}

void line_add(struct line *line, enum style style, const char *text)
{
	char *printable = text_printable(text, SIZE_MAX);

	add_printable(line, style, printable, text_width(printable));
	free(printable);
}

void line_addf(struct line *line, enum style style, const char *format, ...)
{
	char *text;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) >= 0) {
		line_add(line, style, text);
		free(text);
	}
	va_end(args);
}

void line_pad(struct line *line, enum style style, int width)
{
	int missing = width - line->width;

	if (missing > 0)
		memset(extend(line, style, (size_t)missing, missing), ' ', (size_t)missing);
}

void line_add_field(struct line *line, enum style style, const char *text, int width, enum align align,
                    const struct glyphs *glyphs)
{
	if (width <= 0)
		return;

	char *printable = text_printable(text, SIZE_MAX);
	int end = line->width + width, taken = text_width(printable);
	bool cut = taken > width;

	if (cut) {
		printable[text_fit(printable, width - 1)] = '\0';
		taken = text_width(printable);
	}
	if (align == ALIGN_RIGHT)
		line_pad(line, style, end - taken - cut);
	add_printable(line, style, printable, taken);
	if (cut)
		add_printable(line, style, glyphs->cut, 1);
	line_pad(line, style, end);
	free(printable);
}

void line_clip_words(struct line *line, int width)
{
	if (line->width <= width)
		return;
	for (line->length = text_fit(line->text, width); line->length && line->text[line->length] != ' ';)
		line->length--;
	line->text[line->length] = '\0';
	line->width = text_width(line->text);
	vec_each(span, &line->spans)
		span->end = MIN(span->end, line->length);
}

void line_restyle(struct line *line, enum style style)
{
	vec_each(span, &line->spans)
		span->style = style;
}

const char *line_text(const struct line *line)
{
	return line->length ? line->text : "";
}

void line_clear(struct line *line)
{
	line->length = line->spans.n = 0;
	line->width = 0;
}

void line_free(struct line *line)
{
	free(line->text);
	vec_free(&line->spans);
	*line = (struct line){ 0 };
}

/* How many bytes go on a line of this width: whole words where there are any, and never none. */
static size_t break_at(const char *text, int width)
{
	size_t fits = text_fit(text, MAX(width, 2));

	if (!text[fits])
		return fits;

	const char *space = memrchr(text, ' ', fits + 1);

	return space && space > text ? (size_t)(space - text) : fits;
}

static void wrap_paragraph(lines *list, enum style style, const char *text, int width, int hang)
{
	int indent = 0;

	do {
		struct line *line = vec_push(list);
		size_t length = break_at(text, width - indent);
		char *part = mem_strndup(text, length);

		line_pad(line, style, indent);
		line_add(line, style, part);
		free(part);
		text += length;
		text += strspn(text, " ");
		indent = hang < width / 2 ? hang : 0;
	} while (*text);
}

void lines_wrap(lines *list, enum style style, const char *text, int width, int hang)
{
	do {
		size_t length = strcspn(text, "\n");
		char *paragraph = text_printable(text, length);

		wrap_paragraph(list, style, paragraph, width, hang);
		free(paragraph);
		text += length;
	} while (*text++ && *text);
}

void lines_free(lines *list)
{
	vec_each(line, list)
		line_free(line);
	vec_free(list);
}
