/* The file into which `dwz -5` moves what several programs' debug data share. libdw finds only GNU's older form. */
#pragma once

#if HAVE_DW
#include <elfutils/libdw.h>

/* For the debug data that was read from `fd`. Gives its supplement, to be ended after it with its Elf; or NULL. */
Dwarf *supplement_attach(Dwarf *dwarf, int fd);
#endif
