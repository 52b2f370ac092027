/* Datagrams between two unconnected sockets. */
#include <stdlib.h>

#include "workloads.h"

static uv_udp_t client, server;
static struct sockaddr_in server_address;
static size_t datagram_bytes;
static uint64_t sent, received;

static struct sockaddr_in open_socket(uv_udp_t* handle, uv_udp_recv_cb on_datagram) {
  struct sockaddr_in address = loopback();
  int length = sizeof address;
  CHECK(uv_udp_init(uv_default_loop(), handle) == 0);
  CHECK(uv_udp_bind(handle, (struct sockaddr*)&address, 0) == 0);
  CHECK(uv_udp_getsockname(handle, (struct sockaddr*)&address, &length) == 0);
  if (on_datagram) CHECK(uv_udp_recv_start(handle, lend_buffer, on_datagram) == 0);
  return address;
}

static void on_sent(uv_udp_send_t* request, int status) {
  CHECK(status == 0);
  free(request);
}

static void send_next(uv_udp_t* from, const struct sockaddr* to, uv_udp_send_cb then) {
  uv_udp_send_t* request = malloc(sizeof *request);
  uv_buf_t buffer = uv_buf_init(pattern_at(sent++), datagram_bytes);
  CHECK(request && uv_udp_send(request, from, &buffer, 1, to, then) == 0);
}

/* Checks the next datagram; false if the callback only reports that there is none. */
static bool receive_next(ssize_t length, const uv_buf_t* buffer) {
  if (length == 0) return false;
  CHECK((size_t)length == datagram_bytes && matches_pattern(buffer->base, length, received++));
  return true;
}

static void answer(uv_udp_t* handle, ssize_t length, const uv_buf_t* buffer,
                   const struct sockaddr* sender, unsigned flags) {
  if (!receive_next(length, buffer)) return;
  if (handle == &client) count_or_stop(1);
  send_next(handle, sender, on_sent);
}

/* One operation is a round trip. */
void udp_ping_pong(size_t bytes) {
  datagram_bytes = bytes;
  open_socket(&client, answer);
  server_address = open_socket(&server, answer);
  send_next(&client, (struct sockaddr*)&server_address, on_sent);
  run_measured();
}

static void send_burst(uv_udp_send_cb on_last) {
  for (int i = 1; i <= BURST_LENGTH; i++)
    send_next(&client, (struct sockaddr*)&server_address, i < BURST_LENGTH ? on_sent : on_last);
}

static void collect(uv_udp_t* handle, ssize_t length, const uv_buf_t* buffer,
                    const struct sockaddr* sender, unsigned flags) {
  if (!receive_next(length, buffer) || received < sent) return;
  count_or_stop(BURST_LENGTH);
  send_burst(on_sent);
}

/* One operation is a datagram. Few enough are in flight that none is dropped. */
void udp_burst(size_t bytes) {
  datagram_bytes = bytes;
  open_socket(&client, NULL);
  server_address = open_socket(&server, collect);
  send_burst(on_sent);
  run_measured();
}

static void on_burst_sent(uv_udp_send_t* request, int status) {
  on_sent(request, status);
  if (measure_count(BURST_LENGTH)) send_burst(on_burst_sent);
}

/* The sender's half of that. Nobody reads meanwhile, so the kernel drops what has no room. */
void udp_send(size_t bytes) {
  static char first[CHUNK_BYTES];
  int sink = socket(AF_INET, SOCK_DGRAM, 0);
  datagram_bytes = bytes;
  open_socket(&client, NULL);
  server_address = bind_to_loopback(sink);
  send_burst(on_burst_sent);
  run_measured();
  uv_buf_t buffer = uv_buf_init(first, sizeof first);
  while (received < BURST_LENGTH) CHECK(receive_next(recv(sink, first, sizeof first, 0), &buffer));
}
