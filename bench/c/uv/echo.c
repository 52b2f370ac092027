/* Each connection sends a message and waits for its echo. One operation is a round trip. */
#include <stdlib.h>
#include <string.h>

#include "workloads.h"

typedef struct {
  union uv_any_handle handle;
  uint64_t received;
} client;

typedef struct {
  uv_write_t request;
  char bytes[];
} message;

static void on_sent(uv_write_t* request, int status) {
  CHECK(status == 0);
  free(request);
}

static void send_copy(uv_stream_t* stream, const char* bytes, size_t length) {
  message* copy = malloc(sizeof *copy + length);
  CHECK(copy);
  uv_buf_t buffer = uv_buf_init(memcpy(copy->bytes, bytes, length), length);
  CHECK(uv_write(&copy->request, stream, &buffer, 1, on_sent) == 0);
}

static void echo(uv_stream_t* stream, ssize_t length, const uv_buf_t* buffer) {
  if (length == UV_EOF) {
    uv_close((uv_handle_t*)stream, NULL);
    return;
  }
  CHECK(length >= 0);
  if (length > 0) send_copy(stream, buffer->base, length);
}

static void on_echo(uv_stream_t* stream, ssize_t length, const uv_buf_t* buffer) {
  client* self = (client*)stream;
  CHECK(length >= 0 && matches_pattern(buffer->base, length, self->received));
  self->received += length;
  if (length == 0 || self->received % MESSAGE_BYTES != 0) return;
  if (measure_count(1))
    send_copy(stream, pattern_at(self->received), MESSAGE_BYTES);
  else
    uv_close((uv_handle_t*)stream, NULL);
}

static void connect_clients(size_t count, connect_pair* connect, uv_loop_t* server_loop) {
  client* clients = allocate(count, sizeof *clients);
  union uv_any_handle* served = allocate(count, sizeof *served);
  for (size_t i = 0; i < count; i++) {
    connect(&clients[i].handle, &served[i], server_loop);
    CHECK(uv_read_start(&served[i].stream, lend_buffer, echo) == 0);
    CHECK(uv_read_start(&clients[i].handle.stream, lend_buffer, on_echo) == 0);
    send_copy(&clients[i].handle.stream, pattern_at(0), MESSAGE_BYTES);
  }
}

void tcp_echo(size_t connections) {
  connect_clients(connections, tcp_pair, uv_default_loop());
  run_measured();
}

void pipe_echo(size_t connections) {
  connect_clients(connections, pipe_pair, uv_default_loop());
  run_measured();
}

static void serve(void* loop) { CHECK(uv_run(loop, UV_RUN_DEFAULT) == 0); }

void tcp_echo_threads(size_t connections) {
  static uv_loop_t server_loop;
  uv_thread_t server;
  CHECK(uv_loop_init(&server_loop) == 0);
  connect_clients(connections, tcp_pair, &server_loop);
  CHECK(uv_thread_create(&server, serve, &server_loop) == 0);
  run_measured();
  CHECK(uv_thread_join(&server) == 0);
}
