/* Counts wavefronts, as Nsight Compute does.
 *
 * The 32 banks serve 128 bytes at once. So accesses of 8 bytes go half a warp at a time, and those
 * of 16 bytes a quarter. Such a load serves twice as many lanes at a time if they come in pairs
 * that read the same address. */
#include "simulator/checks/banks.h"

#include "core/integers.h"

enum { BANKS = 32, BANK_BYTES = 4 };

/* Returns true if each lane uses the same word as the lane whose number differs in this bit. */
static bool is_in_pairs(const uint32_t *word_of, sim_lanes lanes, unsigned bit)
{
    SIM_EACH_LANE (lane, lanes)
        if (lanes >> (lane ^ bit) & 1 && word_of[lane] != word_of[lane ^ bit])
            return false;
    return true;
}

SIM_INLINE sim_bank_cost serve(const uint32_t *word_of, sim_lanes lanes, int lanes_at_once,
                               bool take_turns)
{
    const uint64_t first_lanes = ((uint64_t)1 << lanes_at_once) - 1;
    sim_bank_cost cost = {.ways = 1};
    for (int start = 0; start < PTX_WARP_SIZE; start += lanes_at_once) {
        unsigned char words_in[BANKS] = {0};
        int passes = 0;
        for (sim_lanes rest = lanes & first_lanes << start; rest;) {
            const uint32_t word = word_of[sim_first_lane(rest)];
            passes = (int)ga_max(passes, ++words_in[word % BANKS]);
            rest &= take_turns ? rest - 1 : ~sim_lanes_equal_to(word_of, word);
        }
        cost.wavefronts = (short)(cost.wavefronts + passes);
        cost.ways = (short)ga_max(cost.ways, passes);
    }
    return cost;
}

SIM_SIMD sim_bank_cost sim_count_wavefronts(const sim_request *request, bool take_turns)
{
    const sim_lanes lanes = request->valid;
    const int lanes_at_once = BANKS * BANK_BYTES / (int)ga_max(request->bytes, BANK_BYTES);
    uint32_t word_of[PTX_WARP_SIZE];
    SIM_WHOLE_ROW (lane)
        word_of[lane] = (uint64_t)sim_offset_of(request, lane) / BANK_BYTES;
    sim_bank_cost cost = serve(word_of, lanes, lanes_at_once, take_turns);
    if (lanes_at_once < PTX_WARP_SIZE && !request->site.is_write &&
        (is_in_pairs(word_of, lanes, 1) || is_in_pairs(word_of, lanes, 2)))
        cost.wavefronts = serve(word_of, lanes, 2 * lanes_at_once, take_turns).wavefronts;
    return cost;
}
