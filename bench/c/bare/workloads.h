/* The same work as in ../uv, as plain loops of system calls: what the kernel leaves room for. */
#pragma once

#include "../harness/harness.h"

void loop_turn(size_t listeners);
void tcp_echo(size_t connections);
void tcp_connect(size_t in_flight);
void tcp_burst(size_t bytes);
void udp_burst(size_t bytes);

void file_stat(size_t files);
void file_read(size_t files);
void file_append(size_t bytes);

void process_spawn(size_t parent_mebibytes);
