/* Bursts of writes from one callback, each after the last has arrived. One operation is a write. */
#include "workloads.h"

static union uv_any_handle sender, receiver;
static uv_write_t requests[BURST_LENGTH];
static size_t write_bytes, unfinished;
static uint64_t sent, received;

static void on_written(uv_write_t* request, int status);

static void send_burst(void) {
  for (; unfinished < BURST_LENGTH; unfinished++, sent += write_bytes) {
    uv_buf_t buffer = uv_buf_init(pattern_at(sent), write_bytes);
    CHECK(uv_write(&requests[unfinished], &sender.stream, &buffer, 1, on_written) == 0);
  }
}

static void continue_if_delivered(void) {
  if (unfinished > 0 || received < sent) return;
  count_or_stop(BURST_LENGTH);
  send_burst();
}

static void on_written(uv_write_t* request, int status) {
  CHECK(status == 0);
  unfinished--;
  continue_if_delivered();
}

static void on_bytes(uv_stream_t* stream, ssize_t length, const uv_buf_t* buffer) {
  CHECK(length >= 0 && matches_pattern(buffer->base, length, received));
  received += length;
  continue_if_delivered();
}

static void run_bursts(size_t bytes, connect_pair* connect) {
  CHECK(bytes <= CHUNK_BYTES);
  write_bytes = bytes;
  connect(&sender, &receiver, uv_default_loop());
  CHECK(uv_read_start(&receiver.stream, lend_buffer, on_bytes) == 0);
  send_burst();
  run_measured();
}

void tcp_burst(size_t bytes) { run_bursts(bytes, tcp_pair); }

void pipe_burst(size_t bytes) { run_bursts(bytes, pipe_pair); }
