#include "base/notice.h"

#include <stdarg.h>
#include <stdio.h>

void notices_add(notices *list, enum notice_level level, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	vec_each(notice, list)
		if (strcmp(notice->text, text) == 0)
			return;
	*vec_push(list) = (struct notice){ level, mem_strdup(text) };
}

void notices_extend(notices *list, const notices *more)
{
	vec_each(notice, more)
		notices_add(list, notice->level, "%s", notice->text);
}

void notices_free(notices *list)
{
	vec_each(notice, list)
		free(notice->text);
	vec_free(list);
}
