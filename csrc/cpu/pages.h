/* Memory straight from the operating system: private, and in huge pages where it allows. */
#pragma once

#include <stdint.h>

/* NULL if there is no room. The pages read as zeros, and cost nothing until touched. */
char *ga_pages_map(int64_t bytes);

void ga_pages_unmap(char *data, int64_t bytes);

/* Frees the pages, but keeps their addresses from being used again. */
void ga_pages_retire(char *data, int64_t bytes);
