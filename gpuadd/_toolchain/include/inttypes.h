/* Only the types of inttypes.h, and none of its formats. */
#pragma once

#include <stdint.h>
