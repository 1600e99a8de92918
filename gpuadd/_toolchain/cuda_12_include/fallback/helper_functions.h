/* The CUDA samples' header that gathers their others, and the standard ones that they rely on. */
#pragma once
#include <assert.h>
#include <math.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "helper_string.h"
#include "helper_timer.h"
