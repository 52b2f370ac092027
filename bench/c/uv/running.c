/* Ties the default loop to the stopwatch. */
#include "workloads.h"

void run_measured(void) {
  measure_start();
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

void count_or_stop(uint64_t operations) {
  if (!measure_count(operations)) uv_stop(uv_default_loop());
}

void repeat_every(uint64_t millis, uv_timer_cb job, void* data) {
  uv_timer_t* timer = allocate(1, sizeof *timer);
  CHECK(uv_timer_init(uv_default_loop(), timer) == 0);
  timer->data = data;
  CHECK(uv_timer_start(timer, job, millis, millis) == 0);
}
