/* The growing array, the hash map and the set. */
#include "simulator/containers.h"

#include <stdlib.h>
#include <string.h>

void *sim_append(void *pointer_to_items, uint32_t *count, size_t item_bytes)
{
    char *items;
    memcpy(&items, pointer_to_items, sizeof items);
    /* The capacity doubles, so the array is full whenever its count is a power of two. */
    if ((*count & (*count - 1)) == 0) {
        char *grown = realloc(items, (*count ? 2 * (size_t)*count : 1) * item_bytes);
        if (!grown)
            return NULL;
        items = grown;
        memcpy(pointer_to_items, &items, sizeof items);
    }
    return memset(items + (*count)++ * item_bytes, 0, item_bytes);
}

/* Returns the key's pair, or the empty one where it belongs. */
static struct sim_pair *find(const sim_map *map, uint64_t key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    size_t i = key * golden_ratio >> (64 - __builtin_ctzll(map->capacity));
    while (map->pairs[i].value && map->pairs[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->pairs[i];
}

static bool grow(sim_map *map)
{
    sim_map larger = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
    larger.pairs = calloc(larger.capacity, sizeof *larger.pairs);
    if (!larger.pairs)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->pairs[i].value)
            *find(&larger, map->pairs[i].key) = map->pairs[i];
    free(map->pairs);
    *map = larger;
    return true;
}

uint64_t sim_map_get(const sim_map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : 0;
}

bool sim_map_put(sim_map *map, uint64_t key, uint64_t value)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return false;
    struct sim_pair *pair = find(map, key);
    map->count += !pair->value;
    *pair = (struct sim_pair){key, value};
    return true;
}

void sim_map_clear(sim_map *map)
{
    free(map->pairs);
    *map = (sim_map){0};
}

static bool add_to_word(sim_set *set, uint64_t word, uint64_t bits, size_t *spare_words)
{
    if (set->latest.key != word)
        set->latest = (struct sim_pair){word, sim_map_get(&set->words, word)};
    const uint64_t before = set->latest.value, added = bits & ~before;
    if (!added)
        return false;
    set->count += __builtin_popcountll(added);
    if ((before || *spare_words) && sim_map_put(&set->words, word, before | added)) {
        set->latest.value |= added;
        *spare_words -= !before;
    }
    return true;
}

bool sim_set_add(sim_set *set, uint64_t first, uint32_t bits, size_t *spare_words)
{
    const uint64_t word = first / 64, shift = first % 64, wide = bits;
    const bool spilled = shift > 32 && wide >> (64 - shift) &&
                         add_to_word(set, word + 1, wide >> (64 - shift), spare_words);
    return add_to_word(set, word, wide << shift, spare_words) || spilled;
}

void sim_set_clear(sim_set *set)
{
    sim_map_clear(&set->words);
    *set = (sim_set){0};
}
