#include "record/folder.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

/* The date is for people. The number gives the order, since the clock may have been set back. */
#define NAME_DATE "%Y-%m-%dT%H%M%SZ."
#define NAME_END ".rec"
#define NUMBER_MAX (UINT64_C(1) << 48)

char *folder_path_new(const char *typed)
{
	return mem_printf("%s%s", typed, *typed && typed[strlen(typed) - 1] == '/' ? "" : "/");
}

char *folder_file_name(const struct file_label *label)
{
	time_t seconds = (time_t)(label->start.wall_ns / NS_PER_SECOND);
	char date[sizeof("2026-12-30T140530Z.")];
	struct tm utc;

	strftime(date, sizeof(date), NAME_DATE, gmtime_r(&seconds, &utc));
	return mem_printf("%s%06" PRIu64 NAME_END, date, label->number);
}

char *folder_file_path(const struct folder *folder, const struct folder_file *file)
{
	return mem_printf("%s%s", folder->path, file->name);
}

uint64_t folder_file_number(const char *name)
{
	const char *digits = strptime(name, NAME_DATE, &(struct tm){ 0 });
	size_t length = digits ? strspn(digits, "0123456789") : 0;
	uint64_t number = length && strcmp(digits + length, NAME_END) == 0 ? strtoull(digits, NULL, 10) : 0;

	return number <= NUMBER_MAX ? number : 0;
}

/* That of the first key frame whose trailer is sound. */
static struct file_label find_label(struct input *input)
{
	struct cursor trailer;
	struct block block;

	for (uint64_t at = 0; input_find_block(input, &at, UINT64_MAX, &block) > 0; at = block_end(&block, at))
		if (block.kind == BLOCK_KEY && input_trailer(input, &block, at, &trailer) > 0 && !trailer.failed)
			return file_label_get(&trailer);
	return (struct file_label){ 0 };
}

/* False unless it is a regular file. A link is not, wherever it leads. */
static bool describe(const struct folder *folder, struct folder_file *file)
{
	char *path = folder_file_path(folder, file);
	struct error ignored;
	struct input input;
	struct stat status;
	bool is_regular = lstat(path, &status) == 0 && S_ISREG(status.st_mode);

	if (is_regular) {
		file->size = (uint64_t)status.st_size;
		file->failure = -input_open(&input, path, &ignored);
		if (!file->failure && input.is_file)
			file->label = find_label(&input);
		if (file->label.number != file->number)
			file->label = (struct file_label){ 0 };
		input_close(&input);
	}
	free(path);
	return is_regular && file->failure != ENOENT;
}

static int by_number(const void *a, const void *b)
{
	const struct folder_file *left = a, *right = b;

	return COMPARE(left->number, right->number) ?: strcmp(left->name, right->name);
}

void folder_look(struct folder *folder)
{
	uint64_t known = folder->files.n ? folder->files.at[folder->files.n - 1].number : 0;
	strings names = folder_list(AT_FDCWD, folder->path);

	vec_each(name, &names) {
		struct folder_file file = { .name = *name, .number = folder_file_number(*name) };

		if (file.number > known && describe(folder, &file)) {
			file.name = mem_strdup(*name);
			*vec_push(&folder->files) = file;
		}
	}
	strings_free(&names);
	vec_sort(&folder->files, by_number);
	for (size_t i = folder->files.n; i-- && !folder->id;)
		folder->id = folder->files.at[i].label.folder;
}

void folder_clear(struct folder *folder)
{
	vec_each(file, &folder->files)
		free(file->name);
	vec_free(&folder->files);
}

uint64_t folder_file_duration(const struct folder *folder, struct folder_file *file)
{
	struct error ignored;
	struct input input;

	if (file->duration_ns)
		return file->duration_ns;

	char *path = folder_file_path(folder, file);

	if (input_open(&input, path, &ignored) == 0 && input.is_file)
		file->duration_ns = input_duration(&input);
	input_close(&input);
	free(path);
	return file->duration_ns;
}

struct folder_file *folder_newest(const struct folder *folder)
{
	for (size_t i = folder->files.n; i--;)
		if (folder_owns(folder, &folder->files.at[i]))
			return &folder->files.at[i];
	return NULL;
}
