#include "ui/views/phrases.h"

#include "base/text.h"

#include <stdarg.h>

struct phrase *phrases_add(phrases *list, int need, enum style style, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	struct phrase *phrase = vec_push(list);

	*phrase = (struct phrase){ .text = text_printable(text, SIZE_MAX), .style = style, .need = need };
	return phrase;
}

void phrases_fit(phrases *list, int width)
{
	int total = -PHRASE_GAP;

	vec_each(phrase, list)
		total += text_width(phrase->text) + PHRASE_GAP;
	while (total > width && list->n > 1) {
		size_t least = 0;

		for (size_t i = 1; i < list->n; i++)
			if (list->at[i].need <= list->at[least].need)
				least = i;
		total -= text_width(list->at[least].text) + PHRASE_GAP;
		free(list->at[least].text);
		vec_remove(list, least);
	}
}

void phrases_put(phrases *list, struct line *line, int width)
{
	phrases_fit(list, width - line->width);
	for (size_t i = 0; i < list->n; i++) {
		line_pad(line, STYLE_PLAIN, line->width + (i ? PHRASE_GAP : 0));
		line_add(line, list->at[i].style, list->at[i].text);
	}
	phrases_free(list);
}

void phrases_free(phrases *list)
{
	vec_each(phrase, list)
		free(phrase->text);
	vec_free(list);
}
