#include "symbol/overlay.h"

#include "event/perf.h"
#include "event/sample.h"

#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Maps the file under an event that follows this thread's mappings, and reads the one record. */
static uint64_t observe_mapping(int event, int fd)
{
	size_t page = (size_t)getpagesize();
	struct perf_event_mmap_page *ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);

	if (ring == MAP_FAILED)
		return 0;
	ioctl(event, PERF_EVENT_IOC_ENABLE, 0);

	void *file = mmap(NULL, page, PROT_READ, MAP_PRIVATE, fd, 0);
	const struct mmap_record *record = (const void *)((const char *)ring + page);
	uint64_t inode =
		record->header.type == PERF_RECORD_MMAP2 && record->start == (uintptr_t)file ? record->inode : 0;

	if (file != MAP_FAILED)
		munmap(file, page);
	munmap(ring, 2 * page);
	return inode;
}

uint64_t overlay_mapped_inode(int fd)
{
	struct perf_event_attr attr = perf_software_attr(PERF_COUNT_SW_DUMMY);
	struct statfs system;

	if (fstatfs(fd, &system) < 0 || system.f_type != OVERLAYFS_SUPER_MAGIC)
		return 0;
	attr.disabled = attr.mmap_data = attr.mmap2 = 1;

	int event = perf_open(&attr, 0, -1, -1);

	if (event < 0)
		return 0;

	uint64_t inode = observe_mapping(event, fd);

	close(event);
	return inode;
}
