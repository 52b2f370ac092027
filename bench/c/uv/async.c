/* Two loops on two threads wake each other in turn. One operation is a round trip. */
#include "workloads.h"

static uv_async_t ping, pong;
/* Plain variables: a send publishes what was written before it. */
static uint64_t pings, pongs;
static bool finished;

static void never_sent(uv_async_t* handle) { fail(__FILE__, __LINE__, "a quiet handle is quiet"); }

static void on_ping(uv_async_t* handle) {
  if (finished) {
    uv_stop(handle->loop);
    return;
  }
  CHECK(++pongs == pings);
  CHECK(uv_async_send(&pong) == 0);
}

static void on_pong(uv_async_t* handle) {
  CHECK(pongs == pings++);
  finished = !measure_count(1);
  if (finished) uv_stop(handle->loop);
  CHECK(uv_async_send(&ping) == 0);
}

static void add_quiet_handles(uv_loop_t* loop, size_t count) {
  uv_async_t* handles = allocate(count, sizeof *handles);
  for (size_t i = 0; i < count; i++) CHECK(uv_async_init(loop, &handles[i], never_sent) == 0);
}

static void answer_pings(void* quiet_handles) {
  static uv_loop_t loop;
  CHECK(uv_loop_init(&loop) == 0);
  CHECK(uv_async_init(&loop, &ping, on_ping) == 0);
  add_quiet_handles(&loop, *(size_t*)quiet_handles);
  measure_start();
  CHECK(uv_async_send(&pong) == 0);
  uv_run(&loop, UV_RUN_DEFAULT);
}

void async_ping_pong(size_t handles) {
  size_t quiet_handles = handles - 1;
  uv_thread_t thread;
  CHECK(uv_async_init(uv_default_loop(), &pong, on_pong) == 0);
  add_quiet_handles(uv_default_loop(), quiet_handles);
  CHECK(uv_thread_create(&thread, answer_pings, &quiet_handles) == 0);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  CHECK(uv_thread_join(&thread) == 0);
}
