/* The part of stdlib.h that device code uses, and that NVRTC lacks. */
#pragma once

#define RAND_MAX 2147483647
