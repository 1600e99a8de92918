/* Reads .loc, which says where the instructions after it come from. Code that was inlined from a
 * file that is not the user's takes the location of the user's call. So if file 1 is the user's,
 *
 *     .loc 2 884 9, function_name $f, inlined_at 1 25 2
 *
 * puts line 884 of a header on the user's line 25. */
#include "simulator/ptx/parser.h"

static void remember(ptx_parser *parser, sim_map *map, uint64_t key, uint32_t location)
{
    if (!sim_map_put(map, key, location))
        ptx_checked(parser, NULL);
}

/* Returns the location's index in the module's table, and adds it there if it is new. */
static uint32_t index_of(ptx_parser *parser, ptx_location location)
{
    ptx_module *module = parser->module;
    const uint64_t key = (uint64_t)location.file << 32 | location.line;
    const uint32_t known = sim_map_get(&parser->location_of, key);
    if (known)
        return known;
    ptx_location *added = PTX_APPEND(parser, module->locations, module->location_count);
    if (!added)
        return 0;
    *added = location;
    remember(parser, &parser->location_of, key, module->location_count - 1);
    return module->location_count - 1;
}

/* Reads a file, a line and a column, and makes a key of the three. Returns their location, or 0 if
 * the file is not the user's. */
static uint32_t read_place(ptx_parser *parser, uint64_t *key)
{
    const uint64_t file = ptx_expect_integer(parser), line = ptx_expect_integer(parser) & INT32_MAX;
    *key = file << 48 ^ line << 24 ^ ptx_expect_integer(parser);
    for (int i = 0; line && i < parser->user_files.count; i++)
        if ((uint64_t)parser->user_files.numbers[i] == file)
            return index_of(parser, (ptx_location){i, (int)line});
    return 0;
}

void ptx_read_location(ptx_parser *parser)
{
    uint64_t key, caller_key;
    uint32_t location = read_place(parser, &key);
    if (ptx_accept(&parser->lexer, ",")) {
        ptx_skip_through(&parser->lexer, "inlined_at");
        const uint32_t caller = read_place(parser, &caller_key);
        if (!location)
            location = caller ? caller : sim_map_get(&parser->inlined_at, caller_key);
    }
    parser->place = key;
    if (location) {
        parser->location = location;
        remember(parser, &parser->inlined_at, key, location);
    }
}
