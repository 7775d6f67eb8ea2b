#include "core/version.h"

namespace warptally {

const char* version() { return WARPTALLY_VERSION; }

}  // namespace warptally
