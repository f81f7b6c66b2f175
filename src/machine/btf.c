#include "machine/btf.h"

#include "base/file.h"

#include <fcntl.h>
#include <linux/btf.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAGE 4096 /* all that sysfs gives to one read */
#define SIZE_LIMIT (256 << 20)
#define NESTING_MAX 8
/* Older headers lack the names. */
#define KIND_DECL_TAG 17
#define KIND_ENUM64 19

struct btf_file {
	int fd;
	size_t size;
	char *bytes;  /* untouched, and so no memory, where they have not been read */
	bool *loaded; /* by page */
	size_t types_end, strings;
	VEC(size_t) types; /* where each starts, by id less one, as far as they were walked; and then the next */
};

/* NULL past the end. */
static const void *bytes_at(struct btf_file *btf, size_t at, size_t size)
{
	if (at + size > btf->size)
		return NULL;
	for (size_t page = at / PAGE; page * PAGE < at + size; page++) {
		ssize_t wanted = (ssize_t)MIN(PAGE, btf->size - page * PAGE);

		if (!btf->loaded[page] &&
		    pread(btf->fd, btf->bytes + page * PAGE, (size_t)wanted, (off_t)(page * PAGE)) != wanted)
			return NULL;
		btf->loaded[page] = true;
	}
	return btf->bytes + at;
}

struct btf_file *btf_file_open(const char *path)
{
	struct btf_file *btf = mem_alloc(1, sizeof(*btf));
	struct stat file;

	btf->fd = open(path, O_RDONLY | O_CLOEXEC);
	btf->size = btf->fd >= 0 && fstat(btf->fd, &file) == 0 && file.st_size < SIZE_LIMIT ? (size_t)file.st_size : 0;
	btf->bytes = mem_resize(NULL, btf->size + 1, 1);
	btf->loaded = mem_alloc(btf->size / PAGE + 1, sizeof(bool));

	const struct btf_header *header = bytes_at(btf, 0, sizeof(*header));

	if (!header || header->magic != BTF_MAGIC || (header->hdr_len | header->type_off) % 4) {
		btf_file_close(btf);
		return NULL;
	}
	*vec_push(&btf->types) = (size_t)header->hdr_len + header->type_off;
	btf->types_end = btf->types.at[0] + header->type_len;
	btf->strings = (size_t)header->hdr_len + header->str_off;
	return btf;
}

/* Of what follows a type; SIZE_MAX for a kind from a later kernel. */
static size_t size_after(const struct btf_type *type)
{
	static const struct {
		uint8_t once, each;
	} sizes[KIND_ENUM64 + 1] = {
		[BTF_KIND_INT] = { 4, 0 },    [BTF_KIND_ARRAY] = { 12, 0 },   [BTF_KIND_STRUCT] = { 0, 12 },
		[BTF_KIND_UNION] = { 0, 12 }, [BTF_KIND_ENUM] = { 0, 8 },     [BTF_KIND_FUNC_PROTO] = { 0, 8 },
		[BTF_KIND_VAR] = { 4, 0 },    [BTF_KIND_DATASEC] = { 0, 12 }, [KIND_DECL_TAG] = { 4, 0 },
		[KIND_ENUM64] = { 0, 12 },
	};
	unsigned kind = BTF_INFO_KIND(type->info);

	return kind > KIND_ENUM64 ? SIZE_MAX : sizes[kind].once + (size_t)sizes[kind].each * BTF_INFO_VLEN(type->info);
}

/* With all that follows it; or NULL. */
static const struct btf_type *type_with_id(struct btf_file *btf, size_t id)
{
	while (btf->types.n <= id) {
		size_t at = btf->types.at[btf->types.n - 1];
		const struct btf_type *type = at < btf->types_end ? bytes_at(btf, at, sizeof(*type)) : NULL;

		if (!type || size_after(type) == SIZE_MAX)
			return NULL;
		*vec_push(&btf->types) = at + sizeof(*type) + size_after(type);
	}
	return id ? bytes_at(btf, btf->types.at[id - 1], btf->types.at[id] - btf->types.at[id - 1]) : NULL;
}

static bool is_named(struct btf_file *btf, uint32_t name_at, const char *name, size_t length)
{
	const char *text = bytes_at(btf, btf->strings + name_at, length + 1);

	return text && memcmp(text, name, length) == 0 && !text[length];
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than NESTING_MAX */
static int64_t offset_in(struct btf_file *btf, const struct btf_type *type, const char *path, int depth)
{
	unsigned kind = type ? BTF_INFO_KIND(type->info) : BTF_KIND_UNKN;
	size_t length = strcspn(path, ".");

	if ((kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION) || depth > NESTING_MAX)
		return -1;
	for (unsigned i = 0; i < BTF_INFO_VLEN(type->info); i++) {
		const struct btf_member *member = (const struct btf_member *)(type + 1) + i;
		int64_t inner = -1;

		if (!member->name_off)
			inner = offset_in(btf, type_with_id(btf, member->type), path, depth + 1);
		else if (is_named(btf, member->name_off, path, length))
			inner = path[length]
			                ? offset_in(btf, type_with_id(btf, member->type), path + length + 1, depth + 1)
			                : 0;
		if (inner >= 0)
			return inner +
			       (BTF_INFO_KFLAG(type->info) ? BTF_MEMBER_BIT_OFFSET(member->offset) : member->offset);
	}
	return -1;
}

int64_t btf_file_offset(struct btf_file *btf, const char *structure, const char *member)
{
	const struct btf_type *type;

	for (size_t id = 1; (type = type_with_id(btf, id)); id++)
		if (BTF_INFO_KIND(type->info) == BTF_KIND_STRUCT &&
		    is_named(btf, type->name_off, structure, strlen(structure)))
			return offset_in(btf, type, member, 0);
	return -1;
}

void btf_file_close(struct btf_file *btf)
{
	if (!btf)
		return;
	file_close(&btf->fd);
	vec_free(&btf->types);
	free(btf->bytes);
	free(btf->loaded);
	free(btf);
}
