/*
 * For `make static`. The archives of elfutils 0.192, which Debian 13 has, call these functions and do not hold them.
 * Each is one of search.h's, on a structure that starts with the tree's root. The rest of that structure is a lock,
 * which one thread can do without.
 */
#if HAVE_DW
#include <elfutils/version.h>
#endif

#if _ELFUTILS_VERSION == 192
#include <search.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* In case a distribution has mended its archives. */
#define WEAK __attribute__((weak))

WEAK void eu_search_tree_init(void **root)
{
	*root = NULL;
}

WEAK void *eu_tsearch(const void *key, void **root, comparison_fn_t compare)
{
	return tsearch(key, root, compare);
}

WEAK void *eu_tfind(const void *key, void **root, comparison_fn_t compare)
{
	return tfind(key, root, compare);
}

WEAK void *eu_tdelete(const void *key, void **root, comparison_fn_t compare)
{
	return tdelete(key, root, compare);
}

WEAK void eu_tdestroy(void **root, void (*free_key)(void *))
{
	tdestroy(*root, free_key);
	*root = NULL;
}

WEAK void eu_search_tree_fini(void **root, void (*free_key)(void *))
{
	eu_tdestroy(root, free_key);
}
#endif
