#include "symbol/source_lines.h"

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

uint64_t source_line_hash(const struct source_line *line)
{
	uint64_t parts[] = { hash_text(line->function), hash_text(line->file), hash_text(line->range), line->number };

	return hash_bytes(parts, sizeof(parts));
}

struct source_line source_line_copy(const struct source_line *line)
{
	struct source_line copy = *line;

	copy.function = mem_strdup(line->function);
	copy.file = mem_strdup(line->file);
	copy.range = mem_strdup(line->range);
	return copy;
}

void source_line_free(struct source_line *line)
{
	free(line->function);
	free(line->file);
	free(line->range);
}

uint64_t source_lines_add(struct source_lines *all, const struct source_line *line)
{
	uint64_t parts[] = { source_line_hash(line), line->caller, line->built };
	uint64_t id = hash_bytes(parts, sizeof(parts)) | 1;

	if (!keyed_find(&all->all, id)) {
		struct source_line copy = source_line_copy(line);

		copy.id = id;
		*keyed_add(&all->all, id) = copy;
	}
	return id;
}

struct source_line *source_lines_find(const struct source_lines *all, uint64_t id)
{
	return keyed_find(&all->all, id);
}

void source_lines_keep(struct source_lines *all, uint64_t id)
{
	for (struct source_line *line; (line = source_lines_find(all, id)) && !line->kept; id = line->caller)
		line->kept = true;
}

static bool was_kept(void *item, void *unused)
{
	struct source_line *line = item;

	(void)unused;
	if (!line->kept) {
		source_line_free(line);
		return false;
	}
	line->kept = false;
	return true;
}

void source_lines_sweep(struct source_lines *all)
{
	keyed_sweep(&all->all, was_kept, NULL);
}

void source_lines_free(struct source_lines *all)
{
	vec_each(line, &all->all)
		source_line_free(line);
	keyed_free(&all->all);
}
