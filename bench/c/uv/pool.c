/* Small jobs on the thread pool: user work and name look-ups. */
#include <stdlib.h>

#include "workloads.h"

typedef struct {
  uv_work_t request;
  uint64_t input, output;
} job;

static void square(uv_work_t* request) {
  job* self = (job*)request;
  self->output = self->input * self->input;
}

static void submit(job* self, uv_after_work_cb on_done) {
  self->input += 3;
  CHECK(uv_queue_work(uv_default_loop(), &self->request, square, on_done) == 0);
}

static job* checked(uv_work_t* request, int status) {
  job* self = (job*)request;
  CHECK(status == 0 && self->output == self->input * self->input);
  return self;
}

static void submit_again(uv_work_t* request, int status) {
  job* self = checked(request, status);
  if (measure_count(1)) submit(self, submit_again);
}

void pool_work(size_t in_flight) {
  job* jobs = allocate(in_flight, sizeof *jobs);
  for (size_t i = 0; i < in_flight; i++) submit(&jobs[i], submit_again);
  run_measured();
}

static void discard(uv_work_t* request, int status) {
  free(checked(request, status));
  count_or_stop(1);
}

static void submit_new(uv_timer_t* timer) { submit(allocate(1, sizeof(job)), discard); }

void light_work(size_t period_millis) {
  repeat_every(period_millis, submit_new, NULL);
  run_measured();
}

static void look_up(uv_getaddrinfo_t* request);

static void on_addresses(uv_getaddrinfo_t* request, int status, struct addrinfo* addresses) {
  CHECK(status == 0);
  CHECK(((struct sockaddr_in*)addresses->ai_addr)->sin_addr.s_addr == loopback().sin_addr.s_addr);
  uv_freeaddrinfo(addresses);
  if (measure_count(1)) look_up(request);
}

static void look_up(uv_getaddrinfo_t* request) {
  struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  CHECK(uv_getaddrinfo(uv_default_loop(), request, on_addresses, "localhost", NULL, &hints) == 0);
}

void dns_lookup(size_t in_flight) {
  uv_getaddrinfo_t* requests = allocate(in_flight, sizeof *requests);
  for (size_t i = 0; i < in_flight; i++) look_up(&requests[i]);
  run_measured();
}
