/* The loop itself: a turn, a whole life, and what it does with nothing to do. */
#include <sys/resource.h>
#include <time.h>

#include "workloads.h"

enum { SETTLING_MILLIS = 50 };

static void unexpected_connection(uv_stream_t* listener, int status) {
  fail(__FILE__, __LINE__, "nobody connects");
}

static void listen_in_vain(size_t count) {
  uv_tcp_t* listeners = allocate(count, sizeof *listeners);
  for (size_t i = 0; i < count; i++) listen_on_loopback(&listeners[i], unexpected_connection);
}

static void on_turn(uv_idle_t* idle) { count_or_stop(1); }

void loop_turn(size_t listeners) {
  static uv_idle_t idle;
  listen_in_vain(listeners);
  CHECK(uv_idle_init(uv_default_loop(), &idle) == 0);
  CHECK(uv_idle_start(&idle, on_turn) == 0);
  run_measured();
}

static void close_when_due(uv_timer_t* timer) { uv_close((uv_handle_t*)timer, NULL); }

void loop_create(size_t count) {
  uv_timer_t* timers = allocate(count, sizeof *timers);
  measure_start();
  do {
    uv_loop_t loop;
    CHECK(uv_loop_init(&loop) == 0);
    for (size_t i = 0; i < count; i++) {
      CHECK(uv_timer_init(&loop, &timers[i]) == 0);
      CHECK(uv_timer_start(&timers[i], close_when_due, 0, 0) == 0);
    }
    CHECK(uv_run(&loop, UV_RUN_DEFAULT) == 0);
    CHECK(uv_loop_close(&loop) == 0);
  } while (measure_count(1));
}

static void do_nothing(uv_work_t* job) {}

static void stop_loop(uv_timer_t* timer) { uv_stop(timer->loop); }

/* Returns how often any thread of the process went to sleep meanwhile. */
static long sleeps_during(uv_timer_t* timer, uint64_t millis) {
  struct rusage before, after;
  CHECK(uv_timer_start(timer, stop_loop, millis, 0) == 0);
  CHECK(getrusage(RUSAGE_SELF, &before) == 0);
  uv_run(timer->loop, UV_RUN_DEFAULT);
  CHECK(getrusage(RUSAGE_SELF, &after) == 0);
  return after.ru_nvcsw - before.ru_nvcsw;
}

void idle_wakeups(size_t jobs_before) {
  static uv_timer_t timer;
  uv_work_t* jobs = allocate(jobs_before, sizeof *jobs);
  for (size_t i = 0; i < jobs_before; i++)
    CHECK(uv_queue_work(uv_default_loop(), &jobs[i], do_nothing, NULL) == 0);
  CHECK(uv_run(uv_default_loop(), UV_RUN_DEFAULT) == 0);
  listen_in_vain(1);
  CHECK(uv_timer_init(uv_default_loop(), &timer) == 0);
  sleeps_during(&timer, SETTLING_MILLIS);
  uint64_t millis = SETTLING_MILLIS + measure_millis();
  clock_t cpu_before = clock();
  long sleeps = sleeps_during(&timer, millis);
  /* A loop that spins has no wake-ups either. */
  CHECK((clock() - cpu_before) * 1e3 / CLOCKS_PER_SEC < millis / 4.0);
  /* One sleep is the wait for our timer. */
  measure_amount(sleeps > 0 ? sleeps - 1 : 0);
}
