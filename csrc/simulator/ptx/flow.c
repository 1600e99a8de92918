/* Analyses control flow: the order in which diverged lanes run, loops and dominators.
 *
 * Of a warp's lanes, those whose instruction has the lowest `order` run first. The order is
 * topological, and finishes a loop before anything after it. So lanes that are ahead wait for the
 * rest, and a warp reconverges as soon as it can. The text's own order would not do, because the
 * compiler may put a loop's end above its start, or a rare branch after the return. */
#include <stdlib.h>

#include "simulator/ptx/parser.h"

/* An edge of the control-flow graph. The edges into a node form a linked list. They are numbered
 * from 1, so that 0 can end the list. */
typedef struct {
    uint32_t from, next_into;
    bool is_back; /* the edge leads back to a loop's header */
} edge;

typedef struct {
    enum { UNSEEN, ON_PATH, DONE } state;
    uint32_t successors_seen, first_into, forward_edges_into;
    uint32_t last_loop; /* 1 + the header of the last loop found to hold this node */
    bool has_dominator;
} node;

typedef struct {
    const ptx_module *module;
    const ptx_function *function;
    ptx_instruction *instructions;
    node *nodes;
    edge *edges;
    uint32_t edge_count, *stack;
    uint32_t *sorted, sorted_count; /* the reachable instructions, sorted by their `order` */
} graph;

bool ptx_successor(const ptx_module *module, const ptx_function *function, uint32_t from,
                   uint32_t n, uint32_t *to)
{
    const uint32_t first = function->first_instruction;
    const ptx_instruction *instruction = &module->instructions[first + from];
    const ptx_opcode opcode = instruction->opcode;
    const bool branches = opcode == PTX_BRA || opcode == PTX_BRX;
    const bool ends = opcode == PTX_RET || opcode == PTX_EXIT || opcode == PTX_TRAP;
    const uint32_t targets = branches ? instruction->list_count : 0;
    *to = n < targets ? module->lists[instruction->list + n] - first : from + 1;
    return n < targets + (instruction->is_guarded || !(branches || ends));
}

/* Finds the edges by a depth-first search. An edge to a node of the current path is a back edge. */
static bool find_edges(graph *g)
{
    g->nodes[0].state = ON_PATH;
    g->stack[0] = 0;
    for (uint32_t height = 1, to; height;) {
        const uint32_t from = g->stack[height - 1];
        if (!ptx_successor(g->module, g->function, from, g->nodes[from].successors_seen++, &to)) {
            g->nodes[from].state = DONE;
            height--;
            continue;
        }
        node *next = &g->nodes[to];
        edge *added = SIM_APPEND(g->edges, g->edge_count);
        if (!added)
            return false;
        *added = (edge){from, next->first_into, next->state == ON_PATH};
        next->first_into = g->edge_count;
        g->instructions[to].forward_edges = next->forward_edges_into += !added->is_back;
        if (next->state == UNSEEN) {
            next->state = ON_PATH;
            g->stack[height++] = to;
        }
    }
    return true;
}

/* Adds 1 to the loop depth of each instruction in the loop that starts at `header`, if one does. A
 * loop's header is the target of a back edge. The loop holds every instruction that can reach that
 * edge without passing the header. */
static void deepen_loop(graph *g, uint32_t header)
{
    g->nodes[header].last_loop = header + 1;
    g->stack[0] = header;
    bool is_loop = false;
    for (uint32_t height = 1; height;) {
        const uint32_t at = g->stack[--height];
        for (uint32_t i = g->nodes[at].first_into; i; i = g->edges[i - 1].next_into) {
            const edge into = g->edges[i - 1];
            node *before = &g->nodes[into.from];
            is_loop |= into.is_back;
            if ((at != header || into.is_back) && before->last_loop != header + 1) {
                before->last_loop = header + 1;
                g->instructions[into.from].loop_depth++;
                g->stack[height++] = into.from;
            }
        }
    }
    g->instructions[header].loop_depth += is_loop;
    g->instructions[header].starts_loop = is_loop;
}

/* Sorts by Kahn's algorithm. Of the nodes that are ready, it takes the one deepest in loops. */
static void sort(graph *g)
{
    uint32_t *ready = g->stack, to;
    ready[0] = 0;
    for (uint32_t count = 1; count;) {
        uint32_t best = count - 1;
        for (uint32_t i = 0; i < count; i++)
            if (g->instructions[ready[i]].loop_depth > g->instructions[ready[best]].loop_depth)
                best = i;
        const uint32_t from = ready[best];
        ready[best] = ready[--count];
        g->instructions[from].order = g->function->first_instruction + g->sorted_count;
        g->sorted[g->sorted_count++] = from;
        /* A back edge leads to a node that is sorted already, whose count is 0. */
        for (uint32_t n = 0; ptx_successor(g->module, g->function, from, n, &to); n++) {
            if (g->nodes[to].forward_edges_into == 1)
                ready[count++] = to;
            if (g->nodes[to].forward_edges_into)
                g->nodes[to].forward_edges_into--;
        }
    }
}

static uint32_t common_dominator(const ptx_instruction *instructions, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (instructions[a].order > instructions[b].order)
            a = instructions[a].dominator;
        else
            b = instructions[b].dominator;
    }
    return a;
}

/* Finds each instruction's dominator, by the method of Cooper, Harvey and Kennedy: it is the
 * nearest common dominator of the instruction's predecessors. This is one pass, and returns true if
 * any dominator changed. */
static bool improve_dominators(const graph *g)
{
    ptx_instruction *instructions = g->instructions;
    bool has_changed = false;
    for (uint32_t n = 1; n < g->sorted_count; n++) {
        const uint32_t at = g->sorted[n];
        uint32_t common = UINT32_MAX;
        for (uint32_t i = g->nodes[at].first_into; i; i = g->edges[i - 1].next_into) {
            const uint32_t from = g->edges[i - 1].from;
            if (g->nodes[from].has_dominator)
                common = common == UINT32_MAX ? from : common_dominator(instructions, common, from);
        }
        has_changed |= !g->nodes[at].has_dominator || instructions[at].dominator != common;
        instructions[at].dominator = common;
        g->nodes[at].has_dominator = true;
    }
    return has_changed;
}

static bool extend_lists(ptx_module *module, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (!SIM_APPEND(module->lists, module->list_count))
            return false;
    return true;
}

bool ptx_analyse_flow(ptx_module *module, ptx_function *function)
{
    const uint32_t count = function->instruction_count;
    function->sorted_list = module->list_count;
    graph g = {
        .module = module,
        .function = function,
        .instructions = module->instructions + function->first_instruction,
        .nodes = calloc(count, sizeof *g.nodes),
        .stack = calloc(count, sizeof *g.stack),
    };
    const bool has_memory = g.nodes && g.stack && extend_lists(module, count) && find_edges(&g);
    if (has_memory) {
        g.sorted = module->lists + function->sorted_list;
        for (uint32_t i = 0; i < count && g.edges; i++)
            deepen_loop(&g, i);
        sort(&g);
        function->sorted_count = g.sorted_count;
        g.nodes[0].has_dominator = true;
        while (g.edges && improve_dominators(&g))
            continue;
    }
    free(g.nodes);
    free(g.edges);
    free(g.stack);
    return has_memory;
}
