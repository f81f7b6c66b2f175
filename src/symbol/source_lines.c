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

	if (index_add(&all->index, &id, sizeof(id), all->all.n) == all->all.n) {
		struct source_line copy = source_line_copy(line);

		copy.id = id;
		*vec_push(&all->all) = copy;
	}
	return id;
}

struct source_line *source_lines_find(const struct source_lines *all, uint64_t id)
{
	size_t at = index_find(&all->index, &id, sizeof(id));

	return at == INDEX_NONE ? NULL : &all->all.at[at];
}

void source_lines_keep(struct source_lines *all, uint64_t id)
{
	for (struct source_line *line; (line = source_lines_find(all, id)) && !line->kept; id = line->caller)
		line->kept = true;
}

void source_lines_sweep(struct source_lines *all)
{
	size_t n = 0;

	index_free(&all->index);
	vec_each(line, &all->all) {
		if (line->kept) {
			line->kept = false;
			index_add(&all->index, &line->id, sizeof(line->id), n);
			all->all.at[n++] = *line;
		} else {
			source_line_free(line);
		}
	}
	all->all.n = n;
}

void source_lines_free(struct source_lines *all)
{
	vec_each(line, &all->all)
		source_line_free(line);
	vec_free(&all->all);
	index_free(&all->index);
}
