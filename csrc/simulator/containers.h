/* A growing array, a hash map and a set of integers. Each is empty when it is zeroed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Appends a zeroed item to the array and returns it, or returns NULL if out of memory. */
#define SIM_APPEND(items, count) sim_append(&(items), &(count), sizeof *(items))
void *sim_append(void *pointer_to_items, uint32_t *count, size_t item_bytes);

typedef struct {
    struct sim_pair {
        uint64_t key, value;
    } *pairs;
    size_t capacity, count;
} sim_map;

/* A missing key gives the value 0, so a value of 0 cannot be stored. */
uint64_t sim_map_get(const sim_map *map, uint64_t key);
bool sim_map_put(sim_map *map, uint64_t key, uint64_t value);
void sim_map_clear(sim_map *map);

/* A set, as a bitmap that stores only its nonzero words, since a wild index can be anywhere. */
typedef struct {
    sim_map words;
    int64_t count;
    /* The word that was used last. It is cached because the next member is likely to be in it. */
    struct sim_pair latest;
} sim_set;

/* Adds first + i for each set bit i, and returns true if any was new. A new word uses up one of
 * `spare_words`. When none is left, the members are counted but not remembered. */
bool sim_set_add(sim_set *set, uint64_t first, uint32_t bits, size_t *spare_words);
void sim_set_clear(sim_set *set);
