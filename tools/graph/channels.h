/* The ends of all messages and the parts of all collectives, until they are matched. Each process
 * has its ends in a row, by channel, and then by number, flow and post. */
#ifndef WARPTRACE_GRAPH_CHANNELS_H
#define WARPTRACE_GRAPH_CHANNELS_H

#include "tools/graph/links.h"

#define ALL_RANKS (-1)

enum flow {
    FLOW_SEND,
    FLOW_RECV,
    FLOW_ALL_TO_ALL,
    FLOW_NEIGHBOURS,
    FLOW_FROM_ROOT,
    FLOW_TO_ROOT
};

struct end {
    uint32_t number;     /* a message's tag, or a collective's ordinal */
    uint32_t post, done; /* the nodes of the posting call, and of the completing call's return */
    uint8_t flow;        /* enum flow */
    bool is_root, is_long;
    bool is_whole; /* its process has all its messages, up to its end */
};

struct share { /* of one process in a channel */
    uint64_t first : 36, count : 28;
};

struct channel { /* keyed by communicator, and sender and receiver or ALL_RANKS */
    struct group_key key;
    struct share *shares;
    guint share_count;
};

int ends_by_number(gconstpointer a, gconstpointer b);

#endif
