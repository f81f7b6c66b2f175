#include "machine/mounts.h"

#include <fcntl.h>
#include <libmount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* Before Linux 5.8 the kernel does not tell which mount a path is on, and the device has to do. */
static bool is_reachable(struct libmnt_fs *fs)
{
	struct statx found;

	if (statx(AT_FDCWD, mnt_fs_get_target(fs), 0, STATX_MNT_ID, &found))
		return false;
	return found.stx_mask & STATX_MNT_ID
	               ? found.stx_mnt_id == (uint64_t)mnt_fs_get_id(fs)
	               : makedev(found.stx_dev_major, found.stx_dev_minor) == mnt_fs_get_devno(fs);
}

mounts mounts_list(const char *type)
{
	struct libmnt_table *table = mnt_new_table_from_file("/proc/self/mountinfo");
	struct libmnt_iter *iter = mnt_new_iter(MNT_ITER_FORWARD);
	mounts list = { 0 };

	for (struct libmnt_fs *fs; table && iter && mnt_table_next_fs(table, iter, &fs) == 0;)
		if (mnt_fs_match_fstype(fs, type) && is_reachable(fs))
			*vec_push(&list) = (struct mount){ mem_strdup(mnt_fs_get_target(fs)),
				                           mem_strdup(mnt_fs_get_root(fs) ?: "/"),
				                           mem_strdup(mnt_fs_get_fs_options(fs) ?: "") };
	mnt_free_iter(iter);
	mnt_unref_table(table);
	return list;
}

char *mount_option(const struct mount *mount, const char *name)
{
	char *value = NULL;
	size_t length = 0;

	return mnt_optstr_get_option(mount->options, name, &value, &length) == 0 && value ? mem_strndup(value, length)
	                                                                                  : NULL;
}

void mounts_free(mounts *list)
{
	vec_each(mount, list) {
		free(mount->target);
		free(mount->root);
		free(mount->options);
	}
	vec_free(list);
}
