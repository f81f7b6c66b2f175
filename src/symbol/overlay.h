/* Once overlayfs has copied a file up, stat gives the lower inode, and a mapping of the file may give the upper. */
#pragma once

#include <stdint.h>

/* The inode that the kernel reports when a file of overlayfs is mapped. 0 for any other file, or if it will not say. */
uint64_t overlay_mapped_inode(int fd);
