#include "workloads.h"

const workload workloads[] = {
    {"loop-turn", loop_turn},
    {"tcp-echo", tcp_echo},
    {"tcp-connect", tcp_connect},
    {"tcp-burst", tcp_burst},
    {"udp-burst", udp_burst},
    {"file-stat", file_stat},
    {"file-read", file_read},
    {"file-append", file_append},
    {"process-spawn", process_spawn},
    {NULL, NULL},
};
