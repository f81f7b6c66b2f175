#include "base/linkage.h"

const bool linkage_is_static = false;
